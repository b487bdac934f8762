import re
import sys

import numpy as np
import pytest

from mattazza_env import (
    ObservationPlayer,
    OptionError,
    Player,
    PlayerError,
    PlayerSpecError,
    View,
    Views,
    encode_observation,
    load_player,
)
from mattazza_env.players.asking import ask
from positions import seeds_for, views_of_a_match

VIEWS = views_of_a_match("romagna,out_at=1")[:30]
SEEDS = seeds_for(VIEWS)
LOWEST = [min(view.legal_cards) for view in VIEWS]
CURSED = 17


class Batched(Player):
    def __init__(self, answer):
        self.answer = answer

    def choose_batch(self, views, seeds):
        return self.answer(views)


def answers(player):
    return ask(load_player(player), Views.of(VIEWS), SEEDS).tolist()


@pytest.mark.parametrize("form", [str, int, np.int8, np.array])
def test_a_function_may_answer_with_text_or_any_integer(form):
    assert answers(lambda view, rng: form(min(view.legal_cards))) == LOWEST


def test_the_generator_of_a_function_depends_on_the_seed_of_the_decision_alone():
    drawn = []

    def bot(view, rng):
        drawn.append(rng.integers(2**31, dtype=np.uint32))  # leaves half of 64 bits for the next draw
        return view.legal_cards[0]

    answers(bot)
    for view, seed in zip(VIEWS, SEEDS, strict=True):
        load_player(bot).choose(view, seed)
    assert drawn[:30] == drawn[30:]
    assert len(set(drawn)) == 30


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda view: 1 / 0, r"raised ZeroDivisionError: division by zero \(.*test_asking.py, line \d+\)"),
        (lambda view: sys.exit(0), "raised SystemExit"),
        (lambda view: view.unseen_cards[0], r"played an illegal card: seat \d does not hold"),
        (lambda view: None, "None|integers"),
        (lambda view: True, "True|bool"),
        (lambda view: 3.5, "3.5|float"),
        (lambda view: -1, "-1"),
        (lambda view: 10**8, "100000000"),
        (lambda view: "ace", "ace|integers"),
    ],
)
def test_a_fault_is_reported_with_its_cause_and_a_call_that_repeats_it(batched, fault, cause):
    def bot(view, rng=None):
        return fault(view) if view == VIEWS[CURSED] else min(view.legal_cards)

    player = Batched(lambda views: [bot(view) for view in views]) if batched else load_player(bot)
    with pytest.raises(PlayerError, match=cause) as first:
        answers(player)
    call = re.search(r"player\.choose.*", str(first.value))[0]
    assert call == f"player.choose({VIEWS[CURSED]!r}, {SEEDS[CURSED]})"
    with pytest.raises(PlayerError) as again:
        eval(call, {"player": player, "View": View})
    assert str(again.value) == str(first.value)


def test_a_fault_that_needs_a_whole_batch_says_so():
    with pytest.raises(PlayerError, match=r"(?s)shape \(30,\).*on none alone"):
        answers(Batched(lambda views: views.action_masks().argmax(axis=1)[:1]))


def test_the_fault_of_a_consulted_player_is_placed_in_the_batch_of_the_one_who_was_asked():
    inner = load_player(lambda view, rng: None if view == VIEWS[CURSED] else min(view.legal_cards))
    outer = Batched(lambda views: inner.choose_batch(Views.of(list(views)[::-1]), SEEDS[: len(views)])[::-1])
    with pytest.raises(PlayerError, match=re.escape(repr(VIEWS[CURSED]))):
        answers(outer)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_an_observation_policy_gets_what_an_environment_gives(batched, dtype):
    seen = []

    def policy(observation, mask):
        seen.append(observation)
        assert (observation.dtype, mask.dtype, mask.ndim) == (dtype, np.int8, 1 + batched)
        return mask.argmax(axis=-1)

    assert answers(ObservationPlayer(policy, batched=batched, dtype=dtype)) == LOWEST
    assert (np.vstack(seen) == [encode_observation(view) for view in VIEWS]).all()


def test_an_observation_player_checks_its_arguments():
    with pytest.raises(PlayerSpecError, match=r"function of \(observation, mask\)"):
        ObservationPlayer(lambda observation: 0)
    with pytest.raises(OptionError, match="dtype"):
        ObservationPlayer(lambda observation, mask: 0, dtype=np.float64)
