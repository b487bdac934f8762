"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825), in its behavioural form.

Each update moves the policy towards the one that maximises, at every decision,

    E[advantage] - entropy * KL(policy, magnet) - kl * KL(policy, policy before the update)

where `entropy` is the paper's temperature alpha, and `kl` is 1 / its step size eta. The magnet is uniform over the
legal cards, which makes its term an entropy bonus.

Departures from the paper:
- Its guarantees are for two players and zero sums. None holds here.
- The advantages, the critic and the minibatches are those of `ppo`, with its departures. There is no clipping.
- The temperature and the step size are constant, and the magnet never moves.
"""

from torch import Tensor

from mattazza_training.algorithms.ppo import (
    MIN_LOG_PROB,
    ActorCritic,
    Minibatch,
    batch_mean,
    probability_ratio,
)
from mattazza_training.config import MMDConfig


class MMD(ActorCritic):
    METRICS = ("policy_loss", "value_loss", "entropy", "kl")

    config: MMDConfig

    def policy_loss(self, step: Minibatch, advantage: Tensor) -> tuple[Tensor, ...]:
        with self.autocast:
            log_probs = step.inputs.logits(self.policy).log_softmax(1)
        ratio = probability_ratio(log_probs, step.old_log_probs, step.cards)
        log_probs, old_log_probs = log_probs.clamp(min=MIN_LOG_PROB), step.old_log_probs.clamp(min=MIN_LOG_PROB)
        probs = log_probs.exp()
        expected_advantage = batch_mean(ratio * advantage)
        entropy = -batch_mean(probs * log_probs)
        kl = batch_mean(probs * (log_probs - old_log_probs))
        return self.config.kl * kl - expected_advantage, entropy, kl
