"""Who is standing, who is dealt in and who has won, given the game points. It is for callers in Python."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import PUBLIC, Array
from mattazza_env.engine.match import at_the_table, match_is_over, standing
from mattazza_env.engine.tables import set_rules
from mattazza_env.rules import Rules


class Scoreboards(NamedTuple):
    standing: Array
    """bool[..., seat]: not out."""
    seated: Array
    """bool[..., seat]: would be dealt in."""
    won: Array
    """bool[..., seat]: nobody has won while a match is on."""
    over: Array
    """bool[...]"""


def read_scoreboards(game_points: ArrayLike, rules: Rules) -> Scoreboards:
    """`game_points` is int[..., seat]."""
    boards = np.asarray(game_points)
    publics = np.zeros(boards.shape[:-1], PUBLIC)
    publics["game_points"] = boards
    set_rules(publics, rules)
    seats, over = np.empty((2, publics.size, 4), np.bool_), np.empty(publics.shape, np.bool_)
    _read(publics.reshape(-1), seats[0], seats[1], over.reshape(-1))
    still_in, seated = seats.reshape(2, *boards.shape)
    return Scoreboards(still_in, seated, still_in & over[..., None], over)


class Scoreboard(NamedTuple):
    """One of `Scoreboards`, with seats by number."""

    standing: tuple[int, ...]
    seated: tuple[int, ...]
    winners: tuple[int, ...]
    over: bool


@functools.lru_cache(maxsize=4096)
def read_scoreboard(game_points: tuple[int, ...], rules: Rules) -> Scoreboard:
    *flags, over = read_scoreboards(game_points, rules)
    still_in, seated, winners = (tuple(np.flatnonzero(seats).tolist()) for seats in flags)
    return Scoreboard(still_in, seated, winners, bool(over))


@kernel
def _read(publics: Array, still_in: Array, seated: Array, over: Array) -> None:
    for row in range(len(publics)):
        over[row] = match_is_over(publics[row])
        for seat in range(4):
            still_in[row, seat] = standing(publics[row]) >> seat & 1
            seated[row, seat] = at_the_table(publics[row]) >> seat & 1
