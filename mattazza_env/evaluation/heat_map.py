"""A cross-table in colour, with each row's rating beside it if it has one."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mattazza_env.evaluation.intervals import interval_text
from mattazza_env.support.names import printable, shorten

Estimate = tuple[float, tuple[float, float]]
"""A value and its 95% interval."""
Rates = Mapping[tuple[str, str], tuple[float, tuple[float, float] | None]]
"""By the names of the row and the column. A rate may lack its interval."""

_CELL_WIDTH, _CELL_HEIGHT, _LEAST_WIDTH, _RATINGS_WIDTH, _LETTER_WIDTH = 1.15, 0.66, 3.4, 3.2, 0.085
"""In inches."""
_NAME_LETTERS = 28
_INK, _UNPLAYED = "#1b1d26", "#dcdcdc"


def short_labels(names: Sequence[str]) -> list[str]:
    """Longer than usual if that is what tells them apart, as it may be for the entries of a sweep."""
    for room in range(_NAME_LETTERS, 61, 8):
        labels = [shorten(printable(name), room, len) for name in names]
        if len(set(labels)) == len(labels):
            break
    return labels


def draw_heat_map(
    names: Sequence[str], rates: Rates, title: str, ratings: Sequence[Estimate] = (), caption: str = ""
) -> Figure:
    """`ratings`, if there are any, are in the order of `names`."""
    labels = short_labels(names)
    table_width, label_width = max(_CELL_WIDTH * len(names), _LEAST_WIDTH), _LETTER_WIDTH * max(map(len, labels))
    slanted = label_width > table_width / len(names)
    widths = [table_width, _RATINGS_WIDTH] if ratings else [table_width]
    height = _CELL_HEIGHT * len(names) + (1.3 if caption else 0.7) + slanted * label_width / 2
    figure = Figure(figsize=(label_width + sum(widths) + 0.3 * len(widths), height), dpi=130, layout="constrained")
    table, *beside = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    _draw_table(table, names, rates)
    table.set_title(title, size=11)
    table.set_yticks(range(len(names)), labels, parse_math=False)
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    table.set_xticks(range(len(names)), labels, minor=False, parse_math=False, **slant)
    if ratings:
        _draw_ratings(beside[0], ratings)
    if caption:
        figure.supxlabel(caption, fontsize=9, color="dimgrey", wrap=True)
    return figure


def _draw_table(axes: Axes, names: Sequence[str], rates: Rates) -> None:
    grid = np.full((len(names),) * 2, np.nan)
    for pair, (rate, interval) in rates.items():
        row, column = map(names.index, pair)
        grid[row, column] = rate
        colour = "white" if abs(rate - 0.5) > 0.32 else _INK
        axes.text(column, row + 0.02, f"{rate:.1%}", ha="center", color=colour, size=12, weight="bold")
        if interval is not None:
            axes.text(column, row + 0.12, interval_text(interval), ha="center", va="top", color=colour, size=8)
    edges = np.arange(len(names) + 1) - 0.5
    axes.pcolormesh(edges, edges, grid, cmap="RdBu", vmin=0, vmax=1)
    axes.hlines(edges, edges[0], edges[-1], color="white", linewidth=2)
    axes.vlines(edges, edges[0], edges[-1], color="white", linewidth=2)
    axes.set(facecolor=_UNPLAYED, xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _draw_ratings(axes: Axes, ratings: Sequence[Estimate]) -> None:
    axes.axvline(0, color="grey", linestyle=":")
    for row, (rating, interval) in enumerate(ratings):
        axes.plot(interval, (row, row), color=_INK, marker="|")
        axes.plot(rating, row, "o", color=_INK, markersize=4)
        reach = interval[1] - rating
        label = f"{rating:+.0f} ± {reach:.0f}".replace("-", "−") if reach else "0"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(rating, row - 0.16, label, ha="center", color=_INK, size=9, bbox=box)
    axes.set_title("Rating at mixed tables", size=11)
    axes.margins(x=0.2)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
