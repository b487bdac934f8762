"""Rows on how long a person waits for the coach."""

import time
from collections.abc import Callable, Iterator

from mattazza_env import Game, Record, advise, load_player, review
from mattazza_env.coach.advice import load_coach
from measuring import Options, Row


def _match(seed: int) -> Game:
    """A full match of `heuristic` against itself, which has mistakes to explain."""
    game, player = Game(seed=seed), load_player("heuristic")
    while not game.is_over:
        game.play(player.choose(game.view()))
    return game


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def coaching(options: Options) -> Iterator[Row]:
    """A winner's seat has the longest review, and it plays the three-player rounds, whose hints take longest."""
    coach, records = load_coach(), [Record.from_game(_match(seed)) for seed in range(options.repeats)]
    views = [view for record in records for _, view, _ in record.moves() if view.seat == record.winners[0]]
    for view in views[:10]:  # compiles
        advise(view, coach)
    hints = [1000 * _seconds(advise, view, coach) for view in views]
    yield Row(f"A hint with its reason, mean of {len(hints):,}", sum(hints) / len(hints), "ms")
    yield Row(f"A hint with its reason, slowest of {len(hints):,}", max(hints), "ms", at_most=500)
    slowest = max(_seconds(review, record, record.winners[0], coach) for record in records)
    yield Row(f"The review of a match's winner, slowest of {len(records)}", slowest, "s", at_most=30)
