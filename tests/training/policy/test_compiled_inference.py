"""The inference kernel gives the policy's logits, and a player uses it only for weights that we loaded or trained."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import nets
from mattazza_env import BatchEnv, load_player
from mattazza_env.specs.plugins import pickle_with_code
from mattazza_env.view import engine_array
from mattazza_training import NeuralPlayer, Policy, load_policy
from mattazza_training.policy.compiled.inference import CompiledPolicy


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


@pytest.mark.parametrize(
    "make", [lambda: load_policy("champion"), lambda: Policy("suits", 5, 1), lambda: Policy("suits", 256, 4)]
)
def test_the_logits_are_the_policys_and_do_not_depend_on_the_batch(make, views):
    torch.manual_seed(0)
    network = CompiledPolicy((policy := make()).body)
    logits = network.logits(engine_array(views))
    assert logits == pytest.approx(policy(*rows(views)).detach().numpy(), abs=1e-4)
    for part in (slice(0, 0), slice(7, 8), slice(3, 41), slice(None, None, -1)):
        assert np.array_equal(network.logits(engine_array(views[part])), logits[part])


def test_huge_scores_are_clipped_as_the_policy_clips_them(views):
    policy = load_policy("novice")
    policy.body.head.bias.data[:10] = torch.tensor([1e9, -torch.inf] * 5)
    assert np.array_equal(
        CompiledPolicy(policy.body).logits(engine_array(views)), policy(*rows(views)).detach().numpy()
    )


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
def test_a_player_of_a_live_module_follows_changes_to_it(change, views):
    torch.manual_seed(0)
    before = cards(player := NeuralPlayer(load_policy("novice-1")), views)
    change(player)
    assert cards(player, views) == player.policy(*rows(views)).argmax(1).tolist() != before


def test_a_compiled_player_keeps_its_weights_also_in_another_process(views):
    before = cards(player := NeuralPlayer(policy := load_policy("novice-1"), compiled=True), views)
    policy.body.head.weight.data.neg_()
    assert cards(player, views) == cards(pickle.loads(pickle_with_code(player)), views) == before


def test_only_a_built_in_suit_network_is_compiled():
    policies = Policy(), Policy("mlp", 4, 1), Policy("suits", 4, 9), nets.Contrary(), Policy(nets.Negated())
    assert [NeuralPlayer(each, compiled=True).thread_safe for each in policies] == [True, False, False, False, False]
    assert load_player("novice").thread_safe


def test_threads_change_nothing(views):
    player = load_player("champion")
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(cards, [player] * 12, [views] * 12)) == [cards(player, views)] * 12
