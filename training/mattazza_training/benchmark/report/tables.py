"""Results as tables: the one that people read, in any medium, and the CSV files."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from mattazza_env.evaluation.intervals import interval_text, outwards
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_training.benchmark.protocol.terms import TASKS
from mattazza_training.benchmark.results.estimates import FEWEST_SEEDS
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.results.statistics import Statistic

FEW_SEEDS = 5
"""Below this, a run that fails now and then may well not have shown."""


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str
    seeds: int
    best: bool


def columns(results: BenchmarkResults) -> list[tuple[str, str]]:
    """Each task with each of its judges."""
    return [(task, judge) for task in results.terms for judge in TASKS[task].judges]


def heading(task: str) -> str:
    return "game-point rate (lower is better)" if TASKS[task].episode == "round" else "win rate"


def score_rows(results: BenchmarkResults, statistics: Sequence[Statistic]) -> dict[str, list[Cell | None]]:
    """By algorithm, a cell for each of the `columns`."""
    rows: dict[str, list[Cell | None]] = {name: [] for name in results.algorithms}
    for task, judge in columns(results):
        wanted = TASKS[task].metric, (task,), judge
        found = {each.algorithm: each for each in statistics if (each.metric, each.tasks, each.against) == wanted}
        best = max((each.value for each in found.values()), key=TASKS[task].normalised)
        for name, row in rows.items():
            row.append(_cell(found[name], found[name].value == best and len(found) > 1) if name in found else None)
    return rows


def _cell(score: Statistic, best: bool) -> Cell:
    interval = interval_text(outwards(score.interval, 3)) if score.interval else ""
    return Cell(f"{score.value:.1%}", interval, score.seeds, best)


def cpu_seconds(results: BenchmarkResults, algorithm: str, task: str) -> str:
    """For an average run; empty if there is none."""
    if not (runs := results.runs_of(algorithm, task)):
        return ""
    seconds = fmean(run.final.cpu_seconds for run in runs)
    return f"{seconds:,.{int(seconds < 10)}f}"


def seed_counts(results: BenchmarkResults) -> str:
    """As in "5 seeds" or "4 to 5 seeds"."""
    counts = sorted({len(results.runs_of(run.algorithm, run.task)) for run in results.runs})
    return f"{' to '.join(map(str, dict.fromkeys(counts[:1] + counts[-1:])))} seed{'s' * (counts != [1])}"


def cautions(results: BenchmarkResults) -> list[str]:
    """What a reader must know before quoting the figures."""
    notes = []
    if unusual := [task for task, terms in results.terms.items() if terms != terms.of(task)]:
        notes.append(
            f"The budget or the evaluations of {listing(unusual)} are not the protocol's own, so these figures do not "
            "compare with published ones."
        )
    if any(len(results.runs_of(run.algorithm, run.task)) < FEW_SEEDS for run in results.runs):
        notes.append(
            f"With fewer than {FEW_SEEDS} seeds an interval is wide, yet cannot allow for a kind of failure that no "
            f"run had. Fewer than {FEWEST_SEEDS} give none."
        )
    if results.failures:
        notes.append("Failed runs are left out, which may flatter their algorithms.")
    if len({run.processor for run in results.runs}) > 1:
        notes.append("The runs used different processors, so their CPU times do not compare exactly.")
    if len({run.versions.get("mattazza") for run in results.runs}) > 1:
        notes.append("The runs used different releases of Mattazza, whose built-in algorithms may differ.")
    return notes


def markdown(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    """The scores and the CPU times, for a paper or a README."""
    tasks, terms = list(results.terms), list(results.terms.values())
    scores = [["Algorithm", *(f"{task} against `{judge}`: {heading(task)}" for task, judge in columns(results))]]
    times = [["CPU seconds a run", *(f"{each.task}: {each.budget:,} decisions" for each in terms)]]
    for name, cells in score_rows(results, statistics).items():
        scores.append([_escaped(name), *map(_markdown_cell, cells)])
        times.append([_escaped(name), *(cpu_seconds(results, name, task) for task in tasks)])
    caption = (
        f"Protocol {terms[0].protocol}. Each figure is the interquartile mean of the final players of "
        f"{seed_counts(results)}, with its 95% interval."
    )
    failures = [f"- Failed: {_escaped(str(failure))}" for failure in results.failures]
    parts = [" ".join([caption, *cautions(results)]), _markdown_table(scores), _markdown_table(times)]
    return "\n\n".join(filter(None, [*parts, "\n".join(failures)])) + "\n"


def _markdown_cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    return (f"**{cell.value}**" if cell.best else cell.value) + (f" ({cell.interval})" if cell.interval else "")


def _markdown_table(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def _escaped(text: str) -> str:
    """An underscore inside a word means nothing to Markdown."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def runs_csv(results: BenchmarkResults) -> bytes:
    """A row for each final player and judge."""
    head = "algorithm task seed against metric value low high episodes decisions cpu_seconds budget protocol"
    rows = (
        [
            *run.key, score.against, TASKS[run.task].metric, score.rate, *score.interval, score.episodes,
            run.final.decisions, run.final.cpu_seconds, run.terms.budget, run.terms.protocol, run.processor,
            json.dumps(run.config), json.dumps(run.versions),
        ]
        for run in results.runs
        for score in run.final.scores
    )  # fmt: skip
    return _csv(f"{head} processor config versions", rows)


def curves_csv(results: BenchmarkResults) -> bytes:
    rows = (
        [*run.key, score.against, TASKS[run.task].metric, score.rate, score.episodes, each.decisions, each.cpu_seconds]
        for run in results.runs
        for each in run.curve
        for score in each.scores
    )
    return _csv("algorithm task seed against metric value episodes decisions cpu_seconds", rows)


def summary_csv(statistics: Sequence[Statistic]) -> bytes:
    rows = (
        [s.metric, s.algorithm, " ".join(s.tasks), s.against, s.value, *(s.interval or (None, None)), s.seeds]
        for s in statistics
    )
    return _csv("metric algorithm tasks against value low high seeds", rows)


def _csv(head: str, rows: Iterable[Sequence[object]]) -> bytes:
    """All text is quoted, so that a spreadsheet that splits at semicolons finds no formula in a name either."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(head.split())
    writer.writerows([_no_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _no_formula(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
