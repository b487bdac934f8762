"""The policy and the critic. Inside them the batch is the last axis, as in `features`."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from mattazza_env.errors import OptionError
from mattazza_env.observation.v1 import OBSERVATION_SIZE, split_observation
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_choice, check_integer
from mattazza_training.config import MOST_BLOCKS, MOST_WIDTH, NETWORKS, TrainConfig
from mattazza_training.policy import features
from mattazza_training.policy.compiled import features as compiled_features
from mattazza_training.policy.compiled import trunk as compiled_trunk
from mattazza_training.policy.features import Features

ILLEGAL = -1e4
"""The logit of an illegal card. Minus infinity would make the entropy NaN, and -1e9 overflows float16."""
_LARGEST_LOGIT = 1e3

VALUE_SCALE = 4
"""A critic's values are this many times the rewards, which brings them near the size of a fresh network's outputs."""


class _Dense(nn.Linear):
    """A linear layer on the first axis."""

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten(1)
        y = self.weight @ flat if self.bias is None else torch.addmm(self.bias[:, None], self.weight, flat)
        return y.view(self.out_features, *x.shape[1:])


def _head(inputs: int, outputs: int) -> _Dense:
    """An output layer that starts near zero."""
    head = _Dense(inputs, outputs)
    head.weight.data.mul_(0.1)
    head.bias.data.zero_()
    return head


def _pooled(suits: Tensor) -> Tensor:
    return suits.sum(1) * 0.5


class _Block(nn.Module):
    """A residual step for each suit, from itself and from the sum of the four."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = _Dense(width, width, bias=False)
        self.pooled = _Dense(width, width)
        self.out = _Dense(width, width, bias=False)

    def weights(self) -> list[Tensor]:
        return [self.own.weight, self.pooled.weight, self.pooled.bias, self.out.weight]

    def forward(self, suits: Tensor) -> Tensor:
        hidden = (self.own(suits) + self.pooled(_pooled(suits))[:, None]).relu_()
        return torch.addmm(suits.flatten(1), self.out.weight, hidden.flatten(1)).view_as(suits)


class _SuitTrunk(nn.Module):
    """One small network shared by the four suits, so that renaming the suits only reorders its output."""

    def __init__(self, suit_features: int, table_features: int, width: int, blocks: int) -> None:
        super().__init__()
        self.suit = _Dense(suit_features, width, bias=False)
        self.table = _Dense(table_features, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))

    def runs_compiled(self, rows: Tensor) -> bool:
        """Whether these observations or states should go through `compiled`."""
        weight = self.suit.weight
        fits = weight.dtype == torch.float32 and len(weight) <= compiled_trunk.MOST_WIDTH
        return fits and rows.is_cpu and rows.dtype == torch.int8 and not torch.is_autocast_enabled("cpu")

    def forward(self, suits: Tensor, table: Tensor) -> Any:
        if suits.stride(0) == 1 and suits.numel():  # only the compiled features lie so
            parameters = [self.suit.weight, self.table.weight, self.table.bias]  # `parameters()` is slow to walk
            for block in self.blocks:
                parameters += cast(_Block, block).weights()
            return compiled_trunk.run_trunk(suits, table, parameters)
        return self.blocks((self.suit(suits) + self.table(table)[:, None]).relu_())


class _SuitPolicy(nn.Module):
    """Each suit gives a score for each strength, and weighs the features of its cards."""

    features = staticmethod(features.policy_features)

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.trunk = _SuitTrunk(features.POLICY_SUIT_FEATURES, features.TABLE_FEATURES, width, blocks)
        self.head = _head(width, 10 + features.CARD_FEATURES)

    def forward(self, suits: Tensor, table: Tensor, cards: Tensor) -> Any:
        scores, weights = self.head(self.trunk(suits, table)).split([10, features.CARD_FEATURES])
        return (scores + (weights[:, None] * cards).sum(0)).transpose(0, 1).flatten(0, 1)


class _MLP(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Dense(width if layer else OBSERVATION_SIZE, width) for layer in range(layers))
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
        self.head = _head(width, 40)

    @staticmethod
    def features(rows: Tensor) -> Features:
        return (features.scaled(rows),)

    def forward(self, x: Tensor) -> Any:
        for layer in self.layers:
            x = layer(x).relu()
        return self.head(x)


class Policy(nn.Module):
    """Observations and masks in, a logit for each card out. It is trained under `rules`, and any `also_rules`."""

    def __init__(
        self,
        network: str = TrainConfig.network,
        width: int = TrainConfig.width,
        blocks: int = TrainConfig.blocks,
        *,
        rules: RulesLike = None,
        also_rules: RulesLike = None,
    ) -> None:
        super().__init__()
        check_choice("network", network, NETWORKS)
        width, blocks = check_integer("width", width, 1, MOST_WIDTH), check_integer("blocks", blocks, 1, MOST_BLOCKS)
        self.architecture = {"network": network, "width": width, "blocks": blocks}
        self.rules = Rules.parse(rules)
        self.also_rules = None if also_rules is None else Rules.parse(also_rules)
        self.body = _SuitPolicy(width, blocks) if network == "suits" else _MLP(width, blocks)

    @property
    def device(self) -> torch.device:
        return self.body.head.weight.device

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        """[..., OBSERVATION_SIZE] and [..., 40], of any type, to float32 [..., 40]. Illegal cards get -10,000."""
        observation, action_mask = (torch.as_tensor(rows, device=self.device) for rows in (observation, action_mask))
        if observation.shape[-1:] != (OBSERVATION_SIZE,) or action_mask.shape != (*observation.shape[:-1], 40):
            raise OptionError(
                f"a policy takes observations [..., {OBSERVATION_SIZE}] and masks [..., 40], "
                f"not {list(observation.shape)} and {list(action_mask.shape)}"
            )
        # As floats they take the plain torch path, on which hooks, export and all of autograd work.
        inputs = self._features(observation.reshape(-1, OBSERVATION_SIZE).float(), action_mask.reshape(-1, 40))
        return self._logits(inputs).T.reshape(action_mask.shape)

    # Training calls the two halves of `forward` itself, to compute the features once for acting and for learning.
    # Given int8 rows on a CPU, they run compiled.

    def _features(self, observations: Tensor, masks: Tensor) -> Features:
        if isinstance(self.body, _SuitPolicy) and self.body.trunk.runs_compiled(observations):
            return features.columns(masks), *compiled_features.policy_features(observations)
        with torch.autocast(observations.device.type, enabled=False):
            return features.columns(masks), *self.body.features(observations)

    def _logits(self, inputs: Features) -> Tensor:
        """[40, batch]"""
        legal, *rest = inputs
        scores: Tensor = self.body(*rest).float().clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        return torch.addcmul((1 - legal) * ILLEGAL, scores, legal)


class Critic(nn.Module):
    """Values every seat from the state, which shows all hands. It is suit-symmetric, whatever the policy is."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        width, blocks = check_integer("width", width, 1, MOST_WIDTH), check_integer("blocks", blocks, 1, MOST_BLOCKS)
        self.architecture = {"width": width, "blocks": blocks}
        table_features = features.TABLE_FEATURES + 4
        self.trunk = _SuitTrunk(features.CRITIC_SUIT_FEATURES, table_features, width, blocks)
        self.pooled = _Dense(width, 2 * width)
        self.table = _Dense(table_features, 2 * width, bias=False)
        self.head = _head(2 * width, 4)

    def features(self, states: Tensor, seats: Tensor) -> Features:
        step = 1 - 2 * split_observation(states)["anticlockwise"].long()
        row_of_seat = (torch.arange(4, device=states.device) - seats[:, None]) * step & 3
        if self.trunk.runs_compiled(states):
            return row_of_seat, *compiled_features.critic_features(states)
        with torch.autocast(states.device.type, enabled=False):
            return row_of_seat, *features.critic_features(states)

    def forward(self, inputs: Features) -> Tensor:
        """[batch, 4], by seat number."""
        row_of_seat, suits, table = inputs
        hidden = (self.pooled(_pooled(self.trunk(suits, table))) + self.table(table)).relu()
        values: Tensor = self.head(hidden).float()
        return values.T.gather(1, row_of_seat)


def fewest_weights(width: int, blocks: int) -> int:
    """No network of this size, of any kind, has fewer."""
    return (blocks - 1) * width**2 + width


def sample_cards(log_chances: Tensor, generator: torch.Generator) -> Tensor:
    """A card for each column of [40, batch]. It draws one random number each, where `multinomial` would draw 40."""
    chances = log_chances.clamp(min=-60).exp() * (log_chances > -60)
    totals = chances.T.contiguous().cumsum(1)
    # Strictly below the total even after rounding, so that the search stops at a card with some chance.
    points = torch.rand(len(totals), 1, generator=generator, device=totals.device) * totals[:, -1:] * 0.999999
    return torch.searchsorted(totals, points, right=True)[:, 0]
