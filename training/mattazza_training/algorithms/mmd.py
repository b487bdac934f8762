"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825), in its behavioural form.

Each update moves the policy towards the one that maximises, at every decision,

    E[advantage] - entropy * KL(policy, magnet) - kl * KL(policy, policy before the update)

where `entropy` is the paper's temperature alpha, and `kl` is 1 / eta, its step size. The magnet is uniform over the
legal cards, which makes its term an entropy bonus.

Departures from the paper:
- Its guarantees are for two players and zero sums. None holds here.
- The advantages, the critic and the minibatches are those of `ppo`, with its departures. There is no clipping.
- The temperature and the step size are constant, and the magnet never moves.
"""

import numpy as np
import torch
from torch import Tensor

from mattazza_training.algorithms.ppo import PPO, _Step
from mattazza_training.networks import VALUE_SCALE, sample_cards
from mattazza_training.rollouts import PastSelf, Rollouts


class MMD(PPO):
    METRICS = ("policy_loss", "value_loss", "entropy", "kl")

    def _play(
        self, rollouts: Rollouts, past_self: PastSelf, rng: np.random.Generator, generator: torch.Generator
    ) -> _Step:
        """As PPO's, but it keeps every card's chance, [40, decisions], so that the KL divergence is exact."""
        turn = rollouts.turn()
        state = self._critic.features(turn.state, turn.seat)
        sight = self._policy._features(turn.observation, turn.action_mask)
        values, log_chances = self._critic(state), self._policy._logits(sight).log_softmax(0)
        cards = sample_cards(log_chances, generator)
        rewards, round_end = rollouts.play(cards, past_self, rng)
        return _Step(state, values, VALUE_SCALE * rewards, round_end, turn.seat, turn.rows, sight, cards, log_chances)

    def _policy_terms(self, step: _Step, advantage: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The loss without the magnet's term, which the caller adds; the entropy; and the KL divergence."""
        with self._autocast:
            log_chances = self._policy._logits(step.sight).log_softmax(0)
        gain, entropy, kl = mirror_terms(log_chances, step.log_chances, step.cards, advantage)
        return self._config.kl * kl - gain, entropy, kl


def mirror_terms(
    log_chances: Tensor, before: Tensor, cards: Tensor, advantage: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The means of the expected advantage, the entropy and KL(now, before). `cards` were drawn from `before`."""
    decisions = max(len(cards), 1)
    ratio = (log_chances - before).gather(0, cards[None])[0].clamp(max=20).exp()
    now, before = log_chances.clamp(min=-30), before.clamp(min=-30)  # exp() of an illegal card's would be slow
    chances = now.exp()
    gain, entropy, kl = (ratio * advantage).sum(), -(chances * now).sum(), (chances * (now - before)).sum()
    return gain / decisions, entropy / decisions, kl / decisions
