"""Train sb3-contrib's stock MaskablePPO against three `heuristic` players, with the encoding made for a plain MLP.

pip install ".[sb3]"
python examples/sb3_slots.py
mattazza eval examples/sb3_slots.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os

from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor

from mattazza_env import ObservationPlayer
from mattazza_training.sb3 import MattazzaVecEnv

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/sb3_slots.zip")


def train(steps, out, seed):
    env = VecMonitor(MattazzaVecEnv(128, opponents="heuristic", episode="round", encoding="slots"))
    model = MaskablePPO(
        "MultiInputPolicy", env, n_steps=32, batch_size=512, n_epochs=2, learning_rate=2e-3, gamma=1.0, gae_lambda=0.8,
        seed=seed, verbose=1,
    )  # fmt: skip
    model.learn(steps, log_interval=10).save(out)


@functools.cache
def load(path):
    return MaskablePPO.load(path)


def policy(observations, masks):
    batch = {"observation": observations, "action_mask": masks}
    return load(AGENT).predict(batch, action_masks=masks, deterministic=True)[0]


player = ObservationPlayer(policy, name="sb3_slots", batched=True, encoding="slots")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_500_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
