"""Nothing that a seat is given depends on the cards that it cannot see."""

import itertools

import numpy as np
import pytest

from driving import AEC, AGENTS, Parallel, Single, Vector, plain
from mattazza_env import Game, slot_cards

SEAT = 0


def two_deals(seed, length):
    """Two deals that differ in hidden cards only, and a start of a round that is legal in both."""
    game, rng = Game(seed=seed), np.random.default_rng(seed)
    hands, dealer = game.hands, game.dealer
    while len(game.view().plays) < length:
        game.play(rng.choice(game.legal_cards))
    swap = {}
    for first, second in itertools.combinations(range(1, 4), 2):
        for one, other in itertools.product(game.hands[first], game.hands[second]):
            if one.suit == other.suit and not {one, other} & set(swap):
                swap |= {one: other, other: one}
    assert swap
    swapped = [[swap.get(card, card) for card in hand] for hand in hands]
    return [{"hands": deal, "dealer": dealer} for deal in (hands, swapped)], game.view().plays


@pytest.mark.parametrize("encoding", ["cards", "slots"])
@pytest.mark.parametrize("kind", [AEC, Parallel])
@pytest.mark.parametrize(
    ("seed", "length", "mode"), [(0, 0, "ansi"), (1, 9, "rgb_array"), (2, 18, "ansi"), (3, 27, "ansi")]
)
def test_an_agent_learns_nothing_of_the_other_hands(kind, encoding, seed, length, mode):
    deals, plays = two_deals(seed, length)
    own, everything = [], []
    for number, deal in enumerate(deals):
        driver, agent = kind(render_mode=mode, face_up=True, on_illegal="raise", encoding=encoding), AGENTS[SEAT]
        driver.reset(seed=number, options=deal)
        for _, card in plays:
            driver.step(card if encoding == "cards" else slot_cards(driver.view()).index(card))
        table = driver.env
        own.append([table.observe(agent), table.view(agent), driver.result[-1][agent], table.render(agent)])
        everything.append([table.state(), table.render()])
    assert plain(own[0]) == plain(own[1])
    assert all(plain(one) != plain(other) for one, other in zip(*everything, strict=True))


@pytest.mark.parametrize("kind", [Single, Vector])
@pytest.mark.parametrize("face_up", [False, True])
def test_a_learner_learns_nothing_of_the_other_hands_unless_they_are_face_up(kind, face_up):
    deals, plays = two_deals(4, 24)
    results, frames = [[], []], [[], []]
    for number, deal in enumerate(deals):
        driver = kind(lambda view, rng: plays[len(view.plays)][1], render_mode="ansi", face_up=face_up)
        driver.reset(seed=number, options=deal)
        for card in [card for seat, card in plays if seat == SEAT][:-1]:
            driver.step(card)
            results[number].append([driver.result, driver.view(), driver.env.action_masks()])
            frames[number].append(driver.env.render())
    assert plain(results[0]) == plain(results[1])
    assert (frames[0] == frames[1]) != face_up


def test_by_default_a_table_renders_the_view_of_the_agent_to_play():
    driver = AEC(render_mode="ansi")
    driver.reset(seed=0)
    for _ in range(5):
        assert driver.env.render() == driver.env.render(driver.env.agent_selection)
        driver.play_on(1)
