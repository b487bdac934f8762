"""The match loop: asking players for cards at a batch of tables.

Evaluations, the Gymnasium environments and the trainer all use it. Each brings its own tables, and a function that
plays cards on them.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.players.asking import ask
from mattazza_env.players.checks import RowError
from mattazza_env.players.player import Player
from mattazza_env.view import Views

NOBODY = -1
"""In `waiting`, for a table that needs no card from any of the players."""

_FULL_ENOUGH = 0.75
"""The share of the tables in play that must wait for slow players before those are asked. Waiting for the last few
tables would cost more calls than it saves."""


def play_turns(
    players: Sequence[Player],
    waiting: Array,
    question: Callable[[Array], tuple[Views, Array]],
    play: Callable[[Array, Array], object],
    *,
    once: bool = False,
    replaced: Array | None = None,
) -> None:
    """Ask the players for cards, in batches, until no table waits for any of them.

    `waiting` is int[tables]: the index of the player that each table waits for, or a negative number. `question(rows)`
    gives those tables' views and decision seeds. `play(rows, cards)` gets a legal card for each, and updates `waiting`.
    With `once`, each player is asked a single time, in order.

    A player's fault raises a `RowError` whose `row` is the table. If `replaced` (int[players]) is given, an illegal
    card is counted there instead, and a random legal card is played.
    """
    for number, rows in _schedule(players, waiting, once):
        illegal = None if replaced is None else np.zeros(len(rows), bool)
        try:
            cards = ask(players[number], *question(rows), illegal)
        except RowError as fault:
            fault.row = int(rows[fault.row])
            raise
        if replaced is not None and illegal is not None:
            replaced[number] += illegal.sum()
        play(rows, cards)


def _schedule(players: Sequence[Player], waiting: Array, once: bool) -> Iterator[tuple[int, Array]]:
    """Each player in turn, with its rows. Quick bots go first, and repeat until most tables wait for the slow ones."""
    quick: list[int] = []
    slow: list[int] = []
    for number, player in enumerate(players):
        (quick if player.batch_size is None and not once else slow).append(number)
    busy = True
    while busy:
        busy = False
        for number in quick:
            if len(rows := (waiting == number).nonzero()[0]):
                busy = True
                yield number, rows
        if busy and slow:
            ready = sum(np.count_nonzero(waiting == number) for number in slow)
            if ready < _FULL_ENOUGH * np.count_nonzero(waiting >= 0):
                continue
        for number in slow:
            if len(rows := (waiting == number).nonzero()[0]):
                busy = not once
                yield number, rows
