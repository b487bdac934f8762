"""The report of a benchmark: an HTML page, a Markdown table, the learning curves and CSV files."""

import base64
import csv
import functools
import io
import json
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from mattazza_env.evaluation.intervals import interval_text, outwards
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.outputs import OutputFolder
from mattazza_training.benchmark.figures import colours, draw_curves, draw_matrix, draw_overall, drawing, render
from mattazza_training.benchmark.results import BASELINE_SUFFIX, CODE, RESULTS, BenchmarkResults, to_json
from mattazza_training.benchmark.statistics import FEWEST_SEEDS, Statistic
from mattazza_training.benchmark.tasks import PROTOCOL_VERSION, TASKS, TOLERANCE_PERCENT

REPORT = "report.html"
FEW_SEEDS = 5
"""With fewer seeds, an algorithm that sometimes fails to learn may well show no such run."""


class Cell(NamedTuple):
    """A figure of the table of scores, which the page, the Markdown file and the terminal all show."""

    value: str
    interval: str
    seeds: int
    best: bool


def write_report(results: BenchmarkResults, output: OutputFolder) -> None:
    """The data files are written first, so that an error in drawing cannot lose them."""
    output.write(RESULTS, to_json(results))
    statistics = results.statistics()
    for name, data in _csv_files(results, statistics).items():
        output.write(name, data)
    with drawing():
        curves = draw_curves(results) if results.runs else None
        if curves is None:
            output.remove("summary.md", "curves.png")
        else:
            output.write("summary.md", markdown(results, statistics).encode())
            output.write("curves.png", render(curves, "png"))
        output.write(REPORT, _page(results, statistics, curves).encode(errors="replace"))


def _page(results: BenchmarkResults, statistics: Sequence[Statistic], curves: Figure | None) -> str:
    """One self-contained file, with no script and no network request."""
    loader = jinja2.PackageLoader(__package__, "")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "listing": listing,
        "thousands": "{:,}".format,
        "base64_svg": lambda figure: base64.b64encode(render(figure, "svg")).decode(),
    }
    for helper in (seed_counts, cpu_seconds, provenance, draw_overall, draw_matrix):
        templates.globals[helper.__name__] = functools.partial(helper, results)
    return templates.get_template("report.html.jinja").render(
        results=results, statistics=statistics, curves=curves, scores=score_rows(results, statistics),
        cautions=cautions(results), has_baseline=any(name.endswith(BASELINE_SUFFIX) for name in results.algorithms),
        colours=colours(results.algorithms), TASKS=TASKS, TOLERANCE_PERCENT=TOLERANCE_PERCENT,
    )  # fmt: skip


def provenance(results: BenchmarkResults, name: str) -> list[str]:
    """An algorithm's configs, hashes, seeds and library versions, a line for each."""
    runs = [run for run in results.runs if run.algorithm == name]
    shown = functools.partial(json.dumps, ensure_ascii=False)
    lines = [", ".join(f"{key} = {shown(value)}" for key, value in run.config.items()) for run in runs]
    lines += [f"SHA-256 of its {key}: {digest}" for run in runs for key, digest in run.hashes.items()]
    lines.append(f"seeds {', '.join(map(str, sorted({run.seed for run in runs})))}")
    return list(dict.fromkeys([*lines, *(", ".join(map(" ".join, run.versions.items())) for run in runs)]))


def score_rows(results: BenchmarkResults, statistics: Sequence[Statistic]) -> dict[str, list[Cell | None]]:
    """By algorithm, a cell for each of `results.columns`."""
    rows: dict[str, list[Cell | None]] = {name: [] for name in results.algorithms}
    for task, opponent in results.columns:
        wanted = TASKS[task].metric, (task,), opponent
        found = {each.algorithm: each for each in statistics if (each.metric, each.tasks, each.against) == wanted}
        best = max((each.value for each in found.values()), key=TASKS[task].normalised)
        for name, row in rows.items():
            row.append(_cell(found[name], found[name].value == best and len(found) > 1) if name in found else None)
    return rows


def _cell(score: Statistic, best: bool) -> Cell:
    interval = interval_text(outwards(score.interval, 3)) if score.interval else ""
    return Cell(f"{score.value:.1%}", interval, score.seeds, best)


def cpu_seconds(results: BenchmarkResults, algorithm: str, task: str) -> str:
    """The mean over its runs; empty if there is none."""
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
    unhashed = {run.algorithm for run in results.runs if CODE not in run.hashes}
    if earlier := [name for name in results.algorithms if name in unhashed and not name.endswith(BASELINE_SUFFIX)]:
        notes.append(f"The scores of {listing(earlier)} are those of release 0.1.0, not of this release's code.")
    if any(len(results.runs_of(run.algorithm, run.task)) < FEW_SEEDS for run in results.runs):
        notes.append(
            f"With fewer than {FEW_SEEDS} seeds the intervals are wide, and an occasional failure to learn may not "
            f"show. Fewer than {FEWEST_SEEDS} seeds give no interval."
        )
    if results.failures:
        notes.append("Failed runs are left out, which may flatter their algorithms.")
    if len({run.processor for run in results.runs}) > 1:
        notes.append("The runs used different processors, so their CPU times do not compare exactly.")
    if len({run.versions.get("mattazza") for run in results.runs}) > 1:
        notes.append("The runs used different releases of Mattazza, whose built-in algorithms may differ.")
    if len({(run.algorithm, *run.versions.items()) for run in results.runs}) > len(results.algorithms):
        notes.append("An algorithm's runs used different versions of Python or of its libraries.")
    return notes


def markdown(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    """The scores and the CPU times, for a paper or a README."""
    terms = results.terms.values()
    scores = [
        ["Algorithm", *(f"{task} against `{opponent}`: {TASKS[task].heading}" for task, opponent in results.columns)]
    ]
    times = [["CPU seconds a run", *(f"{each.task}: {each.budget:,} decisions" for each in terms)]]
    for name, cells in score_rows(results, statistics).items():
        scores.append([_escaped(name), *map(_markdown_cell, cells)])
        times.append([_escaped(name), *(cpu_seconds(results, name, task) for task in results.terms)])
    caption = (
        f"Protocol {PROTOCOL_VERSION}. Each figure is the interquartile mean of the final players of "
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
    """For Markdown. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _csv_files(results: BenchmarkResults, statistics: Sequence[Statistic]) -> dict[str, bytes]:
    runs = (
        [
            *run.key, score.against, TASKS[run.task].metric, score.rate, *score.interval, score.episodes,
            run.final.decisions, run.final.cpu_seconds, run.terms.budget, run.terms.protocol, run.processor,
            *map(json.dumps, (run.config, run.versions, run.hashes)),
        ]
        for run in results.runs
        for score in run.final.scores
    )  # fmt: skip
    curves = (
        [*run.key, score.against, TASKS[run.task].metric, score.rate, score.episodes, each.decisions, each.cpu_seconds]
        for run in results.runs
        for each in run.curve
        for score in each.scores
    )
    summary = (
        [s.metric, s.algorithm, " ".join(s.tasks), s.against, s.value, *(s.interval or (None, None)), s.seeds]
        for s in statistics
    )
    head, cost = "algorithm task seed against metric value", "episodes decisions cpu_seconds"
    return {
        "runs.csv": _csv(f"{head} low high {cost} budget protocol processor config versions hashes", runs),
        "curves.csv": _csv(f"{head} {cost}", curves),
        "summary.csv": _csv("metric algorithm tasks against value low high seeds", summary),
    }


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
