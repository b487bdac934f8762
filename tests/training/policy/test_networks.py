import numpy as np
import pytest
import torch

from mattazza_env import BatchEnv, Game, OptionError, Views, load_player, split_observation
from mattazza_training import NeuralPlayer, Policy
from mattazza_training.learning.optimizer import orthogonalise
from mattazza_training.policy.model import sample_cards
from mattazza_training.policy.networks import Critic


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


def test_a_rows_logits_do_not_depend_on_its_batch():
    env, _ = midgame(tables=300, steps=20)
    player, views, seeds = NeuralPlayer(seeded(Policy)), env.views(), np.zeros(300, np.uint64)
    cards = player.choose_batch(views, seeds)
    assert np.array_equal(player.choose_batch(views[137:150], seeds[:13]), cards[137:150])
    assert len(player.choose_batch(views[:0], seeds[:0])) == 0
    observations, masks = views[:128].observations(), views[:128].action_masks()
    shifted = player.policy(np.roll(observations, 37, 0), np.roll(masks, 37, 0))
    assert torch.equal(shifted.roll(-37, 0), player.policy(observations, masks))


def test_a_neural_player_advises_by_its_probabilities_and_warns_of_other_rules():
    policy, view = seeded(Policy, "mlp"), Game(seed=3).view()
    with torch.no_grad():  # a card's odds are then its number plus one
        policy.body.head.weight.zero_()
        policy.body.head.bias.copy_(torch.arange(1, 41).log())
    player, total = NeuralPlayer(policy, "mine"), sum(card + 1 for card in view.legal_cards)
    advice = player.analyse(view)
    assert list(advice) == sorted(view.legal_cards, reverse=True)
    assert [each.preference for each in advice.values()] == pytest.approx([(card + 1) / total for card in advice])
    assert player.choose(view) == player.choose_batch(Views.of([view]), np.zeros(1, np.uint64))[0] == max(advice)
    with pytest.warns(UserWarning, match="mine was trained under the rules 'default'.*'romagna'"):
        player.choose(Game("romagna", seed=3).view())
