"""Every environment, and `ObservationPlayer`, speaks the "slots" encoding."""

import itertools
import pickle

import numpy as np
import pytest

from driving import AGENTS, DRIVERS, OPTIONS, label, pick, plain, started
from mattazza_env import (
    BatchEnv,
    Card,
    CardError,
    Game,
    IllegalMoveError,
    MattazzaVectorEnv,
    ObservationPlayer,
    OptionError,
    PlayerError,
    Views,
    encode_observation,
    parallel_env,
    slot_cards,
    split_observation,
)
from positions import seeds_for, views_of_a_match

every_kind = pytest.mark.parametrize("kind", DRIVERS)


@every_kind
@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_playing_slots_is_playing_their_cards(kind, options):
    slots, cards = started(kind, encoding="slots", **options), started(kind, **options)
    while not cards.done:
        view, slot = cards.view(), pick(slots.observation)
        expected = encode_observation(view, options.get("dtype", np.float32), encoding="slots")
        assert plain(slots.observation["observation"]) == plain(expected)
        assert slots.observation["action_mask"].tolist() == [slot < len(view.legal_cards) for slot in range(13)]
        slots.step(slot), cards.step(slot_cards(view)[slot])
        assert plain([slots.result[1:], slots.env.state()]) == plain([cards.result[1:], cards.env.state()])
    assert slots.observation["action_mask"].all()


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batch_plays_slots_as_it_plays_their_cards(skip_forced):
    options = {"rules": "out_at=1", "state": True, "skip_forced": skip_forced, "seed": 0}
    slots, cards, rng = BatchEnv(8, encoding="slots", **options), BatchEnv(8, **options), np.random.default_rng(0)
    batch, _ = slots.reset(), cards.reset()
    for _ in range(200):
        views, actions = cards.views(), rng.integers(batch.action_mask.sum(axis=1))
        assert plain(batch[1:3]) == plain([views.observations(encoding="slots"), views.action_masks(encoding="slots")])
        batch, same = slots.step(actions, out=batch), cards.step(slot_cards(views)[range(8), actions])
        assert plain([batch.seat, *batch[3:]]) == plain([same.seat, *same[3:]])


def test_a_seat_that_is_not_to_play_has_empty_slots_and_a_mask_of_ones():
    observations, infos = parallel_env(encoding="slots").reset(seed=0)
    for agent in AGENTS:
        filled = split_observation(observations[agent]["observation"])["filled"].sum()
        assert (filled, observations[agent]["action_mask"].sum()) == ((10, 10) if infos[agent]["active"] else (0, 13))


@every_kind
def test_an_empty_slot_is_an_illegal_action(kind):
    strict, lenient = started(kind, encoding="slots", on_illegal="raise"), started(kind, encoding="slots")
    view = strict.view()
    with pytest.raises(IllegalMoveError, match=f"seat {view.seat} has no card in slot {len(view.legal_cards)}: play"):
        strict.step(len(view.legal_cards))
    assert strict.view() == view
    with pytest.warns(UserWarning, match="no card in slot 12"):
        lenient.step(12)
    assert lenient.done


@every_kind
def test_what_is_no_slot_is_refused_and_changes_nothing(kind):
    driver = started(kind, encoding="slots")
    view = driver.view()
    for junk in (13, 39):
        with pytest.raises(CardError, match=f"{junk} is not a slot's number: that is an integer from 0 to 12"):
            driver.step(junk)
    for junk in (-1, 40, 0.0, True):
        with pytest.raises(CardError):
            driver.step(junk)
    assert driver.view() == view


@pytest.mark.parametrize("kind", DRIVERS[:3])
def test_a_card_does_not_pass_for_the_slot_of_its_number(kind):
    with pytest.raises(CardError, match=r"Card\('4C'\) is not a slot's number"):
        started(kind, encoding="slots").step(Card(0))


def test_a_batch_refuses_an_empty_slot_and_one_that_does_not_exist():
    tables = BatchEnv(2, encoding="slots", seed=0)
    tables.reset()
    before = tables.snapshot()
    with pytest.raises(IllegalMoveError, match=r"table 1: seat \d has no card in slot 10: play a slot from 0 to 9"):
        tables.step([0, 10])
    (vector := MattazzaVectorEnv(2, encoding="slots")).reset(seed=0)
    for env, action in itertools.product((tables, vector), (13, 40, -1)):
        with pytest.raises(CardError, match=f"table 1: {action} is not a slot's number: .* from 0 to 12"):
            env.step([0, action])
    assert (tables.snapshot() == before).all()


@every_kind
def test_a_pickle_keeps_its_encoding(kind):
    driver = started(kind, encoding="slots")
    assert plain(pickle.loads(pickle.dumps(driver)).play_on(9)) == plain(driver.play_on(9))


@pytest.mark.parametrize("make", [*DRIVERS, lambda **k: BatchEnv(1, **k), lambda **k: ObservationPlayer(max, **k)])
def test_an_unknown_encoding_is_refused(make):
    with pytest.raises(OptionError, match="encoding must be 'cards' or 'slots', not 'slot'"):
        make(encoding="slot")


@pytest.mark.parametrize("batched", [False, True])
def test_an_observation_player_plays_the_card_in_the_slot_that_its_policy_chose(batched):
    def last_slot(observation, mask):
        assert (split_observation(observation)["filled"] == 50 * mask).all()
        return mask.sum(axis=-1) - 1

    views = views_of_a_match("out_at=1")
    player = ObservationPlayer(last_slot, batched=batched, dtype=np.int8, encoding="slots")
    assert player.choose_batch(Views.of(views), seeds_for(views)).tolist() == [slot_cards(view)[-1] for view in views]


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("answer", "message"),
    [(10, "has no card in slot 10"), (13, "13 is not a slot's number"), (0.5, "not a slot's number|must be integers")],
)
def test_an_observation_player_says_what_was_wrong_with_its_policys_slot(batched, answer, message):
    player = ObservationPlayer(lambda *_: [answer] if batched else answer, batched=batched, encoding="slots")
    with pytest.raises(PlayerError, match=f"({message}).*\nTo repeat it"):
        player.choose(Game(seed=0).view())


def test_a_benchmark_tasks_environments_count_the_slots_that_had_a_choice():
    from mattazza_training import BenchmarkTask

    for name, make in [("round", "vector_env"), ("self-play", "batch_env")]:
        task, choices = BenchmarkTask(name), 0
        tables = getattr(task, make)(4, encoding="slots")
        tables.reset()
        for _ in range(25):
            choices += sum(len(view.legal_cards) > 1 for view in tables.views())
            tables.step([0] * 4)
        assert 0 < task.decisions == choices < 100
