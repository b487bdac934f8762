"""The one progress bar, on stderr, and what evaluations, tournaments and training show on it."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator, Sequence

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.prompt import Confirm
from rich.table import Column

from mattazza_app.output.console import err
from mattazza_env.support.names import printable
from mattazza_training.run.status import TrainStatus

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yields `show(share done, text)`. Only a terminal gets the bar, and it leaves no trace."""
    with _bar() as (_, show):
        yield show


@contextlib.contextmanager
def _bar() -> Iterator[tuple[Progress, Callable[[float, str], None]]]:
    text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = SpinnerColumn(), BarColumn(bar_width=12), TaskProgressColumn(), TimeElapsedColumn(), text
    bar = Progress(*columns, console=err, transient=True, expand=True, refresh_per_second=4)
    task = bar.add_task("starting", total=None)

    def show(share: float, text: str) -> None:
        bar.tasks[0].finished_time = None  # a full bar stops its clock, but more work may follow
        bar.update(task, total=1, completed=share, description=text)

    with bar if err.is_interactive else contextlib.nullcontext():
        yield bar, show


def _log(line: str) -> None:
    """A pipe or a file gets lines in place of the bar."""
    if not err.is_interactive:
        err.print(line, soft_wrap=True)


@contextlib.contextmanager
def evaluation_progress(opponents: Sequence[str]) -> Iterator[Callable[[int, int], None]]:
    """A `progress` for `evaluate_each`, with a line for each opponent."""
    names, against = iter(opponents), ""

    def report(done: int, total: int) -> None:
        nonlocal against
        if done == 0:
            against = f"against {printable(next(names))}"
            _log(f"playing {total:,} matches {against}")
        show(done / total, f"{done:,} of {total:,} matches {against}")

    with progress_bar() as show:
        yield report


@contextlib.contextmanager
def match_progress() -> Iterator[Callable[[int, int], None]]:
    """A `progress` for `tournament` or `compare`, with a line for each tenth of the matches."""
    tenths = -1

    def report(done: int, total: int) -> None:
        nonlocal tenths
        text = f"played {done:,} of {total:,} matches"
        show(done / total, text)
        if 10 * done // total > tenths:
            tenths = 10 * done // total
            _log(text)

    with progress_bar() as show:
        yield report


@contextlib.contextmanager
def stage_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `report(what is counted, done, most)` for stages that may stop on time, with a line for each stage."""
    stage = None

    def report(what: str, done: int, most: int) -> None:
        nonlocal stage
        if what != stage:
            stage = what
            _log(f"playing up to {most:,} {what}")
        show(done / most, f"{done:,} of up to {most:,} {what}")

    with progress_bar() as show:
        yield report


@contextlib.contextmanager
def training_progress() -> Iterator[tuple[Callable[[TrainStatus], None], Callable[[str], bool]]]:
    """The `progress` and `confirm` of `train`. Without a terminal, nobody can confirm."""
    printed_at, printed_rate = -math.inf, None

    def report(status: TrainStatus) -> None:
        nonlocal printed_at, printed_rate
        if printed_at == -math.inf:
            err.print(
                f"{'resuming' if status.decisions else 'training'} {status.algorithm} in {status.folder}",
                soft_wrap=True,
            )
        text = f"{status.decisions:,} decisions"
        if status.win_rate is not None:
            text += f", wins {status.win_rate:.1%} against {printable(status.eval_against)}"
        show(status.done, text)
        if status.seconds - printed_at >= _SECONDS_BETWEEN_LINES or status.win_rate != printed_rate:
            printed_at, printed_rate = status.seconds, status.win_rate
            _log(f"{status.done:4.0%} {status.seconds:5.0f} s  {text}")

    def confirm(doubt: str) -> bool:
        if not (sys.stdin and sys.stdin.isatty()):
            return False
        bar.live.stop()
        err.print(f"warning: {printable(doubt)}", style="yellow", soft_wrap=True)
        try:
            return Confirm.ask("Do you want to go on?", console=err, default=False)
        except EOFError:
            return False
        finally:
            if err.is_interactive:
                bar.live.start()

    with _bar() as (bar, show):
        yield report, confirm
