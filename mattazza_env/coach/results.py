"""What the coach says. Chances are from 0 to 1, errors are standard errors, and `to_dict` gives JSON's types."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from mattazza_env.cards import Card
from mattazza_env.view import View


class _Result:
    def to_dict(self: Any) -> dict[str, Any]:
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}


@dataclass(frozen=True)
class Suggestion(_Result):
    """One legal card."""

    card: Card
    preference: float
    """The adviser's. The preferences for the legal cards sum to 1."""
    win_chance: float | None
    """The chance of winning the match after this card; None if nobody was asked who knows it."""
    error: float | None


@dataclass(frozen=True)
class Hint(_Result):
    """The legal cards of a position, ranked."""

    player: str
    """Who ranked them."""
    judge: str | None
    """Whose win chances they are."""
    cards: tuple[Suggestion, ...]
    """Best first."""
    reason: str | None
    """Why the best card is best, from playouts; None without a judge."""
    caveat: str | None
    """Why the player may be a poor adviser under these rules."""

    @property
    def best(self) -> Card:
        return self.cards[0].card


@dataclass(frozen=True)
class Moment(_Result):
    """A point on the graph of a review. Rounds and tricks count from 1."""

    round: int
    trick: int
    plays: int
    """The cards played in the round until then, as `Record.view` counts them."""
    card: Card | None
    """The card that the seat played; None for the last point, at which it won or went out."""
    win_chance: float
    error: float


@dataclass(frozen=True)
class Mistake(_Result):
    """A card that did worse than another by more than noise can explain."""

    round: int
    trick: int
    plays: int
    moment: int
    """Its index in `Review.chances`."""
    view: View
    """What the seat knew when it chose."""
    played: Card
    better: Card
    """The card that a hint from the same judge and seed gives."""
    played_chance: float
    better_chance: float
    cost: float
    """`better_chance - played_chance`"""
    error: float
    """Of `cost`."""
    reason: str
    """What each of the two cards leads to, from playouts."""


@dataclass(frozen=True)
class Review(_Result):
    """One seat's match, as a judge sees it."""

    seat: int
    judge: str
    seed: int
    outcome: Literal["won", "lost"] | None
    """None while it is open."""
    decisions: int
    """The turns on which the seat had more than one legal card."""
    chances: tuple[Moment, ...]
    """The chance of winning after each of the seat's cards, then the outcome if there is one."""
    mistakes: tuple[Mistake, ...]
    """All that were found, costliest first."""
    caveat: str | None
    """Why the judge may be a poor one under these rules."""


_VIEW_FIELDS = (
    "seat", "dealer", "seated", "hand", "legal_cards", "trick", "plays", "penalty_points", "tricks_won", "game_points",
    "unseen_cards",
)  # fmt: skip


def plain(value: Any) -> Any:
    """In JSON's types, with cards as text."""
    if isinstance(value, _Result):
        return value.to_dict()
    if isinstance(value, View):
        return {name: plain(getattr(value, name)) for name in _VIEW_FIELDS} | {"rules": str(value.rules)}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Card) else value
