"""A suit network plays through one kernel, and still as its policy says."""

import copy
import pickle

import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, evaluate, load_player
from mattazza_env.evaluation import workers
from mattazza_training import NeuralPlayer, Policy, load_policy
from mattazza_training.policy.compiled.playing import PackedNetwork


@pytest.fixture(scope="module")
def views():
    env, player = BatchEnv(150, rules="out_at=2", seed=3), load_player("random")
    env.reset()
    for step in range(170):
        env.step(player.choose_batch(env.views(), np.arange(150, dtype=np.uint64) + step * 150))
    return env.views()


def rows(views):
    return views.observations(np.int8), views.action_masks()


def cards(player, views):
    return player.choose_batch(views, np.zeros(len(views), np.uint64)).tolist()


@pytest.mark.parametrize("make", [lambda: load_policy("champion"), lambda: Policy("suits", 5, 1), Policy])
def test_the_logits_are_the_policys_and_do_not_depend_on_the_batch(make, views):
    torch.manual_seed(0)
    network = PackedNetwork.of(policy := make())
    logits = network.logits(*rows(views))
    assert logits == pytest.approx(policy(*rows(views)).detach().numpy(), abs=1e-4)
    for part in (slice(0, 0), slice(7, 8), slice(3, 41), slice(None, None, -1)):
        assert np.array_equal(network.logits(*rows(views[part])), logits[part])


def test_huge_scores_are_clipped_as_the_policy_clips_them(views):
    policy = load_policy("novice")
    policy.body.head.bias.data[:10] = torch.tensor([1e9, -torch.inf] * 5)
    assert np.array_equal(PackedNetwork.of(policy).logits(*rows(views)), policy(*rows(views)).detach().numpy())


@pytest.mark.parametrize(
    "change",
    [
        lambda player: player.policy.body.head.weight.data.neg_(),
        lambda player: setattr(player.policy.body.head.weight, "data", -player.policy.body.head.weight.data),
        lambda player: setattr(player.policy.body, "trunk", Policy().body.trunk),
        lambda player: player.policy.body.register_forward_hook(lambda module, inputs, output: -output),
        lambda player: setattr(player, "policy", Policy()),
    ],
    ids=["in place", "new memory", "new layers", "hook", "new policy"],
)
@pytest.mark.parametrize("passed", [lambda each: each, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_player_follows_changes_to_its_policy(change, passed, views):
    torch.manual_seed(0)
    before = cards(player := load_player("novice-1"), views)
    change(player := passed(player))
    assert cards(player, views) == player.policy(*rows(views)).argmax(1).tolist() != before


def test_only_our_own_network_and_player_run_on_threads():
    mine = type("Mine", (NeuralPlayer,), {})
    players = NeuralPlayer(Policy()), NeuralPlayer(Policy("mlp", 4, 1)), mine(Policy())
    assert [player.thread_safe for player in players] == [True, False, False]


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(workers, "_threads_would_pay", lambda pace: True)
    assert evaluate("novice", "champion", matches=40, workers=3) == evaluate(
        "novice", "champion", matches=40, workers=1
    )
