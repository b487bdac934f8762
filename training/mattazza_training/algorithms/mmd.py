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

from typing import TypeAlias

from torch import Tensor

from mattazza_training.algorithms.ppo import MIN_LOG_PROB, ActorCritic, Minibatch, action_log_ratio, batch_mean
from mattazza_training.config import MMDConfig


class MMD(ActorCritic):
    Config: TypeAlias = MMDConfig
    config: MMDConfig

    def policy_loss(self, batch: Minibatch) -> Tensor:
        log_probs = self.policy(batch.observation, batch.action_mask).log_softmax(1)
        ratio = action_log_ratio(log_probs, batch).exp()
        log_probs, old_log_probs = log_probs.clamp(min=MIN_LOG_PROB), batch.old_logits.clamp(min=MIN_LOG_PROB)
        probs = log_probs.exp()
        expected_advantage = batch_mean(ratio * batch.advantage)
        entropy = -batch_mean(probs * log_probs)
        kl = batch_mean(probs * (log_probs - old_log_probs))
        self.log("kl", kl)
        return self.config.kl * kl - expected_advantage - self.config.entropy * entropy
