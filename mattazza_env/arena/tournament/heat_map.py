"""A tournament as a picture: the cross-table in colour, with each row's rating beside it."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mattazza_env.support.names import printable, shorten

if TYPE_CHECKING:
    from mattazza_env.arena.tournament.standings import Tournament

_CELL_WIDTH, _CELL_HEIGHT, _RATINGS_WIDTH = 1.0, 0.72, 3.2
"""In inches."""
_NAME_LETTERS, _LETTER_WIDTH = 28, 0.085
_INK, _UNPLAYED = "#1b1d26", "#dcdcdc"


def draw_heat_map(results: "Tournament") -> Figure:
    names = [shorten(printable(name), _NAME_LETTERS, len) for name in results.players]
    longest = max(map(len, names))
    table_width, label_width = max(_CELL_WIDTH * len(names), 3.4), _LETTER_WIDTH * longest
    slanted = label_width > table_width / len(names)
    size = label_width + table_width + _RATINGS_WIDTH + 0.6, _CELL_HEIGHT * len(names) + 1.3 + slanted * label_width / 2
    figure = Figure(figsize=size, dpi=130, layout="constrained")
    table, ratings = figure.subplots(1, 2, sharey=True, width_ratios=[table_width, _RATINGS_WIDTH])
    _draw_table(table, results)
    _draw_ratings(ratings, results)
    table.set_yticks(range(len(names)), names, parse_math=False)
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    table.set_xticks(range(len(names)), names, minor=False, parse_math=False, **slant)
    counts = sorted({cell.matches for cell in results.cross_table})
    matches = " to ".join(f"{count:,}" for count in dict.fromkeys(counts[:1] + counts[-1:]))
    facts = ["95% intervals", *[f"{matches} matches a cell"] * bool(counts), f"seed {results.seed}"]
    facts += [f"{results.rules} rules", *["unfinished"] * (not results.complete)]
    figure.supxlabel(", ".join(facts), fontsize=9, color="dimgrey", wrap=True)
    return figure


def _draw_table(axes: Axes, results: "Tournament") -> None:
    rates = np.full((len(results.players),) * 2, np.nan)
    for cell in results.cross_table:
        row, column = results.players.index(cell.player), results.players.index(cell.against)
        rates[row, column] = cell.win_rate
        colour = "white" if abs(cell.win_rate - 0.5) > 0.32 else _INK
        low, high = (f"{100 * end:.1f}" for end in cell.interval)
        axes.text(column, row + 0.02, f"{cell.win_rate:.1%}", ha="center", color=colour, size=12, weight="bold")
        axes.text(column, row + 0.12, f"{low}–{high}", ha="center", va="top", color=colour, size=8.5)
    edges = np.arange(len(rates) + 1) - 0.5
    axes.pcolormesh(edges, edges, rates, cmap="RdBu", vmin=0, vmax=1)
    axes.hlines(edges, edges[0], edges[-1], color="white", linewidth=2)
    axes.vlines(edges, edges[0], edges[-1], color="white", linewidth=2)
    axes.set(facecolor=_UNPLAYED, xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    axes.set_title("Row's win rate against three of the column", size=11)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _draw_ratings(axes: Axes, results: "Tournament") -> None:
    axes.axvline(0, color="grey", linestyle=":")
    for row, each in enumerate(results.ratings):
        axes.plot(each.interval, (row, row), color=_INK, marker="|")
        axes.plot(each.rating, row, "o", color=_INK, markersize=4)
        reach = each.interval[1] - each.rating
        label = f"{each.rating:+.0f} ± {reach:.0f}".replace("-", "−") if reach else "0"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(each.rating, row - 0.16, label, ha="center", color=_INK, size=9, bbox=box)
    axes.set_title("Rating at mixed tables", size=11)
    axes.margins(x=0.2)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
