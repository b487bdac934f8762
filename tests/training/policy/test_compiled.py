"""The compiled networks compute what the torch ones define."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, load_player
from mattazza_training.policy import features
from mattazza_training.policy.compiled import features as compiled_features
from mattazza_training.policy.compiled.inference import CompiledCritic
from mattazza_training.policy.compiled.products import LANES, Sparse, add_product, add_sparse_product, list_positives
from mattazza_training.policy.forward import CriticInputs, logits_of
from mattazza_training.policy.model import Policy
from mattazza_training.policy.networks import Critic


@functools.cache
def positions(rules="out_at=2", tables=30):
    """States, masks and seats from all stages of a match."""
    env, player = BatchEnv(tables, rules=rules, dtype=np.int8, state=True, seed=3), load_player("random")
    batches = [env.reset()]
    for step in range(260):
        batches.append(env.step(player.choose_batch(env.views(), np.arange(tables, dtype=np.uint64) + step * tables)))
    fields = ("observation", "state", "action_mask", "seat")
    return [torch.from_numpy(np.concatenate([getattr(batch, name) for batch in batches[::3]])) for name in fields]


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2", "out_at=10"])
def test_the_features_are_equal(rules):
    observations, states, _, _ = positions(rules)
    torch.testing.assert_close(compiled_features.policy_features(observations), features.CardFeatures()(observations))
    torch.testing.assert_close(compiled_features.critic_features(states), features.StateFeatures()(states))


@pytest.mark.parametrize("vectors", range(1, 14))
def test_a_product_is_added_to_its_own_rows_alone(vectors):
    rng = np.random.default_rng(vectors)
    shapes = (vectors + 1, vectors * LANES), (9, vectors), (7, vectors * LANES)
    total, left, right = (rng.integers(-9, 9, shape).astype(np.float32) for shape in shapes)
    expected = total + np.vstack([left.T[:, :7] @ right, np.zeros(vectors * LANES)])
    add_product(total[:-1], left.T, right)
    assert np.array_equal(total, expected)


@pytest.mark.parametrize("vectors", [1, 7, 12, 13])
def test_a_sparse_product_is_added_to_the_given_rows_alone(vectors):
    rng, rows = np.random.default_rng(vectors), np.array([4, 0, 2, 3])
    shapes = (5, vectors * LANES), (5, 256), (256, vectors * LANES)
    total, values, right = (rng.integers(1, 9, shape).astype(np.float32) for shape in shapes)
    values *= np.sign(np.array([0, 1, 0.2, 0.7, 1])[:, None] - rng.random((5, 256)))
    expected = total + np.isin(range(5), rows)[:, None] * (values.clip(min=0) @ right)
    list_positives(left := Sparse(values, np.zeros((5, 256), np.uint8), np.zeros(5, np.int64)), rows)
    add_sparse_product(total, left, right, rows)
    assert np.array_equal(total, expected)


ON_AN_AVX512_HOST = """
import numpy as np
from llvmlite import binding
features = binding.FeatureMap(avx512f=True)
binding.get_host_cpu_features = lambda: features
from mattazza_training.policy.compiled.products import LANES, add_product
left, right = (np.arange(rows * 24, dtype=np.float32).reshape(rows, 24) % 7 for rows in (5, 24))
add_product(total := np.zeros((5, 24), np.float32), left, right)
assert (LANES, total.tolist()) == (8, (left @ right).tolist())
"""


def test_the_vector_width_is_that_of_numbas_target_and_not_of_the_host():
    subprocess.run(
        [sys.executable, "-c", ON_AN_AVX512_HOST], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True
    )


@pytest.mark.parametrize(("width", "blocks", "rows"), [(1, 1, 5), (40, 2, 1), (56, 2, 64), (81, 1, 67), (112, 3, 131)])
def test_the_outputs_and_gradients_are_equal(width, blocks, rows):
    torch.manual_seed(width)
    observations, states, masks, _ = (each[7::19][:rows] for each in positions())
    policy, critic = Policy("suits", width, blocks), Critic(width, blocks)
    for network, shortcut, inputs in (
        (policy, lambda: logits_of(policy, observations, masks), (observations, masks)),
        (critic, lambda: CriticInputs(critic, states).values(), (states,)),
    ):
        compiled, plain = shortcut(), network(*inputs)
        assert (uses_the_kernels(compiled.grad_fn), uses_the_kernels(plain.grad_fn)) == (True, False)
        torch.testing.assert_close(compiled, plain)
        with torch.no_grad():
            assert torch.equal(shortcut(), compiled)
        slopes = torch.randn_like(plain)
        gradients = [torch.autograd.grad(each, list(network.parameters()), slopes) for each in (compiled, plain)]
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("rules", "width", "blocks"), [("out_at=2", 5, 1), ("romagna,out_at=2", 200, 3)])
def test_the_critic_for_inference_gives_the_critics_values(rules, width, blocks):
    torch.manual_seed(width)
    states, critic = positions(rules)[1][::23], Critic(width, blocks)
    assert CompiledCritic(critic).values(states.numpy()) == pytest.approx(critic(states).detach().numpy(), abs=1e-5)


def uses_the_kernels(step):
    return step is not None and ("_Trunk" in step.name() or any(uses_the_kernels(n) for n, _ in step.next_functions))
