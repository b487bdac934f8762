"""What lies between the corners of each Italian card."""

from mattazza_env.render.figures import Parts, inked
from mattazza_env.render.italian import courts
from mattazza_env.render.italian.suits import MARKS, PALE_GOLD, around, blade, coin, cudgel, leaf, sign, sword
from mattazza_env.render.palette import BLACK, BLUE, GOLD, GREEN, PAPER, RED, WINE
from mattazza_env.render.shapes import Drawing, Placed, Shape, both_ends, both_sides, box, diamond, ellipse

__all__ = ["INKS", "middle", "sign"]

INKS = (GREEN, "#9a5f00", RED, BLUE)

_CUDGELS, _COINS, _CUPS, _SWORDS = range(4)
_COURTS = {"F": courts.fante, "C": courts.cavallo, "R": courts.re}

# By rank: the scale of the marks, and where each lies. The long ones have an angle too.
_ROUND_MARKS = {
    "2": (1.6, ((0, -31), (0, 31))),
    "3": (1.2, ((0, -43), (0, 0), (0, 43))),
    "4": (1, ((-14, -44), (14, -44), (-14, 44), (14, 44))),
    "5": (1, ((-14, -44), (14, -44), (0, 0), (-14, 44), (14, 44))),
    "6": (1, tuple((x, y) for y in (-44, 0, 44) for x in (-14, 14))),
    "7": (0.92, ((-14, -49), (14, -49), (0, -17), (-14, 15), (14, 15), (-14, 49), (14, 49))),
}
_LONG_MARKS = {
    "2": (1.3, ((-14, 0, 0), (14, 0, 180))),
    "3": (1.2, ((0, 0, -23), (0, 0, 23), (0, 0, 0))),
    "4": (1.05, ((-15, -32, 0), (15, -32, 0), (-15, 32, 180), (15, 32, 180))),
    "5": (1.05, ((-19, -32, 0), (19, -32, 0), (0, 0, 0), (-19, 32, 180), (19, 32, 180))),
    "6": (1.05, tuple((x, y, 180 * (y > 0)) for y in (-32, 32) for x in (-19.5, 0, 19.5))),
    "7": (0.96, (*((x, y, 180 * (y > 0)) for y in (-36, 36) for x in (-19, 0, 19)), (0, 0, 90))),
}


def middle(rank: str, suit: int) -> Parts:
    if rank in _COURTS:
        return _COURTS[rank](suit)
    if rank == "A":
        return (_ace_of_cudgels, _ace_of_coins, _ace_of_cups, _ace_of_swords)[suit]()
    if suit in (_COINS, _CUPS):
        scale, places = _ROUND_MARKS[rank]
        return *(MARKS[suit]().at(x, y, scale) for x, y in places), *([_sprig()] * (rank == "4"))
    scale, poses = _LONG_MARKS[rank]
    mark = (cudgel if suit == _CUDGELS else sword)({"2": 18, "3": 22}.get(rank, 0))
    return *(mark.at(x, y, scale, angle) for x, y, angle in poses), *([_bow()] * (rank == "3"))


def _flower() -> Drawing:
    return Drawing(
        *around(5, Shape(ellipse(0, -2.8, 2.2), RED, BLACK, 0.5)), Shape(ellipse(0, 0, 1.7), GOLD, BLACK, 0.5)
    )


def _sprig() -> Placed:
    """For the middle of a 4. It looks like no mark, so nobody counts five."""
    return Drawing(*both_sides(*(leaf().at(3, 0, 1.1, angle) for angle in (65, 115))), _flower().at()).at(scale=1.4)


def _bow() -> Placed:
    loop = inked("M0 0C8 -9 20 -8 19 -1C18 5 8 3 0 0Z", RED), inked("M1 1Q12 4 22 14L17 13.6L16.6 18Q9 8 0 3Z", RED)
    return Drawing(*both_sides(*loop), inked(box(0, 0, 11, 7, 2.5), GOLD)).at(scale=0.9)


def _ribbon() -> Shape:
    """Across something upright."""
    return inked("M-29 9L-24 5L-28 -1C-12 8 8 -12 29 -9L24 -5L28 1C10 -4 -10 18 -29 9Z", RED)


def _ace_of_cudgels() -> Parts:
    shoots = ((-8, -12, -62), (-20, -19, -20), (-20, -18, -105), (13, -6, 70), (24, -11, 25), (24, -10, 115))
    return (
        *(leaf().at(x, y, 1.15, angle) for x, y, angle in shoots),
        cudgel().at(0, 0, 2.2, 7),
        Drawing(_ribbon()).at(-1, 14),
        _flower().at(-1.5, 16, 0.9),
    )


def _ace_of_coins() -> Parts:
    laurel = [leaf().at(x, y, 1, angle) for x, y, angle in ((2, -40, 95), (2, -42, 55), (11, -44, 75), (11, -39, 115))]
    return (
        *around(16, Shape("M-4.6 -26L0 -36L4.6 -26Z", RED, BLACK, 0.6), turn=11.25),
        *around(16, inked("M-4.6 -26L0 -38L4.6 -26Z", GOLD)),
        coin().at(0, 0, 2.15),
        *both_ends(Drawing(*both_sides(*laurel), _flower().at(0, -42)).at(0, -9)),
    )


def _ace_of_cups() -> Parts:
    handle = "M22 -12C38 -22 40 4 20 10"
    return (
        *both_sides(Shape(handle, stroke=BLACK, width=4.4), Shape(handle, stroke=GOLD, width=3)),
        inked("M-4 22L4 22L4 38Q6 48 19 52L-19 52Q-6 48 -4 38Z", GOLD),
        inked(box(0, 55, 44, 7, 2.5), RED),
        inked(ellipse(0, 34, 9, 4.4), GREEN),
        inked("M-25 -18L25 -18C27 8 18 26 0 26C-18 26 -27 8 -25 -18Z", RED),
        *both_sides(Shape("M3 7Q3 17 1.6 23M10.6 7Q9.6 17 5.6 22.6M18 7Q16 16 10.6 21", stroke=GOLD, width=1.5)),
        inked("M-25.2 -8L25.2 -8Q25 -1 23.6 4L-23.6 4Q-25 -1 -25.2 -8Z", PALE_GOLD),
        *(Shape(diamond(x, -2, 3.4, 4.4), GREEN if x % 18 else BLUE) for x in range(-18, 19, 9)),
        *(leaf().at(0, -47, 0.95, angle) for angle in (-50, 50, 0)),
        inked("M-22 -21C-20 -33 -7 -33 -3 -43L3 -43C7 -33 20 -33 22 -21Z", WINE),
        *both_sides(Shape("M0 -39L0 -24M3 -36Q6 -30 10 -24", stroke=GOLD, width=1.2)),
        inked(ellipse(0, -45, 4.4), GOLD),
        inked(box(0, -19, 54, 6.4, 3), GOLD),
        *(Shape(ellipse(x, -19, 1.1), RED) for x in range(-21, 22, 7)),
    )


def _ace_of_swords() -> Parts:
    wreath = (6, 17, 80), (15, 13, 55), (14, 13, 100), (22, 5, 28), (21, 7, 72), (26, -5, 0), (25, -2, 42)
    crown = "M-14 -22L-18 -37L-9 -30L0 -40L9 -30L18 -37L14 -22Q0 -19 -14 -22Z"
    return (
        *both_sides(*(leaf().at(x, y, 1, angle) for x, y, angle in wreath), Shape(ellipse(22, 6, 1.7), RED)),
        blade(17, -63, 28).at(),
        inked(crown, GOLD),
        *(Shape(ellipse(x, y, 1.6), RED) for x, y in ((-9, -25), (0, -24.4), (9, -25))),
        *(inked(ellipse(x, y, 1.7), PAPER) for x, y in ((-18, -37), (0, -40), (18, -37))),
        inked(box(0, 44, 8, 22, 2), RED),
        Shape("M-4 41L4 39M-4 46L4 44M-4 51L4 49", stroke=GOLD, width=1.2),
        inked("M-20 25Q0 30 20 25L20 31Q0 38 -20 31Z", GOLD),
        *both_sides(inked(ellipse(20, 27.6, 4), GOLD), Shape(ellipse(20, 27.6, 1.5), RED)),
        inked(diamond(0, 31, 4, 4.6), GREEN),
        inked(ellipse(0, 57, 5.6), GOLD),
        Shape(ellipse(0, 57, 2), RED),
    )
