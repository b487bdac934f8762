"""Proximal policy optimisation (Schulman et al., 2017) with generalised advantage estimation (2015).

Departures from the papers, for a game of four with hidden cards:
- The critic sees every hand and values all four seats. Returns therefore run over a table's moves by any seat, and
  every move trains all four values.
- Returns stop at the end of a round, whose reward is the change in the chance of winning the match. The next deal is
  luck, and would add only noise.
- A minibatch is one step of all the tables. Its rows are independent already, and its inputs need no gathering.
  Against other players, a step is the learner's move and their replies.
"""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_training.config import TrainConfig
from mattazza_training.learning.algorithms.base import Algorithm
from mattazza_training.learning.optimizer import Optimizer
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import PastSelf, Rollouts
from mattazza_training.policy.forward import CriticInputs, PolicyInputs, send
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import VALUE_SCALE, Critic


class Step(NamedTuple):
    """One step of all the tables. The last five fields cover only the learner's decisions."""

    state: CriticInputs
    values: Tensor
    rewards: Tensor
    round_end: Tensor
    seat: Tensor
    rows: Tensor
    sight: PolicyInputs
    cards: Tensor
    kept: Tensor


class PPO(Algorithm):
    METRICS: ClassVar[tuple[str, ...]] = ("policy_loss", "value_loss", "entropy", "clip_share")

    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        super().__init__(config, policy, ranks, autocast)
        self.critic = self._critic = Critic(config.critic_width, config.critic_blocks).to(policy.device)
        self._policy_optimizer, self._critic_optimizer = Optimizer(policy, ranks), Optimizer(self._critic, ranks)

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        return {
            "critic": self._critic.state_dict(),
            "policy_optimizer": self._policy_optimizer.state,
            "critic_optimizer": self._critic_optimizer.state,
        }

    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        steps = []
        with torch.no_grad(), self._autocast:
            for _ in range(self._config.steps):
                steps.append(self._play(rollouts, past_self, rng, generator))
                safe_point()
            last_values = CriticInputs(self._critic, send(rollouts.turn().state, self._policy.device)).values()
        values, rewards = [step.values for step in steps], [step.rewards for step in steps]
        decay = self._config.gae_lambda**rollouts.moves_a_step
        returns = lambda_returns(values, rewards, [step.round_end for step in steps], last_values, decay)
        advantages = [(ret - step.values)[step.rows, step.seat] for step, ret in zip(steps, returns, strict=True)]
        everything = torch.cat(advantages)
        if len(everything) > 1:
            spread, mean = torch.std_mean(everything)
            advantages = [(advantage - mean) / (spread + 1e-8) for advantage in advantages]

        # The two networks take turns, so that one computes while the other's gradient travels.
        metrics = []
        for index in np.concatenate([rng.permutation(len(steps)) for _ in range(self._config.epochs)]):
            self._policy_optimizer.finish_step(learning_rate)
            policy_loss, entropy, *figures = self._policy_terms(steps[index], advantages[index])
            self._policy_optimizer.start_step(policy_loss - self._config.entropy * entropy)

            self._critic_optimizer.finish_step(learning_rate)
            with self._autocast:
                value_loss = (steps[index].state.values() - returns[index]).square().mean()
            self._critic_optimizer.start_step(value_loss)

            metrics.append(torch.stack([policy_loss, value_loss, entropy, *figures]).detach())
            safe_point()
        self._policy_optimizer.finish_step(learning_rate)
        self._critic_optimizer.finish_step(learning_rate)
        return len(everything), torch.stack(metrics).mean(0)

    def _play(
        self, rollouts: Rollouts, past_self: PastSelf, rng: np.random.Generator, generator: torch.Generator
    ) -> Step:
        turn, device = rollouts.turn(), self._policy.device
        state = CriticInputs(self._critic, send(turn.state, device))
        sight = PolicyInputs(self._policy, turn.observation, turn.action_mask)
        values, log_chances = state.values(), sight.logits(self._policy).log_softmax(1)
        cards = sample_cards(log_chances, generator)
        rewards, round_end = (send(each, device) for each in rollouts.play(cards, past_self, rng))
        seat, rows = send(turn.seat[turn.rows], device), send(turn.rows, device)
        kept = self._kept(log_chances, cards)
        return Step(state, values, VALUE_SCALE * rewards, round_end, seat, rows, sight, cards, kept)

    def _kept(self, log_chances: Tensor, cards: Tensor) -> Tensor:
        """The log-chances that `_policy_terms` will need: those of the cards played."""
        return log_chances.gather(1, cards[:, None])[:, 0]

    def _policy_terms(self, step: Step, advantage: Tensor) -> tuple[Tensor, ...]:
        """The clipped loss, the entropy, and the share of decisions that were clipped."""
        clip, decisions = self._config.clip, max(len(step.cards), 1)
        with self._autocast:
            log_chances = step.sight.logits(self._policy).log_softmax(1)
        ratio = (log_chances.gather(1, step.cards[:, None])[:, 0] - step.kept).clamp(max=20).exp()
        policy_loss = -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).sum() / decisions
        possible = log_chances.clamp(min=-30)  # exp() of an illegal card's would underflow, which is slow
        entropy = -(possible.exp() * possible).sum() / decisions
        return policy_loss, entropy, ((ratio - 1).abs() > clip).sum() / decisions


def lambda_returns(
    values: list[Tensor], rewards: list[Tensor], round_ends: list[Tensor], last_values: Tensor, decay: float
) -> list[Tensor]:
    """Each step's TD(lambda) returns, [tables, 4]. They are undiscounted, and stop at the end of a round."""
    returns, later = [], last_values
    for value, reward, round_end in zip(values[::-1], rewards[::-1], round_ends[::-1], strict=True):
        returns.append(reward + later * ~round_end[:, None])
        later = value.lerp(returns[-1], decay)
    return returns[::-1]
