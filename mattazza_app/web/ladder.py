"""The opponents that the browser may choose. Nothing else is ever loaded, whatever a request or a file says."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mattazza_app.table.table import HUMAN
from mattazza_env.cards import Card
from mattazza_env.coach.players import default_adviser
from mattazza_env.engine.layout import Array
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.player import Advice, Player, Randomness
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import installed_ladder, load_player
from mattazza_env.support.checks import check_choice
from mattazza_env.support.names import printable
from mattazza_env.view import View, Views


@dataclass(frozen=True)
class Opponent:
    name: str
    """What the browser shows, and sends back."""
    about: str
    level: int | None
    """From 1, the weakest; None for a player from the command line."""


class _Shared(Player):
    """One player for every table, under its name on the ladder."""

    def __init__(self, player: Player, name: str) -> None:
        self._player, self.name = player, name
        self._turn = contextlib.nullcontext() if player.thread_safe else threading.Lock()

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        with self._turn:
            return self._player.choose_batch(views, seeds)

    def choose(self, view: View, rng: Randomness = None) -> Card:
        with self._turn:
            return self._player.choose(view, rng)

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        with self._turn:
            return self._player.analyse(view, rng)

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)


class Ladder:
    """The built-in bots and shipped policies, then `extras`, which are specs. Each loads once, on first use."""

    def __init__(self, extras: Sequence[str] = ()) -> None:
        rungs = installed_ladder()
        self.opponents = {rung.name: Opponent(rung.name, rung.about, level) for level, rung in enumerate(rungs, 1)}
        """By spec, which is what a saved match keeps."""
        for extra in extras:
            self._add(extra)
        own = [opponent.name for opponent in self.opponents.values() if opponent.level is None]
        self.default = own[0] if own else [rung.name for rung in rungs if rung.suggested][-1]
        self._players: dict[str, Player] = {}
        self._loading = threading.Lock()

    def _add(self, spec: str) -> None:
        name = spec
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # not a path on this system
            if spec and spec not in self.opponents and (path := Path(spec).expanduser()).exists():
                path = path.resolve()
                spec, name = str(path), path.name if path.is_dir() else f"{path.parent.name}/{path.stem}"
        if spec not in self.opponents:
            taken = {HUMAN, *(opponent.name for opponent in self.opponents.values())}
            choices = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
            name = next(choice for choice in choices if choice not in taken)
            self.opponents[spec] = Opponent(name, "Your own, from the command line.", None)

    def spec_of(self, name: str) -> str:
        specs = {opponent.name: spec for spec, opponent in self.opponents.items()}
        return specs[check_choice("an opponent", name, specs)]

    def check(self, spec: str) -> Opponent:
        if spec not in self.opponents:
            raise PlayerSpecError(
                f"this match is against {printable(spec)}, which is not on this server's list: "
                "to go on, name it as an argument of mattazza serve"
            )
        return self.opponents[spec]

    def load(self, spec: str) -> Player:
        return self._once(spec, self.check(spec).name)

    def coach(self) -> Player:
        """Who gives hints."""
        spec = default_adviser()
        return self._once(spec, spec)

    def _once(self, spec: str, name: str) -> Player:
        with self._loading:
            if spec not in self._players:
                self._players[spec] = _Shared(load_player(spec), name)
            return self._players[spec]
