"""The few vector shapes that every picture is made of. Both back ends draw them. As in SVG, y runs down."""

from dataclasses import dataclass
from typing import Literal

_ARC = 0.5523  # a cubic curve with handles this long is a quarter circle


@dataclass(frozen=True)
class Shape:
    path: str
    """SVG path data, with the absolute commands M, L, Q, C and Z only. Filled subpaths make no holes."""
    fill: str | None = None
    stroke: str | None = None
    width: float = 1
    """Of the stroke, whose ends and corners are round."""
    opacity: float = 1


class Drawing:
    """Shapes and other drawings, from back to front. Sprites are cached by a drawing's identity, so make each once."""

    def __init__(self, *parts: "Shape | Placed") -> None:
        self.parts = parts

    def at(self, x: float = 0, y: float = 0, scale: float = 1, angle: float = 0, mirrored: bool = False) -> "Placed":
        return Placed(self, x, y, scale, angle, mirrored)


@dataclass(frozen=True)
class Placed:
    """A drawing that is mirrored left to right, scaled, turned clockwise by degrees and moved, in that order."""

    drawing: Drawing
    x: float
    y: float
    scale: float
    angle: float
    mirrored: bool


@dataclass(frozen=True)
class Label:
    """A line of text. `y` is its baseline."""

    text: str
    x: float
    y: float
    size: int
    colour: str
    bold: bool = False
    anchor: Literal["start", "middle", "end"] = "start"


def number(value: float) -> str:
    return f"{round(value, 2) + 0:g}"


def _points(*values: float) -> str:
    return " ".join(map(number, values))


def box(x: float, y: float, width: float, height: float, radius: float = 0) -> str:
    """The path of a rectangle about a centre, with rounded corners."""
    return _rounded(x, y, width / 2, height / 2, radius, radius)


def ellipse(x: float, y: float, across: float, down: float | None = None) -> str:
    """The path of an ellipse with these radii, or of a circle."""
    down = across if down is None else down
    return _rounded(x, y, across, down, across, down)


def diamond(x: float, y: float, across: float, down: float) -> str:
    return f"M{x:g} {y - down:g}L{x + across:g} {y:g}L{x:g} {y + down:g}L{x - across:g} {y:g}Z"


def _rounded(x: float, y: float, half_width: float, half_height: float, across: float, down: float) -> str:
    left, right, top, bottom = x - half_width, x + half_width, y - half_height, y + half_height
    dx, dy = across * (1 - _ARC), down * (1 - _ARC)
    starts = (right - across, top), (right, bottom - down), (left + across, bottom), (left, top + down)
    corners = (
        (right - dx, top, right, top + dy, right, top + down),
        (right, bottom - dy, right - dx, bottom, right - across, bottom),
        (left + dx, bottom, left, bottom - dy, left, bottom - down),
        (left, top + dy, left + dx, top, left + across, top),
    )
    has_sides = (across, down) != (half_width, half_height)
    pieces = (
        f"{'M' if side == 0 else 'L'}{_points(*start)}" * (side == 0 or has_sides) + f"C{_points(*corner)}"
        for side, (start, corner) in enumerate(zip(starts, corners, strict=True))
    )
    return "".join(pieces) + "Z"


def both_sides(*parts: Shape | Placed) -> tuple[Placed, Placed]:
    """Parts and their mirror image."""
    half = Drawing(*parts)
    return half.at(), half.at(mirrored=True)


def both_ends(*parts: Shape | Placed) -> tuple[Placed, Placed]:
    """Parts, and the same turned upside down."""
    half = Drawing(*parts)
    return half.at(), half.at(angle=180)
