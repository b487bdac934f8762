"""Train sb3-contrib's MaskablePPO against three `random` players.

pip install ".[sb3]"
python examples/sb3_ppo.py                  # add --single for the plain Gymnasium environment
mattazza eval examples/sb3_ppo.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecMonitor

from mattazza_env import OBSERVATION_SIZE, ObservationPlayer
from mattazza_training.sb3 import MattazzaVecEnv

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/sb3_ppo.zip")


class Flags(BaseFeaturesExtractor):
    """Caps the observation's counts at 1, so that they do not drown its cards."""

    def __init__(self, space):
        super().__init__(space, OBSERVATION_SIZE)

    def forward(self, observations):
        return observations["observation"].clamp(max=1)


def train(steps, out, seed, single):
    if single:
        env, tables = gymnasium.make("mattazza/Mattazza-v0", opponents="random", episode="round"), 1
    else:
        env, tables = VecMonitor(MattazzaVecEnv(128, opponents="random", episode="round")), 128
    model = MaskablePPO(
        "MultiInputPolicy", env, n_steps=4096 // tables, batch_size=512, n_epochs=2, learning_rate=2e-3, gamma=1.0,
        gae_lambda=0.8, policy_kwargs={"features_extractor_class": Flags}, seed=seed, verbose=1,
    )  # fmt: skip
    model.learn(steps, log_interval=10).save(out)


@functools.cache
def load(path):
    return MaskablePPO.load(path)


def policy(observations, masks):
    batch = {"observation": observations, "action_mask": masks}
    return load(AGENT).predict(batch, action_masks=masks, deterministic=True)[0]


player = ObservationPlayer(policy, name="sb3_ppo", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_500_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--single", action="store_true", help="use one Gymnasium environment, which is slower")
    train(**vars(parser.parse_args()))
