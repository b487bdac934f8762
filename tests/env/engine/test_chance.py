"""The statistics of shuffles and of random play. The seeds are fixed; a fair engine fails a check 1 time in 10,000."""

import numpy as np
import pytest
from scipy import stats

from mattazza_env import Rules
from mattazza_env.engine.match import RANDOM_DEALER
from mattazza_env.engine.tables import close_round_at, new_tables, play_random_cards, start_matches
from random_play import measure

LEVEL = 1e-4
DEALS = 40_000
PUBLISHED_MATCHES = 400_000
PUBLISHED = {  # each figure, and the half of its last digit that rounding may have cost
    "rounds a match": (14.61, 0.005),
    "cards a match": (581.0, 0.05),
    "rounds with three players": (0.239, 0.0005),
    "rounds in which a player takes no trick": (0.315, 0.0005),
    "plays that are forced": (0.265, 0.0005),
    "matches with a lone winner": (0.012, 0.0005),
}


def test_random_play_gives_the_figures_of_a_separate_implementation():
    matches = 10_000
    figures = measure(matches, seed=0)
    assert figures.keys() == PUBLISHED.keys()
    for name, (value, error) in figures.items():
        published, rounding = PUBLISHED[name]
        both_errors = error * np.sqrt(1 + matches / PUBLISHED_MATCHES)
        assert abs(value - published) < stats.norm.isf(LEVEL / 2) * both_errors + rounding, name


def dealt(seeds=1, numbers=None, episode=0, game_points=(0, 0, 0, 0)):
    tables = new_tables(Rules(), seeds, np.arange(DEALS) if numbers is None else numbers, episode)
    start_matches(tables, np.arange(DEALS), np.array(game_points, np.int8), RANDOM_DEALER)
    return tables


def holders(tables):
    """[tables, 40]: the seat that holds each card."""
    return (tables["hands"][:, :, None] >> np.arange(40) & 1).argmax(axis=1)


def is_uniform(values, level=LEVEL, kinds=4):
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) == kinds and stats.chisquare(counts).pvalue > level


@pytest.mark.parametrize("out", [None, 0, 1, 2, 3])
def test_any_seat_at_the_table_is_as_likely_to_deal_first_or_to_get_any_card(out):
    tables = dealt(game_points=[5 * (seat == out) for seat in range(4)])
    players = 4 if out is None else 3
    assert out not in tables["public"]["dealer"]
    assert is_uniform(tables["public"]["dealer"], kinds=players)
    for seats in holders(tables).T[4 - players :]:
        assert is_uniform(seats, LEVEL / 40, players)


def test_any_two_cards_share_a_hand_as_often_as_a_fair_shuffle_has_it():
    seats = holders(dealt())
    together = np.concatenate([(seats[:, card, None] == seats[:, :card]).sum(axis=0) for card in range(1, 40)])
    low, high = stats.binom.interval(1 - LEVEL / len(together), DEALS, 9 / 39)
    assert low <= together.min() and together.max() <= high


def test_suit_lengths_are_hypergeometric():
    lengths = (holders(dealt()).reshape(DEALS, 4, 10) == 2).sum(axis=2)
    chances = stats.hypergeom(40, 10, 10).pmf(range(11))
    expected = DEALS * np.array([*chances[:6], chances[6:].sum()])
    for suit in lengths.T:
        assert stats.chisquare(np.bincount(suit.clip(max=6)), expected).pvalue > LEVEL / 4


def next_rounds():
    tables = dealt()
    for row in range(DEALS):
        close_round_at(tables, row)
    return tables


@pytest.mark.parametrize(
    "neighbours",
    [lambda: dealt(seeds=2), lambda: dealt(numbers=np.arange(DEALS) + 1), lambda: dealt(episode=1), next_rounds],
    ids=["seed", "table", "episode", "round"],
)
def test_a_deal_tells_nothing_of_the_next_one(neighbours):
    for pairs in (4 * holders(dealt()) + holders(neighbours())).T:
        assert is_uniform(pairs, LEVEL / 40, kinds=16)


def test_consecutive_seeds_give_fair_deals_that_tell_nothing_of_the_dealer():
    tables = dealt(seeds=np.arange(DEALS), numbers=np.zeros(DEALS, int))
    assert len(np.unique(tables["hands"], axis=0)) == DEALS
    for seats in holders(tables).T:
        assert is_uniform(4 * seats + tables["public"]["dealer"], LEVEL / 40, kinds=16)


def test_a_random_lead_is_any_card_of_the_hand():
    tables = dealt()
    hands = tables["hands"][np.arange(DEALS), tables["public"]["turn"]]
    play_random_cards(tables, 7)
    lead = 1 << tables["public"]["cards"][:, 0].astype(np.int64)
    assert (hands & lead).all()
    assert is_uniform(np.bitwise_count(hands & (lead - 1)), kinds=10)
