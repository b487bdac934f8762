"""Train sb3-contrib's MaskablePPO against three `heuristic` players.

pip install ".[sb3]"
python examples/sb3_ppo.py                  # add --single for the plain Gymnasium environment
mattazza eval examples/sb3_ppo.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor

from mattazza_env import ObservationPlayer
from mattazza_training.sb3 import MattazzaPolicy, MattazzaVecEnv

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/sb3_ppo.zip")


class Rounds(VecEnvWrapper):
    """Ends the return at each round's dense reward, since later deals would add only noise, and scales the reward."""

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, 4 * rewards, dones | (rewards != 0), infos


def train(steps, out, seed, single):
    torch.set_num_threads(1)
    options = {"opponents": "heuristic", "reward": "dense"}
    if single:
        envs = make_vec_env("mattazza/Mattazza-v0", env_kwargs=options)
    else:
        envs = VecMonitor(MattazzaVecEnv(256, **options))
    model = MaskablePPO(
        MattazzaPolicy, Rounds(envs), learning_rate=LinearSchedule(3e-3, 0, 1), n_steps=4096 // envs.num_envs,
        batch_size=256, n_epochs=1, gamma=1.0, gae_lambda=0.8, ent_coef=0.05, seed=seed, verbose=1,
        policy_kwargs={"optimizer_kwargs": {"betas": (0.9, 0.99), "eps": 1e-5}},
    )  # fmt: skip
    model.learn(steps, log_interval=50).save(out)


@functools.cache
def load(path):
    return MaskablePPO.load(path)


def policy(observations, masks):
    batch = {"observation": observations, "action_mask": masks}
    return load(AGENT).predict(batch, action_masks=masks, deterministic=True)[0]


player = ObservationPlayer(policy, name="sb3_ppo", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_200_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--single", action="store_true", help="use one Gymnasium environment, which is slower")
    train(**vars(parser.parse_args()))
