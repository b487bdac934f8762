"""Policy iteration from playouts (Lagoudakis and Parr, 2003), sampled as TRPO's "vine" is (Schulman et al., 2015).

At each decision several cards are tried in copies of the same deal. All seats play on for `depth` decisions, and then
the critic judges. PPO compares one card's return with the critic's guess, so it learns nothing of the cards that it did
not play; here the cards are compared with each other, and most of the luck cancels.

The logits are fitted to the cards' values over `entropy`, by least squares. That has the fixed point of an entropy
bonus, but a card's gradient does not vanish with its probability, so a card that was wrongly given up is found again.

Departures from the papers:
- The policy is a regression, not a classifier or a step within a trust region.
- Playouts take each seat's likeliest card, and a past self's seats are played by the present one.
- The critic and the minibatches are those of `ppo`, with its departures.
- It copies tables with their hidden cards, which an algorithm that only steps an environment cannot do.
"""

import numpy as np
import torch
from torch import Tensor

from mattazza_training.learning.algorithms.ppo import PPO, Step
from mattazza_training.learning.playouts import UNTRIED, Playouts
from mattazza_training.learning.rollouts import PastSelf, Rollouts
from mattazza_training.policy.forward import CriticInputs, PolicyInputs, send
from mattazza_training.policy.networks import VALUE_SCALE
from mattazza_training.policy.player import NeuralPlayer

_CURIOSITY = 0.3
"""A card is tried with a chance of its probability, as a share of the favourite's, to this power."""


class Vine(PPO):
    METRICS = (*PPO.METRICS, "cards_tried")

    def _kept(self, log_chances: Tensor, cards: Tensor) -> Tensor:
        return log_chances

    def _play(
        self, rollouts: Rollouts, past_self: PastSelf, rng: np.random.Generator, generator: torch.Generator
    ) -> Step:
        """Its `sight` is of the decisions where cards were compared, and `cards` marks those cards.

        `kept` is [2, decisions, 40]: their values, and the log-chances.
        """
        turn, tables, device = rollouts.turn(), rollouts.tables(), self._policy.device
        step = super()._play(rollouts, past_self, rng, generator)
        log_chances = step.kept.float().cpu().numpy()
        behind = log_chances.max(1, keepdims=True) - log_chances
        playouts = Playouts(tables, turn.rows, _CURIOSITY * behind <= rng.standard_exponential(behind.shape))
        rollouts.play_out(playouts, NeuralPlayer(self._policy), self._config.depth, rng)

        compared = np.flatnonzero((playouts.places != UNTRIED).any(1))
        places, seats = playouts.places[compared], turn.seat[turn.rows[compared], None]
        values = self._values(playouts)[send(places, device), send(seats, device)]
        index = send(compared, device)
        sight = PolicyInputs(self._policy, turn.observation[index], turn.action_mask[index])
        kept = torch.stack([values, step.kept[index].to(values)])
        return step._replace(sight=sight, cards=send(places != UNTRIED, device), kept=kept)

    def _values(self, playouts: Playouts) -> Tensor:
        """[playouts, 4]"""
        device, rows = self._policy.device, playouts.open()
        foreseen = CriticInputs(self._critic, send(playouts.states(rows), device)).values()
        return send(VALUE_SCALE * playouts.rewards, device).index_copy(0, send(rows, device), foreseen)

    def _policy_terms(self, step: Step, advantage: Tensor) -> tuple[Tensor, ...]:
        """The squared error; the entropy, which gets no bonus; the share that `ppo` would clip; the cards compared."""
        tried, (values, before), decisions = step.cards, step.kept, max(len(step.cards), 1)
        with self._autocast:
            logits = step.sight.logits(self._policy)
        error = squared_error(self._config.entropy * logits, values, tried)
        # exp() of an illegal card's would be slow.
        now, before = logits.detach().log_softmax(1).clamp(min=-30), before.clamp(min=-30)
        moved = before.exp() * (((now - before).exp() - 1).abs() > self._config.clip)
        return tuple(total / decisions for total in (error, -(now.exp() * now).sum(), moved.sum(), tried.sum()))


def squared_error(scores: Tensor, values: Tensor, tried: Tensor) -> Tensor:
    """Summed over the cards `tried`, bool[decisions, 40]. What all of a decision's cards share does not count."""
    errors = (scores - values) * tried
    return ((errors - errors.sum(1, keepdim=True) / tried.sum(1, keepdim=True)) * tried).square().sum()
