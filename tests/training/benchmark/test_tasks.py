import copy
import json
import pickle

import numpy as np
import pytest

from mattazza_env import BatchEnv, IllegalMoveError, MattazzaEnv, OptionError
from mattazza_env.cards import spell
from mattazza_env.evaluation.endgames import SUITE_FILE
from mattazza_training import BenchmarkError, BenchmarkTask, BudgetSpentError
from mattazza_training.benchmark.tasks import Terms


def test_one_environment_counts_only_the_moves_with_a_choice():
    task = BenchmarkTask("round")
    env, choices, steps = task.env(observation_keys=("obs", "mask"), mask_dtype=bool), 0, 0
    for _ in range(5):
        env.reset()
        over = False
        while not over:
            legal = env.view().legal_cards
            choices, steps = choices + (len(legal) > 1), steps + 1
            over = env.step(legal[0])[2]
    assert task.decisions == choices < steps == 50


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_environment_does_not_count_the_step_that_only_resets(mode):
    task = BenchmarkTask("round")
    env, choices = task.vector_env(3, autoreset_mode=mode), 0
    env.reset()
    for _ in range(25):
        choices += sum(len(view.legal_cards) > 1 for view in env.views())
        env.step(env.action_masks().argmax(axis=1))
    assert task.decisions == choices > 0


@pytest.mark.parametrize("skip_forced", [False, True])
def test_self_play_counts_the_choices_of_every_seat_and_no_refused_step(skip_forced):
    task = BenchmarkTask("self-play")
    env, choices = task.batch_env(5, skip_forced=skip_forced), 0
    batch = env.reset()
    for _ in range(50):
        choices += sum(len(view.legal_cards) > 1 for view in env.views())
        batch = env.step(batch.action_mask.argmax(axis=1))
    with pytest.raises(IllegalMoveError):
        env.step(batch.action_mask.argmin(axis=1))
    assert task.decisions == choices
    assert (choices == 250) == skip_forced


def test_the_endgames_task_deals_the_suites_positions_and_each_episode_ends_a_match():
    task = BenchmarkTask("endgames")
    env, rng = task.batch_env(400, skip_forced=True), np.random.default_rng(0)
    batch, suite = env.reset(), json.loads(SUITE_FILE.read_bytes())
    assert {spell(card for _, card in view.plays) for view in env.views()} == {each["plays"] for each in suite}
    for _ in range(6):
        batch = env.step((rng.random((400, 40)) * batch.action_mask).argmax(axis=1))
        assert (batch.round_end == batch.match_end).all()
    assert (task.decisions, batch.match_end.any()) == (2400, True)


def test_a_step_past_the_tolerance_is_refused_in_copies_too_and_changes_nothing():
    task = BenchmarkTask("self-play", budget=1000)
    env = task.batch_env(255, skip_forced=True)
    cards = env.reset().action_mask.argmax(axis=1)
    for _ in range(4):
        copy.deepcopy(env).step(cards)
    before = env.snapshot()
    with pytest.raises(BudgetSpentError, match="limit of 1,020"):
        env.step(cards)
    assert task.decisions == 1020
    assert np.array_equal(env.snapshot(), before)


def test_an_environment_cannot_take_its_count_to_another_process(monkeypatch):
    env = BenchmarkTask("match").env()
    env.reset()
    with pytest.raises(BenchmarkError, match=r"task\.vector_env"):
        pickle.dumps(env)
    monkeypatch.setattr("os.getpid", lambda: -1)  # as after a fork
    with pytest.raises(BenchmarkError, match=r"task\.vector_env"):
        env.step(env.view().legal_cards[0])


def test_not_even_an_evaluations_own_seed_deals_its_cards_in_training():
    seed = Terms.of("self-play").deal_seed(0, "final")
    theirs, task = BatchEnv(4).reset(seed).observation, BenchmarkTask("self-play")
    for batch in (task.batch_env(4).reset(seed), task.batch_env(4, seed=seed).reset()):
        assert not (batch.observation == theirs).all(axis=1).any()
    seed = Terms.of("match").deal_seed(0, "final")
    theirs, task = MattazzaEnv().reset(seed=seed)[0]["observation"], BenchmarkTask("match")
    for env in (task.env(), task.vector_env(1)):
        assert not (env.reset(seed=seed)[0]["observation"] == theirs).all()


def test_unseeded_environments_repeat_with_the_runs_seed_and_differ_from_each_other():
    def hands(seed):
        task = BenchmarkTask("match", seed)
        envs = task.env(), task.env(), task.vector_env(2)
        rows = [np.atleast_2d(env.reset()[0]["observation"]) for env in envs * 2]
        return [row.tobytes() for row in np.concatenate(rows)]

    assert hands(0) == hands(0)
    assert len({*hands(0), *hands(1)}) == 16


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: BenchmarkTask("match").env(opponents="random"), "fixes the option 'opponents'"),
        (lambda: BenchmarkTask("round").vector_env(2, episode="match"), "fixes the option 'episode'"),
        (lambda: BenchmarkTask("self-play").batch_env(2, rules="romagna"), "fixes the option 'rules'"),
        (lambda: BenchmarkTask("endgames").batch_env(2, starts="4-4-4-5"), "fixes the option 'starts'"),
        (lambda: BenchmarkTask("endgames").env(), "the endgames task has no opponents: use task.batch_env"),
        (lambda: BenchmarkTask("match").batch_env(2), "has one seat"),
    ],
)
def test_a_task_cannot_be_made_another(make, words):
    with pytest.raises(OptionError, match=words):
        make()


def test_a_seed_may_be_as_large_as_gymnasium_allows():
    first, again, other = (BenchmarkTask("match").env().reset(seed=2**128 + n)[0]["observation"] for n in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
