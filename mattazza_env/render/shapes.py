"""The vector shapes and colours of every picture, which `svg` and `picture` both draw. As in SVG, y runs down."""

from dataclasses import dataclass
from typing import Literal

PAPER = "#fffdf7"
BLACK = "#1b1d26"
RED = "#c8202f"
BLUE = "#24498f"
GREEN = "#1f7457"
GOLD = "#f0c04a"
DARK_GOLD = "#b98420"
SKIN = "#fbdcbc"
WINE = "#8f1d2c"
STEEL, _BLUSH = "#d5dbe4", "#f4b39c"
GREY_HAIR, FAIR_HAIR, BROWN_HAIR = "#e9e6df", "#e09a3a", "#8a5226"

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


Parts = tuple[Shape | Placed, ...]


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


def inked(path: str, fill: str) -> Shape:
    """A filled shape with a black outline."""
    return Shape(path, fill, BLACK, 0.7)


def face(lips: str) -> Parts:
    """A court card's face: 17 wide, from the brow at y = -41 to the chin at -21."""
    return (
        inked("M-8.5 -41L8.5 -41L8.5 -32C8.5 -25 4 -21 0 -21C-4 -21 -8.5 -25 -8.5 -32Z", SKIN),
        *both_sides(
            Shape(ellipse(5, -29, 2), _BLUSH),
            Shape(ellipse(3.8, -33.2, 1.15), BLACK),
            Shape("M1.8 -36Q4 -37.4 6.2 -35.8", stroke=BLACK, width=0.7),
        ),
        Shape("M0 -33L-1.2 -28.8L0.6 -28.4", stroke="#b9775a", width=0.7),
        Shape("M-2.6 -26Q0 -26.8 2.6 -26Q0 -23 -2.6 -26Z", lips),
    )


def hand(x: float, y: float) -> Shape:
    return inked(ellipse(x, y, 3.4, 3), SKIN)
