"""The progress of evaluations and of training, on stderr."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from mattazza_app.output.console import err
from mattazza_env.support.names import printable
from mattazza_training.run.status import TrainStatus


@contextlib.contextmanager
def evaluation_progress(opponents: Sequence[str]) -> Iterator[Callable[[int, int], None]]:
    """A `progress` for `evaluate_each`: a bar for each opponent on a terminal, and otherwise a line for each."""
    names = iter(opponents)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(*columns, TimeElapsedColumn(), console=err, transient=True)

    def report(done: int, total: int) -> None:
        if done == 0:
            label = f"against {printable(next(names))}"
            bars.add_task(label, total=total)
            if not err.is_interactive:
                err.print(f"playing {total:,} matches {label}", soft_wrap=True)
        bars.update(bars.task_ids[-1], completed=done)

    with bars if err.is_interactive else contextlib.nullcontext():
        yield report


_SECONDS_BETWEEN_LINES = 10


def _summary(status: TrainStatus) -> str:
    text = f"{status.decisions:,} decisions"
    if status.win_rate is not None:
        text += f", wins {status.win_rate:.1%} against {printable(status.eval_against)}"
    return text


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[TrainStatus], None]]:
    """A `progress` for `train`: a bar on a terminal, and otherwise a line now and then."""
    columns = SpinnerColumn(), BarColumn(bar_width=16), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, TextColumn("{task.description}", markup=False), console=err, refresh_per_second=4)
    task = bar.add_task("starting", total=None)
    printed_at, printed_rate = -math.inf, None

    def report(status: TrainStatus) -> None:
        nonlocal printed_at, printed_rate
        if printed_at == -math.inf:
            err.print(f"{'resuming' if status.decisions else 'training in'} {status.folder}", soft_wrap=True)
        bar.update(task, total=1, completed=status.done, description=_summary(status))
        if status.seconds - printed_at >= _SECONDS_BETWEEN_LINES or status.win_rate != printed_rate:
            printed_at, printed_rate = status.seconds, status.win_rate
            if not err.is_interactive:
                err.print(f"{status.done:4.0%} {status.seconds:5.0f} s  {_summary(status)}", soft_wrap=True)

    with bar if err.is_interactive else contextlib.nullcontext():
        yield report
