"""What every player can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mattazza_env.bots.asking import ask
from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.rules import Rules
from mattazza_env.seeds import check_seed
from mattazza_env.view import View
from mattazza_env.views import Views

Randomness: TypeAlias = np.random.Generator | int | None
"""A generator to draw a decision's seed from, or that seed itself; None for a fresh one."""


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

    def choose(self, view: View, rng: Randomness = None) -> Card:
        """One legal card."""
        return Card(ask(self, *batch_of_one(view, rng))[0])

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """Advice on each legal card, best first. By default the whole preference goes to the chosen card."""
        chosen = self.choose(view, rng)
        return ranked({card: Advice(float(card == chosen)) for card in view.legal_cards})

    def notice_rules(self, rules: Rules) -> None:  # noqa: B027
        """Called before play under `rules`, so that a player that was made for others can warn."""

    def __repr__(self) -> str:
        return f"<Player {self.name}>"


def batch_of_one(view: View, rng: Randomness) -> tuple[Views, Array]:
    """The arguments of `choose_batch` for one view whose turn it is."""
    if not isinstance(view, View):
        raise OptionError(f"a player chooses from a View, such as game.view() gives, not from a {type(view).__name__}")
    if not view.legal_cards:
        raise IllegalMoveError(f"seat {view.seat} has no card to choose: it is not its turn")
    return Views.of([view]), np.array([decision_seed(rng)], np.uint64)


def decision_seed(rng: Randomness) -> int:
    return int(rng.integers(2**64, dtype=np.uint64)) if isinstance(rng, np.random.Generator) else check_seed(rng)


def ranked(advice: dict[Card, Advice]) -> dict[Card, Advice]:
    return dict(sorted(advice.items(), key=lambda item: -item[1].preference))
