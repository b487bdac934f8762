"""The players of a tournament, loaded and checked."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from mattazza_env.arena.duels import MOST_MATCHES
from mattazza_env.arena.tournament.standings import ANCHOR
from mattazza_env.arena.workers import Entrant
from mattazza_env.bots.heuristic import HeuristicPlayer
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_choice, check_integer

Players: TypeAlias = Iterable[PlayerLike] | Mapping[str, PlayerLike]
"""A mapping gives them names of your own."""


@dataclass(frozen=True)
class Member:
    name: str
    entrant: Entrant
    groups: int
    """The most deal groups that it plays in a cell of the cross-table."""


def load_field(players: Players, rules: Rules, matches: int, limits: Mapping[str, int] | None) -> list[Member]:
    """The players in the order given, then the anchor if it was not among them."""
    matches = check_integer("matches", matches, 1, MOST_MATCHES)
    entrants = _load(players, rules)
    if len(entrants) * (len(entrants) - 1) * matches > MOST_MATCHES:
        raise OptionError(
            f"{len(entrants)} players with {matches:,} matches a pairing make over {MOST_MATCHES:,}: give fewer"
        )
    if not isinstance(limits, Mapping | None):
        raise OptionError(f"limits must map players' names to numbers of matches, not {limits!r}")
    most = dict.fromkeys(entrants, matches)
    for name, limit in (limits or {}).items():
        check_choice("a player with a limit", name, entrants)
        most[name] = min(matches, check_integer(f"the limit of {name}", limit, 1))
    return [Member(name, entrant, -(-most[name] // 4)) for name, entrant in entrants.items()]


def _load(players: Players, rules: Rules) -> dict[str, Entrant]:
    if isinstance(players, str | bytes | os.PathLike) or not isinstance(players, Iterable):
        raise OptionError(f"players must be a list of players, or a mapping of names to players, not {players!r}")
    entrants: dict[str, Entrant] = {}
    for given, player in players.items() if isinstance(players, Mapping) else ((None, each) for each in players):
        entrant = Entrant.load(player, rules)
        name = entrant.name if given is None else given
        if not isinstance(name, str) or not name:
            raise OptionError(f"a player's name must be some text, not {name!r}")
        if name in entrants:
            hint = "name each once" if entrant.spec else "tell them apart with a mapping of names to players"
            raise OptionError(f"two players are called {name}: {hint}")
        entrants[name] = entrant
    if type(entrants.setdefault(ANCHOR, Entrant.load(ANCHOR, rules)).player) is not HeuristicPlayer:
        raise OptionError(f"the name {ANCHOR} belongs to the built-in bot that anchors the ratings: choose another")
    if len(entrants) < 2:
        raise OptionError(f"a tournament needs a player besides {ANCHOR}")
    return entrants
