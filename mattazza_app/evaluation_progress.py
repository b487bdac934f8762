"""The progress of evaluations, on stderr."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from mattazza_app.console import err
from mattazza_env.support.names import printable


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
