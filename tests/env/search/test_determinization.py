import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from mattazza_env import Game
from mattazza_env.search.determinization import guess_hands, resample
from positions import SOME_RULES, random_match, replay_with, views_of_a_match


def every_deal(view):
    """All the ways to hand out the unseen cards, by brute force."""
    others = [seat for seat in range(4) if seat != view.seat]
    cards, sizes, voids = view.unseen_cards, view.hand_sizes, view.voids
    for owners in itertools.product(*[[seat for seat in others if card.suit not in voids[seat]] for card in cards]):
        if all(owners.count(seat) == sizes[seat] for seat in others):
            hands = [tuple(card for card, by in zip(cards, owners, strict=True) if by == seat) for seat in range(4)]
            hands[view.seat] = view.hand
            yield tuple(hands)


@pytest.mark.parametrize("rules", SOME_RULES[:4])
def test_a_guessed_deal_replays_the_round_legally_for_any_seat(rules):
    for move, game in enumerate(random_match(rules, seed=3)):
        if move % 7 == 0:
            view = game.view(move % 4)
            assert replay_with(view, guess_hands(view, move)).view(view.seat) == view


@pytest.mark.parametrize("players", [3, 4])
def test_guesses_are_uniform_over_the_deals_that_fit_an_endgame(players):
    views = [view for seed in (1, 2) for view in views_of_a_match(seed=seed) if len(view.seated) == players]
    endgames = [(view, list(every_deal(view))) for view in views if len(view.unseen_cards) == 7]
    uneven = [(view, deals) for view, deals in endgames if any(view.voids) and 8 <= len(deals) <= 60][:3]
    assert uneven
    rng = np.random.default_rng(0)
    for view, deals in uneven:
        seen = Counter(guess_hands(view, rng) for _ in range(60 * len(deals)))
        assert set(seen) == set(deals)
        assert chisquare(list(seen.values())).pvalue > 0.001


def test_every_unseen_card_is_as_likely_in_each_hand_at_the_start():
    view, rng = Game(seed=1).view(), np.random.default_rng(0)
    seen = Counter(
        (seat, card) for _ in range(2000) for seat, hand in enumerate(guess_hands(view, rng)) for card in hand
    )
    hidden = [times for (seat, _), times in seen.items() if seat != view.seat]
    assert len(hidden) == 90
    assert chisquare(hidden).pvalue > 0.01


def test_the_seed_fixes_the_guess():
    view = Game(seed=1).view()
    assert guess_hands(view, 5) == guess_hands(view, 5) != guess_hands(view, 6)


def test_resampling_keeps_each_rows_weight_on_average():
    weights, totals = np.array([5.0, 0.0, 1.0, 1.0, 3.0]), np.zeros(5)
    for seed in range(1000):
        rows, shares = resample(weights, 3, np.random.default_rng(seed))
        totals[rows] += shares / 1000
    assert totals == pytest.approx(weights / 10, abs=0.02)
