"""The chance of winning over a match, drawn in characters."""

from collections.abc import Sequence

from rich.text import Text

from mattazza_app.terminal.ink import sign
from mattazza_env.coach.results import Moment

_ROWS = 8
_AXIS = {_ROWS - 1: "100%", _ROWS // 2 - 1: "50%", 0: "0%"}
_MARGIN = 8
_WIDEST = 120
_STRETCH = 3
"""The most columns for one card."""


def chart(moments: Sequence[Moment], marked: Sequence[int], width: int) -> list[Text]:
    """The lines of a graph. The moments whose indices are `marked` get 1, 2, 3 and so on beneath them."""
    columns = max(1, min(min(width, _WIDEST) - _MARGIN - 1, len(moments) * _STRETCH))

    def column_of(index: int) -> int:
        return index * columns // len(moments)

    # Where moments share a column it shows the last, so the graph ends on the outcome.
    heights = [moments[((column + 1) * len(moments) - 1) // columns].win_chance for column in range(columns)]
    starts = {moment.round: column_of(index) for index, moment in reversed(list(enumerate(moments)))}
    lines = [_row(heights, row) for row in reversed(range(_ROWS))]
    lines.append(_axis("Round", _round_numbers(starts, columns), "dim"))
    if marked:
        lines.append(_axis("Mistake", _ranks([column_of(index) for index in marked], columns), "bold yellow"))
    for line in lines:
        line.rstrip()
    return lines


def _row(heights: Sequence[float], row: int) -> Text:
    """A row's top edge is the figure on the axis, except for the 0% at the bottom."""
    shades = sign(" ▁▂▃▄▅▆▇█", " __..::##")
    line = Text.assemble((f"{_AXIS.get(row, ''):>{_MARGIN - 2}} {sign('│', '|')}", "dim"))
    for height in heights:
        filled = min(max(height * _ROWS - row, 0), 1)
        line.append(shades[round(filled * (len(shades) - 1))], "green" if height >= 0.5 else "red")
    return line


def _axis(title: str, labels: str, style: str) -> Text:
    return Text.assemble((f"{title:{_MARGIN}}", "dim"), (labels, style))


def _round_numbers(starts: dict[int, int], columns: int) -> str:
    """Each under its round's first column; those that have no room are left out."""
    line = ""
    for round, column in sorted(starts.items()):
        if (not line or column > len(line)) and column + len(str(round)) <= columns + 1:
            line = line.ljust(column) + str(round)
    return line


def _ranks(places: Sequence[int], columns: int) -> str:
    """Each at its column, or as near as its neighbours let it be."""
    line = ""
    for column, rank in sorted((column, rank) for rank, column in enumerate(places, 1)):
        line = line.ljust(max(column, len(line) + bool(line))) + str(rank)
    while len(line) > columns + 1 and "  " in line:
        line = " ".join(line.rsplit("  ", 1))
    return line
