"""Deep Monte Carlo, as in DouZero (Zha et al., 2021, arXiv:2106.06135).

Play epsilon-greedily, and fit the value of each card played to the return that followed. There is no bootstrapping
and no replay: a decision is used in the update during which its round ends, and then dropped.

Departures from the paper:
- One network plays all seats, where DouZero has one for each role.
- It values all cards in one pass, and has no LSTM: the observation tells who played each card, and to which trick.
- An episode is one deal, as there, but its return is the change in the probability of winning the match.
- Playing and learning take turns, where DouZero's actors run beside its learner. The optimiser is not RMSprop.
"""

from typing import TypeAlias

import numpy as np

from mattazza_training.algorithms.buffers import Decisions
from mattazza_training.algorithms.dqn import QLearning
from mattazza_training.config import DMCConfig


class DMC(QLearning):
    Config: TypeAlias = DMCConfig

    def update(self) -> None:
        context, parts = self.context, []
        for _ in range(self.config.steps):
            observed = context.env.observe()
            cards = self.epsilon_greedy(observed.observation, observed.action_mask)
            parts.append(self.rounds.add(observed, cards, *context.env.step(cards)))
            context.check_interrupt()

        finished = Decisions.joined(parts)
        for _ in range(self.config.epochs):
            for rows in np.array_split(context.rng.permutation(finished.rows), self.config.steps):
                minibatch = finished.take(rows)
                self.fit(minibatch, minibatch.reward)
                context.check_interrupt()
