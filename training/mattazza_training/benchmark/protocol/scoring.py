"""Scoring a player: one seat against three copies of an opponent."""

from collections.abc import Sequence

import numpy as np

from mattazza_env import BatchEnv, Player, Views, load_player
from mattazza_env.arena.intervals import win_interval
from mattazza_env.arena.stepping import FINISHED, play_cards
from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import decision_seeds, new_tables, take_views
from mattazza_env.players.player import ask
from mattazza_env.support.seeds import derive_seed
from mattazza_training.benchmark.protocol.terms import RULES, TASKS, Terms
from mattazza_training.benchmark.results.model import Score

_MOST_TABLES = 2048
_SEAT = np.eye(4, dtype=np.int64)
"""[seat]: 1 at that seat, and 0 at the others."""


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
    won = [_play([player, opponent], 1 - _SEAT[[seat] * groups], deals, seat, bot=1)[:, seat] for seat in range(4)]
    return _score(against, np.array(won))


def win_rate(player: Player, opponent: Player, against: str, matches: int, deals: int) -> Score:
    """The seat rotates from deal to deal. That is one batch where duplicates are four, so it takes a network less."""
    seats = _SEAT[np.arange(matches) % 4]
    return _score(against, _play([player, opponent], 1 - seats, deals, 0, bot=1)[seats == 1])


def cross_play(players: Sequence[Player], names: Sequence[str], matches: int, deals: int) -> tuple[Score, Score]:
    """Each of two players against three of the other, in one batch and so on different deals."""
    seats = _SEAT[np.arange(matches) % 4]
    won = _play(players, np.concatenate([1 - seats, seats]), deals, 0, bot=None)
    return _score(names[1], won[:matches][seats == 1]), _score(names[0], won[matches:][seats == 1])


def _play(players: Sequence[Player], seating: Array, deals: int, rotation: int, bot: int | None) -> Array:
    """bool[matches, seat]: who won. It is the arena's `play_block`, but asks a network about a quarter as often.

    A question costs a network nearly as much for a few tables as for many. So the player numbered `bot` is asked for
    as long as any table waits for it, and otherwise the one that most tables wait for.
    """
    size = len(seating)
    tables = new_tables(RULES, deals, np.arange(size))
    keys = np.array([derive_seed(deals, "players", table, rotation) for table in range(size)], np.uint64)
    waiting = seating[np.arange(size), tables["public"]["turn"]]
    earned, plays, no_log = np.zeros((size, 4, 2), np.int8), np.zeros(size, np.int64), np.empty((size, 0), np.uint8)
    while (queues := np.bincount(waiting[waiting != FINISHED], minlength=2)).any():
        number = bot if bot is not None and queues[bot] else int(queues.argmax())
        rows = np.flatnonzero(waiting == number)
        decision_seeds(tables, rows, keys, seeds := np.empty(len(rows), np.uint64))
        cards = ask(players[number], Views(take_views(tables, rows)), seeds)
        play_cards(tables, rows, cards, seating, waiting, earned, plays, no_log)
    won: Array = earned.sum(axis=2) < RULES.out_at
    return won


def game_point_rate(player: Player, opponent: Player, against: str, rounds: int, deals: int) -> Score:
    """The share of first rounds in which the player gets a game point. Each deal is played from all four seats."""
    groups = -(-rounds // 4)
    parts = [(min(groups - start, _MOST_TABLES), derive_seed(deals, start)) for start in range(0, groups, _MOST_TABLES)]
    points = [np.concatenate([_game_points(player, opponent, seat, *part) for part in parts]) for seat in range(4)]
    return _score(against, np.array(points))


def _game_points(player: Player, opponent: Player, seat: int, tables: int, deals: int) -> Array:
    env = BatchEnv(tables, rules=RULES, episode="round", dtype=np.int8, skip_forced=True)
    batch, bits = env.reset(deals), np.random.PCG64(derive_seed(deals, "players", seat))
    points, playing = np.zeros(tables), np.ones(tables, bool)
    while playing.any():
        cards = batch.action_mask.argmax(axis=1)  # for the tables that have gone on to a round that nobody scores
        seeds = bits.random_raw(tables)
        for who, turn in ((player, batch.seat == seat), (opponent, batch.seat != seat)):
            if len(rows := np.flatnonzero(turn & playing)):
                cards[rows] = ask(who, env.views(rows), seeds[rows])
        env.step(cards, out=batch)
        points -= batch.rewards[:, seat] * playing
        playing &= ~batch.match_end
    return points
