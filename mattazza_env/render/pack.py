"""The 40 cards of each pack and their back, each 100 by 140 about its centre. They need no font."""

import functools

from mattazza_env.cards import FRENCH, ITALIAN, Card, Pack
from mattazza_env.render import french, italian
from mattazza_env.render.shapes import BLUE, GOLD, PAPER, WINE, Drawing, Shape, both_ends, box, diamond, ellipse

WIDTH, HEIGHT, CORNER = 100, 140, 8

_FACES = {FRENCH: french, ITALIAN: italian}
"""Each has the `INKS` of its suits, a `sign` for the corners of each, and the `middle` of a card."""
_BACKS = {FRENCH: (WINE, "#b23443"), ITALIAN: (BLUE, "#3a64b0")}

# The ranks in the corners, as strokes of about 11 by 18.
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
    "F": "M-4 9L-4 -9L5.4 -9M-4 -0.4L3.6 -0.4",
    "C": "M5.4 -5.8C2 -11.6 -5.8 -10 -5.8 0C-5.8 10 2 11.6 5.4 5.8",
    "R": "M-4.8 9L-4.8 -9L0 -9C6.8 -9 6.8 0.6 0 0.6L-4.8 0.6M0.2 0.6L5.8 9",
}
_PAPER = Shape(box(0, 0, WIDTH - 1, HEIGHT - 1, CORNER), PAPER, "#a9a394")


@functools.cache
def face(card: Card, pack: Pack = FRENCH) -> Drawing:
    """A card's face. Unlike real Italian cards, ours have marked corners, since a phone shows little else."""
    rank, faces = pack.ranks[card.strength], _FACES[pack]
    index = Drawing(Shape(_RANKS[rank], stroke=faces.INKS[card.suit], width=3.1))
    corners = both_ends(index.at(-38.5, -54), faces.sign(card.suit).at(-38.5, -32, 0.76))
    return Drawing(_PAPER, *faces.middle(rank, card.suit), *corners)


@functools.cache
def back(pack: Pack = FRENCH) -> Drawing:
    ground, pattern = _BACKS[pack]
    lattice = "".join(diamond(x, y, 6, 8) for x in range(-30, 31, 12) for y in range(-48, 49, 16))
    return Drawing(
        _PAPER,
        Shape(box(0, 0, 88, 128, 4), ground),
        Shape(lattice, pattern),
        Shape(box(0, 0, 80, 120, 2), stroke=GOLD, width=1.1),
        Shape(ellipse(0, 0, 20, 26), ground, GOLD, 1.5),
        Shape("M0 -19Q2 -3 14 0Q2 3 0 19Q-2 3 -14 0Q-2 -3 0 -19Z", GOLD),
    )
