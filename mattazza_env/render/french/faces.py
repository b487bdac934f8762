"""What lies between the corners of each French card."""

import functools

from mattazza_env.render.figures import Parts
from mattazza_env.render.french import courts
from mattazza_env.render.palette import BLACK, BLUE, DARK_GOLD, GOLD, GREEN, RED
from mattazza_env.render.shapes import Drawing, Shape, both_ends, box, diamond, ellipse

# Each about 20 by 22.
_PIPS = (
    "M0 -11C5 -11 6.6 -6 3.4 -2.4C8 -4.6 10.6 -1 10.6 2C10.6 7.4 3.4 8.6 0.9 3.6Q1.2 8.6 4 11L-4 11Q-1.2 8.6 -0.9 3.6"
    "C-3.4 8.6 -10.6 7.4 -10.6 2C-10.6 -1 -8 -4.6 -3.4 -2.4C-6.6 -6 -5 -11 0 -11Z",
    "M0 -12Q4 -5.4 9.2 0Q4 5.4 0 12Q-4 5.4 -9.2 0Q-4 -5.4 0 -12Z",
    "M0 -5C1.6 -12 10.2 -12 10.2 -4.4C10.2 1 3.4 5 0 11C-3.4 5 -10.2 1 -10.2 -4.4C-10.2 -12 -1.6 -12 0 -5Z",
    "M0 -11.5C3.4 -6 9.8 -3 9.8 2.4C9.8 7.8 3 8.6 0.9 4Q1.2 8.6 4 11L-4 11Q-1.2 8.6 -0.9 4"
    "C-3 8.6 -9.8 7.8 -9.8 2.4C-9.8 -3 -3.4 -6 0 -11.5Z",
)
INKS = (BLACK, RED, RED, BLACK)
_CLOTHS = ((GREEN, RED), (RED, GREEN), (RED, BLUE), (BLUE, RED))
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


@functools.cache
def sign(suit: int) -> Drawing:
    return Drawing(Shape(_PIPS[suit], INKS[suit]))


def middle(rank: str, suit: int) -> Parts:
    pip = sign(suit)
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
        return wreath, *both_ends(Shape(diamond(0, -36, 3.4, 5), DARK_GOLD)), pip.at(0, 0, 2.05)
    return tuple(pip.at(x, y, 1.02, 180 * (y > 0)) for x, y in _PIP_PLACES[rank])
