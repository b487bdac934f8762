"""Rollout policy iteration (Lagoudakis and Parr, 2003), sampled as TRPO's "vine" is (Schulman et al., 2015).

At each decision, several cards are tried in copies of the same deal. All seats play on for `depth` decisions, and then
the critic values the position. PPO compares one card's return with the critic's estimate, so it learns nothing about
the other cards. Here the cards are compared with each other, and most of the deal's variance cancels.

The logits are fitted by least squares to the cards' values divided by a softmax temperature, which is the option
`entropy`. That has the same fixed point as an entropy bonus with that coefficient, but a card's gradient does not
vanish with its probability, so a wrongly abandoned card can recover.

Departures from the papers:
- The policy is fitted by regression, not as a classifier or within a trust region.
- Rollouts play each seat's most probable card, and the current policy plays a league snapshot's seats.
- The critic and the minibatches are those of `ppo`, with its departures.
- It copies tables with their hidden cards, which an algorithm that only steps an environment cannot do.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from torch import Tensor

from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_now
from mattazza_env.observation.cards import STATE_SIZE, write_states
from mattazza_env.search.rollouts import are_equivalent
from mattazza_training.algorithms.ppo import MIN_LOG_PROB, ActorCritic, Minibatch, Step, batch_mean
from mattazza_training.config import VineConfig
from mattazza_training.policy.forward import CriticInputs, PolicyInputs, to_device
from mattazza_training.policy.networks import VALUE_SCALE
from mattazza_training.policy.player import NeuralPlayer

UNTRIED = -1
_EXPLORATION = 0.3
"""A card is tried with probability (its probability / the most probable card's) ** _EXPLORATION."""
_REPORTED_CLIP = 0.2
"""Nothing is clipped. `clip_share` reports what PPO's default would clip, as a measure of the step size."""


@dataclass
class VineMinibatch(Minibatch):
    """Only the decisions at which cards were compared."""

    tried: Tensor
    """bool[decisions, 40]"""
    card_values: Tensor
    """[decisions, 40], for the seat to play."""


class Vine(ActorCritic):
    Config: TypeAlias = VineConfig
    config: VineConfig
    NOT_SAVED = ("_player",)

    def update(self) -> None:
        self._player = NeuralPlayer(self.policy, compiled=True)  # the weights are constant while steps are collected
        super().update()

    def collect_step(self) -> Step:
        env, device = self.context.env, self.device
        observed, tables = env.observe(), env.copy_tables()
        step = super().collect_step()

        # Sample the cards to try, and give each a copy of its table as it was before the step.
        log_probs = step.batch.old_logits.float().cpu().numpy()
        gaps = log_probs.max(1, keepdims=True) - log_probs
        # An exponential variable exceeds x with probability exp(-x).
        wanted = _EXPLORATION * gaps <= self.context.rng.standard_exponential(gaps.shape)
        branch_of, origins, cards = make_branches(tables, observed.tables, wanted)
        branches = tables.take(origins)

        # Roll the branches out. A finished round has its reward, and the critic values the others.
        rewards, unfinished = env.simulate(branches, origins, cards, self._player, self.config.depth)
        write_states(branches.take(unfinished), states := np.empty((len(unfinished), STATE_SIZE), np.int8))
        estimates = CriticInputs(self.critic, to_device(states, device)).values()
        values = to_device(VALUE_SCALE * rewards, device).index_copy(0, to_device(unfinished, device), estimates)

        compared = np.flatnonzero((branch_of != UNTRIED).any(1))
        branch_of, seats, index = branch_of[compared], observed.seats[compared, None], to_device(compared, device)
        batch = VineMinibatch(
            **{name: rows.index_select(0, index) for name, rows in vars(step.batch).items()},
            tried=to_device(branch_of != UNTRIED, device),
            card_values=values[to_device(branch_of, device), to_device(seats, device)],
        )
        inputs = PolicyInputs(self.policy, batch.observation, batch.action_mask)
        return replace(step, tables=step.tables[index], seats=step.seats[index], inputs=inputs, batch=batch)

    def policy_loss(self, batch: Minibatch) -> Tensor:
        """There is no entropy bonus, because the regression's targets already account for it."""
        assert isinstance(batch, VineMinibatch)
        logits, temperature = self.policy(batch.observation, batch.action_mask), self.config.entropy
        self.log("cards_tried", batch.tried.sum(1))
        return batch_mean(squared_errors(temperature * logits, batch.card_values, batch.tried))

    def log_policy_change(self, batch: Minibatch, log_probs: Tensor) -> None:
        super().log_policy_change(batch, log_probs)
        log_probs, old_log_probs = log_probs.clamp(min=MIN_LOG_PROB), batch.old_logits.clamp(min=MIN_LOG_PROB)
        clipped = old_log_probs.exp() * ((log_probs - old_log_probs).expm1().abs() > _REPORTED_CLIP)
        self.log("clip_share", batch_mean(clipped))


def squared_errors(predictions: Tensor, values: Tensor, tried: Tensor) -> Tensor:
    """[decisions, 40], and 0 for untried cards. Each decision's mean error is removed, as softmax ignores a shift."""
    errors = (predictions - values) * tried
    return ((errors - errors.sum(1, keepdim=True) / tried.sum(1, keepdim=True)) * tried).square()


@kernel
def make_branches(tables: Array, rows: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """A branch for each legal card that is `wanted`, bool[rows, 40], at each of `tables[rows]`.

    Equivalent cards share a branch, and a decision that would have only one branch gets none. Returns the branch of
    each card, [rows, 40], and then each branch's table and first card.
    """
    branch_of = np.full(wanted.shape, UNTRIED)
    origins, cards, count = np.empty(wanted.sum(), np.int64), np.empty(wanted.sum(), np.int64), 0
    for decision in range(len(rows)):
        table, first = tables[rows[decision]], count
        legal = legal_now(table)
        while legal:
            card, legal = lowest(legal), legal & legal - 1
            if wanted[decision, card]:
                if count == first or not are_equivalent(table.public, cards[count - 1], card):
                    origins[count], cards[count], count = rows[decision], card, count + 1
                branch_of[decision, card] = count - 1
        if count == first + 1:
            branch_of[decision], count = UNTRIED, first
    return branch_of, origins[:count], cards[:count]
