"""Self-play PPO in plain PyTorch on `BatchEnv`: one network plays all four seats.

python examples/self_play.py
mattazza eval examples/self_play.py:player    # after --out PATH, set MATTAZZA_AGENT=PATH
"""

import argparse
import functools
import os
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.distributions import Categorical

from mattazza_env import BatchEnv, ObservationPlayer
from mattazza_training import CardFeatures, CardHead, SuitEncoder

AGENT = os.environ.get("MATTAZZA_AGENT", "runs/examples/self_play.safetensors")
TABLES, HORIZON, MINIBATCH = 256, 64, 512
LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.8, 0.2, 0.05, 3e-3


class Network(nn.Module):
    """The parts of a `SuitNetwork`, with a value head on the mean of the four suits."""

    def __init__(self, width=56):
        super().__init__()
        self.features, self.trunk, self.head = CardFeatures(), SuitEncoder(width), CardHead(width)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations, masks):
        cards, suits, table = self.features(observations)
        encoded = self.trunk(suits, table)
        logits = self.head(encoded, cards).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.value(encoded.mean(-2)).squeeze(-1)


@torch.no_grad()
def collect(env, batch, network):
    """Play HORIZON cards at every table. Returns the last batch, and tensors of shape [HORIZON, tables, ...]."""
    steps = []
    for _ in range(HORIZON):
        seats, observations, masks = map(torch.from_numpy, (batch.seat, batch.observation, batch.action_mask))
        distribution, values = network(observations, masks)
        cards = distribution.sample()
        batch = env.step(cards)
        rewards, round_ends = torch.from_numpy(batch.rewards), torch.from_numpy(batch.round_end)
        steps.append((observations, masks, cards, distribution.log_prob(cards), seats, values, rewards, round_ends))
    return batch, [torch.stack(column) for column in zip(*steps, strict=True)]


def seat_returns(seats, values, rewards, round_ends):
    """Lambda-returns, each along its own seat's decisions. NaN where the rollout stops before that seat's next one.

    A dense reward is the change in the match's win probability, so a return can stop at the end of its round.
    """
    returns, tables = torch.empty_like(values), torch.arange(values.shape[1])
    next_returns = torch.full_like(rewards[0], torch.nan)  # [tables, 4]: each seat's return from its next decision
    for step in reversed(range(len(values))):
        next_returns = torch.where(round_ends[step, :, None], rewards[step], next_returns)
        returns[step] = next_returns[tables, seats[step]]
        mixed = LAMBDA * returns[step] + (1 - LAMBDA) * values[step]
        next_returns[tables, seats[step]] = torch.where(mixed.isnan(), values[step], mixed)
    return returns


def train(steps, out, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    env, network = BatchEnv(TABLES, reward="dense", skip_forced=True), Network()
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    batch = env.reset(seed=seed)
    for done in range(0, steps, TABLES * HORIZON):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        batch, (observations, masks, cards, old_log_probs, seats, values, rewards, ends) = collect(env, batch, network)
        returns = seat_returns(seats, values, 4 * rewards, ends)  # scaled to the size of a fresh network's outputs
        known = returns.isfinite().nonzero()
        for rows in known[torch.randperm(len(known))].tensor_split(TABLES * HORIZON // MINIBATCH):
            at = rows.unbind(1)
            distribution, new_values = network(observations[at], masks[at])
            advantages = returns[at] - values[at]
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            ratios = (distribution.log_prob(cards[at]) - old_log_probs[at]).exp()
            surrogate = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
            entropy, value_loss = distribution.entropy().mean(), (new_values - returns[at]).square().mean()
            optimizer.zero_grad()
            (value_loss / 2 - surrogate - ENTROPY * entropy).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
        if done // (TABLES * HORIZON) % 20 == 0:
            print(f"{done:>10,} decisions: entropy {entropy:.2f}, value loss {value_loss:.4f}")
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), out)


@functools.cache
def load(path):
    network = Network()
    network.load_state_dict(load_file(path))
    return network


@torch.no_grad()
def policy(observations, masks):
    distribution, _ = load(AGENT)(torch.from_numpy(observations), torch.from_numpy(masks))
    return distribution.mode


player = ObservationPlayer(policy, name="self_play", batched=True)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=2_500_000, help="the decisions to train on, over all seats")
    parser.add_argument("--out", default=AGENT, help="where to save the agent")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
