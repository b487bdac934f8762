"""The built-in networks and their parts: plain torch modules, batch first. Any leading axes will do for the batch."""

import torch
from torch import Tensor, nn

from mattazza_env.observation.cards import OBSERVATION_PARTS, STATE_SIZE, upper_bounds
from mattazza_env.support.checks import check_integer
from mattazza_training.config import (
    DEFAULT_BLOCKS,
    DEFAULT_CRITIC_BLOCKS,
    DEFAULT_CRITIC_WIDTH,
    DEFAULT_WIDTH,
    MOST_BLOCKS,
    MOST_WIDTH,
)
from mattazza_training.policy import features
from mattazza_training.policy.features import CardFeatures, StateFeatures, parts_of

VALUE_SCALE = 4
"""A critic's values are this many times the rewards, which brings them near the size of a fresh network's outputs."""


def _checked_size(width: int, blocks: int) -> tuple[int, int]:
    return check_integer("width", width, 1, MOST_WIDTH), check_integer("blocks", blocks, 1, MOST_BLOCKS)


def fewest_weights(width: int, blocks: int) -> int:
    """No built-in network of this size has fewer."""
    return (blocks - 1) * width**2 + width


def _start_near_zero(head: nn.Linear) -> nn.Linear:
    head.weight.data.mul_(0.1)
    head.bias.data.zero_()
    return head


def _pooled(suits: Tensor) -> Tensor:
    return suits.sum(-2) * 0.5


class _Block(nn.Module):
    """A residual step for each suit, from itself and from the sum of the four."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width, bias=False)
        self.pooled = nn.Linear(width, width)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, suits: Tensor) -> Tensor:
        step: Tensor = self.out((self.own(suits) + self.pooled(_pooled(suits))[..., None, :]).relu_())
        return suits + step


class SuitEncoder(nn.Module):
    """`(suits [..., 4, suit_features], table [..., table_features])` to [..., 4, width].

    The four suits share one small network, so renaming the suits only reorders its output.
    """

    def __init__(
        self,
        width: int = DEFAULT_WIDTH,
        blocks: int = DEFAULT_BLOCKS,
        *,
        suit_features: int = features.SUIT_FEATURES,
        table_features: int = features.TABLE_FEATURES,
    ) -> None:
        super().__init__()
        width, blocks = _checked_size(width, blocks)
        self.suit = nn.Linear(suit_features, width, bias=False)
        self.table = nn.Linear(table_features, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))

    def forward(self, suits: Tensor, table: Tensor) -> Tensor:
        encoded: Tensor = self.blocks((self.suit(suits) + self.table(table)[..., None, :]).relu_())
        return encoded


class CardHead(nn.Linear):
    """`(encoded [..., 4, width], cards [..., 40, card_features])` to a score for each card, [..., 40].

    Each suit gives a score for each strength, and weighs the features of its cards. The scores start near zero.
    """

    def __init__(self, width: int = DEFAULT_WIDTH, *, card_features: int = features.CARD_FEATURES) -> None:
        super().__init__(width, 10 + card_features)
        _start_near_zero(self)

    def forward(self, encoded: Tensor, cards: Tensor) -> Tensor:  # type: ignore[override]
        scores, weights = super().forward(encoded).split([10, self.out_features - 10], -1)
        by_feature = cards.mT.unflatten(-1, (4, 10)) * weights.mT[..., None]  # CPUs are slow to sum a short last axis
        total: Tensor = (scores + by_feature.sum(-3)).flatten(-2)
        return total


class SuitNetwork(nn.Module):
    """Observations [..., 491] to a score for each card, [..., 40]: `features`, then `trunk`, then `head`."""

    def __init__(self, width: int = DEFAULT_WIDTH, blocks: int = DEFAULT_BLOCKS) -> None:
        super().__init__()
        self.features = CardFeatures()
        self.trunk = SuitEncoder(width, blocks)
        self.head = CardHead(width)

    def forward(self, observation: Tensor) -> Tensor:
        cards, suits, table = self.features(observation)
        scores: Tensor = self.head(self.trunk(suits, table), cards)
        return scores


class MLP(nn.Module):
    """A plain MLP. It scales each input to run from 0 to 4: most are 0, so their mean square is then near 1."""

    _bounds: Tensor

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        width, layers = _checked_size(width, layers)
        self.register_buffer("_bounds", torch.tensor(upper_bounds(OBSERVATION_PARTS)).float(), persistent=False)
        self.layers = nn.ModuleList(nn.Linear(width if layer else len(self._bounds), width) for layer in range(layers))
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
        self.head = _start_near_zero(nn.Linear(width, 40))

    def forward(self, observation: Tensor) -> Tensor:
        hidden = 4 * observation / self._bounds
        for layer in self.layers:
            hidden = layer(hidden).relu()
        scores: Tensor = self.head(hidden)
        return scores


class Critic(nn.Module):
    """States [..., 615], which show all hands, to a value for each seat, [..., 4], by seat number.

    Renaming the suits leaves the values as they are. They estimate `VALUE_SCALE` times the round's reward.
    """

    def __init__(self, width: int = DEFAULT_CRITIC_WIDTH, blocks: int = DEFAULT_CRITIC_BLOCKS) -> None:
        super().__init__()
        width, blocks = _checked_size(width, blocks)
        self.architecture = {"width": width, "blocks": blocks}
        sizes = {"suit_features": features.CRITIC_SUIT_FEATURES, "table_features": features.CRITIC_TABLE_FEATURES}
        self.features = StateFeatures()
        self.trunk = SuitEncoder(width, blocks, **sizes)
        self.pooled = nn.Linear(width, 2 * width)
        self.table = nn.Linear(features.CRITIC_TABLE_FEATURES, 2 * width, bias=False)
        self.head = _start_near_zero(nn.Linear(2 * width, 4))

    def forward(self, state: Tensor) -> Tensor:
        suits, table = self.features(state)
        return values_by_row(self, self.trunk(suits, table), table).gather(-1, rows_of_seats(state))


def values_by_row(critic: Critic, encoded: Tensor, table: Tensor) -> Tensor:
    """The critic's last layers. Row 0 is the seat to play."""
    values: Tensor = critic.head((critic.pooled(_pooled(encoded)) + critic.table(table)).relu())
    return values


def rows_of_seats(state: Tensor) -> Tensor:
    """[..., 4]: each seat's row in the state."""
    parts, seats = parts_of(state, STATE_SIZE), torch.arange(4, device=state.device)
    to_play = (parts["seat"].long() * seats).sum(-1, keepdim=True)
    return (seats - to_play) * (1 - 2 * parts["anticlockwise"].long()) & 3
