"""Running networks: the trainer's forward pass on int8 rows, compiled for our suit network on a CPU and else in torch.

`PolicyInputs` and `CriticInputs` compute a batch's features once, so that acting and learning can share them.
"""

import contextlib
import reprlib
from collections.abc import Iterator

import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_env.errors import OptionError
from mattazza_training.policy.compiled import features as compiled
from mattazza_training.policy.compiled.trunk import card_scores, encode, fits
from mattazza_training.policy.model import ILLEGAL, Policy, masked
from mattazza_training.policy.networks import Critic, rows_of_seats, values_by_row


def to_device(values: Array | Tensor, device: torch.device) -> Tensor:
    """The host's values on the device, without waiting for a CUDA one. On the CPU they are shared, not copied.

    Only pinned memory can go without a wait, and only CUDA keeps it alive until it has been read.
    """
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


class PolicyInputs:
    """Observations [batch, 491] and masks [batch, 40], ready for `policy` and for copies of it."""

    def __init__(self, policy: Policy, observation: Tensor, action_mask: Tensor) -> None:
        self._inputs, self._features, self._compiled = (observation, action_mask), None, False
        if (network := policy.suit_network) is not None:
            self._compiled = fits(network.trunk, observation)
            self._features = (compiled.policy_features if self._compiled else network.features)(observation)

    def logits(self, policy: Policy) -> Tensor:
        """[batch, 40]"""
        observation, action_mask = self._inputs
        if self._features is None or (network := policy.suit_network) is None:
            return call_policy(policy, observation, action_mask)
        cards, suits, table = self._features
        if self._compiled:
            return masked(card_scores(network.head, encode(network.trunk, suits, table), cards), action_mask.float())
        return masked(network.head(network.trunk(suits, table), cards), action_mask.float())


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


def call_policy(policy: Policy, observation: Tensor, action_mask: Tensor) -> Tensor:
    """Call the module itself, and mask the result again, since a subclass or a hook may have changed it.

    The module is in training mode only while gradients are on, and never for one row, which batch norm refuses.
    """
    if not len(observation):
        return action_mask.float()
    modes = {module: module.training for module in policy.modules()}
    policy.train(torch.is_grad_enabled() and len(observation) > 1)
    try:
        logits: Tensor = policy(observation.float(), action_mask)
    finally:
        for module, training in modes.items():
            module.training = training
    if not isinstance(logits, Tensor) or logits.shape != action_mask.shape:
        raise OptionError(f"its forward must give logits {list(action_mask.shape)}, not {reprlib.repr(logits)}")
    return torch.where(action_mask.bool(), logits.float().clamp(ILLEGAL / 2, -ILLEGAL), ILLEGAL)


@contextlib.contextmanager
def default_torch_settings() -> Iterator[None]:
    """Within it, new tensors are float32 and on the CPU, gradients are on and autocast is off, as in a new process.

    It changes only what differs, so it costs a player next to nothing.
    """
    with contextlib.ExitStack() as stack:
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        if not torch.empty(0).is_cpu:
            stack.enter_context(torch.device("cpu"))
        if torch.is_inference_mode_enabled() or not torch.is_grad_enabled():
            stack.enter_context(torch.inference_mode(False))  # which turns gradients on
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield
