"""Deep Monte Carlo, as in DouZero (Zha et al., 2021, arXiv:2106.06135).

Play epsilon-greedily, and fit the value of each card played to the return that followed. There is no bootstrapping
and no replay: a decision is used in the update during which its round ends, and then dropped.

Departures from the paper:
- One network plays all seats, where DouZero has one for each role.
- It values all cards in one pass, and has no LSTM: the observation tells who played each card, and to which trick.
- An episode is one deal, as there, but its return is the change in the probability of winning the match.
- Playing and learning take turns, where DouZero's actors run beside its learner. The optimiser is not RMSprop.
"""

import numpy as np
import torch
from torch import Tensor

from mattazza_training.algorithms.base import UpdateContext
from mattazza_training.algorithms.buffers import Decisions
from mattazza_training.algorithms.dqn import QLearning


class DMC(QLearning):
    def update(self, context: UpdateContext) -> tuple[int, Tensor]:
        played, parts = 0, []
        for _ in range(self.config.steps):
            observed = context.env.observe()
            cards = self.epsilon_greedy(observed.observation, observed.action_mask, context.generator)
            parts.append(self.open_rounds.add(observed, cards, *context.env.step(cards)))
            played += len(cards)
            context.check_interrupt()

        finished, metrics = Decisions.joined(parts), []
        for _ in range(self.config.epochs):
            for rows in np.array_split(context.rng.permutation(finished.rows), self.config.steps):
                minibatch = finished.take(rows)
                metrics.append(self.fit(minibatch, minibatch.reward, context.learning_rate))
                context.check_interrupt()
        return played, torch.stack(metrics).mean(0)
