"""The players that fill the other three seats of a Gymnasium environment."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import decision_seeds, take_views
from mattazza_env.errors import OptionError
from mattazza_env.players.memories import Memories
from mattazza_env.players.player import ask
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike, load_player

OpponentsLike: TypeAlias = PlayerLike | Sequence[PlayerLike] | None


class Opponents:
    """The distinct players, each loaded once, and the places where each may sit."""

    def __init__(self, opponents: OpponentsLike, pool: Sequence[PlayerLike] | None, rules: Rules) -> None:
        places = _specs_by_place(opponents, pool)
        specs: list[PlayerLike] = []
        for spec in (spec for place in places for spec in place):
            if spec not in specs:
                specs.append(spec)
        self.candidates = np.array([[specs.index(spec) for spec in place] for place in places], np.int64)
        """[3, choices]: the players, by number, from which each place after the learner's is filled."""
        self._players = [load_player(spec) for spec in specs]
        for player in self._players:
            player.notice_rules(rules)
        self._memories = Memories()

    def forget(self) -> None:
        self._memories = Memories()

    def choose(self, tables: Array, rows: Array, numbers: Array, player_keys: Array, matches: Array) -> Array:
        """A legal card for each of `rows`, from the player whose number it has. Each player is asked once.

        `matches` counts the episodes that each table has begun.
        """
        if len(self._players) == 1:
            return self._ask(0, tables, rows, player_keys, matches)
        cards = np.empty(len(rows), np.int64)
        for number in np.flatnonzero(np.bincount(numbers)):
            theirs = numbers == number
            cards[theirs] = self._ask(int(number), tables, rows[theirs], player_keys, matches)
        return cards

    def _ask(self, number: int, tables: Array, rows: Array, player_keys: Array, matches: Array) -> Array:
        seeds = np.empty(len(rows), np.uint64)
        decision_seeds(tables, rows, player_keys, seeds)
        return ask(self._players[number], self._memories.attach(take_views(tables, rows), rows, matches[rows]), seeds)


def _specs_by_place(opponents: OpponentsLike, pool: Sequence[PlayerLike] | None) -> list[Sequence[PlayerLike]]:
    if pool is not None:
        if opponents is not None:
            raise OptionError("give opponents or a pool, not both")
        if isinstance(pool, str) or not isinstance(pool, Sequence) or not pool:
            raise OptionError(f"pool must be a list of one or more players, not {pool!r}")
        return [pool] * 3
    if isinstance(opponents, str) or not isinstance(opponents, Sequence):
        return [["heuristic" if opponents is None else opponents]] * 3
    if len(opponents) != 3:
        raise OptionError(
            f"opponents must be one player or a list of three, not of {len(opponents)}; to draw from a list, use pool"
        )
    return [[spec] for spec in opponents]
