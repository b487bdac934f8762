"""Deep Q-learning (Mnih et al., 2015) with double Q-learning's targets (van Hasselt et al., 2016, arXiv:1509.06461).

Departures from the papers, for a game of four:
- One network plays all seats. A seat's next state is its own next decision, and the best card there is a legal one.
- An episode is one round, whose reward is the change in the probability of winning the match. There is no discount.
- A round's decisions enter the replay buffer together, when it ends.
- Epsilon is constant. The error is not clipped, because rewards are small already, and the optimiser is not RMSprop.
"""

import copy

import torch
from torch import Tensor

from mattazza_training.algorithms.base import Algorithm, UpdateContext
from mattazza_training.algorithms.buffers import Decisions, OpenRounds, Replay
from mattazza_training.algorithms.optimizer import AllReduce, Optimizer
from mattazza_training.config import DQNConfig, QLearningConfig
from mattazza_training.policy.forward import PolicyInputs, logits_of
from mattazza_training.policy.model import ILLEGAL, Policy, sample_cards

LOGITS_PER_REWARD = 10
"""The policy's logits are its Q-values times this, so their softmax is a Boltzmann policy at a temperature of 0.1."""


class QLearning(Algorithm):
    """What `dqn` and `dmc` share: `policy` is a Q-network that plays epsilon-greedily. They differ in its targets."""

    METRICS = ("value_loss", "mean_value")

    config: QLearningConfig

    def __init__(
        self, config: QLearningConfig, policy: Policy, all_reduce: AllReduce, autocast: torch.autocast
    ) -> None:
        super().__init__(config, policy, all_reduce, autocast)
        self.optimizer = self.optimizers["value_optimizer"] = Optimizer(policy, all_reduce)
        self.open_rounds = self.buffers["rounds"] = OpenRounds(config.tables, policy.device)

    def league_cards(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        """Q-values differ so little that a snapshot that sampled from their softmax would play almost at random."""
        return greedy(logits)

    def epsilon_greedy(self, observation: Tensor, action_mask: Tensor, generator: torch.Generator) -> Tensor:
        with torch.no_grad(), self.autocast:
            best = greedy(logits_of(self.policy, observation, action_mask))
        any_legal = sample_cards((1.0 - action_mask) * ILLEGAL, generator)
        explores = torch.rand(len(best), generator=generator, device=best.device) < self.config.epsilon
        return torch.where(explores, any_legal, best)

    def fit(self, decisions: Decisions, targets: Tensor, learning_rate: float) -> Tensor:
        """One gradient step on the mean squared error of the played cards' Q-values. Returns `METRICS`."""
        with self.autocast:
            logits = logits_of(self.policy, decisions.observation, decisions.action_mask)
        values, rows = q_values(logits, decisions.card), max(decisions.rows, 1)
        loss = (values - targets).square().sum() / rows
        self.optimizer.start_step(loss)
        self.optimizer.finish_step(learning_rate)
        return torch.stack([loss, values.sum() / rows]).detach()


class DQN(QLearning):
    config: DQNConfig

    def __init__(self, config: DQNConfig, policy: Policy, all_reduce: AllReduce, autocast: torch.autocast) -> None:
        super().__init__(config, policy, all_reduce, autocast)
        self.target = self.networks["target"] = copy.deepcopy(policy).requires_grad_(False)
        self.replay = self.buffers["replay"] = Replay(config.buffer_size, policy.device)

    def update(self, context: UpdateContext) -> tuple[int, Tensor]:
        played, metrics = 0, []
        for _ in range(self.config.steps):
            observed = context.env.observe()
            cards = self.epsilon_greedy(observed.observation, observed.action_mask, context.generator)
            self.replay.add(self.open_rounds.add(observed, cards, *context.env.step(cards)))
            played += len(cards)
            for _ in range(self.config.epochs):
                metrics.append(self.learn(len(cards), context))
                context.check_interrupt()
        return played, torch.stack(metrics).mean(0)

    def learn(self, batch_size: int, context: UpdateContext) -> Tensor:
        """One gradient step on a minibatch from the replay buffer. Returns `METRICS`."""
        if int(self.optimizer.state["steps"]) % self.config.target_every == 0:
            self.target.load_state_dict(self.policy.state_dict())
        decisions, following = self.replay.sample(batch_size, context.rng)
        with torch.no_grad(), self.autocast:
            inputs = PolicyInputs(self.policy, following.observation, following.action_mask)
            targets = double_q_targets(decisions, inputs.logits(self.policy), inputs.logits(self.target))
        return self.fit(decisions, targets, context.learning_rate)


def double_q_targets(decisions: Decisions, online: Tensor, target: Tensor) -> Tensor:
    """Given both networks' logits at the next decisions, the online one picks the card and the target one values it."""
    return torch.where(decisions.last.bool(), decisions.reward, q_values(target, greedy(online)))


def greedy(logits: Tensor) -> Tensor:
    """The best card of each row of [batch, 40]. An illegal card's logit is below all others."""
    return logits.max(1).indices


def q_values(logits: Tensor, cards: Tensor) -> Tensor:
    return logits.gather(1, cards.long()[:, None])[:, 0] / LOGITS_PER_REWARD
