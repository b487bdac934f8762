"""A policy: a network that scores cards, the mask that leaves only the legal ones, and what it was trained for."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from mattazza_env.errors import OptionError
from mattazza_env.observation.versions import observation_version_of
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_choice
from mattazza_training.config import TrainConfig
from mattazza_training.network_specs import NETWORKS, name_of
from mattazza_training.policy.networks import MLP, Critic, SuitEncoder, SuitNetwork

ILLEGAL = -1e4
"""The logit of an illegal card. Minus infinity would make the entropy NaN, and -1e9 overflows float16."""
LARGEST_LOGIT = 1e3
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


_BUILT_IN: dict[str, Callable[[int, int, Any], nn.Module]] = {
    "suits": lambda width, blocks, parts: SuitNetwork(width, blocks),
    "mlp": MLP,
}
"""Each of `NETWORKS`, from its width, its blocks and the parts of the observation."""


@dataclass(frozen=True)
class Origin:
    """What a checkpoint holds besides the policy's weights. It is no part of the policy's parameters."""

    training: dict[str, Any] = field(default_factory=dict)
    """How the policy came about."""
    critic: Critic | None = None
    """The one that was trained beside it, for search and for runs that start from it. It never picks a card."""


class Policy(nn.Module):
    """Observations and masks in, a logit for each card out. It is trained under `rules`, and any `also_rules`.

    `network` is "suits" or "mlp", which `width` and `blocks` size, or any module from float32 observations
    [batch, 491] to scores [batch, 40]. It becomes `body`.
    """

    body: nn.Module
    architecture: dict[str, Any]

    def __init__(
        self,
        network: str | nn.Module = TrainConfig.network,
        width: int = TrainConfig.width,
        blocks: int = TrainConfig.blocks,
        *,
        rules: RulesLike = None,
        also_rules: RulesLike = None,
        observation_version: int = 1,
    ) -> None:
        super().__init__()
        reads = observation_version_of(observation_version)
        self.observation_version = observation_version
        self._size = reads.size
        self.rules = Rules.parse(rules)
        self.also_rules = None if also_rules is None else Rules.parse(also_rules)
        self.origin = Origin()
        if isinstance(network, nn.Module):
            self.body = network
            self.architecture = suits_architecture(network) or {
                "network": name_of(getattr(network, "_orig_mod", network))
            }
        else:
            self.body = _BUILT_IN[check_choice("network", network, NETWORKS)](width, blocks, reads.parts).float()
            self.architecture = {"network": network, "width": int(width), "blocks": int(blocks)}

    @property
    def device(self) -> torch.device:
        return next((each.device for each in self.parameters()), torch.device("cpu"))

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        """[..., OBSERVATION_SIZE] and [..., 40], of any type, to float32 [..., 40]. Illegal cards get -10,000."""
        observation, action_mask = (torch.as_tensor(rows, device=self.device) for rows in (observation, action_mask))
        if observation.shape[-1:] != (self._size,) or action_mask.shape != (*observation.shape[:-1], 40):
            raise OptionError(
                f"a policy takes observations [..., {self._size}] and masks [..., 40], "
                f"not {list(observation.shape)} and {list(action_mask.shape)}"
            )
        scores = self.body(rows := observation.reshape(-1, self._size).float())
        if not isinstance(scores, Tensor) or scores.shape != (rows.shape[0], 40):
            got = list(scores.shape) if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
            raise OptionError(f"for observations {list(rows.shape)} it must give scores [{len(rows)}, 40], not {got}")
        return masked(scores.reshape(action_mask.shape), action_mask.float())


def suits_architecture(body: nn.Module) -> dict[str, Any] | None:
    """The arguments of `Policy` for a `SuitNetwork` of this one's size."""
    if type(body) is SuitNetwork and type(trunk := body.trunk) is SuitEncoder and type(trunk.blocks) is nn.Sequential:
        return {"network": "suits", "width": getattr(trunk.table, "out_features", 0), "blocks": len(trunk.blocks)}
    return None


def has_our_forward(policy: Policy) -> bool:
    return type(policy).forward is Policy.forward and type(policy).__call__ is Policy.__call__


def has_hooks(*modules: nn.Module) -> bool:
    """A `forward` that was set on the object counts as one."""
    hooks = [getattr(nn.modules.module, f"_global{name}") for name in _HOOKS]
    return any(hooks) or any(any(map(vars(module).get, (*_HOOKS, "forward"))) for module in modules)


def is_as_built(policy: Policy) -> bool:
    """Whether it has a built-in network and our `forward`, with no layer swapped for another kind or added."""
    size = suits_architecture(policy.body) or policy.architecture
    return size["network"] in NETWORKS and has_our_forward(policy) and _layers(policy) == _layers_as_built(**size)


def _layers(policy: Policy) -> list[type]:
    return [type(module) for module in policy.modules() if module is not policy]


@functools.cache
def _layers_as_built(**size: Any) -> list[type] | None:
    with contextlib.suppress(OptionError), torch.random.fork_rng(devices=[]):  # a size that we would not build
        return _layers(Policy(**size))
    return None


def masked(scores: Tensor, legal: Tensor) -> Tensor:
    """Logits from a network's scores, given 1.0 for each legal card."""
    return torch.addcmul((1 - legal) * ILLEGAL, scores.float().clamp(-LARGEST_LOGIT, LARGEST_LOGIT), legal)


def sample_cards(log_chances: Tensor, generator: torch.Generator) -> Tensor:
    """A card for each row of [batch, 40]. It draws one random number each, where `multinomial` would draw 40."""
    totals = (log_chances.clamp(min=-60).exp() * (log_chances > -60)).contiguous().cumsum(1)
    # Strictly below the total even after rounding, so that the search stops at a card with some chance.
    points = torch.rand(len(totals), 1, generator=generator, device=totals.device) * totals[:, -1:] * 0.999999
    return torch.searchsorted(totals, points, right=True)[:, 0]
