"""PPO with a KL penalty towards a slowly moving reference policy. docs/tutorial.md walks through it.

mattazza train --algorithm examples/anchored_ppo.py:AnchoredPPO --kl-weight 0.2
"""

import copy

import torch
from pydantic import Field

from mattazza_training import PPO


class AnchoredPPO(PPO):
    class Config(PPO.Config):
        kl_weight: float = Field(0.2, ge=0)
        reference_rate: float = Field(0.2, ge=0, le=1)

    def __init__(self, *args):
        super().__init__(*args)
        self.reference = copy.deepcopy(self.policy).requires_grad_(False)

    def policy_loss(self, batch):
        log_probs = self.policy(batch.observation, batch.action_mask).log_softmax(1)
        with torch.no_grad():
            reference = self.reference(batch.observation, batch.action_mask).log_softmax(1)
        kl = (log_probs.exp() * (log_probs - reference)).sum(1).mean()
        self.log("reference_kl", kl)
        return super().policy_loss(batch) + self.config.kl_weight * kl

    def update(self):
        super().update()
        for slow, fast in zip(self.reference.parameters(), self.policy.parameters(), strict=True):
            slow.lerp_(fast.detach(), self.config.reference_rate)
