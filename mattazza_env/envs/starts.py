"""Where an episode starts: the `options` of `reset`, and the errors that ask for a reset."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import to_bitboard
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import RANDOM_DEALER
from mattazza_env.engine.tables import start_matches
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing

_NAMES = ("hands", "dealer", "game_points")


@dataclass(frozen=True)
class Start:
    """A checked scoreboard, dealer and deal. By default a new match."""

    game_points: tuple[int, ...] = (0, 0, 0, 0)
    dealer: int = RANDOM_DEALER
    hands: tuple[int, ...] | None = None
    """Bitboards, by seat."""

    @classmethod
    def check(cls, options: Mapping[str, Any] | None, rules: Rules) -> "Start":
        if options is None:
            return cls()
        if not isinstance(options, Mapping):
            raise OptionError(f"options must be a dict with any of {listing(_NAMES)}, not {options!r}")
        # Not an error: wrappers pass their own options through, and PettingZoo's API test passes junk.
        if unknown := [repr(name) for name in options if name not in _NAMES]:
            warnings.warn(f"reset() ignores {listing(unknown)}: its options are {listing(_NAMES)}", stacklevel=4)
        hands, dealer, game_points = map(options.get, _NAMES)
        board = cls.game_points if game_points is None else deals.check_game_points(game_points, rules)
        if dealer is None and hands is not None:
            dealer = deals.seated(board, rules)[0]
        return cls(
            board,
            RANDOM_DEALER if dealer is None else deals.check_dealer(dealer, board, rules),
            None if hands is None else tuple(map(to_bitboard, deals.check_hands(hands, board, rules))),
        )

    def deal(self, tables: Array, rows: Array) -> None:
        """Start the current episode of each of `rows`."""
        start_matches(tables, rows, np.array(self.game_points, np.int8), self.dealer)
        if self.hands is not None:
            tables["hands"][rows] = self.hands


def not_dealt() -> OptionError:
    return OptionError("no cards are dealt yet: call reset() first")


def episode_is_over(where: str = "") -> IllegalMoveError:
    return IllegalMoveError(f"{where}the episode is over: call reset()")
