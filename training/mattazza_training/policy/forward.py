"""How the trainer and players run a network on the engine's int8 rows.

A sight does the work that needs no weights once, for acting and for learning, and takes the compiled shortcut where
that gives the same results. Any policy that is not exactly as we build it is simply called.
"""

import reprlib

import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_env.errors import OptionError
from mattazza_training.policy.compiled import features as compiled
from mattazza_training.policy.compiled.trunk import card_scores, encode, fits
from mattazza_training.policy.model import ILLEGAL, Policy, has_hooks, has_our_forward, is_as_built, masked
from mattazza_training.policy.networks import Critic, SuitNetwork, rows_of_seats, values_by_row


def send(values: Array | Tensor, device: torch.device) -> Tensor:
    """The host's values on the device, with no wait for a CUDA one. On the CPU they are shared, not copied.

    Only pinned memory goes without a wait, and only CUDA keeps it until it has been read. MPS would read it once freed.
    """
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


class PolicyInputs:
    """Observations [batch, 491] and masks [batch, 40], ready for `policy` and for copies of it."""

    def __init__(self, policy: Policy, observation: Tensor, action_mask: Tensor) -> None:
        self._inputs, self._features, self._compiled = (observation, action_mask), None, False
        if isinstance(body := policy.body, SuitNetwork) and is_as_built(policy) and not has_hooks(*policy.modules()):
            self._compiled = fits(body.trunk, observation)
            self._features = compiled.policy_features(observation) if self._compiled else body.features(observation)

    def logits(self, policy: Policy) -> Tensor:
        """[batch, 40]"""
        observation, action_mask = self._inputs
        if self._features is None or not isinstance(body := policy.body, SuitNetwork):
            return _called(policy, observation, action_mask)
        cards, suits, table = self._features
        if self._compiled:
            return masked(card_scores(body.head, encode(body.trunk, suits, table), cards), action_mask.float())
        return masked(body.head(body.trunk(suits, table), cards), action_mask.float())


def logits_of(policy: Policy, observation: Tensor, action_mask: Tensor) -> Tensor:
    return PolicyInputs(policy, observation, action_mask).logits(policy)


class CriticInputs:
    """States [batch, 615], ready for `critic`."""

    def __init__(self, critic: Critic, state: Tensor) -> None:
        self._critic, self._compiled, self._rows = critic, fits(critic.trunk, state), rows_of_seats(state)
        self._features: tuple[Tensor, Tensor] = (compiled.critic_features if self._compiled else critic.features)(state)

    def values(self) -> Tensor:
        """[batch, 4], by seat number."""
        trunk, (suits, table) = self._critic.trunk, self._features
        encoded = encode(trunk, suits, table) if self._compiled else trunk(suits, table)
        return values_by_row(self._critic, encoded, table).float().gather(1, self._rows)


def _called(policy: Policy, observation: Tensor, action_mask: Tensor) -> Tensor:
    """Dropout and batch norm are in training mode only while the policy learns, and never see fewer than two rows."""
    if not len(observation):
        return action_mask.float()
    modes = {module: module.training for module in policy.modules()}
    policy.train(torch.is_grad_enabled() and len(observation) > 1)
    try:
        logits: Tensor = policy(observation.float(), action_mask)
    finally:
        for module, training in modes.items():
            module.training = training
    if has_our_forward(policy) and not has_hooks(policy):
        return logits
    if not isinstance(logits, Tensor) or logits.shape != action_mask.shape:
        raise OptionError(f"its forward must give logits {list(action_mask.shape)}, not {reprlib.repr(logits)}")
    return torch.where(action_mask.bool(), logits.float().clamp(ILLEGAL / 2, -ILLEGAL), ILLEGAL)
