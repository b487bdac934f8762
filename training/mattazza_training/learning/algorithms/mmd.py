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

from torch import Tensor

from mattazza_training.learning.algorithms.ppo import PPO, Step


class MMD(PPO):
    METRICS = ("policy_loss", "value_loss", "entropy", "kl")

    def _kept(self, log_chances: Tensor, cards: Tensor) -> Tensor:
        """Every card's, [decisions, 40], so that the KL divergence is exact."""
        return log_chances

    def _policy_terms(self, step: Step, advantage: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The loss without the magnet's term, which the caller adds; the entropy; and the KL divergence."""
        with self._autocast:
            log_chances = step.sight.logits(self._policy).log_softmax(1)
        gain, entropy, kl = mirror_terms(log_chances, step.kept, step.cards, advantage)
        return self._config.kl * kl - gain, entropy, kl


def mirror_terms(
    log_chances: Tensor, before: Tensor, cards: Tensor, advantage: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The means of the expected advantage, the entropy and KL(now, before). `cards` were drawn from `before`."""
    decisions = max(len(cards), 1)
    ratio = (log_chances - before).gather(1, cards[:, None])[:, 0].clamp(max=20).exp()
    now, before = log_chances.clamp(min=-30), before.clamp(min=-30)  # exp() of an illegal card's would be slow
    chances = now.exp()
    gain, entropy, kl = (ratio * advantage).sum(), -(chances * now).sum(), (chances * (now - before)).sum()
    return gain / decisions, entropy / decisions, kl / decisions
