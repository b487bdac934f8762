"""Train TorchRL's PPO against three `random` players, on the native vector environment.

pip install ".[torchrl]"
python examples/torchrl_ppo.py
mattazza eval examples/torchrl_ppo.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os
from pathlib import Path

import gymnasium
import torch
from safetensors.torch import load_file, save_file
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, RewardSum
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from mattazza_env import OBSERVATION_SIZE, ObservationPlayer

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/torchrl_ppo.safetensors")


def network(outputs):
    cap = torch.nn.Hardtanh(0, 1)  # so that the observation's counts do not drown its cards
    return torch.nn.Sequential(cap, MLP(OBSERVATION_SIZE, outputs, num_cells=[64, 64], activation_class=torch.nn.ReLU))


def make_env(tables):
    # TorchRL resets finished tables itself. Its masked distribution takes booleans under the key "mask".
    envs = gymnasium.make_vec(
        "mattazza/Mattazza-v0", tables, opponents="random", episode="round", autoreset_mode="Disabled",
        observation_keys=("observation", "mask"), mask_dtype=bool,
    )  # fmt: skip
    return GymWrapper(envs, categorical_action_encoding=True).append_transform(RewardSum())


def train(steps, out, seed):
    torch.manual_seed(seed)
    env, logits, critic = make_env(256), network(40), ValueOperator(network(1))
    env.set_seed(seed)
    actor = ProbabilisticActor(
        TensorDictModule(logits, ["observation"], ["logits"]), in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical, return_log_prob=True,
    )  # fmt: skip
    advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, average_gae=True)
    ppo = ClipPPOLoss(actor, critic)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=2e-3)
    for batch in Collector(env, actor, frames_per_batch=8192, total_frames=steps):
        with torch.no_grad():
            flat = advantage(batch).exclude("next").reshape(-1)
        for rows in torch.cat([torch.randperm(len(flat)) for _ in range(2)]).split(1024):
            losses = ppo(flat[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
        if (done := batch["next", "done"]).any():
            print(f"mean return {batch['next', 'episode_reward'][done].mean():+.2f}")
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    save_file(logits.state_dict(), out)


@functools.cache
def load(path):
    logits = network(40)
    logits.load_state_dict(load_file(path))
    return logits


@torch.no_grad()
def policy(observations, masks):
    return load(AGENT)(torch.from_numpy(observations)).masked_fill(torch.from_numpy(masks == 0), -1e9).argmax(-1)


player = ObservationPlayer(policy, name="torchrl_ppo", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=2**21, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
