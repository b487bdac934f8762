"""How the trainer and players run a network on the engine's int8 rows.

A sight does the work that needs no weights once, for acting and for learning, and takes the compiled shortcut where
that gives the same results. Any policy that is not exactly as we build it is simply called.
"""

import functools

import torch
from torch import Tensor, nn

from mattazza_training.policy.compiled import features as compiled
from mattazza_training.policy.compiled.trunk import card_scores, encode, fits
from mattazza_training.policy.model import Policy, masked
from mattazza_training.policy.networks import Critic, SuitNetwork, rows_of_seats, values_by_row

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


class Sight:
    """Observations [batch, 491] and masks [batch, 40], ready for `policy` and for copies of it."""

    def __init__(self, policy: Policy, observation: Tensor, action_mask: Tensor) -> None:
        self._inputs, self._features, self._compiled = (observation, action_mask), None, False
        if isinstance(body := policy.body, SuitNetwork) and _is_untouched(policy):
            self._compiled = fits(body.trunk, observation)
            self._features = compiled.policy_features(observation) if self._compiled else body.features(observation)

    def logits(self, policy: Policy) -> Tensor:
        """[batch, 40]"""
        observation, action_mask = self._inputs
        if self._features is None or not isinstance(body := policy.body, SuitNetwork):
            logits: Tensor = policy(observation.float(), action_mask)
            return logits
        cards, suits, table = self._features
        if self._compiled:
            return masked(card_scores(body.head, encode(body.trunk, suits, table), cards), action_mask.float())
        return masked(body.head(body.trunk(suits, table), cards), action_mask.float())


def logits_of(policy: Policy, observation: Tensor, action_mask: Tensor) -> Tensor:
    return Sight(policy, observation, action_mask).logits(policy)


class CriticSight:
    """States [batch, 615], ready for `critic`."""

    def __init__(self, critic: Critic, state: Tensor) -> None:
        self._critic, self._compiled, self._rows = critic, fits(critic.trunk, state), rows_of_seats(state)
        self._features: tuple[Tensor, Tensor] = (compiled.critic_features if self._compiled else critic.features)(state)

    def values(self) -> Tensor:
        """[batch, 4], by seat number."""
        trunk, (suits, table) = self._critic.trunk, self._features
        encoded = encode(trunk, suits, table) if self._compiled else trunk(suits, table)
        return values_by_row(self._critic, encoded, table).float().gather(1, self._rows)


def _is_untouched(policy: Policy) -> bool:
    """No subclass, swapped layer, replaced `forward` or hook would miss being called."""
    modules = list(policy.modules())
    if [type(module) for module in modules] != _types_as_built(policy.architecture.get("blocks", 1)):
        return False
    hooks = [getattr(nn.modules.module, f"_global{name}") for name in _HOOKS]
    hooks += [vars(module).get(name) for module in modules for name in (*_HOOKS, "forward")]
    return not any(hooks)


@functools.cache
def _types_as_built(blocks: int) -> list[type]:
    with torch.random.fork_rng(devices=[]):
        return [type(module) for module in Policy("suits", 1, blocks).modules()]
