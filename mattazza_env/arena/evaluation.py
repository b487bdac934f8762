"""Measuring a player by duplicate matches."""

import contextlib
import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from mattazza_env.arena.matches import GROUPS_A_BLOCK, Outcomes, duplicate_blocks
from mattazza_env.arena.results import Evaluation, Tally
from mattazza_env.arena.workers import Entrant, play_blocks
from mattazza_env.errors import OptionError, PlayerError
from mattazza_env.record.files import fill, record_file
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_choice, check_flag, check_integer
from mattazza_env.support.processes import MOST_WORKERS
from mattazza_env.support.seeds import check_seed
from mattazza_env.support.sizes import fitting

__all__ = ["DEFAULT_OPPONENTS", "Evaluation", "evaluate", "evaluate_each"]

DEFAULT_OPPONENTS = ("random", "heuristic", "montecarlo")
MOST_MATCHES = 100_000_000
_GROUP_BYTES = 16
"""The least memory for each four matches."""

Progress: TypeAlias = Callable[[int, int], object]
"""Called with the matches played so far and their total."""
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
    It leaves out, with a warning, any match that repeats another card for card.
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
    block_size: int = GROUPS_A_BLOCK,
) -> list[Evaluation]:
    """`evaluate` against each opponent in turn, on the same deals. Everything is checked before the first match.

    `on_result` gets each evaluation as it ends, so that a later fault loses none. `progress` starts anew for each.
    """
    groups = -(-check_integer("matches", matches, 1, MOST_MATCHES) // 4)
    seed, rules = check_seed(seed), Rules.parse(rules)
    workers = None if workers is None else check_integer("workers", workers, 1, MOST_WORKERS)
    replace_illegal = check_choice("on_illegal", on_illegal, ("raise", "replace")) == "replace"
    if not isinstance(record, str | os.PathLike | None):
        raise OptionError(f"record must be the path of a file to write, not {record!r}")
    path, overwrite = None if record is None else Path(record), check_flag("overwrite", overwrite)
    if progress is not None and not callable(progress):
        raise OptionError(f"progress must be a function of (done, total), not {progress!r}")
    report = progress or (lambda done, total: None)
    entrant, rivals = Entrant.load(player, rules), [Entrant.load(opponent, rules) for opponent in opponents]
    with fitting(f"an evaluation with matches = {matches:,}", _GROUP_BYTES * groups):
        blocks = duplicate_blocks(rules, seed, groups, replace_illegal, block_size)
    results: list[Evaluation] = []

    def play() -> Generator[Record]:
        for rival in rivals:
            tally = Tally(groups)
            report(0, 4 * groups)
            with contextlib.closing(play_blocks([entrant, rival], blocks, workers)) as played:
                for outcomes in played:
                    new = tally.add(outcomes)
                    if path is not None:
                        yield from (_record(outcomes, row, (entrant.name, rival.name)) for row in new)
                    report(tally.matches, 4 * groups)
            results.append(tally.evaluation(entrant.name, rival.name, seed, rules))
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


def _record(outcomes: Outcomes, row: int, names: Sequence[str]) -> Record:
    return Record.from_game(outcomes.game(row), [names[number] for number in outcomes.block.seating[row]], seed=True)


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
