"""Measuring a player by duplicate matches."""

import contextlib
import math
import os
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from mattazza_env.arena.duels import Duels, Progress, Terms
from mattazza_env.arena.matches import Outcomes
from mattazza_env.arena.results import Evaluation
from mattazza_env.arena.workers import Entrant
from mattazza_env.errors import OptionError, PlayerError
from mattazza_env.record.files import fill, record_file
from mattazza_env.record.model import Record
from mattazza_env.rules import RulesLike
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_flag
from mattazza_env.support.files import user_path

__all__ = ["DEFAULT_OPPONENTS", "Evaluation", "evaluate", "evaluate_each"]

DEFAULT_OPPONENTS = ("random", "heuristic", "montecarlo")

RecordPath: TypeAlias = str | os.PathLike[str]


def evaluate(
    player: PlayerLike,
    against: PlayerLike = "heuristic",
    *,
    matches: int = 2000,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    record: RecordPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_illegal: str = "raise",
) -> Evaluation:
    """Play `player` against three copies of `against`, with every deal played from all four seats.

    `matches` is rounded up to a multiple of four. The result depends on the seed, and not on `workers`, which is all
    cores by default. `record` names a file for the matches; one that exists is replaced only with `overwrite`.
    It tags each with the `measured` seat, and leaves out, with a warning, any match that repeats another card for card.
    `progress(done, total)` is called in the caller's thread, at the start and after each block of matches.
    With `on_illegal="replace"`, a seeded random legal card takes the place of an illegal or unreadable one, and is
    counted. An exception in a player stops the evaluation either way.
    """
    return evaluate_each(
        player, [against], matches=matches, seed=seed, rules=rules, workers=workers, record=record, overwrite=overwrite,
        progress=progress, on_illegal=on_illegal,
    )[0]  # fmt: skip


def evaluate_each(
    player: PlayerLike,
    opponents: Sequence[PlayerLike] = DEFAULT_OPPONENTS,
    *,
    matches: int = 2000,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    record: RecordPath | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_illegal: str = "raise",
    on_result: Callable[[Evaluation], object] | None = None,
    block_size: int | None = None,
    limits: Sequence[int] | None = None,
    seconds: float | None = None,
) -> list[Evaluation]:
    """`evaluate` against each opponent in turn, on the same deals. Everything is checked before the first match.

    `on_result` gets each evaluation as it ends, so that a later fault loses none. `progress` starts anew for each.
    `limits` are the most matches for each opponent. With `seconds`, each gets an equal share of the time that is left,
    and stops short if more matches would overrun it: its result is then that of asking for as many as it played.
    """
    terms = Terms.check(matches, seed, rules, workers, on_illegal, progress)
    if not isinstance(record, str | os.PathLike | None):
        raise OptionError(f"record must be the path of a file to write, not {record!r}")
    path, overwrite = None if record is None else user_path(record), check_flag("overwrite", overwrite)
    entrant, rivals = Entrant.load(player, terms.rules), [Entrant.load(each, terms.rules) for each in opponents]
    groups = [min(terms.groups, -(-limit // 4)) for limit in limits or [matches] * len(rivals)]
    series = [
        Duels([entrant], rival, replace(terms, groups=most), None if seconds is None else 1, block_size)
        for rival, most in zip(rivals, groups, strict=True)
    ]
    results: list[Evaluation] = []

    def play() -> Generator[Record]:
        left = math.inf if seconds is None else seconds
        for rival, duels in zip(rivals, series, strict=True):
            clock = _Clock(left / (len(rivals) - len(results)))
            with contextlib.closing(duels.play(clock.would_overrun)) as played:
                for outcomes, new in played:
                    spent = clock.read()
                    if path is not None:
                        yield from (_record(outcomes, row, (entrant.name, rival.name)) for row in new)
            left -= spent
            results.extend(duels.evaluations())
            if path is not None and results[-1].repeated:
                warnings.warn(_repeats_left_out(results[-1], path), stacklevel=1)
            if on_result is not None:
                on_result(results[-1])

    with contextlib.closing(play()) as records:
        if path is None:
            list(records)  # there are none
        else:
            _write(path, overwrite, records)
    return results


class _Clock:
    """It starts when the first block ends, since that one may have waited for the compiler."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start: float | None = None

    def read(self) -> float:
        self._start = self._start or time.monotonic()
        return time.monotonic() - self._start

    def would_overrun(self, done: int, total: int) -> bool:
        """The next span of deals at most doubles the matches."""
        return self.read() * min(2, total / done) > self._seconds


def _record(outcomes: Outcomes, row: int, names: Sequence[str]) -> Record:
    block = outcomes.block
    players = [names[number] for number in block.seating[row]]
    return Record.from_game(outcomes.game(row), players, seed=True, tags={"measured": str(block.rotation)})


def _repeats_left_out(result: Evaluation, path: Path) -> str:
    return (
        f"{result.player} and {result.against} play alike, so {result.repeated:,} of their {result.matches:,} matches "
        f"repeat another card for card. {path} gets only the {result.matches - result.repeated:,} different ones: ask "
        "for more matches to record more"
    )


def _write(path: Path, overwrite: bool, records: Iterator[Record]) -> None:
    """After a player's fault, the matches played so far are saved, unless they would replace a file."""
    faults: list[PlayerError] = []

    def until_a_fault() -> Iterator[Record]:
        worth_saving = False
        try:
            for record in records:
                worth_saving = True
                yield record
        except PlayerError as fault:
            if path.exists() or not worth_saving:
                raise
            faults.append(fault)

    with record_file(path, overwrite) as file:
        fill(file, until_a_fault())
    if faults:
        raise faults[0]
