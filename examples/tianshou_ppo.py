"""Train Tianshou's PPO against three `heuristic` players, on the native vector environment.

pip install ".[tianshou]"
python examples/tianshou_ppo.py
mattazza eval examples/tianshou_ppo.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os
from pathlib import Path

import gymnasium
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.trainer import OnPolicyTrainerParams
from torch import nn

from mattazza_env import ObservationPlayer
from mattazza_training import CardFeatures, SuitEncoder, SuitNetwork

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/tianshou_ppo.safetensors")
TABLES, ROLLOUT = 256, 4096


class Actor(SuitNetwork):
    """Tianshou's PPO reads no mask, so the actor applies it."""

    def forward(self, obs, state=None, info=None):
        return super().forward(torch.as_tensor(obs.obs)).masked_fill(torch.as_tensor(obs.mask == 0), -1e9), state


class Value(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.trunk = CardFeatures(), SuitEncoder(32, blocks=1)
        self.head = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, obs):
        _, suits, table = self.features(torch.as_tensor(obs.obs))
        return self.head(self.trunk(suits, table).mean(-2))


class Rounds:
    """The vector environment, for a collector that counts steps. A `DummyVectorEnv` works too, but is far slower.

    Matches go on, but each round counts as an episode: it ends with a dense reward, and later deals add only noise.
    """

    is_async = False

    def __init__(self, seed):
        self.envs = gymnasium.make_vec(
            "mattazza/Mattazza-v0", TABLES, opponents="heuristic", reward="dense", autoreset_mode="SameStep",
            observation_keys=("obs", "mask"), mask_dtype=bool,
        )  # fmt: skip
        self.action_space, self.obs = self.envs.single_action_space, self.envs.reset(seed=seed)[0]

    def __len__(self):
        return TABLES

    def reset(self, env_id=range(TABLES)):
        return Batch(self.obs)[env_id], np.full(len(env_id), {})

    def step(self, cards, env_id):
        self.obs, rewards, terminated, truncated, _ = self.envs.step(cards)
        return Batch(self.obs, copy=True), 4 * rewards, terminated | (rewards != 0), truncated, np.full(TABLES, {})


def train(steps, out, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - Tianshou shuffles with the global generator
    envs, actor = Rounds(seed), Actor()
    decay = LRSchedulerFactoryLinear(1, steps, ROLLOUT)
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space), critic=Value(),
        optim=AdamOptimizerFactory(lr=3e-3, betas=(0.9, 0.99)).with_lr_scheduler_factory(decay),
        gamma=1.0, gae_lambda=0.8, ent_coef=0.05, max_grad_norm=0.5, max_batchsize=512,
    )  # fmt: skip
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, TABLES)), max_epochs=1,
            epoch_num_steps=steps, collection_step_num_env_steps=ROLLOUT, batch_size=256, update_step_num_repetitions=2,
        )
    )  # fmt: skip
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    save_file(actor.state_dict(), out)


@functools.cache
def load(path):
    actor = Actor()
    actor.load_state_dict(load_file(path))
    return actor


@torch.no_grad()
def policy(observations, masks):
    logits, _ = load(AGENT)(Batch(obs=observations, mask=masks))
    return logits.argmax(-1)


player = ObservationPlayer(policy, name="tianshou_ppo", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=500_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
