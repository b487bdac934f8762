"""The report of a benchmark: an HTML page, a Markdown table, the learning curves and CSV files."""

import base64
import contextlib
import csv
import functools
import io
import itertools
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from mattazza_env.evaluation.heat_map import draw_heat_map, short_labels
from mattazza_env.evaluation.intervals import interval_text, outwards
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.outputs import OutputFolder
from mattazza_training.benchmark.results import BASELINE_SUFFIX, RESULTS, BenchmarkResults, Run, to_json
from mattazza_training.benchmark.statistics import FEWEST_SEEDS, Statistic, interquartile_mean
from mattazza_training.benchmark.tasks import TASKS, TOLERANCE_PERCENT
from mattazza_training.config import BENCHMARKED

REPORT = "report.html"
FEW_SEEDS = 5
"""With fewer seeds, an algorithm that sometimes fails to learn may well show no such run."""
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#1b1d26", "#56B4E9", "#7b3fb5", "#8c6d31")
"""Okabe and Ito's, which colour-blind readers can tell apart, and two more."""
_MARKERS = "osD^vP*X"
_GREY = "#6b7080"
_STYLE: dict[Any, Any] = {
    "font.size": 9.5, "axes.titlesize": 10.5, "axes.spines.top": False, "axes.spines.right": False,
    "axes.edgecolor": _GREY, "xtick.color": _GREY, "ytick.color": _GREY, "xtick.labelcolor": "black",
    "ytick.labelcolor": "black", "grid.color": "#e6e7eb", "axes.axisbelow": True, "text.parse_math": False,
    "lines.markersize": 4, "svg.hashsalt": "mattazza", "svg.fonttype": "none", "figure.constrained_layout.use": True,
}  # fmt: skip


@dataclass(frozen=True)
class Cell:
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
    for task, judge in results.columns:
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


@contextlib.contextmanager
def drawing() -> Iterator[None]:
    """Draw and render figures inside this block, with our Matplotlib style, which parses no user's text as maths."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # in a name
        yield


def render(figure: Figure, kind: str) -> bytes:
    """As "svg" or "png". The same results give the same bytes."""
    figure.savefig(data := io.BytesIO(), format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    return data.getvalue()


def colours(algorithms: Sequence[str]) -> dict[str, str]:
    """A built-in algorithm has the same colour in every report, and its baseline shares it."""
    families = list(dict.fromkeys([*BENCHMARKED, *(name.removesuffix(BASELINE_SUFFIX) for name in algorithms)]))
    return {name: _COLOURS[families.index(name.removesuffix(BASELINE_SUFFIX)) % len(_COLOURS)] for name in algorithms}


def learning_curve(runs: Sequence[Run], judge: int) -> tuple[Any, ...]:
    """Mean decisions, mean CPU seconds, and the interquartile mean rate against the task's nth judge with its band.

    Runs are aligned by the share of their decisions. The curve starts where every run has a point.
    """
    shares = [np.array([point.decisions / run.final.decisions for point in run.curve]) for run in runs]
    grid = np.unique(max(shares, key=len).clip(min=max(each[0] for each in shares)))
    tracks = [np.array([(p.decisions, p.cpu_seconds, p.scores[judge].rate) for p in run.curve]).T for run in runs]
    aligned = [[np.interp(grid, x, row) for row in track] for x, track in zip(shares, tracks, strict=True)]
    decisions, seconds, rates = np.transpose(aligned, (1, 2, 0))
    return decisions.mean(axis=1), seconds.mean(axis=1), *interquartile_mean([rates], (0, 1))


def draw_curves(results: BenchmarkResults) -> Figure:
    """A column for each task and judge: by decisions above, and by CPU time below."""
    panels, names = results.columns, results.algorithms
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour, "marker": marker, "linestyle": "--" if name.endswith(BASELINE_SUFFIX) else "-"}
        for (name, colour), marker in zip(colours(names).items(), itertools.cycle(_MARKERS))
    }
    width = max(3.0 * len(panels), 6.5)
    across = max(int(width / (0.8 + 0.08 * max(map(len, short_labels(names))))), 1)
    figure = Figure(figsize=(width, 5.9 + 0.25 * -(-len(names) // across)))
    grid = figure.subplots(2, len(panels), squeeze=False, sharey="col")
    for (by_decisions, by_time), (task, judge) in zip(grid.T, panels, strict=True):
        for name in names:
            if runs := results.runs_of(name, task):
                decisions, seconds, rate, band = learning_curve(runs, TASKS[task].judges.index(judge))
                for axes, x in ((by_decisions, decisions), (by_time, seconds)):
                    axes.plot(x, rate, linewidth=1.5, markevery=[-1], clip_on=False, **styles[name])
                    if band is not None and len(x) > 1:
                        axes.fill_between(x, *band, color=styles[name]["color"], alpha=0.16, linewidth=0)
                    elif band is not None:
                        axes.vlines(x, *band, color=styles[name]["color"], linewidth=1.5)
        by_decisions.set_title(f"{task} against {judge}", weight="bold")
        by_decisions.xaxis.set_major_formatter(EngFormatter(sep=""))
        for axes, unit in ((by_decisions, "decisions"), (by_time, "CPU seconds")):
            axes.set(xlabel=unit, ylabel=TASKS[task].heading, xlim=(0, None))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
            axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
            axes.grid()
        low, high = by_decisions.get_ylim()
        by_decisions.set_ylim(max(low, 0), min(high, 1))
    # The labels are set afterwards, because a legend drops any that starts with an underscore.
    handles = [Line2D([], [], **styles[name]) for name in names]
    legend = figure.legend(handles, ["x"] * len(names), loc="outside upper center", ncols=across, frameon=False)
    for text, label in zip(legend.get_texts(), short_labels(names), strict=True):
        text.set_text(label)
    return figure


def draw_overall(results: BenchmarkResults, overall: Sequence[Statistic]) -> Figure:
    """A panel for each set of tasks, best first."""
    sets, colour = list(dict.fromkeys(each.tasks for each in overall)), colours(results.algorithms)
    groups = [sorted((each for each in overall if each.tasks == tasks), key=lambda each: -each.value) for tasks in sets]
    figure = Figure(figsize=(7.5 if len(sets) == 1 else 12, 1.1 + 0.34 * max(map(len, groups))))
    for axes, group in zip(figure.subplots(1, len(sets), squeeze=False, sharex=True)[0], groups, strict=True):
        for row, each in enumerate(group):
            low, high = each.interval or (each.value, each.value)
            axes.barh(row, high - low, 0.6, low, color=colour[each.algorithm], alpha=0.45, linewidth=0)
            axes.vlines(each.value, row - 0.3, row + 0.3, color=colour[each.algorithm], linewidth=2)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.annotate(
                f"{each.value:.2f}", (high, row), (6, 0), textcoords="offset points", va="center", size=9, bbox=box
            )
        for anchor in (0, 1):
            axes.axvline(anchor, color=_GREY, linestyle=":", linewidth=1, zorder=0)
        axes.use_sticky_edges = False
        axes.margins(x=0.1)
        axes.set_yticks(range(len(group)), short_labels([each.algorithm for each in group]))
        axes.set(ylim=(max(map(len, groups)) - 0.4, -0.6), xlabel="normalised score: random is 0, heuristic is 1")
        axes.set_title(", ".join(group[0].tasks), weight="bold")
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    return figure


def draw_matrix(results: BenchmarkResults, cells: Sequence[Statistic], title: str) -> Figure:
    """Each row against each column."""
    names = [name for name in results.algorithms if any(each.algorithm == name for each in cells)]
    rates = {
        (each.algorithm, str(each.against)): (each.value, each.interval and outwards(each.interval, 3))
        for each in cells
    }
    return draw_heat_map(names, rates, title)


def markdown(results: BenchmarkResults, statistics: Sequence[Statistic]) -> str:
    """The scores and the CPU times, for a paper or a README."""
    tasks, terms = list(results.terms), list(results.terms.values())
    scores = [["Algorithm", *(f"{task} against `{judge}`: {TASKS[task].heading}" for task, judge in results.columns)]]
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
