"""Where an episode starts: a scoreboard, a deal or a position. Also the errors that ask for a reset."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import Card, to_bitboard
from mattazza_env.engine.chance import below, draw
from mattazza_env.engine.compiling.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import RANDOM_DEALER, start_match
from mattazza_env.engine.play import play_card
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.support.checks import listing

START = np.dtype(
    [
        ("hands", np.int64, 4),  # as dealt; all empty for a shuffle
        ("cards", np.int8, 40),  # in order of play
        ("game_points", np.int8, 4),
        ("dealer", np.int8),  # or RANDOM_DEALER
        ("plays", np.int8),  # how many of the cards are played already; never all of a round
    ],
    align=True,
)
"""Kernels take a list of starts as an array of these, or as None for a new match."""

_NAMES = ("hands", "dealer", "game_points")
_NO_GAME_POINTS = np.zeros(4, np.int8)
_WHICH_START = MAX_ROUNDS + 1
"""The first counter of an episode's stream that neither its dealer nor a shuffle uses."""


def one_start(
    game_points: Sequence[int],
    dealer: int = RANDOM_DEALER,
    hands: Iterable[Iterable[Card]] | None = None,
    cards: Sequence[Card] = (),
) -> Array:
    """START[1], from values that are checked already."""
    start = np.zeros(1, START)
    start["game_points"], start["dealer"], start["plays"] = game_points, dealer, len(cards)
    start["cards"][0, : len(cards)] = cards
    if hands is not None:
        start["hands"] = [to_bitboard(hand) for hand in hands]
    return start


def check_reset_options(options: Mapping[str, Any] | None, rules: Rules) -> Array | None:
    """The start that the `options` of `reset` ask for."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise OptionError(f"options must be a dict with any of {listing(_NAMES)}, not {options!r}")
    # Not an error: wrappers pass their own options through, and PettingZoo's API test passes junk.
    if unknown := [repr(name) for name in options if name not in _NAMES]:
        warnings.warn(f"reset() ignores {listing(unknown)}: its options are {listing(_NAMES)}", stacklevel=4)
    hands, dealer, game_points = map(options.get, _NAMES)
    board = (0, 0, 0, 0) if game_points is None else deals.check_game_points(game_points, rules)
    if dealer is None and hands is not None:
        dealer = deals.seated(board, rules)[0]
    return one_start(
        board,
        RANDOM_DEALER if dealer is None else deals.check_dealer(dealer, board, rules),
        None if hands is None else deals.check_hands(hands, board, rules),
    )


@inline
def set_up(table: Table, start: Any) -> None:
    """The round of a start counts as the episode's first, so that the rewards from there sum to the outcome."""
    start_match(table, start.game_points, start.dealer)
    if start.hands[0] | start.hands[1]:  # at most one seat has left
        for seat in range(4):
            table.hands[seat] = start.hands[seat]
    for place in range(start.plays):
        play_card(table, start.cards[place])


@inline
def start_episode(table: Table, starts: Array | None) -> None:
    """Start the table's current episode from one of `starts`, drawn by its key and that episode alone."""
    if starts is None:
        start_match(table, _NO_GAME_POINTS, RANDOM_DEALER)
    else:
        set_up(table, starts[below(draw(draw(table.key, table.episode), _WHICH_START), len(starts))])


@kernel
def start_episodes(tables: Array, rows: Array, starts: Array | None) -> None:
    for row in rows:
        start_episode(tables[row], starts)


def not_dealt() -> OptionError:
    return OptionError("no cards are dealt yet: call reset() first")


def episode_is_over(where: str = "") -> IllegalMoveError:
    return IllegalMoveError(f"{where}the episode is over: call reset()")
