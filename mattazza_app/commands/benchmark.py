"""`mattazza benchmark`"""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.table import Table
from rich.text import Text
from typer import Argument, Exit, Option

from mattazza_app.output import console
from mattazza_app.output.progress import progress_bar
from mattazza_env.errors import OptionError
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_training.errors import TrainingInterrupted

if TYPE_CHECKING:
    from mattazza_training import BenchmarkResults, BenchmarkStatus
    from mattazza_training.benchmark import report


def command(
    algorithms: Annotated[
        list[str] | None,
        Argument(
            metavar="ALGORITHM", help="As for train --algorithm, with your own class or plug-in as file.py:name.",
            show_default="ppo mmd dmc dqn nfsp",
        ),
    ] = None,
    suite: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of algorithms and their options. Flags override it.")
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="round, match, self-play or endgames; repeat for more.", show_default="all"),
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run seeds 0 to N - 1.", show_default="5, or 2 with --quick")
    ] = None,
    decisions: Annotated[
        float | None, Option(metavar="N", help="Another budget for every task.", show_default="the protocol's")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Tiny budgets and evaluations, to see that it all works.")] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Skips the runs finished here.", show_default="runs/benchmark(-quick)"),
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Runs at a time.", show_default="one a core")] = None,
    timeout: Annotated[float | None, Option(metavar="S", help="Fail a run that takes more seconds than this.")] = None,
    baseline: Annotated[bool, Option("--baseline", help="Show the published results beside these.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Discard the runs in --out that had other code, options or budgets.")
    ] = False,
    report_only: Annotated[bool, Option("--report-only", help="Report what is in --out, and run nothing.")] = False,
) -> None:  # fmt: skip
    """Train algorithms on fixed tasks with several seeds, and write their scores, intervals and a report."""
    from mattazza_training.benchmark.report import REPORT
    from mattazza_training.benchmark.runner import folder_path, report_benchmark, run_benchmark

    folders = [folder_path(out, quick)]
    results: BenchmarkResults | None
    if report_only:
        given = {
            "an algorithm": algorithms or None, "--suite": suite, "--task": task or None, "--seeds": seeds,
            "--decisions": decisions, "--workers": workers, "--timeout": timeout, "--overwrite": overwrite or None,
            "--quick beside --out": (quick and out) or None,
        }  # fmt: skip
        if unused := [name for name, value in given.items() if value is not None]:
            raise OptionError(
                f"--report-only reports all that is in the folder, and cannot use {listing(unused, 'or')}"
            )
        results = report_benchmark(folders[0], baseline=baseline)
    else:
        try:
            with contextlib.redirect_stdout(sys.stderr), _progress(folders) as progress:  # a plug-in may print
                results = run_benchmark(
                    algorithms or None, suite=suite, tasks=task or None, seeds=seeds, quick=quick or None, out=out,
                    decisions=decisions, workers=workers, timeout=timeout,
                    baseline=baseline, overwrite=overwrite, progress=progress,
                )  # fmt: skip
        except TrainingInterrupted as stop:
            console.err.print(str(stop), soft_wrap=True)
            raise Exit(130) from None
    if results is None:  # a rank other than 0
        return
    _print_scores(results)
    console.out.print(f"The report is {folders[-1] / REPORT}", soft_wrap=True)
    _print_failures(results)
    if results.failures:
        raise Exit(1)


def _print_failures(results: "BenchmarkResults") -> None:
    """Each message in full, with any traceback, but only once: a mistake in an algorithm fails all its runs alike."""
    for message, count in Counter(failure.message for failure in results.failures).items():
        first = next(failure for failure in results.failures if failure.message == message)
        lines = f"failed{f' {count} times, as in' * (count > 1)}: {first}".splitlines()
        console.err.print("\n".join(map(printable, lines)), style="red", soft_wrap=True)


def _first_line(text: str) -> str:
    return printable(text.partition("\n")[0])


@contextlib.contextmanager
def _progress(folders: list[Path]) -> Iterator[Callable[["BenchmarkStatus"], None]]:
    """A line for each run, and on a terminal a bar. It appends the folder in use, which a suite file may decide."""
    err = console.err

    def report(status: "BenchmarkStatus") -> None:
        show(status.done / max(status.total, 1), f"{status.stage}: {status.done:,} of {status.total:,}")
        count = f"[{status.done}/{status.total}] {status.job}"
        if status.job is None:
            folders.append(status.folder)
            before = f", {status.done:,} already finished" if status.done else ""
            err.print(f"{status.stage}: {status.total - status.done:,} to do{before}")
        elif status.error is not None:
            where = f" (see {status.log})" if status.log else ""
            err.print(f"{count} failed: {_first_line(status.error)}{where}", style="red", soft_wrap=True)
        elif status.run is not None:
            final, metric = status.run.final, status.run.terms.spec.heading.partition(" (")[0]
            scores = ", ".join(f"{mean:.1%} {policy}" for policy, mean in final.means.items())
            err.print(f"{count}: {metric} {scores} ({final.cpu_seconds:,.0f} CPU s)", soft_wrap=True)

    with progress_bar() as show:
        yield report


def _print_table(scores: "report.Table") -> None:
    """The significant differences come below the figures, because a terminal is too narrow for them as columns."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column(scores.title, overflow="fold")
    for heading in scores.columns:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, cells in scores.rows.items():
        texts = (Text.assemble((c.text, "bold" * c.best), (c.note and f"\n{c.note}", "dim")) for c in cells)
        table.add_row(printable(name), *texts)
    console.out.print(table)
    for policy, beaten in scores.beats.items():
        leads = "; ".join(f"{name} beats {', '.join(others)}" for name, others in beaten.items() if others)
        console.out.print(printable(f"{policy}: {leads or 'no difference is significant'}"), soft_wrap=True)
    console.out.print()


def _print_scores(results: "BenchmarkResults") -> None:
    from mattazza_training.benchmark import report

    if not results.runs:
        return
    statistics = results.statistics()
    for scores in report.score_tables(results, statistics):
        _print_table(scores)
    means = f"Interquartile means of {report.seed_counts(results)}, with 95% intervals."
    for note in (means, *report.method(statistics), *report.cautions(results)):
        console.out.print(note, style="dim", soft_wrap=True)
