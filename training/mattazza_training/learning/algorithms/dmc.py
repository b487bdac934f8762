"""Deep Monte Carlo, as in DouZero (Zha et al., 2021, arXiv:2106.06135).

Play epsilon-greedily, and fit the value of each card played to the return that followed. There is no bootstrapping
and no replay: a decision is used in the update during which its round ends, and then dropped.

Departures from the paper:
- One network plays all seats, where DouZero has one for each role.
- It values all cards in one pass, and has no LSTM: the observation tells who played each card, and to which trick.
- An episode is one deal, as there, but its return is the change in the chance of winning the match.
- Playing and learning take turns, where DouZero's actors run beside its learner. The optimiser is not RMSprop.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mattazza_training.learning.algorithms.card_values import CardValues
from mattazza_training.learning.algorithms.decisions import Decisions
from mattazza_training.learning.rollouts import PastSelf, Rollouts


class DMC(CardValues):
    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        made, parts = 0, []
        for _ in range(self._config.steps):
            turn = rollouts.turn()
            cards = self.explore(turn.observation, turn.action_mask, generator)
            parts.append(self.rounds.add(turn, cards, *rollouts.play(cards, past_self, rng)))
            made += len(cards)
            safe_point()

        finished, metrics = Decisions.joined(parts), []
        for _ in range(self._config.epochs):
            for rows in np.array_split(rng.permutation(finished.rows), self._config.steps):
                minibatch = finished.take(rows)
                metrics.append(self._fit(minibatch, minibatch.reward, learning_rate))
                safe_point()
        return made, torch.stack(metrics).mean(0)
