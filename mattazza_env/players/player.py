"""The `Player` protocol, its `Advice`, and the memories that a player keeps during a match."""

import functools
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.errors import FAULTS, IllegalMoveError, OptionError, PlayerError, describe
from mattazza_env.players.asking import ask
from mattazza_env.players.checks import ROUNDING
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import Memory, View, Views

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

    stochastic: bool = False
    """Whether it draws its cards from the probabilities that `analyse_batch` gives. Exact measures then use those."""

    thread_safe: bool = False
    """Whether several threads may ask at once, and gain by it because the work releases the GIL."""

    batch_size: int | None = 128
    """How many matches an evaluation should play at once. The smallest of its players' sizes is used.

    None is for a bot that answers almost instantly, and leaves the size to the other players.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        """If a subclass defines only one of `analyse` and `analyse_batch`, derive the other from it."""
        super().__init_subclass__(**options)
        own = vars(cls)
        if "analyse" in own and "analyse_batch" not in own:
            cls.analyse_batch = _batch_from_analyse(own["analyse"])  # type: ignore[method-assign]
        elif "analyse_batch" in own and "analyse" not in own:
            cls.analyse = _analyse_from_batch(own["analyse_batch"])  # type: ignore[method-assign]

    @abstractmethod
    def choose_batch(self, views: Views, seeds: Array) -> Array:
        """A legal card's number for each view, as int64[views]. It is each view's turn.

        `seeds` is uint64[views]. A row's card must depend on that row's view, seed and memory alone.
        """

    def choose(self, view: View, rng: Randomness = None) -> Card:
        """One legal card."""
        return Card(ask(self, *batch_of_one(view, rng))[0])

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        """Advice on each legal card, best first. By default the whole preference goes to the chosen card."""
        choice = self.choose(view, rng)
        return ranked({card: Advice(float(card == choice)) for card in view.legal_cards})

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        """The preferences of `analyse` for many views, as floats [views, 40], with 0 for illegal cards.

        Search asks for thousands for each card that it plays, so override this if you can answer them together.
        """
        preferences = np.zeros((len(views), 40), np.float32)
        preferences[np.arange(len(views)), ask(self, views, seeds)] = 1
        return preferences

    def search_critic(self) -> Callable[[Array], Array] | None:
        """A value function with which search can cut its rollouts short, if this player has one.

        It takes the states of sampled deals, int8[deals, STATE_SIZE]. It returns [deals, 4], by seat number: how much
        the rest of the round will change each seat's chance of winning, which is half of its dense reward.
        """
        return None

    def search_models(self) -> Sequence["Player"]:
        """Other quick players that an opponent may resemble. Search finds out, during a match, which of them it does.

        It always considers this player itself, `heuristic` and `casual`.
        """
        return ()

    def caveat(self, rules: Rules) -> str | None:
        """Why its advice may be poor under `rules`, if it may. Hints and reviews pass it on."""
        return None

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


def _analyse_from_batch(analyse_batch: Callable[..., Any]) -> Callable[..., dict[Card, Advice]]:
    def analyse(self: Player, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        preferences = analyse_batch(self, *batch_of_one(view, rng))[0]
        return ranked({card: Advice(float(preferences[card])) for card in view.legal_cards})

    return analyse


def _batch_from_analyse(analyse: Callable[..., Any]) -> Callable[..., Array]:
    def analyse_batch(self: Player, views: Views, seeds: Array) -> Array:
        preferences = np.zeros((len(views), 40))
        for row, view, seed in zip(preferences, views, seeds.tolist(), strict=True):
            for card, advice in _checked_advice(self, functools.partial(analyse, self), view, seed).items():
                row[card] = advice.preference
        return preferences

    return analyse_batch


def consult(player: Player, view: View, seed: int) -> dict[Card, Advice]:
    """`player.analyse`, with any fault of the player's as a `PlayerError`."""
    return _checked_advice(player, player.analyse, view, seed)


def _checked_advice(player: Player, analyse: Callable[..., Any], view: View, seed: int) -> dict[Card, Advice]:
    try:
        advice = analyse(view, seed)
    except PlayerError:
        raise
    except FAULTS as error:
        raise _fault(player, f"raised {describe(error)}", view, seed) from error
    if not (isinstance(advice, dict) and set(advice) == set(view.legal_cards) and all(map(_is_valid, advice.values()))):
        raise _fault(player, "did not give an Advice, with values from 0 to 1, for each legal card", view, seed)
    return {Card(card): entry for card, entry in advice.items()}


def _is_valid(advice: object) -> bool:
    if not isinstance(advice, Advice):
        return False
    values = [advice.preference, *(value for value in (advice.win_chance, advice.error) if value is not None)]
    return all(isinstance(value, numbers.Real) and 0 <= float(value) <= 1 + ROUNDING for value in values)


def _fault(player: Player, what: str, view: View, seed: int) -> PlayerError:
    return PlayerError(
        f"{player.name} {what}\nTo repeat it, with this position and seed: player.analyse({view!r}, {seed})"
    )


class Memories:
    """A memory for each seat of each table's latest match. None is made until a player looks at one."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[int, tuple[Memory, ...]]] = {}

    def attach(self, views: Array, rows: Array, matches: Array | None = None) -> Views:
        """The views of the tables `rows`, with their memories. None of the arrays may change afterwards.

        `matches` has a number for each view, which rises whenever its table begins another match.
        """
        return Views(views, lambda: self._recall(views["seat"], rows, matches))

    def _recall(self, seats: Array, rows: Array, matches: Array | None) -> list[Memory]:
        found = []
        numbers = [0] * len(rows) if matches is None else matches.tolist()
        for row, seat, match in zip(rows.tolist(), seats.tolist(), numbers, strict=True):
            kept = self._tables.get(row)
            if kept is None or kept[0] < match:
                kept = self._tables[row] = match, ({}, {}, {}, {})
            found.append(kept[1][seat] if kept[0] == match else {})  # a view can outlive its match
        return found
