"""`MattazzaPolicy` is the suit network under MaskablePPO, in every form that an environment or a saved model takes."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch

from mattazza_env import MattazzaEnv, ObservationPlayer, OptionError, evaluate
from mattazza_training import SuitNetwork

pytestmark = pytest.mark.libraries
SMALL = {"width": 8, "blocks": 1}


def tables(count=8, **options):
    from mattazza_training.sb3 import MattazzaVecEnv

    return MattazzaVecEnv(count, **{"opponents": "random", "on_illegal": "raise"} | options)


def bare():
    env = MattazzaEnv(on_illegal="raise")
    space = env.observation_space["observation"]
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen["observation"], space)


def model_of(env, **options):
    from sb3_contrib import MaskablePPO

    from mattazza_training.sb3 import MattazzaPolicy

    settings = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0, "policy_kwargs": SMALL, "device": "cpu"}
    return MaskablePPO(MattazzaPolicy, env, **settings | options)


def first_sight(count=8):
    envs = tables(count)
    envs.seed(1)
    return envs.reset(), envs.action_masks()


def outputs(policy):
    observations, _ = policy.obs_to_tensor(first_sight()[0])
    return policy.get_distribution(observations).distribution.logits, policy.predict_values(observations)


def test_it_learns_to_beat_random_players():
    model = model_of(
        tables(128, episode="round"), batch_size=256, learning_rate=3e-3, gae_lambda=0.8, policy_kwargs={"width": 24}
    )

    def policy(observations, masks):
        batch = {"observation": observations, "action_mask": masks}
        return model.predict(batch, action_masks=masks, deterministic=True)[0]

    player = ObservationPlayer(policy, batched=True)
    before = evaluate(player, "random", matches=200, seed=1, workers=1)
    model.learn(30_000)
    after = evaluate(player, "random", matches=200, seed=1, workers=1)
    assert after.interval[0] > max(before.interval[1], 0.55)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("mattazza/Mattazza-v0", on_illegal="raise"),
        lambda: tables(dtype=np.int8, mask_dtype=bool),
        lambda: tables(observation_keys=("z", "a")),
        bare,
    ],
    ids=["single", "int8 and bool", "renamed", "bare"],
)
def test_every_weight_learns_from_each_form_of_environment(make):
    model = model_of(make(), policy_kwargs={"width": 16})
    before = model.policy.parameters_to_vector()
    model.learn(32)
    assert (model.policy.parameters_to_vector() != before).mean() > 0.3
    assert all(parameter.grad.any() for parameter in model.policy.parameters())


def test_it_predicts_the_suit_networks_best_legal_card_for_a_batch_or_one_observation():
    model, network = model_of(tables(), policy_kwargs={"width": 12, "blocks": 3}), SuitNetwork(12, 3)
    network.load_state_dict(model.policy.network.state_dict())
    seen, masks = first_sight(32)
    best = np.where(masks, network(torch.from_numpy(seen["observation"])).detach(), -np.inf).argmax(1)
    assert model.predict(seen, action_masks=masks, deterministic=True)[0].tolist() == best.tolist()
    card, _ = model.predict({key: rows[5] for key, rows in seen.items()}, action_masks=masks[5], deterministic=True)
    assert (card.shape, card) == ((), best[5])


def test_it_comes_back_from_each_way_of_saving_it(tmp_path):
    options = SMALL | {"optimizer_class": torch.optim.RMSprop, "optimizer_kwargs": {"alpha": 0.5}}
    model = model_of(tables(), policy_kwargs=options).learn(128)
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pth")
    loaded = type(model).load(tmp_path / "model.zip", tables(), device="cpu")
    alone = type(model.policy).load(tmp_path / "policy.pth", device="cpu")
    for policy in (loaded.policy, alone, pickle.loads(pickle.dumps(model.policy))):
        torch.testing.assert_close(outputs(policy), outputs(model.policy))
        assert policy.optimizer.defaults["alpha"] == 0.5
    loaded.learn(128)


def test_all_of_it_moves_to_the_models_device():
    policy = model_of(tables(), device="meta").policy
    scores, values = policy.mlp_extractor(policy.extract_features(policy.obs_to_tensor(first_sight()[0])[0]))
    assert [(each.device.type, each.shape) for each in (scores, values)] == [("meta", (8, 40)), ("meta", (8, 1))]


def test_other_spaces_are_refused_by_name():
    slots, stacked = MattazzaEnv(encoding="slots"), gymnasium.wrappers.FrameStackObservation(MattazzaEnv(), 2)
    for env, got in ((slots, r"Discrete\(13\)"), (stacked, r"\(2, 491\)"), (gymnasium.make("CartPole-v1"), r"\(4,\)")):
        with pytest.raises(OptionError, match=f"needs Mattazza's default encoding.*, not .*{got}"):
            model_of(env)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"net_arch": [64]}, "are width, blocks, .* not net_arch"), ({"width": 0}, "width"), ({"blocks": "2"}, "blocks")],
)
def test_wrong_policy_kwargs_are_refused_by_name(options, message):
    with pytest.raises(OptionError, match=message):
        model_of(tables(), policy_kwargs=options)


@pytest.mark.parametrize("change", [lambda rows: rows / 35, lambda rows: rows - 1, lambda rows: rows * 0, np.flip])
def test_observations_that_a_wrapper_has_changed_are_refused(change):
    env = bare()
    with pytest.raises(OptionError, match="a wrapper has changed them"):
        model_of(gymnasium.wrappers.TransformObservation(env, lambda rows: change(rows).copy(), None)).learn(16)


def test_vec_normalize_may_normalise_only_the_rewards():
    from stable_baselines3.common.vec_env import VecNormalize

    assert model_of(VecNormalize(tables(), norm_obs=False)).learn(128).num_timesteps == 128
    with pytest.raises(OptionError, match="norm_obs=False"):
        model_of(VecNormalize(tables())).learn(128)
