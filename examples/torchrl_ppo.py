"""Train TorchRL's PPO against three `heuristic` players, on the native vector environment.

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
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, RewardSum
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from mattazza_env import ObservationPlayer
from mattazza_training import CardFeatures, SuitEncoder, SuitNetwork

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/torchrl_ppo.safetensors")
TABLES, ROLLOUT, MINIBATCH, LEARNING_RATE = 512, 8192, 512, 3e-3


class Value(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.trunk = CardFeatures(), SuitEncoder(32, blocks=1)
        self.head = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, observations):
        _, suits, table = self.features(observations)
        return self.head(self.trunk(suits, table).mean(-2))


def make_env(tables):
    # TorchRL resets finished tables itself. Its masked distribution takes booleans under the key "mask".
    envs = gymnasium.make_vec(
        "mattazza/Mattazza-v0", tables, opponents="heuristic", reward="dense", autoreset_mode="Disabled",
        observation_keys=("observation", "mask"), mask_dtype=bool,
    )  # fmt: skip
    return GymWrapper(envs, categorical_action_encoding=True).append_transform(RewardSum())


def train(steps, out, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    env, logits, critic = make_env(TABLES), SuitNetwork(), ValueOperator(Value())
    env.set_seed(seed)
    actor = ProbabilisticActor(
        TensorDictModule(logits, ["observation"], ["logits"]), in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical, return_log_prob=True,
    )  # fmt: skip
    advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, average_gae=True, vectorized=False)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.05)
    optimizer = torch.optim.Adam(ppo.parameters(), betas=(0.9, 0.99))
    updates = -(-steps // ROLLOUT)
    collector = Collector(
        env, actor, frames_per_batch=ROLLOUT, total_frames=updates * ROLLOUT, auto_register_policy_transforms=False
    )
    for update, batch in enumerate(collector):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        if update % 20 == 0 and (done := batch["next", "done"]).any():
            print(f"{update * ROLLOUT:>10,} steps: mean return {batch['next', 'episode_reward'][done].mean():+.2f}")
        # Returns stop at each round's dense reward, since the next deal would add only noise.
        ends = batch["next", "done"] | (batch["next", "reward"] != 0)
        batch["next"].update({"done": ends, "terminated": ends, "reward": 4 * batch["next", "reward"]})
        with torch.no_grad():
            flat = advantage(batch).exclude("next").reshape(-1)
        for rows in torch.randperm(ROLLOUT).split(MINIBATCH):
            losses = ppo(flat[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            nn.utils.clip_grad_norm_(ppo.parameters(), 0.5)
            optimizer.step()
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    save_file(logits.state_dict(), out)


@functools.cache
def load(path):
    logits = SuitNetwork()
    logits.load_state_dict(load_file(path))
    return logits


@torch.no_grad()
def policy(observations, masks):
    return load(AGENT)(torch.from_numpy(observations)).masked_fill(torch.from_numpy(masks == 0), -1e9).argmax(-1)


player = ObservationPlayer(policy, name="torchrl_ppo", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_200_000, help="the learner's cards to train on")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
