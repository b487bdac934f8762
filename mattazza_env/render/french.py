"""The faces of the French pack: clubs, diamonds, hearts and spades, with double-headed courts."""

import functools

from mattazza_env.render.shapes import (
    BLACK,
    BLUE,
    BROWN_HAIR,
    DARK_GOLD,
    FAIR_HAIR,
    GOLD,
    GREEN,
    GREY_HAIR,
    PAPER,
    RED,
    SKIN,
    STEEL,
    Drawing,
    Parts,
    Shape,
    both_ends,
    both_sides,
    box,
    diamond,
    ellipse,
    face,
    hand,
    inked,
)  # fmt: skip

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


@functools.cache
def sign(suit: int) -> Drawing:
    return Drawing(Shape(_PIPS[suit], INKS[suit]))


def middle(rank: str, suit: int) -> Parts:
    """What lies between a card's corners."""
    pip = sign(suit)
    if court := {"J": _jack, "Q": _queen, "K": _king}.get(rank):
        frame = box(0, 0, 56, 116, 3)
        return (
            Shape(frame, "#fbf1d5"),
            *both_ends(court(*_CLOTHS[suit]).at(), pip.at(21.2, -49.5, 0.48)),
            Shape("M-28 -1.4L28 -1.4L28 1.4L-28 1.4Z", GOLD, BLACK, 0.6),
            Shape(frame, stroke=DARK_GOLD, width=1.2),
        )
    if rank == "A":
        wreath = Shape(ellipse(0, 0, 29, 36), stroke=DARK_GOLD, width=0.9)
        return wreath, *both_ends(Shape(diamond(0, -36, 3.4, 5), DARK_GOLD)), pip.at(0, 0, 2.05)
    return tuple(pip.at(x, y, 1.02, 180 * (y > 0)) for x, y in _PIP_PLACES[rank])


# Each court is an upper half, in a frame that is 56 wide and reaches 58 above the card's centre.
def _robe(cloth: str, lining: str) -> Parts:
    return (
        inked("M-28 0L-28 -7C-26 -16 -16 -18 -7 -21L7 -21C16 -18 26 -16 28 -7L28 0Z", cloth),
        inked("M-9 -20L9 -20L7 0L-7 0Z", lining),
        *both_sides(Shape("M20 -15.5Q17.5 -8 19 -1M24.5 -12Q22.5 -7 23.5 -1", stroke=GOLD, width=1.1)),
    )


def _king(cloth: str, lining: str) -> Drawing:
    return Drawing(
        *_robe(cloth, lining),
        *both_sides(
            inked("M6 -22L15 -19Q12 -9 13 0L5.5 0Q4 -10 6 -22Z", PAPER),
            Shape("M10 -16.5L10 -14.5M8.4 -10.5L8.4 -8.5M9.8 -4.6L9.8 -2.6", stroke=BLACK, width=1.3),
            inked("M7 -42L11 -42C13 -36 12 -31 14 -27C15 -22 9 -20 6 -23Z", GREY_HAIR),
        ),
        Shape(ellipse(0, -5.5, 2.4), GOLD),
        *face(RED),
        inked("M-8.5 -31Q-6 -24 0 -23.6Q6 -24 8.5 -31C10 -21 5 -15 0 -11C-5 -15 -10 -21 -8.5 -31Z", GREY_HAIR),
        *both_sides(inked("M0 -28C3 -29 4.5 -26 7.5 -26.4C5 -23.4 2 -25 0 -26.4Z", GREY_HAIR)),
        Shape("M-3 -21L-2 -17M3 -21L2 -17M0 -21L0 -15", stroke="#9a968c", width=0.6),
        inked("M-10 -43C-11 -54 11 -54 10 -43Z", cloth),
        inked("M-10.5 -42L-13.5 -52.5L-6 -46.5L0 -54L6 -46.5L13.5 -52.5L10.5 -42Z", GOLD),
        inked("M-11 -43Q0 -44.5 11 -43L10.6 -39Q0 -40.5 -10.6 -39Z", DARK_GOLD),
        Shape(ellipse(0, -46.8, 1.5, 2), RED),
        *(inked(ellipse(x, y, 1.5), PAPER) for x, y in ((-13.5, -52.5), (0, -54.4), (13.5, -52.5))),
        inked("M-23.4 -15L-23.4 -49L-21 -55L-18.6 -49L-18.6 -15Z", STEEL),
        Shape("M-21 -49L-21 -17", stroke="#8791a1", width=0.7),
        inked("M-26.5 -17L-15.5 -17L-15.5 -14L-19.6 -14L-19.6 -4L-22.4 -4L-22.4 -14L-26.5 -14Z", GOLD),
        hand(-21, -9.5),
    )


def _queen(cloth: str, lining: str) -> Drawing:
    petals = ((-21, -37), (-17.9, -34.7), (-19.1, -31.2), (-22.9, -31.2), (-24.1, -34.7))
    crown = "M-9 -41.5L-12 -49.5L-7 -46L-5.5 -52L-2.5 -47L0 -54L2.5 -47L5.5 -52L7 -46L12 -49.5L9 -41.5Q0 -43 -9 -41.5Z"
    pearls = ((-12, -49.8), (-5.5, -52.2), (0, -54.4), (5.5, -52.2), (12, -49.8))
    return Drawing(
        inked("M-9 -43C-16 -38 -11 -29 -16 -22C-17 -17 17 -17 16 -22C11 -29 16 -38 9 -43Z", FAIR_HAIR),
        *_robe(cloth, lining),
        inked("M-3.4 -24L-3.8 -21L-11 -19C-8 -8 8 -8 11 -19L3.8 -21L3.4 -24Z", SKIN),
        inked("M-11 -19.4C-8 -8 8 -8 11 -19.4L14 -18.4C11 -3.5 -11 -3.5 -14 -18.4Z", GOLD),
        Shape("M-5 -20Q0 -14 5 -20", stroke=DARK_GOLD, width=0.9),
        Shape(ellipse(0, -15.2, 1.5, 1.9), cloth),
        Shape("M-3 -5L3 -1.5M3 -5L-3 -1.5", stroke=GOLD, width=0.9),
        *face(RED),
        *both_sides(inked("M0 -42L10 -42C12 -37 11 -33 9 -30C8.5 -37 4 -38 0 -41Z", FAIR_HAIR)),
        inked(crown, GOLD),
        Shape(ellipse(0, -45.2, 1.3), RED),
        *(inked(ellipse(x, y, 1.2), PAPER) for x, y in pearls),
        Shape("M-21 -31Q-22.5 -20 -19 -7", stroke=GREEN, width=1.3),
        Shape("M-21.4 -20Q-27 -21 -26.5 -27Q-22 -25.5 -21.4 -20Z", GREEN),
        *(inked(ellipse(x, y, 2.5), RED) for x, y in petals),
        inked(ellipse(-21, -33.8, 1.9), GOLD),
        hand(-19.6, -9.5),
    )


def _jack(cloth: str, lining: str) -> Drawing:
    return Drawing(
        *_robe(cloth, lining),
        *(Shape(ellipse(0, y, 1.4), GOLD) for y in (-12, -7.6, -3.2)),
        *both_sides(
            Shape("M10.5 -18L8.8 -1", stroke=GOLD, width=2),
            inked("M0 -21L6 -23.5L13 -19.5L6 -13.5Z", PAPER),
            inked("M7 -42L11 -42C13 -37 12 -33 14 -29C14.5 -24 8 -23 6.5 -26Z", BROWN_HAIR),
        ),
        *face("#c4675c"),
        inked("M-11 -41C-19 -45 -12 -53 0 -52C10 -52 16 -46 11 -41Z", cloth),
        inked("M5 -43C0 -50 -4 -56 -15 -55.5C-11 -49 -4 -47 5 -43Z", PAPER),
        inked("M-11 -43Q0 -45 11 -43L10.6 -39Q0 -41 -10.6 -39Z", GOLD),
        inked(ellipse(5, -42.4, 2.1), lining),
        inked("M-22 -1L-22 -42L-20 -42L-20 -1Z", BROWN_HAIR),
        inked("M-21 -55Q-16 -45 -19.6 -41L-22.4 -41Q-26 -45 -21 -55Z", STEEL),
        inked("M-23.4 -41L-18.6 -41L-17.6 -35L-24.4 -35Z", lining),
        hand(-21, -9.5),
    )
