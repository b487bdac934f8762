import functools

import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, OptionError, load_player, split_observation
from mattazza_training import Policy
from mattazza_training.algorithms.optimizer import orthogonalise
from mattazza_training.policy.model import sample_cards
from mattazza_training.policy.networks import Critic


@functools.cache
def midgame(tables=64, steps=450, **options):
    env, rng, player = BatchEnv(tables, state=True, seed=1, **options), np.random.default_rng(0), load_player("random")
    batch = env.reset()
    for _ in range(steps):
        batch = env.step(player.choose_batch(env.views(), rng.integers(2**64, size=tables, dtype=np.uint64)))
    return env, batch


def seeded(make, *arguments):
    torch.manual_seed(0)
    return make(*arguments)


def with_suits_renamed(rows, order):
    renamed = rows.copy()
    for name, part in split_observation(renamed).items():
        if part.shape[-1] == 40 or name in ("voids", "led_suit"):
            part[:] = part.reshape(*part.shape[:-1], 4, -1)[..., order, :].reshape(part.shape)
    return renamed


def test_renaming_the_suits_only_reorders_the_logits_and_keeps_the_values():
    _, batch = midgame()
    order = [2, 0, 3, 1]
    cards = np.arange(40).reshape(4, 10)[order].ravel()
    policy, critic = seeded(Policy), seeded(Critic, 16, 1)
    renamed = policy(with_suits_renamed(batch.observation, order), batch.action_mask[:, cards])
    torch.testing.assert_close(renamed, policy(batch.observation, batch.action_mask)[:, cards])
    values = [critic(torch.from_numpy(state)) for state in (batch.state, with_suits_renamed(batch.state, order))]
    torch.testing.assert_close(*values)


@pytest.mark.parametrize("network", ["suits", "mlp"])
def test_a_policy_takes_any_batch_shape_and_type_and_prefers_only_legal_cards(network):
    _, batch = midgame()
    policy = seeded(Policy, network)
    logits = policy(torch.from_numpy(batch.observation), torch.from_numpy(batch.action_mask))
    assert np.array_equal(logits.softmax(1) > 0, batch.action_mask == 1)
    stacked = policy(batch.observation.astype(np.int8).reshape(8, 8, -1), batch.action_mask.reshape(8, 8, 40) == 1)
    assert torch.equal(stacked.reshape(64, 40), logits)
    torch.testing.assert_close(policy(batch.observation[3], batch.action_mask[3]), logits[3])


def test_a_policy_refuses_the_state_in_place_of_an_observation():
    _, batch = midgame(steps=0)
    with pytest.raises(OptionError, match=r"takes observations \[..., 491\]"):
        Policy()(batch.state, batch.action_mask)


@pytest.mark.parametrize(("rules", "rows"), [("default", [3, 0, 1, 2]), ("romagna", [1, 0, 3, 2])])
def test_the_critics_values_are_by_seat_number_in_either_direction(rules, rows):
    _, batch = midgame(rules=rules, steps=5)
    critic = Critic(8, 1)
    with torch.no_grad():
        critic.head.weight.zero_()
        critic.head.bias.copy_(torch.arange(4))
    values = critic(torch.from_numpy(batch.state))
    assert values[batch.seat == 1][0].tolist() == rows


def test_cards_are_sampled_by_their_chances():
    logits = torch.full((40_000, 40), -1e4)
    logits[:, [0, 17, 38]] = torch.tensor([0.2, 0.5, 0.3]).log()
    shares = sample_cards(logits.log_softmax(1), torch.Generator().manual_seed(0)).bincount(minlength=40) / 40_000
    assert shares.nonzero().flatten().tolist() == [0, 17, 38]
    assert shares[[0, 17, 38]].tolist() == pytest.approx([0.2, 0.5, 0.3], abs=0.01)


@pytest.mark.parametrize("shape", [(3, 16, 24), (3, 24, 16)])
def test_muon_brings_singular_values_near_one_and_keeps_the_directions(shape):
    matrices = seeded(torch.randn, shape)
    result = orthogonalise(matrices)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(result - left @ right, ord=2).max() < 0.35
