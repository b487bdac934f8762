"""Episodes and rewards: the step that every environment shares.

A seat's reward is the change in its payoff, which `payoff_table` gives for each scoreboard. The dense reward is
potential-based shaping: the potential is the win probability given the scoreboard.
"""

import functools
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.jit import inline
from mattazza_env.engine.layout import Array, Public, Table
from mattazza_env.engine.match import ROUND_END, TERMINATED, close_round, standing
from mattazza_env.engine.play import play_card, round_is_over
from mattazza_env.engine.scoreboards import read_scoreboards
from mattazza_env.rules import MAX_ROUNDS, Rules, RulesLike
from mattazza_env.support.checks import check_choice


def _every_scoreboard(out_at: int) -> Array:
    """int64[out_at + 1] * 4 + [4], where each scoreboard lies at its own game points."""
    return np.moveaxis(np.indices((out_at + 1,) * 4), 0, -1)


@functools.cache
def win_chances(out_at: int) -> Array:
    """Each seat's win probability if every round cost one random standing seat a game point.

    The shape is [out_at + 1] * 4 + [4]: four game points, then the seat.
    """
    boards = read_scoreboards(_every_scoreboard(out_at), Rules(out_at=out_at))
    probs = boards.won.astype(np.float64)
    for board in np.argwhere(~boards.over)[::-1].tolist():
        seats = np.flatnonzero(boards.standing[*board]).tolist()
        later = [(*board[:seat], board[seat] + 1, *board[seat + 1 :]) for seat in seats]
        probs[*board] = sum(probs[other] for other in later) / len(seats)
    return probs


@functools.cache
def payoff_table(out_at: int, single_round: bool, dense: bool) -> Array:
    """float64[scoreboard, seat], where `scoreboard_index` numbers the scoreboards."""
    boards = np.ascontiguousarray(_every_scoreboard(out_at).reshape(-1, 4))
    if single_round:
        return (-boards).astype(np.float64)
    if dense:
        return np.asarray(2 * win_chances(out_at).reshape(-1, 4) - 1)
    read = read_scoreboards(boards, Rules(out_at=out_at))
    return np.where(read.standing, read.won, -1.0)


class EpisodeOptions(NamedTuple):
    """An environment's `rules`, `episode` and `reward`, in the form that `advance` takes."""

    rules: Rules
    single_round: bool
    payoffs: Array

    @classmethod
    def check(cls, rules: RulesLike, episode: str, reward: str) -> "EpisodeOptions":
        rules = Rules.parse(rules)
        single_round = check_choice("episode", episode, ("match", "round")) == "round"
        dense = check_choice("reward", reward, ("outcome", "dense")) == "dense"
        return cls(rules, single_round, payoff_table(rules.out_at, single_round, dense))


@inline
def scoreboard_index(public: Public) -> int:
    index = 0
    for seat in range(4):
        index = index * (public.out_at + 1) + public.game_points[seat]
    return index


@inline
def advance(table: Table, card: int, payoffs: Array, single_round: bool, rewards: Array) -> int:
    """Play a legal card, and return what it led to. The end of a round adds to `rewards`, by seat.

    A table whose episode ends stays as it finished.
    """
    play_card(table, card)
    if not round_is_over(table.public):
        return 0
    public = table.public
    # The potential before a match's first round counts as 0, so rewards sum to the outcome from any scoreboard.
    before, paid = scoreboard_index(public), single_round or table.round > 0
    events = close_round(table, 1 if single_round else MAX_ROUNDS)
    after = scoreboard_index(public)
    for seat in range(4):
        rewards[seat] += payoffs[after, seat] - paid * payoffs[before, seat]
    return ROUND_END | TERMINATED if single_round else events


@inline
def forfeit(table: Table, payoffs: Array, single_round: bool, rewards: Array) -> None:
    """Add the `rewards` that bring the totals to -1 for the seat to play and those who are out, and 0 for the rest."""
    public = table.public
    paid = not single_round and table.round > 0
    for seat in range(4):
        loses = seat == public.turn or not standing(public) >> seat & 1
        rewards[seat] += (-1.0 if loses else 0.0) - paid * payoffs[scoreboard_index(public), seat]
