"""A `Policy` as a Q-network. Its logit for a card is a multiple of the card's value, so its best is the greedy one."""

import torch
from torch import Tensor

from mattazza_training.config import TrainConfig
from mattazza_training.learning.algorithms.base import Algorithm
from mattazza_training.learning.algorithms.decisions import Decisions, OpenRounds, Store
from mattazza_training.learning.optimizer import Optimizer
from mattazza_training.learning.ranks import Ranks
from mattazza_training.policy.forward import logits_of
from mattazza_training.policy.model import ILLEGAL, Policy, sample_cards

LOGITS_PER_REWARD = 10
"""So the softmax that `analyse` shows is a Boltzmann policy, at a temperature of 0.1 in rewards."""


class CardValues(Algorithm):
    """What DMC and DQN share: they play epsilon-greedily, and differ in what they fit the values to."""

    METRICS = ("value_loss", "mean_value")

    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        super().__init__(config, policy, ranks, autocast)
        self._optimizer = Optimizer(policy, ranks)
        self.rounds = OpenRounds(config.tables, policy.device)

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        return {"value_optimizer": self._optimizer.state}

    def memory(self) -> dict[str, Store | Tensor]:
        return {"rounds": self.rounds}

    def past_cards(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        """Values differ so little that a past self who drew from their softmax would play almost at random."""
        return greedy(logits)

    def explore(self, observation: Tensor, action_mask: Tensor, generator: torch.Generator) -> Tensor:
        """The best card, or with the chance `epsilon` any legal one."""
        with torch.no_grad(), self._autocast:
            best = greedy(logits_of(self._policy, observation, action_mask))
        any_legal = sample_cards((1.0 - action_mask) * ILLEGAL, generator)
        explores = torch.rand(len(best), generator=generator, device=best.device) < self._config.epsilon
        return torch.where(explores, any_legal, best)

    def _fit(self, decisions: Decisions, targets: Tensor, learning_rate: float) -> Tensor:
        """One step down the mean squared error of the values of the cards played. Returns `METRICS`."""
        with self._autocast:
            logits = logits_of(self._policy, decisions.observation, decisions.action_mask)
        values, rows = value_of(decisions.card, logits), max(decisions.rows, 1)
        loss = (values - targets).square().sum() / rows
        self._optimizer.start_step(loss)  # even of no rows, because the other ranks wait for this gradient
        self._optimizer.finish_step(learning_rate)
        return torch.stack([loss, values.sum() / rows]).detach()


def greedy(logits: Tensor) -> Tensor:
    """The best card of each row of [batch, 40]. An illegal card's logit is below all others."""
    return logits.max(1).indices


def value_of(cards: Tensor, logits: Tensor) -> Tensor:
    return logits.gather(1, cards.long()[:, None])[:, 0] / LOGITS_PER_REWARD
