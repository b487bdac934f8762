import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mattazza_env import evaluate
from mattazza_training import train
from mattazza_training.algorithms.ppo import lambda_returns
from tiny_runs import TINY, learner, tiny


def test_returns_blend_later_values_and_stop_at_the_end_of_a_round():
    def column(number):
        return torch.tensor([[number, -number, 0.0, 0.0]])

    steps = [
        SimpleNamespace(values=column(value), rewards=column(reward), round_end=torch.tensor([end]))
        for value, reward, end in [(9, 0, False), (2, 1, True), (7, 0, False)]
    ]
    returns = lambda_returns(steps, column(4), gae_lambda=0.25)
    assert [each.tolist() for each in returns] == [column(each).tolist() for each in (1.75, 1, 4)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "floor"),
    [
        ({"decisions": 150_000}, 0.7),
        ({"decisions": 60_000, "against": "random"}, 0.7),
        ({"decisions": 350_000, "network": "mlp", "width": 64}, 0.55),
    ],
    ids=["self-play", "against", "mlp"],
)
def test_ppo_learns_to_beat_random(tmp_path, options, floor):
    train(tmp_path, **tiny(**{"tables": 400, "width": 16, "critic_width": 16, "learning_rate": 0.02} | options))
    assert evaluate(tmp_path, "random", matches=400, workers=1).interval[0] > floor


def test_losses_and_weights_stay_finite_with_huge_logits():
    subject = learner()
    subject.policy.body.head.weight.data.mul_(1e12)
    _, metrics = subject.update(0, 0, lambda: None)
    assert all(map(math.isfinite, metrics.values()))
    assert all(tensor.isfinite().all() for tensor in subject.shared_state().values())


def test_losses_and_weights_stay_finite_with_one_legal_card(monkeypatch):
    subject = learner()
    turn = subject.env.observe

    def with_one_card():
        whole = turn()
        return whole._replace(action_mask=whole.action_mask * (whole.action_mask.cumsum(1) == 1))

    monkeypatch.setattr(subject.env, "observe", with_one_card)
    _, metrics = subject.update(0, 0, lambda: None)
    assert metrics["entropy"] == pytest.approx(0, abs=1e-6)
    assert all(tensor.isfinite().all() for tensor in subject.shared_state().values())


def test_only_the_learners_own_choices_count_as_decisions():
    rows = TINY["tables"] * TINY["steps"]
    assert learner(pool_share=0).update(0, 0, lambda: None)[0] == rows
    assert learner(pool_share=1).update(0, 0, lambda: None)[0] == pytest.approx(rows / 2, rel=0.25)
    assert learner(algorithm="dmc", against="random").update(0, 0, lambda: None)[0] == pytest.approx(rows / 4, rel=0.25)
    assert (learner().env.observe().action_mask.sum(1) > 1).all()


def test_opponents_reply_within_the_step_so_that_the_critic_judges_the_learners_turns():
    training_env = learner(against="random", tables=200).env
    for _ in range(4):
        training_env.step(training_env.observe().action_mask.argmax(1))
    is_seated = training_env.copy_tables()["public"]["seated"] & 1 == 1
    assert 0 < is_seated.sum() < 200
    assert (
        np.isin(np.flatnonzero(is_seated), training_env.observe().tables).mean() > 0.85
    )  # its forced cards can make the wait longer


def test_a_round_that_ends_on_a_reply_still_pays_the_learner():
    training_env = learner(against="random", rules="out_at=10").env
    for _ in range(30):
        before = training_env.copy_tables()
        rewards, round_end = training_env.step(training_env.observe().action_mask.argmax(1))
        after = training_env.copy_tables()
        lost = after["public"]["game_points"] > before["public"]["game_points"]
        assert np.array_equal(round_end, after["round"] != before["round"])
        assert np.array_equal(rewards.any(1), round_end)
        assert (rewards[lost & (lost.sum(1, keepdims=True) == 1)] < 0).all()


def test_a_step_without_a_decision_of_the_learners_is_harmless():
    subject = learner(tables=1, steps=1, pool_share=1)
    made = [subject.update(number, 0, lambda: None)[0] for number in range(12)]
    assert set(made) == {0, 1}
    assert all(tensor.isfinite().all() for tensor in subject.shared_state().values())


def test_snapshots_join_the_league_and_push_out_the_oldest():
    subject, selves = learner(), []
    for number in range(3):
        subject.update(number, 0, lambda: None)
        subject.league.add(subject.average)
        selves.append(torch.nn.utils.parameters_to_vector(subject.average.parameters()))
    assert torch.equal(subject.shared_state()["pool.weights"], torch.stack([selves[2], selves[1]]))


@pytest.mark.filterwarnings("ignore:.*no native bfloat16")
def test_bfloat16_computes_nearly_what_float32_does():
    exact, rough = (learner(precision=name).update(0, 0, lambda: None)[1] for name in ("float32", "bfloat16"))
    assert rough != exact
    assert rough == pytest.approx(exact, abs=0.1)
