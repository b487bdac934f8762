"""Deep Q-learning (Mnih et al., 2015) with double Q-learning's targets (van Hasselt et al., 2016, arXiv:1509.06461).

Departures from the papers, for a game of four:
- One network plays all seats. A seat's next state is its own next decision, and the best card there is a legal one.
- An episode is one round, whose reward is the change in the chance of winning the match. There is no discount.
- A round's decisions enter the replay buffer together, when it ends.
- Epsilon is constant. The error is not clipped, because rewards are small already, and the optimiser is not RMSprop.
"""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mattazza_training.config import TrainConfig
from mattazza_training.learning.algorithms.buffers import Replay
from mattazza_training.learning.algorithms.card_values import CardValues, greedy, value_of
from mattazza_training.learning.algorithms.decisions import Decisions, Store
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import PastSelf, Rollouts
from mattazza_training.policy.forward import PolicyInputs
from mattazza_training.policy.model import Policy


class DQN(CardValues):
    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        super().__init__(config, policy, ranks, autocast)
        self._target = copy.deepcopy(policy).requires_grad_(False)
        self.replay = Replay(config.buffer_size, policy.device)

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        return super().tensors() | {"target": self._target.state_dict()}

    def memory(self) -> dict[str, Store | Tensor]:
        return super().memory() | {"replay": self.replay}

    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        made, metrics = 0, []
        for _ in range(self._config.steps):
            turn = rollouts.turn()
            cards = self.explore(turn.observation, turn.action_mask, generator)
            self.replay.add(self.rounds.add(turn, cards, *rollouts.play(cards, past_self, rng)))
            made += len(cards)
            for _ in range(self._config.epochs):
                metrics.append(self.learn(len(cards), learning_rate, rng))
                safe_point()
        return made, torch.stack(metrics).mean(0)

    def learn(self, rows: int, learning_rate: float, rng: np.random.Generator) -> Tensor:
        """One step on a minibatch from the replay buffer. Returns `METRICS`."""
        if int(self._optimizer.state["steps"]) % self._config.target_every == 0:
            self._target.load_state_dict(self._policy.state_dict())
        decisions, following = self.replay.sample(rows, rng)
        with torch.no_grad(), self._autocast:
            sight = PolicyInputs(self._policy, following.observation, following.action_mask)
            targets = double_q_targets(decisions, sight.logits(self._policy), sight.logits(self._target))
        return self._fit(decisions, targets, learning_rate)


def double_q_targets(decisions: Decisions, online: Tensor, target: Tensor) -> Tensor:
    """Of the two networks' logits at the next decisions, [batch, 40], one picks the card and the other values it."""
    return torch.where(decisions.last.bool(), decisions.reward, value_of(greedy(online), target))
