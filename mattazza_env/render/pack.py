"""The 40 cards and their back, each 100 by 140 about its centre. They need no font."""

import functools

from mattazza_env.cards import RANKS, Card
from mattazza_env.render import courts
from mattazza_env.render.palette import BLACK, BLUE, DARK_GOLD, GOLD, GREEN, PAPER, PAPER_EDGE, RED, WINE
from mattazza_env.render.shapes import Drawing, Placed, Shape, both_ends, box, ellipse

WIDTH, HEIGHT, CORNER = 100, 140, 8

# Each about 20 by 22.
_PIPS = (
    "M0 -11C5 -11 6.6 -6 3.4 -2.4C8 -4.6 10.6 -1 10.6 2C10.6 7.4 3.4 8.6 0.9 3.6Q1.2 8.6 4 11L-4 11Q-1.2 8.6 -0.9 3.6"
    "C-3.4 8.6 -10.6 7.4 -10.6 2C-10.6 -1 -8 -4.6 -3.4 -2.4C-6.6 -6 -5 -11 0 -11Z",
    "M0 -12Q4 -5.4 9.2 0Q4 5.4 0 12Q-4 5.4 -9.2 0Q-4 -5.4 0 -12Z",
    "M0 -5C1.6 -12 10.2 -12 10.2 -4.4C10.2 1 3.4 5 0 11C-3.4 5 -10.2 1 -10.2 -4.4C-10.2 -12 -1.6 -12 0 -5Z",
    "M0 -11.5C3.4 -6 9.8 -3 9.8 2.4C9.8 7.8 3 8.6 0.9 4Q1.2 8.6 4 11L-4 11Q-1.2 8.6 -0.9 4"
    "C-3 8.6 -9.8 7.8 -9.8 2.4C-9.8 -3 -3.4 -6 0 -11.5Z",
)
_INKS = (BLACK, RED, RED, BLACK)
_CLOTHS = ((GREEN, RED), (RED, GREEN), (RED, BLUE), (BLUE, RED))

# Strokes, each about 11 by 18.
_RANKS = {
    "2": "M-5 -4.6C-5 -10.6 5.2 -10.6 5.2 -4.2C5.2 0 -2 3.6 -5.2 9L5.6 9",
    "3": "M-4.6 -9L4.8 -9L-0.8 -2C7.6 -2.4 7.2 9.2 -0.2 9.2Q-3.8 9.2 -5.4 6.4",
    "4": "M3 9L3 -9L-6 4L6.2 4",
    "5": "M4.6 -9L-3.8 -9L-4.6 -1C0 -4 5.4 -2 5.4 3.2C5.4 10 -2.6 10.8 -5.2 6.6",
    "6": "M3.6 -9C-2.6 -9.4 -5.2 -3 -5.2 3C-5.2 11.2 5.4 11.2 5.4 3.4C5.4 -3.6 -4 -3.8 -5.2 2.6",
    "7": "M-5.4 -9L5.4 -9Q0 -1 -1.6 9",
    "J": "M0 -9L6 -9M3.4 -9L3.4 4C3.4 10.8 -5 10.8 -5 4.4",
    "Q": "M0 -9C8 -9 8 8.6 0 8.6C-8 8.6 -8 -9 0 -9ZM0.8 3.6L6.4 10.4",
    "K": "M-4.8 -9L-4.8 9M5 -9L-4.8 2.6M-1.2 -1.4L5.8 9",
    "A": "M-6.2 9L0 -9L6.2 9M-4 3.6L4 3.6",
}
_FOUR_CORNERS = ((-16, -41), (16, -41), (-16, 41), (16, 41))
_PIP_PLACES = {
    "2": ((0, -41), (0, 41)),
    "3": ((0, -41), (0, 0), (0, 41)),
    "4": _FOUR_CORNERS,
    "5": (*_FOUR_CORNERS, (0, 0)),
    "6": (*_FOUR_CORNERS, (-16, 0), (16, 0)),
    "7": (*_FOUR_CORNERS, (-16, 0), (16, 0), (0, -20.5)),
}
_COURTS = {"J": courts.jack, "Q": courts.queen, "K": courts.king}
_PAPER = Shape(box(0, 0, WIDTH - 1, HEIGHT - 1, CORNER), PAPER, PAPER_EDGE)


@functools.cache
def _pip(suit: int) -> Drawing:
    return Drawing(Shape(_PIPS[suit], _INKS[suit]))


@functools.cache
def face(card: Card) -> Drawing:
    rank = RANKS[card.strength]
    index = Drawing(Shape(_RANKS[rank], stroke=_INKS[card.suit], width=3.1))
    return Drawing(
        _PAPER, *_middle(rank, card.suit), *both_ends(index.at(-38.5, -54), _pip(card.suit).at(-38.5, -32, 0.76))
    )


def _middle(rank: str, suit: int) -> tuple[Shape | Placed, ...]:
    pip = _pip(suit)
    if rank in _COURTS:
        frame = box(0, 0, 56, 116, 3)
        return (
            Shape(frame, "#fbf1d5"),
            *both_ends(_COURTS[rank](*_CLOTHS[suit]).at(), pip.at(21.2, -49.5, 0.48)),
            Shape("M-28 -1.4L28 -1.4L28 1.4L-28 1.4Z", GOLD, BLACK, 0.6),
            Shape(frame, stroke=DARK_GOLD, width=1.2),
        )
    if rank == "A":
        wreath = Shape(ellipse(0, 0, 29, 36), stroke=DARK_GOLD, width=0.9)
        return wreath, *both_ends(Shape(_diamond(0, -36, 3.4, 5), DARK_GOLD)), pip.at(0, 0, 2.05)
    return tuple(pip.at(x, y, 1.02, 180 * (y > 0)) for x, y in _PIP_PLACES[rank])


def _diamond(x: float, y: float, across: float, down: float) -> str:
    return f"M{x:g} {y - down:g}L{x + across:g} {y:g}L{x:g} {y + down:g}L{x - across:g} {y:g}Z"


@functools.cache
def back() -> Drawing:
    lattice = "".join(_diamond(x, y, 6, 8) for x in range(-30, 31, 12) for y in range(-48, 49, 16))
    return Drawing(
        _PAPER,
        Shape(box(0, 0, 88, 128, 4), WINE),
        Shape(lattice, "#b23443"),
        Shape(box(0, 0, 80, 120, 2), stroke=GOLD, width=1.1),
        Shape(ellipse(0, 0, 20, 26), WINE, GOLD, 1.5),
        Shape("M0 -19Q2 -3 14 0Q2 3 0 19Q-2 3 -14 0Q-2 -3 0 -19Z", GOLD),
    )
