"""Hints and reviews. Chances are from 0 to 1, errors are standard errors, and `to_dict` gives JSON's types."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, TypeVar

from mattazza_env.cards import Card
from mattazza_env.specs.identity import Identity
from mattazza_env.view import View

T = TypeVar("T")

Event = Literal["this_trick", "trick_with_card", "last_trick", "no_trick", "most_points", "game_point", "win"]
"""What a row counts, for its seat: it takes this trick, the trick that a given card falls in, or the last trick; it
gets a game point for no trick, for the most penalty points, or for either; it wins the match. Rollouts stop with the
round, so `win` is the mean of the win probability of their final scoreboards."""
Direction = Literal["higher", "lower"]


def fill(template: str, write_card: Callable[[Card], T], name_seat: Callable[[int], T]) -> list[str | T]:
    """The parts of a sentence or label, with each card, as in `{QD}`, and each seat, as in `{2}`, written out."""
    parts = re.split(r"\{(\w+)\}", template)
    return [
        part if place % 2 == 0 else name_seat(int(part)) if part.isdecimal() else write_card(Card(part))
        for place, part in enumerate(parts)
    ]


class _Result:
    def to_dict(self: Any) -> dict[str, Any]:
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}


@dataclass(frozen=True)
class Row(_Result):
    """How often one event happened in the rollouts, after each of the two cards of an `Explanation`."""

    event: Event
    seat: int
    """Whom the event happens to."""
    card: Card | None
    """The card of `trick_with_card`; None for other events."""
    label: str
    """The event in words, as a template."""
    better: Direction
    """Which figure is better for the seat that chooses."""
    values: tuple[float, ...]
    errors: tuple[float, ...]
    texts: tuple[str, ...]
    """The values as percentages, no more precise than their errors allow."""


@dataclass(frozen=True)
class Explanation(_Result):
    """Why one card is better than another. In templates, `{QD}` is a card and `{2}` is another seat."""

    idea: str
    """A name for what the sentence says, such as "duck"."""
    sentence: str
    """A template, addressed to the seat that chooses."""
    cards: tuple[Card, ...]
    """The better card, then the other. There is only the best if no legal card is measurably worse."""
    rows: tuple[Row, ...]
    """Only those in which the two cards' `texts` differ."""
    deals: int
    """The number of deals in which the cards were played out."""
    exact: bool
    """Whether those were all the deals that fit the view."""


@dataclass(frozen=True)
class Suggestion(_Result):
    """One legal card."""

    card: Card
    preference: float
    """The adviser's. The preferences for the legal cards sum to 1."""
    win_chance: float | None
    """The chance of winning the match after this card; None without a judge."""
    error: float | None
    win_text: str | None
    """`win_chance` as a percentage, no more precise than its error allows."""
    good: bool
    """Whether this is the best card, or is not measurably worse."""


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
    """The explanation's sentence as plain text; None without a judge."""
    explanation: Explanation | None
    caveat: str | None
    """Why the player may be a poor adviser under these rules."""
    player_identity: Identity | None
    """None for a player that was given as an object."""
    judge_identity: Identity | None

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
    """The explanation's sentence as plain text."""
    explanation: Explanation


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
    judge_identity: Identity | None
    """None for a judge that was given as an object."""


_VIEW_FIELDS = (
    "seat", "dealer", "seated", "hand", "legal_cards", "trick", "plays", "penalty_points", "tricks_won", "game_points",
    "unseen_cards",
)  # fmt: skip


def plain(value: Any) -> Any:
    """In JSON's types, with cards as text."""
    if isinstance(value, _Result):
        return value.to_dict()
    if isinstance(value, Identity):
        return asdict(value)
    if isinstance(value, View):
        return {name: plain(getattr(value, name)) for name in _VIEW_FIELDS} | {"rules": str(value.rules)}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Card) else value
