"""The four suit marks, upright about their centres. Each keeps to one main colour, to be known at a glance."""

import functools

from mattazza_env.render.figures import STEEL, inked
from mattazza_env.render.palette import BLACK, BLUE, DARK_GOLD, GOLD, GREEN, PAPER, RED, WINE
from mattazza_env.render.shapes import Drawing, Placed, Shape, both_sides, box, ellipse

LEAF, SKY, PALE_GOLD = "#62ad5a", "#6f9fdd", "#fbe7a6"
_BRONZE = "#8a5a10"


def around(count: int, *parts: Shape, turn: float = 0) -> list[Placed]:
    """Parts repeated round the origin."""
    spoke = Drawing(*parts)
    return [spoke.at(angle=turn + 360 * step / count) for step in range(count)]


@functools.cache
def leaf() -> Drawing:
    """12 long, growing up from the origin."""
    return Drawing(
        Shape("M0 0C-5 -3 -4 -8 0 -12C4 -8 5 -3 0 0Z", LEAF, BLACK, 0.5), Shape("M0 0L0 -8", stroke=GREEN, width=0.6)
    )


@functools.cache
def cudgel(longer: int = 0) -> Drawing:
    """16 by 56, or `longer` at each end: a lopped bough, thick at the top."""
    top, foot = -longer, 27 + longer
    stub = Drawing(inked("M-2 0L-1.7 -6L1.7 -6L2 0Z", GREEN), Shape(ellipse(0, -6, 1.8, 1.4), GOLD, BLACK, 0.5))
    bough = (
        f"M-2.3 {foot}Q-1.8 14 -3.4 4Q-3.4 -6 -5.2 {top - 14}C-8 {top - 24} -4.5 {top - 28} 0.4 {top - 28}"
        f"C6 {top - 28} 7.6 {top - 22} 5.4 {top - 15}Q3.6 -6 3.6 3Q2 14 2.5 {foot}Z"
    )
    light = (
        f"M-1 {top - 25}C-4.6 {top - 24} -3.6 {top - 18} -2.6 {top - 14}Q-1.4 -4 -1.2 6"
        f"Q0.4 -6 0.2 {top - 15}Q-0.4 {top - 21} 1.4 {top - 25}Z"
    )
    return Drawing(
        leaf().at(2, 9, 0.8, 38),
        leaf().at(-1.5, 17 + longer / 2, 0.7, -42),
        stub.at(-3.2, top - 9, angle=-42),
        stub.at(2.6, top / 2 - 3, angle=42),
        inked(bough, GREEN),
        Shape(light, LEAF),
        Shape(ellipse(2.8, top - 19.5, 1.5, 2.2), GOLD, BLACK, 0.5),
        inked(box(0.1, foot - 4.5, 5, 8.5), RED),
        inked(ellipse(0.1, foot - 0.4, 3.2, 1.6), GOLD),
    )


@functools.cache
def coin() -> Drawing:
    """26 across."""
    return Drawing(
        inked(ellipse(0, 0, 13), GOLD),
        *around(16, Shape(ellipse(0, -11.1, 0.75), DARK_GOLD)),
        Shape(ellipse(0, 0, 9.2), PALE_GOLD, BLACK, 0.5),
        *around(8, Shape("M0 -2C-3.2 -4.5 -2 -7 0 -8.6C2 -7 3.2 -4.5 0 -2Z", "#e59a1c", _BRONZE, 0.4)),
        Shape(ellipse(0, 0, 2.9), RED, BLACK, 0.5),
        Shape(ellipse(0, 0, 1), PALE_GOLD),
    )


@functools.cache
def cup() -> Drawing:
    """24 by 32, with its lid."""
    return Drawing(
        inked("M-1.8 3L1.8 3L1.8 9Q2.6 12 8 13.4L-8 13.4Q-2.6 12 -1.8 9Z", GOLD),
        inked(box(0, 14.4, 18, 3, 1.2), RED),
        inked(ellipse(0, 7.4, 3.6, 1.9), GREEN),
        inked("M-11 -8L11 -8C11 0 7 4.8 0 4.8C-7 4.8 -11 0 -11 -8Z", RED),
        *both_sides(Shape("M2.4 -7Q2.6 0 1.2 3.6M7 -7Q6.8 -0.6 3.8 3", stroke=GOLD, width=0.9)),
        inked(ellipse(0, -15, 1.9), GOLD),
        inked("M-9.6 -9Q-6 -13.6 0 -13.8Q6 -13.6 9.6 -9Z", WINE),
        inked(box(0, -8, 24, 3.4, 1.5), GOLD),
    )


def blade(width: float, point: float, base: float) -> Drawing:
    """Lit from the left. `point` and `base` are the heights of its ends."""
    shoulder = point + 1.2 * width
    left = f"M{-0.4 * width:g} {base}L{-width / 2:g} {shoulder:g}L0 {point}"
    outline = f"{left}L{width / 2:g} {shoulder:g}L{0.4 * width:g} {base}Z"
    return Drawing(
        Shape(outline, BLUE),
        Shape(f"{left}L0 {base}Z", SKY),
        Shape(outline, stroke=BLACK, width=0.7),
        Shape(f"M0 {base - 3}L0 {shoulder - 1:g}", stroke=STEEL, width=round(width / 12, 1)),
    )


@functools.cache
def sword(longer: int = 0) -> Drawing:
    """17 by 56, or `longer` at each end, point up."""
    hilt = Drawing(
        inked(box(0, 19.5, 4, 10, 1), RED),
        Shape("M-2 18L2 17M-2 21L2 20", stroke=GOLD, width=0.7),
        inked("M-6.8 10.6Q0 13.4 6.8 10.6L6.8 13.8Q0 17.2 -6.8 13.8Z", GOLD),
        *both_sides(inked(ellipse(6.4, 11.8, 1.9), GOLD)),
        Shape(ellipse(0, 13.8, 1.2), RED),
        inked(ellipse(0, 25.4, 2.8), GOLD),
    )
    return Drawing(blade(8.6, -28 - longer, 13 + longer).at(), hilt.at(0, longer))


MARKS = (cudgel, coin, cup, sword)


@functools.cache
def sign(suit: int) -> Drawing:
    """A mark for a card's corner, about 21 by 24: plainer and stouter, to be read a few pixels high."""
    club = Drawing(
        Shape("M-2 3.4L-4.6 1M3 -1.6L6 -4.4", stroke=GREEN, width=2.8),
        Shape("M-2 13Q-2.4 4 -4.8 -6C-7.4 -16.6 7.4 -16.6 4.8 -6Q2.4 4 2 13Q0 14.6 -2 13Z", GREEN),
    )
    piece = Drawing(
        Shape(ellipse(0, 0, 9.4), GOLD, _BRONZE, 1.6), *around(8, Shape("M0 0L-1.6 -3.4L0 -6.8L1.6 -3.4Z", _BRONZE))
    )
    bowl = "M-10 -11L10 -11C10 -3 7 1 2 2.4L2 6.4Q3 8.6 7.4 9.2L7.4 12L-7.4 12L-7.4 9.2Q-3 8.6 -2 6.4L-2 2.4"
    goblet = Drawing(Shape(bowl + "C-7 1 -10 -3 -10 -11Z", RED), Shape("M-7.4 -7.2L7.4 -7.2", stroke=PAPER, width=1.4))
    dagger = Drawing(
        Shape("M-3 5L-3.4 -9L0 -15.5L3.4 -9L3 5Z", BLUE),
        Shape("M0 -9L0 3", stroke=SKY, width=1),
        Shape("M-6.6 6L6.6 6M0 6L0 12", stroke=BLUE, width=3),
        Shape(ellipse(0, 12.8, 2.5), BLUE),
    )
    return Drawing((club.at(0, 1, angle=20), piece.at(), goblet.at(), dagger.at(0, 1, angle=24))[suit])
