"""The opponents that the browser may choose. Nothing else is ever loaded, whatever a request or a file says."""

import contextlib
import dataclasses
import shlex
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from mattazza_app.table.bots import Bot
from mattazza_app.table.saves import HUMAN, Seats
from mattazza_checkpoints import shipped_policies
from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.player import Advice, Player, Randomness
from mattazza_env.rules import Rules
from mattazza_env.specs.ladder import LADDER, OFF_THE_LADDER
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


def _own_specs() -> list[str]:
    numbered = sorted({path.stem for path in shipped_policies().values()})
    bots = [rung.name for rung in LADDER + OFF_THE_LADDER if rung.bot]
    return [*bots, *numbered, *(f"search:{name}" for name in numbered)]


class Ladder:
    """The built-in bots and shipped policies, then `extras`, which are specs. Each loads once, on first use.

    Those of Mattazza's own players that are not on the ladder, such as an earlier champion, are not listed, but can be
    had by name, so that their matches go on.
    """

    def __init__(self, extras: Sequence[str] = ()) -> None:
        rungs = installed_ladder()
        self.opponents = {rung.name: Opponent(rung.name, rung.about, level) for level, rung in enumerate(rungs, 1)}
        self._bots = {name: Bot.named(name) for name in (*self.opponents, *_own_specs())}
        """By name, the listed ones first."""
        for extra in extras:
            self._add(Bot.named(extra))
        own = [opponent.name for opponent in self.opponents.values() if opponent.level is None]
        self.default = own[0] if own else [rung.name for rung in rungs if rung.suggested][-1]
        self._players: dict[str, Player] = {}
        self._loading = threading.Lock()

    def _add(self, bot: Bot) -> None:
        if any(self._bots[name].spec == bot.spec for name in self.opponents):
            return
        taken = {HUMAN, *(name for name, other in self._bots.items() if other.spec != bot.spec)}
        choices = (bot.name, *(f"{bot.name} ({number})" for number in range(2, len(taken) + 2)))
        name = next(choice for choice in choices if choice not in taken)
        self.opponents[name] = Opponent(name, "Your own, from the command line.", None)
        self._bots[name] = dataclasses.replace(bot, name=name)

    def bot(self, name: str) -> Bot:
        return self._bots[name if name in self._bots else check_choice("an opponent", name, self.opponents)]

    def find(self, saved: Bot) -> Bot | None:
        """The same player, wherever its files lie now; or else whatever has taken their place."""
        same = [bot for bot in self._bots.values() if bot.plays_as(saved)]
        return next((bot for bot in same or self._bots.values() if bot.spec == saved.spec), same[0] if same else None)

    def obstacle(self, saved: Seats) -> str | None:
        """Why these bots cannot play here, if they cannot."""
        if not (missing := list(dict.fromkeys(bot.spec for bot in saved if bot and not self.find(bot)))):
            return None
        return printable(
            f"this match is against a player that is not on this server's list. To play it, start the server with "
            f"`mattazza serve {shlex.join(missing)}`, or name the place that it has moved to"
        )

    def cast(self, saved: Seats) -> Seats:
        if obstacle := self.obstacle(saved):
            raise PlayerSpecError(obstacle)
        return tuple(bot and self.find(bot) for bot in saved)

    def load(self, spec: str) -> Player:
        names = {bot.spec: name for name, bot in reversed(self._bots.items())}
        with self._loading:
            if check_choice("an opponent", spec, names) not in self._players:
                self._players[spec] = _Shared(load_player(spec), names[spec])
            return self._players[spec]
