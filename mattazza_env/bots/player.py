"""What every player can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.errors import IllegalMoveError
from mattazza_env.rules import Rules
from mattazza_env.view import View
from mattazza_env.views import Views


@dataclass(frozen=True)
class Advice:
    """What a player thinks of one legal card."""

    preference: float
    """From 0 to 1. The preferences for the legal cards sum to 1."""
    win_chance: float | None = None
    """The chance of winning the match after this card. Only players that search know it."""
    error: float | None = None
    """The standard error of `win_chance`."""


class Player(ABC):
    """Chooses cards from views alone. A subclass needs only `choose_batch`."""

    name: str = "player"

    thread_safe: bool = False
    """Whether several threads may ask at once, and gain by it because the work releases the GIL."""

    @abstractmethod
    def choose_batch(self, views: Views, seeds: Array) -> Array:
        """A legal card's number for each view, as int64[views]. It is each view's turn.

        `seeds` is uint64[views]. A row's card must depend on that row's view and seed alone.
        """

    def choose(self, view: View, rng: np.random.Generator | None = None) -> Card:
        """One card."""
        return Card(self.choose_batch(*batch_of_one(view, rng))[0])

    def analyse(self, view: View, rng: np.random.Generator | None = None) -> dict[Card, Advice]:
        """Advice on each legal card, best first. By default the whole preference goes to the chosen card."""
        chosen = self.choose(view, rng)
        return ranked({card: Advice(float(card == chosen)) for card in view.legal_cards})

    def notice_rules(self, rules: Rules) -> None:  # noqa: B027
        """Called before play under `rules`, so that a player that was made for others can warn."""

    def __repr__(self) -> str:
        return f"<Player {self.name}>"


def batch_of_one(view: View, rng: np.random.Generator | None) -> tuple[Views, Array]:
    """The arguments of `choose_batch` for one view whose turn it is."""
    if not view.legal_cards:
        raise IllegalMoveError(f"seat {view.seat} has no card to choose: it is not its turn")
    return Views.of([view]), np.random.default_rng(rng).integers(2**64, size=1, dtype=np.uint64)


def ranked(advice: dict[Card, Advice]) -> dict[Card, Advice]:
    return dict(sorted(advice.items(), key=lambda item: -item[1].preference))
