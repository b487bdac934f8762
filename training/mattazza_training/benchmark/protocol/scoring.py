"""Scoring a player: one seat against three copies of an opponent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mattazza_env import Player, load_player
from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.intervals import win_interval
from mattazza_env.evaluation.matches import Block, Order, Question, play_block
from mattazza_env.support.seeds import derive_seed
from mattazza_training.benchmark.protocol.terms import RULES, TASKS, Terms

_MOST_TABLES = 2048
_SEAT = np.eye(4, dtype=np.int64)
"""[seat]: 1 at that seat, and 0 at the others."""


@dataclass(frozen=True)
class Score:
    """One player against three copies of another."""

    against: str
    rate: float
    """Of game points in the round task, and of wins in the others."""
    interval: tuple[float, float]
    """The 95% interval for this one player, over deals."""
    episodes: int

    def __post_init__(self) -> None:
        if not 0 <= self.rate <= 1:
            raise ValueError(f"a rate cannot be {self.rate}")


def final_scores(player: Player, terms: Terms, seed: int) -> tuple[Score, ...]:
    """Against each of the task's judges, with every deal played from all four seats."""
    deals, spec = terms.deals(seed, "final"), TASKS[terms.task]
    measure = game_point_rate if spec.episode == "round" else duplicate_win_rate
    return tuple(measure(player, load_player(judge), judge, terms.final_episodes, deals) for judge in spec.judges)


def curve_scores(player: Player, terms: Terms, seed: int) -> tuple[Score, ...]:
    """Rougher, and on other deals. All the points of a run meet the same ones."""
    deals, spec = terms.deals(seed, "curve"), TASKS[terms.task]
    measure = game_point_rate if spec.episode == "round" else win_rate
    return tuple(measure(player, load_player(judge), judge, terms.curve_episodes, deals) for judge in spec.judges)


def _score(against: str, outcomes: Array) -> Score:
    """`outcomes` are 0 or 1: [deals], or [rotations, deals]."""
    shares = np.atleast_2d(outcomes).mean(axis=0)
    low, high = win_interval(shares)
    return Score(against, round(float(shares.mean()), 6), (round(low, 4), round(high, 4)), outcomes.size)


def duplicate_win_rate(player: Player, opponent: Player, against: str, matches: int, deals: int) -> Score:
    """The same matches as `evaluate` plays, with the same result."""
    groups = -(-matches // 4)
    won = [_won([player, opponent], 1 - _SEAT[[seat] * groups], deals, seat)[:, seat] for seat in range(4)]
    return _score(against, np.array(won))


def win_rate(player: Player, opponent: Player, against: str, matches: int, deals: int) -> Score:
    """The seat rotates from deal to deal. That is one batch where duplicates are four, so it takes a network less."""
    seats = _SEAT[np.arange(matches) % 4]
    return _score(against, _won([player, opponent], 1 - seats, deals)[seats == 1])


def cross_play(players: Sequence[Player], names: Sequence[str], matches: int, deals: int) -> tuple[Score, Score]:
    """Each of two players against three of the other, in one batch and so on different deals."""
    seats = _SEAT[np.arange(matches) % 4]
    won = _won(players, np.concatenate([1 - seats, seats]), deals, order=_longest_queue)
    return _score(names[1], won[:matches][seats == 1]), _score(names[0], won[matches:][seats == 1])


def _bot_first(waiting: Array) -> list[Question]:
    """A question costs a network nearly as much for a few tables as for many, so it waits until every table does."""
    number = int(waiting.max())
    return [(number, np.flatnonzero(waiting == number), None)]


def _longest_queue(waiting: Array) -> list[Question]:
    number = int(np.sum(waiting == 1) > np.sum(waiting == 0))
    return [(number, np.flatnonzero(waiting == number), None)]


def _won(players: Sequence[Player], seating: Array, deals: int, rotation: int = 0, order: Order = _bot_first) -> Array:
    return play_block(players, Block(RULES, deals, range(len(seating)), seating, rotation), order=order).won


def game_point_rate(player: Player, opponent: Player, against: str, rounds: int, deals: int) -> Score:
    """The share of first rounds in which the player gets a game point. Each deal is played from all four seats."""
    groups = -(-rounds // 4)
    parts = [(min(groups - start, _MOST_TABLES), derive_seed(deals, start)) for start in range(0, groups, _MOST_TABLES)]
    points = [np.concatenate([_game_points(player, opponent, seat, *part) for part in parts]) for seat in range(4)]
    return _score(against, np.array(points))


def _game_points(player: Player, opponent: Player, seat: int, tables: int, deals: int) -> Array:
    bits = np.random.PCG64(derive_seed(deals, "players", seat))

    def in_step(waiting: Array) -> list[Question]:
        """Every table makes one decision, with the seeds that the protocol has frozen."""
        seeds = bits.random_raw(tables)
        return [(number, np.flatnonzero(waiting == number), seeds[waiting == number]) for number in (0, 1)]

    block = Block(RULES, deals, range(tables), 1 - _SEAT[[seat] * tables], seat, rounds=1)
    points: Array = play_block([player, opponent], block, order=in_step).earned[:, seat].sum(axis=1)
    return points
