"""What the courts of both packs are drawn with."""

from mattazza_env.render.palette import BLACK, SKIN
from mattazza_env.render.shapes import Placed, Shape, both_sides, ellipse

Parts = tuple[Shape | Placed, ...]

STEEL, _BLUSH = "#d5dbe4", "#f4b39c"
GREY_HAIR, FAIR_HAIR, BROWN_HAIR = "#e9e6df", "#e09a3a", "#8a5226"


def inked(path: str, fill: str) -> Shape:
    return Shape(path, fill, BLACK, 0.7)


def face(lips: str) -> Parts:
    """17 wide, from the brow at y = -41 to the chin at -21."""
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
