"""A policy: a network that scores cards, the mask that leaves only the legal ones, and what it was trained for."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from mattazza_env.errors import OptionError
from mattazza_env.observation.cards import OBSERVATION_SIZE, OBSERVATION_VERSION
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_choice
from mattazza_training.config import DEFAULT_BLOCKS, DEFAULT_WIDTH
from mattazza_training.policy.networks import MLP, Critic, SuitEncoder, SuitNetwork
from mattazza_training.user_specs import NETWORKS, name_of

ILLEGAL = -1e4
"""The logit of an illegal card. Minus infinity would make the entropy NaN, and -1e9 overflows float16."""
LARGEST_LOGIT = 1e3


@dataclass(frozen=True)
class Origin:
    """What a checkpoint holds besides the policy's weights. It is no part of the policy's parameters."""

    training: dict[str, Any] = field(default_factory=dict)
    """How the policy came about."""
    critic: Critic | None = None
    """The critic that was trained beside it, for search and for runs that start from it."""
    episode: str = "match"
    """The run's `episode` option, which decides what the critic's values mean."""


class Policy(nn.Module):
    """Observations and masks in, a logit for each card out. It is trained under `rules`, and any `also_rules`.

    `network` is "suits" or "mlp", which `width` and `blocks` size, or any module from float32 observations
    [batch, 491] to scores [batch, 40]. It becomes `body`.
    """

    body: nn.Module
    architecture: dict[str, Any]
    observation_version = OBSERVATION_VERSION

    def __init__(
        self,
        network: str | nn.Module = "suits",
        width: int = DEFAULT_WIDTH,
        blocks: int = DEFAULT_BLOCKS,
        *,
        rules: RulesLike = None,
        also_rules: RulesLike = None,
    ) -> None:
        super().__init__()
        self.rules = Rules.parse(rules)
        self.also_rules = None if also_rules is None else Rules.parse(also_rules)
        self.origin = Origin()
        self.is_built_in = isinstance(network, str) and type(self) is Policy
        """Whether we made the whole module, so that our kernels may stand in for its `forward`."""
        if isinstance(network, nn.Module):
            self.body, name = network, name_of(getattr(network, "_orig_mod", network))
            self.architecture = suits_architecture(network) or {"network": name}
        else:
            kind = SuitNetwork if check_choice("network", network, NETWORKS) == "suits" else MLP
            self.body = kind(width, blocks).float()
            self.architecture = {"network": network, "width": int(width), "blocks": int(blocks)}

    @property
    def suit_network(self) -> SuitNetwork | None:
        """The body, if it is a built-in suit network."""
        return self.body if self.is_built_in and isinstance(self.body, SuitNetwork) else None

    @property
    def device(self) -> torch.device:
        return next((each.device for each in self.parameters()), torch.device("cpu"))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The observations that an algorithm's `policy_loss` gets bring the trainer's faster forward pass with them."""
        if len(args) == 2 and (shared_forward := getattr(args[0], "shared_forward", None)) is not None:
            return shared_forward(self, args[1])
        return super().__call__(*args, **kwargs)

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        """[..., OBSERVATION_SIZE] and [..., 40], of any type, to float32 [..., 40]. Illegal cards get -10,000."""
        observation, action_mask = (torch.as_tensor(rows, device=self.device) for rows in (observation, action_mask))
        if observation.shape[-1:] != (OBSERVATION_SIZE,) or action_mask.shape != (*observation.shape[:-1], 40):
            raise OptionError(
                f"a policy takes observations [..., {OBSERVATION_SIZE}] and masks [..., 40], "
                f"not {list(observation.shape)} and {list(action_mask.shape)}"
            )
        scores = self.body(rows := observation.reshape(-1, OBSERVATION_SIZE).float())
        if not isinstance(scores, Tensor) or scores.shape != (rows.shape[0], 40):
            got = list(scores.shape) if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
            raise OptionError(f"for observations {list(rows.shape)} it must give scores [{len(rows)}, 40], not {got}")
        return masked(scores.reshape(action_mask.shape), action_mask.float())


def suits_architecture(body: nn.Module) -> dict[str, Any] | None:
    """The arguments of `Policy` for a `SuitNetwork` of this one's size."""
    if type(body) is SuitNetwork and type(trunk := body.trunk) is SuitEncoder and type(trunk.blocks) is nn.Sequential:
        return {"network": "suits", "width": getattr(trunk.table, "out_features", 0), "blocks": len(trunk.blocks)}
    return None


def masked(scores: Tensor, legal: Tensor) -> Tensor:
    """Logits from a network's scores, given 1.0 for each legal card."""
    return torch.addcmul((1 - legal) * ILLEGAL, scores.float().clamp(-LARGEST_LOGIT, LARGEST_LOGIT), legal)


def sample_cards(log_probs: Tensor, generator: torch.Generator) -> Tensor:
    """A card for each row of [batch, 40]. It draws one random number each, where `multinomial` would draw 40."""
    totals = (log_probs.clamp(min=-60).exp() * (log_probs > -60)).contiguous().cumsum(1)
    # Strictly below the total even after rounding, so that the search stops at a card with some probability.
    points = torch.rand(len(totals), 1, generator=generator, device=totals.device) * totals[:, -1:] * 0.999999
    return torch.searchsorted(totals, points, right=True)[:, 0]
