"""Train Tianshou's PPO against three `random` players.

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
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP

from mattazza_env import OBSERVATION_SIZE, ObservationPlayer

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/tianshou_ppo.safetensors")


class Actor(MLP):
    """Tianshou's PPO reads no mask, so the actor applies it. Counts are capped at 1, not to drown the cards."""

    def __init__(self):
        super().__init__(input_dim=OBSERVATION_SIZE, output_dim=40, hidden_sizes=[64, 64])

    def forward(self, obs, state=None, info=None):
        return super().forward(obs.obs.clip(max=1)).masked_fill(torch.as_tensor(obs.mask == 0), -1e9), state


class Critic(MLP):
    def __init__(self):
        super().__init__(input_dim=OBSERVATION_SIZE, output_dim=1, hidden_sizes=[64, 64])

    def forward(self, obs):
        return super().forward(obs.obs.clip(max=1))


def make_env():
    form = {"observation_keys": ("obs", "mask"), "mask_dtype": bool}  # as Tianshou's own policies take it
    return gymnasium.make("mattazza/Mattazza-v0", opponents="random", episode="round", **form)


def train(steps, out, seed):
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - Tianshou shuffles with the global generator
    envs, actor = DummyVectorEnv([make_env] * 64), Actor()
    policy = DiscreteActorPolicy(actor=actor, action_space=gymnasium.spaces.Discrete(40))
    ppo = PPO(policy=policy, critic=Critic(), optim=AdamOptimizerFactory(lr=2e-3), gamma=1.0, gae_lambda=0.8)
    collector = Collector(ppo, envs, VectorReplayBuffer(2048, len(envs)))
    envs.seed(seed)
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=collector, max_epochs=1, epoch_num_steps=steps, batch_size=256,
            update_step_num_repetitions=2,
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
    parser.add_argument("--steps", type=int, default=250_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
