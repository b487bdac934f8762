"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv:1603.01121).

For each round, a seat plays its best response with probability `anticipation`, the paper's eta, and otherwise its
average policy. The best response is a DQN that learns from all decisions. The average policy, which is the one in
checkpoints, imitates a reservoir sample of all that the best response has ever played.

Departures from the paper:
- Fictitious play is known to converge in two-player zero-sum games. Nothing says that it does with four players.
- All seats share one pair of networks and one pair of buffers.
- The best response is `dqn`, with its departures: double Q-learning, an episode of one round, a constant epsilon.
- The two networks have one learning rate, and the optimiser is not plain SGD.
- In training the average policy samples its card, but a checkpoint plays greedily.
"""

import copy
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_training.algorithms.buffers import Decisions, Reservoir
from mattazza_training.algorithms.dqn import DQN
from mattazza_training.algorithms.env import Observations
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config import NFSPConfig
from mattazza_training.policy.forward import logits_of, to_device
from mattazza_training.policy.model import Policy, sample_cards


class NFSP(DQN):
    """`policy` is the average policy, and the DQN's `values` is the best response."""

    Config: TypeAlias = NFSPConfig
    config: NFSPConfig
    STOCHASTIC = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.policy_optimizer = Optimizer(self.policy, self.context.all_reduce)
        self.reservoir = Reservoir(self.config.buffer_size, self.device)
        self.responds = np.zeros((self.config.tables, 4), np.int8)
        """1 for each seat that plays its best response in this round."""

    def make_q_network(self) -> Policy:
        return copy.deepcopy(self.policy)

    def update(self) -> None:
        context = self.context
        for _ in range(self.config.steps):
            observed = context.env.observe()
            cards = self._act(observed)
            rewards, round_end = context.env.step(cards)
            self.replay.add(self.rounds.add(observed, cards, rewards, round_end))
            self._draw_responders(round_end)
            for _ in range(self.config.epochs):
                policy_loss = self.imitation_loss(self.reservoir.sample(len(cards), context.rng))
                self.policy_optimizer.start_step(policy_loss)
                self.learn(len(cards))
                self.policy_optimizer.finish_step(context.learning_rate)
                self.log("policy_loss", policy_loss)
                context.check_interrupt()

    def _act(self, observed: Observations) -> Tensor:
        """Each seat's card, from the network that it plays this round. The best response's go into the reservoir."""
        context, responds = self.context, self.responds[observed.tables, observed.seats] == 1
        cards = observed.observation.new_empty(len(observed.tables), dtype=torch.int64)

        def select(rows: Array) -> tuple[Tensor, Tensor, Tensor]:
            index = to_device(np.flatnonzero(rows), cards.device)
            return index, observed.observation.index_select(0, index), observed.action_mask.index_select(0, index)

        index, observation, action_mask = select(~responds)
        with torch.no_grad():
            cards.index_copy_(0, index, sample_cards(self._log_probs(observation, action_mask), context.generator))
        index, observation, action_mask = select(responds)
        responses = self.epsilon_greedy(observation, action_mask)
        self.reservoir.add(Decisions.without_reward(observation, action_mask, responses), context.rng)
        return cards.index_copy_(0, index, responses)

    def _draw_responders(self, round_end: Array) -> None:
        """Draw each seat's network anew at the tables whose round has ended."""
        shape, generator = self.responds.shape, self.context.generator
        on_host = generator.device.type == "cpu"  # reading a GPU's random numbers would synchronise with it
        draws = torch.rand(shape, generator=generator).numpy() if on_host else self.context.rng.random(shape)
        self.responds[round_end] = draws[round_end] < self.config.anticipation

    def imitation_loss(self, decisions: Decisions) -> Tensor:
        """The average policy's mean negative log-likelihood of the cards played."""
        log_probs = self._log_probs(decisions.observation, decisions.action_mask)
        return -log_probs.gather(1, decisions.card.long()[:, None]).sum() / max(decisions.rows, 1)

    def _log_probs(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        with self.context.autocast:
            return logits_of(self.policy, observation, action_mask).log_softmax(1)
