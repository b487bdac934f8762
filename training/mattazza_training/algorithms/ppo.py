"""Proximal policy optimisation (Schulman et al., 2017) with generalised advantage estimation (Schulman et al., 2015).

Departures from the papers, for a four-player game with hidden cards:
- The critic is centralised: it sees every hand, and has one output per seat. Returns therefore run over a table's
  moves by any seat.
- Rewards use potential-based shaping, where the potential is the win probability given the scoreboard. Returns stop at
  the end of a round, because the next deal is luck and would add only noise.
- A minibatch is one step of all the tables. Its rows are independent already, and its inputs need no gathering.
  Against other players, a step is the learner's move and their replies.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from mattazza_training.algorithms.base import Algorithm, UpdateContext
from mattazza_training.algorithms.optimizer import AllReduce, Optimizer
from mattazza_training.config import ActorCriticConfig, PPOConfig
from mattazza_training.policy.forward import CriticInputs, PolicyInputs, to_device
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import VALUE_SCALE, Critic

MIN_LOG_PROB = -30
"""Log-probabilities are clamped to this before exp(). An illegal card's would underflow, which is slow on a CPU."""
MAX_LOG_RATIO = 20


@dataclass
class Minibatch:
    """One step of all the tables."""

    # A row for each table, and a column for each seat:
    critic_inputs: CriticInputs
    values: Tensor
    rewards: Tensor
    round_end: Tensor
    # A row for each of the learner's decisions:
    tables: Tensor
    seats: Tensor
    inputs: PolicyInputs
    cards: Tensor
    old_log_probs: Tensor
    """[decisions, 40], under the policy that collected the rollout."""


class ActorCritic(Algorithm):
    """The on-policy loop that `ppo`, `mmd` and `vine` share.

    Each defines `policy_loss`. `vine` also extends `collect_step`, and uses no advantages.
    """

    config: ActorCriticConfig
    critic: Critic

    def __init__(
        self, config: ActorCriticConfig, policy: Policy, all_reduce: AllReduce, autocast: torch.autocast
    ) -> None:
        super().__init__(config, policy, all_reduce, autocast)
        self.critic = Critic(config.critic_width, config.critic_blocks).to(policy.device)
        self.policy_optimizer, self.critic_optimizer = Optimizer(policy, all_reduce), Optimizer(self.critic, all_reduce)
        self.networks["critic"] = self.critic
        self.optimizers |= {"policy_optimizer": self.policy_optimizer, "critic_optimizer": self.critic_optimizer}

    def update(self, context: UpdateContext) -> tuple[int, Tensor]:
        # Collect a rollout.
        steps = []
        with torch.no_grad(), self.autocast:
            for _ in range(self.config.steps):
                steps.append(self.collect_step(context))
                context.check_interrupt()
            last_values = CriticInputs(self.critic, to_device(context.env.observe().state, self.policy.device)).values()

        # Estimate advantages, and normalise them over the rollout.
        returns = lambda_returns(steps, last_values, self.config.gae_lambda**context.env.moves_per_step)
        advantages = [(ret - step.values)[step.tables, step.seats] for step, ret in zip(steps, returns, strict=True)]
        all_advantages = torch.cat(advantages)
        if len(all_advantages) > 1:
            std, mean = torch.std_mean(all_advantages)
            advantages = [(advantage - mean) / (std + 1e-8) for advantage in advantages]

        # Optimise. The two networks take turns, so that one computes while the other's gradient is being all-reduced.
        # So each `finish_step` applies the previous minibatch's gradient.
        metrics = []
        for index in np.concatenate([context.rng.permutation(len(steps)) for _ in range(self.config.epochs)]):
            self.policy_optimizer.finish_step(context.learning_rate)
            policy_loss, entropy, *others = self.policy_loss(steps[index], advantages[index])
            self.policy_optimizer.start_step(policy_loss - self.config.entropy * entropy)

            self.critic_optimizer.finish_step(context.learning_rate)
            with self.autocast:
                value_loss = (steps[index].critic_inputs.values() - returns[index]).square().mean()
            self.critic_optimizer.start_step(value_loss)

            metrics.append(torch.stack([policy_loss, value_loss, entropy, *others]).detach())
            context.check_interrupt()
        self.policy_optimizer.finish_step(context.learning_rate)
        self.critic_optimizer.finish_step(context.learning_rate)
        return len(all_advantages), torch.stack(metrics).mean(0)

    def collect_step(self, context: UpdateContext) -> Minibatch:
        observed, device = context.env.observe(), self.policy.device
        state = CriticInputs(self.critic, to_device(observed.state, device))
        inputs = PolicyInputs(self.policy, observed.observation, observed.action_mask)
        values, log_probs = state.values(), inputs.logits(self.policy).log_softmax(1)
        cards = sample_cards(log_probs, context.generator)
        rewards, round_end = (to_device(each, device) for each in context.env.step(cards))
        tables, seats = to_device(observed.tables, device), to_device(observed.seats, device)
        return Minibatch(state, values, VALUE_SCALE * rewards, round_end, tables, seats, inputs, cards, log_probs)

    @abstractmethod
    def policy_loss(self, step: Minibatch, advantage: Tensor) -> tuple[Tensor, ...]:
        """The loss without the entropy bonus, then the entropy, then any further `METRICS`."""


class PPO(ActorCritic):
    METRICS: ClassVar[tuple[str, ...]] = ("policy_loss", "value_loss", "entropy", "clip_share")

    config: PPOConfig

    def policy_loss(self, step: Minibatch, advantage: Tensor) -> tuple[Tensor, ...]:
        clip = self.config.clip
        with self.autocast:
            log_probs = step.inputs.logits(self.policy).log_softmax(1)
        ratio = probability_ratio(log_probs, step.old_log_probs, step.cards)
        surrogate = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
        return -batch_mean(surrogate), mean_entropy(log_probs), batch_mean((ratio - 1).abs() > clip)


def probability_ratio(log_probs: Tensor, old_log_probs: Tensor, cards: Tensor) -> Tensor:
    log_ratio = log_probs.gather(1, cards[:, None]) - old_log_probs.gather(1, cards[:, None])
    return log_ratio[:, 0].clamp(max=MAX_LOG_RATIO).exp()


def mean_entropy(log_probs: Tensor) -> Tensor:
    log_probs = log_probs.clamp(min=MIN_LOG_PROB)
    return -batch_mean(log_probs.exp() * log_probs)


def batch_mean(terms: Tensor) -> Tensor:
    """The sum of all terms, divided by the number of rows. It is 0 for a minibatch with no decision."""
    return terms.sum() / max(len(terms), 1)


def lambda_returns(steps: list[Minibatch], last_values: Tensor, gae_lambda: float) -> list[Tensor]:
    """Each step's TD(lambda) returns, [tables, 4]. They are undiscounted, and stop at the end of a round."""
    returns, bootstrap = [], last_values
    for step in reversed(steps):
        returns.append(step.rewards + bootstrap * ~step.round_end[:, None])
        bootstrap = step.values.lerp(returns[-1], gae_lambda)
    return returns[::-1]
