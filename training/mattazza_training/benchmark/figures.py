"""The figures of a benchmark's report: learning curves, normalised scores and pairwise matrices."""

import contextlib
import io
import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from mattazza_env.evaluation.heat_map import draw_heat_map, short_labels
from mattazza_env.evaluation.intervals import outwards
from mattazza_training.benchmark.results import BASELINE_SUFFIX, BenchmarkResults, Run
from mattazza_training.benchmark.statistics import Statistic, interquartile_mean
from mattazza_training.benchmark.tasks import GREEDY, SAMPLED
from mattazza_training.config import ALGORITHMS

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
    families = list(dict.fromkeys([*ALGORITHMS, *(name.removesuffix(BASELINE_SUFFIX) for name in algorithms)]))
    return {name: _COLOURS[families.index(name.removesuffix(BASELINE_SUFFIX)) % len(_COLOURS)] for name in algorithms}


def learning_curve(runs: Sequence[Run], policy: str) -> tuple[Any, ...] | None:
    """Mean decisions, mean CPU seconds, and the interquartile mean against the task's first opponent with its band.

    Runs are aligned by the share of their decisions. The curve starts where every run has a point. It is None if no
    run was scored with this policy.
    """
    tracks = []
    for run in runs:
        wanted = run.terms.spec.eval_opponents[0], policy
        points = [(point, score) for point in run.curve for score in point.scores]
        if track := [(p.decisions, p.cpu_seconds, s.rate) for p, s in points if (s.against, s.policy) == wanted]:
            tracks.append(np.array(track).T)
    if not tracks:
        return None
    shares = [decisions / max(decisions[-1], 1) for decisions, _, _ in tracks]
    grid = np.unique(max(shares, key=len).clip(min=max(each[0] for each in shares)))
    aligned = [[np.interp(grid, x, row) for row in track] for x, track in zip(shares, tracks, strict=True)]
    decisions, seconds, rates = np.transpose(aligned, (1, 2, 0))
    return decisions.mean(axis=1), seconds.mean(axis=1), *interquartile_mean([rates], (0, 1))


def draw_curves(results: BenchmarkResults) -> Figure:
    """A column for each task. The rows are greedy play by decisions, any sampled play, and greedy play by CPU time."""
    names, has_sampled = results.algorithms, any(SAMPLED in run.final.means for run in results.runs)
    rows = [(GREEDY, "decisions"), *[(SAMPLED, "decisions")] * has_sampled, (GREEDY, "CPU seconds")]
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour, "marker": marker, "linestyle": "--" if name.endswith(BASELINE_SUFFIX) else "-"}
        for (name, colour), marker in zip(colours(names).items(), itertools.cycle(_MARKERS))
    }
    width = max(3.0 * len(results.terms), 6.5)
    across = max(int(width / (0.8 + 0.08 * max(map(len, short_labels(names))))), 1)
    legend_rows = math.ceil(len(names) / across)
    across = math.ceil(len(names) / legend_rows)  # so that the rows are about equally long
    figure = Figure(figsize=(width, 2.9 * len(rows) + 0.25 * legend_rows))
    grid = figure.subplots(len(rows), len(results.terms), squeeze=False, sharey="col")
    for column, (task, terms) in zip(grid.T, results.terms.items(), strict=True):
        for axes, (policy, unit) in zip(column, rows, strict=True):
            for name in names:
                if curve := learning_curve(results.runs_of(name, task), policy):
                    decisions, seconds, rate, band = curve
                    _draw_curve(axes, decisions if unit == "decisions" else seconds, rate, band, styles[name])
            axes.set(xlabel=unit, ylabel=f"{policy} {terms.spec.heading}".replace(" (", "\n("), xlim=(0, None))
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if unit == "decisions" else "{x:g}")
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
            axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
            axes.grid()
        against = "" if terms.spec.metric == "nash_conv" else f" against {terms.spec.eval_opponents[0]}"
        column[0].set_title(task + against, weight="bold")
        low, high = column[0].get_ylim()
        column[0].set_ylim(max(low, 0), min(high, 1))
    # The labels are set afterwards, because a legend drops any that starts with an underscore.
    handles = [Line2D([], [], **styles[name]) for name in names]
    legend = figure.legend(handles, ["x"] * len(names), loc="outside upper center", ncols=across, frameon=False)
    for text, label in zip(legend.get_texts(), short_labels(names), strict=True):
        text.set_text(label)
    return figure


def _draw_curve(axes: Axes, x: Any, rate: Any, band: Any, style: dict[str, Any]) -> None:
    axes.plot(x, rate, linewidth=1.5, markevery=[-1], clip_on=False, **style)
    if band is not None and len(x) > 1:
        axes.fill_between(x, *band, color=style["color"], alpha=0.16, linewidth=0)
    elif band is not None:
        axes.vlines(x, *band, color=style["color"], linewidth=1.5)


def draw_overall(results: BenchmarkResults, overall: Sequence[Statistic]) -> Figure:
    """A panel for each set of tasks, best first."""
    sets, colour = list(dict.fromkeys(each.tasks for each in overall)), colours(results.algorithms)
    label = dict(zip(results.algorithms, short_labels(results.algorithms), strict=True))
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
        labels = [label[each.algorithm] + f", {SAMPLED}" * (each.policy == SAMPLED) for each in group]
        axes.set_yticks(range(len(group)), labels)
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
