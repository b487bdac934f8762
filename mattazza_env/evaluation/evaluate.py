"""Measuring a player by duplicate matches: every deal is played from all four seats."""

import contextlib
import itertools
import math
import os
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from mattazza_env.errors import OptionError
from mattazza_env.evaluation.matches import Outcomes, block_size, duplicate_blocks
from mattazza_env.evaluation.results import Evaluation, Tally
from mattazza_env.evaluation.workers import play_blocks
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_callback, check_choice, check_flag, check_integer
from mattazza_env.support.files import PathLike, output_file, user_path
from mattazza_env.support.pool import check_workers
from mattazza_env.support.seeds import check_seed

MOST_MATCHES = 100_000_000
DEFAULT_OPPONENTS = ("random", "heuristic", "montecarlo")

Opponents: TypeAlias = PlayerLike | LoadedPlayer | Sequence[PlayerLike | LoadedPlayer]
"""One player for all three seats, or a line-up of three."""
Progress: TypeAlias = Callable[[int, int], object]
"""Called with the matches played so far and their total."""


def evaluate(
    player: PlayerLike | LoadedPlayer,
    against: Opponents = "heuristic",
    *,
    matches: int = 2000,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    record: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_illegal: str = "raise",
) -> Evaluation:
    """Play `player` against three copies of `against`, with every deal played from all four seats.

    `against` may also be a line-up of three players, in order of play after `player`.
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
    player: PlayerLike | LoadedPlayer,
    opponents: Sequence[Opponents] = DEFAULT_OPPONENTS,
    *,
    matches: int = 2000,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    record: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_illegal: str = "raise",
    on_result: Callable[[Evaluation], object] = lambda result: None,
    block_size: int | None = None,
    limits: Sequence[int] | None = None,
    seconds: float | None = None,
    single_round: bool = False,
) -> list[Evaluation]:
    """`evaluate` against each opponent in turn, on the same deals. Everything is checked before the first match.

    `on_result` gets each evaluation as it ends, so that a later fault loses none. `progress` starts anew for each.
    `limits` are the most matches for each opponent. With `seconds`, each gets an equal share of the time that is left,
    and stops short if more matches would overrun it: its result is then that of asking for as many as it played.
    With `single_round`, a match is only its first round, which a seat wins by getting no game point.
    """
    settings = Settings.check(matches, seed, rules, workers, on_illegal, progress)
    if not isinstance(record, str | os.PathLike | None):
        raise OptionError(f"record must be the path of a file to write, not {record!r}")
    measured = LoadedPlayer.load(player, settings.rules)
    rivals = [load_opponents(each, settings.rules) for each in opponents]
    results: list[Evaluation] = []
    time_left = math.inf if seconds is None else seconds
    with _recording(record, check_flag("overwrite", overwrite)) as write:
        for rival, limit in zip(rivals, limits or [matches] * len(rivals), strict=True):
            limited = replace(settings, groups=min(settings.groups, -(-limit // 4)), single_round=single_round)
            series = DuplicateSeries([measured], rival, limited, None if seconds is None else 1, block_size)
            clock = _Clock(time_left / (len(rivals) - len(results)))
            with contextlib.closing(series.play(clock.would_overrun)) as played:
                for outcomes, distinct in played:
                    clock.read()
                    if write is not None:
                        for row in distinct:
                            write(_record(outcomes, row, (measured, *rival)))
            time_left -= clock.read()
            results += series.evaluations()
            if record is not None and results[-1].repeated:
                warnings.warn(_repeats_left_out(results[-1], record), stacklevel=1)
            on_result(results[-1])
    return results


def load_opponents(against: Opponents, rules: Rules) -> list[LoadedPlayer]:
    if isinstance(against, str) or not isinstance(against, Sequence):
        return [LoadedPlayer.load(against, rules)]
    if len(against) != 3:
        raise OptionError(f"against takes one player, or a line-up of three, not of {len(against)}")
    return [LoadedPlayer.load(each, rules) for each in against]


@dataclass(frozen=True)
class Settings:
    """The checked options that evaluations and comparisons share."""

    groups: int
    """Of four matches with the same deals."""
    seed: int
    rules: Rules
    workers: int | None
    replace_illegal: bool
    progress: Progress
    single_round: bool = False

    @classmethod
    def check(
        cls,
        matches: int,
        seed: int | None,
        rules: RulesLike,
        workers: int | None,
        on_illegal: str,
        progress: Progress | None,
    ) -> "Settings":
        return cls(
            -(-check_integer("matches", matches, 1, MOST_MATCHES) // 4),
            check_seed(seed),
            Rules.parse(rules),
            check_workers(workers),
            check_choice("on_illegal", on_illegal, ("raise", "replace")) == "replace",
            check_callback("progress", progress),
        )


class DuplicateSeries:
    """Each of some players against three copies of one opponent, or a line-up of three, on the same deals.

    With `first`, the deals come in spans that double from that many, so that there are early places to stop at.
    """

    def __init__(
        self,
        players: Sequence[LoadedPlayer],
        opponents: Sequence[LoadedPlayer],
        settings: Settings,
        first: int | None = None,
        size: int | None = None,
    ) -> None:
        self._players, self._settings = [*players, *opponents], settings
        self.tallies = [Tally(settings.groups) for _ in players]
        self._blocks = duplicate_blocks(
            settings.rules, settings.seed, settings.groups, settings.replace_illegal,
            size or block_size(each.player for each in self._players), first=first, measured=len(players),
            opponents=len(opponents), rounds=1 if settings.single_round else None,
        )  # fmt: skip

    def play(
        self, enough: Callable[[int, int], bool] = lambda done, total: False
    ) -> Generator[tuple[Outcomes, list[int]]]:
        """Each block, with its rows that repeat no earlier match. `enough(done, total)` is asked after each span."""
        done, total = 0, 4 * self._settings.groups * len(self.tallies)
        self._settings.progress(done, total)
        with contextlib.closing(play_blocks(self._players, self._blocks, self._settings.workers)) as played:
            for outcomes in played:
                block = outcomes.block
                yield outcomes, self.tallies[block.seating[0, block.rotation]].add(outcomes)
                self._settings.progress(done := done + len(block.tables), total)
                if done == 4 * block.tables.stop * len(self.tallies) and done < total and enough(done, total):
                    return

    def evaluations(self) -> list[Evaluation]:
        players, opponents = self._players[: len(self.tallies)], self._players[len(self.tallies) :]
        return [
            tally.evaluation(player, opponents, self._settings.seed, self._settings.rules)
            for player, tally in zip(players, self.tallies, strict=True)
        ]


class _Clock:
    """A time limit. It starts when the first block ends, since that one may have waited for the compiler."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start: float | None = None

    def read(self) -> float:
        self._start = self._start or time.monotonic()
        return time.monotonic() - self._start

    def would_overrun(self, done: int, total: int) -> bool:
        """The next span of deals at most doubles the matches."""
        return self.read() * min(2, total / done) > self._seconds


@contextlib.contextmanager
def _recording(path: PathLike | None, overwrite: bool) -> Iterator[Callable[[Record], None] | None]:
    """Yields a function that adds a record to the file.

    After a fault or Ctrl-C, the matches so far are kept: beside the file, if they would replace a whole one.
    """
    if path is None:
        yield None
        return
    stop: BaseException | None = None
    with output_file(path, overwrite) as file:

        def write(record: Record) -> None:
            file.write(b"\n" * (file.tell() > 0) + record.to_text().encode())

        try:
            yield write
        except BaseException as error:
            if not file.tell() or isinstance(error, OSError):
                raise
            if (old := user_path(path)).exists():
                file.flush()
                with output_file(kept := _unused_name(old), overwrite=False) as beside:
                    beside.write(Path(file.name).read_bytes())
                warnings.warn(f"{old} is unchanged, and the matches that were finished are in {kept}", stacklevel=1)
                raise
            stop = error
    if stop is not None:
        raise stop


def _unused_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-interrupted-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def _record(outcomes: Outcomes, row: int, players: Sequence[LoadedPlayer]) -> Record:
    seated = [players[number] for number in outcomes.block.seating[row]]
    tags = {"measured": str(outcomes.block.rotation)}
    for seat, identity in enumerate(each.identity for each in seated):
        if identity and identity.sha256:
            tags |= {f"bot-{seat}": identity.spec, f"sha256-{seat}": identity.sha256}
    return Record.from_game(outcomes.game(row), [each.name for each in seated], seed=True, tags=tags)


def _repeats_left_out(result: Evaluation, path: PathLike) -> str:
    return (
        f"{result.player} and {result.against} play alike, so {result.repeated:,} of their {result.matches:,} matches "
        f"repeat another card for card. {path} gets only the {result.matches - result.repeated:,} different ones: ask "
        "for more matches to record more"
    )
