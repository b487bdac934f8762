"""Deep Q-learning (Mnih et al., 2015) with double Q-learning's targets (van Hasselt et al., 2016, arXiv:1509.06461).

Departures from the papers, for a game of four:
- One network plays all seats. A seat's next state is its own next decision, and the best card there is a legal one.
- An episode is one round, whose reward is the change in the probability of winning the match. There is no discount.
- A round's decisions enter the replay buffer together, when it ends.
- Epsilon is constant. The error is not clipped, because rewards are small already, and the optimiser is not RMSprop.
"""

import copy
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor

from mattazza_training.algorithms.base import Algorithm
from mattazza_training.algorithms.buffers import Decisions, OpenRounds, Replay
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config import DQNConfig, QLearningConfig
from mattazza_training.policy.forward import PolicyInputs, logits_of
from mattazza_training.policy.model import ILLEGAL, Policy, sample_cards

LOGITS_PER_REWARD = 10
"""The policy's logits are its Q-values times this, so their softmax is a Boltzmann policy at a temperature of 0.1."""


class QLearning(Algorithm):
    """What `dqn` and `dmc` share: a Q-network, `values`, that plays epsilon-greedily. They differ in its targets."""

    config: QLearningConfig
    STOCHASTIC: ClassVar[bool] = False
    """Q-values differ so little that sampling from their softmax would play almost at random."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.values = self.make_q_network()
        self.value_optimizer = Optimizer(self.values, self.context.all_reduce)
        self.rounds = OpenRounds(self.config.tables, self.device)

    def make_q_network(self) -> Policy:
        return self.policy

    def epsilon_greedy(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        generator = self.context.generator
        with torch.no_grad(), self.context.autocast:
            best = greedy(logits_of(self.values, observation, action_mask))
        any_legal = sample_cards((1.0 - action_mask) * ILLEGAL, generator)
        explores = torch.rand(len(best), generator=generator, device=best.device) < self.config.epsilon
        return torch.where(explores, any_legal, best)

    def fit(self, decisions: Decisions, targets: Tensor) -> None:
        """One gradient step on the mean squared error of the played cards' Q-values."""
        with self.context.autocast:
            logits = logits_of(self.values, decisions.observation, decisions.action_mask)
        values, rows = q_values(logits, decisions.card), max(decisions.rows, 1)
        loss = (values - targets).square().sum() / rows
        self.value_optimizer.start_step(loss)
        self.value_optimizer.finish_step(self.context.learning_rate)
        self.log("value_loss", loss)
        self.log("mean_value", values.sum() / rows)


class DQN(QLearning):
    Config: TypeAlias = DQNConfig
    config: DQNConfig

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.target = copy.deepcopy(self.values).requires_grad_(False)
        self.replay = Replay(self.config.buffer_size, self.device)

    def update(self) -> None:
        env = self.context.env
        for _ in range(self.config.steps):
            observed = env.observe()
            cards = self.epsilon_greedy(observed.observation, observed.action_mask)
            self.replay.add(self.rounds.add(observed, cards, *env.step(cards)))
            for _ in range(self.config.epochs):
                self.learn(len(cards))
                self.context.check_interrupt()

    def learn(self, batch_size: int) -> None:
        """One gradient step on a minibatch from the replay buffer."""
        if int(self.value_optimizer.state["steps"]) % self.config.target_every == 0:
            self.target.load_state_dict(self.values.state_dict())
        decisions, following = self.replay.sample(batch_size, self.context.rng)
        with torch.no_grad(), self.context.autocast:
            inputs = PolicyInputs(self.values, following.observation, following.action_mask)
            targets = double_q_targets(decisions, inputs.logits(self.values), inputs.logits(self.target))
        self.fit(decisions, targets)


def double_q_targets(decisions: Decisions, online: Tensor, target: Tensor) -> Tensor:
    """Given both networks' logits at the next decisions, the online one picks the card and the target one values it."""
    return torch.where(decisions.last.bool(), decisions.reward, q_values(target, greedy(online)))


def greedy(logits: Tensor) -> Tensor:
    """The best card of each row of [batch, 40]. An illegal card's logit is below all others."""
    return logits.max(1).indices


def q_values(logits: Tensor, cards: Tensor) -> Tensor:
    return logits.gather(1, cards.long()[:, None])[:, 0] / LOGITS_PER_REWARD
