"""The faces of an Italian pack in the manner of Romagna: cudgels, coins, cups, swords and full-length courts."""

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
    WINE,
    Drawing,
    Parts,
    Placed,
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

LEAF, SKY, PALE_GOLD = "#62ad5a", "#6f9fdd", "#fbe7a6"
_BRONZE = "#8a5a10"
INKS = (GREEN, "#9a5f00", RED, BLUE)

_CUDGELS, _COINS, _CUPS, _SWORDS = range(4)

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
# By suit: the main cloth and the second one; the hair of the young men; the horse's coat and mane.
_CLOTHS = ((GREEN, RED), ("#e8a826", BLUE), (RED, GREEN), (BLUE, RED))
_HAIRS = (BROWN_HAIR, BROWN_HAIR, FAIR_HAIR, "#3b2c26")
_HORSES = (("#b9773d", "#4a2c17"), ("#f3efe4", "#9a968c"), ("#d9a762", "#6e3f1c"), ("#c4cad3", "#3d4250"))
_LEATHER = "#6e3f1c"


def middle(rank: str, suit: int) -> Parts:
    """What lies between a card's corners."""
    if court := {"F": _fante, "C": _cavallo, "R": _re}.get(rank):
        return court(suit)
    if rank == "A":
        return (_ace_of_cudgels, _ace_of_coins, _ace_of_cups, _ace_of_swords)[suit]()
    if suit in (_COINS, _CUPS):
        scale, places = _ROUND_MARKS[rank]
        return *(MARKS[suit]().at(x, y, scale) for x, y in places), *([_sprig()] * (rank == "4"))
    scale, poses = _LONG_MARKS[rank]
    mark = (cudgel if suit == _CUDGELS else sword)({"2": 18, "3": 22}.get(rank, 0))
    return *(mark.at(x, y, scale, angle) for x, y, angle in poses), *([_bow()] * (rank == "3"))


# The suit marks stand upright about their centres. Each keeps to one main colour, to be known at a glance.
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


# Each court stands on y = 58, and holds his suit's mark up on the right.
def _limb(path: str, colour: str, width: float) -> Parts:
    return Shape(path, stroke=BLACK, width=width + 1.4), Shape(path, stroke=colour, width=width)


def _held(suit: int, x: float, y: float, size: float = 1) -> Parts:
    """A hand at this place, round the grip of a long mark or under a round one."""
    dx, dy, scale, angle = ((3, -21, 1, 8), (1, -16, 1.12, 0), (0, -10, 1.15, 0), (2.7, -19.5, 1, 8))[suit]
    return MARKS[suit]().at(x + dx * size, y + dy * size, scale * size, angle), hand(x, y)


def _ground() -> Parts:
    return (
        Shape("M-40 60C-30 51 14 51 27 60Q-6 66 -40 60Z", "#cfe0a0"),
        Shape("M-35 58L-37 53M-34 58L-33.6 52M-33 58L-30.6 54M22 59L21 55M23 59L24.6 55", stroke=LEAF, width=0.9),
    )


def _young_head(suit: int, hat: Parts) -> Placed:
    """With its chin at y = -21."""
    locks = both_sides(inked("M6 -42L10.4 -42C12.4 -37 11 -33 12.6 -29C13 -24 8 -23 6 -26Z", _HAIRS[suit]))
    return Drawing(*locks, inked(box(0, -20, 7, 7), SKIN), *face("#c4675c"), *hat).at()


def _cap(cloth: str, trim: str) -> Parts:
    return (
        inked("M-3 -46C-6 -56 -14 -57 -20 -53C-14 -53 -12 -47 -6 -43Z", PAPER),
        inked("M-11 -41C-15 -47 -7 -52 2 -51.4C13 -51 18 -44 11 -40Z", cloth),
        inked("M-10.6 -42.6Q0 -44.6 10.6 -42.6L10.2 -38.8Q0 -40.6 -10.2 -38.8Z", trim),
        inked(ellipse(-5.6, -42, 1.9), GOLD),
    )


def _fante(suit: int) -> Parts:
    cloth, trim = _CLOTHS[suit]
    body = Drawing(
        inked("M-12 -18C-22 -8 -25 10 -24 27Q-14 31 -4 26L12 22L12 -18Z", trim),
        inked("M-11 20L-1 20Q-2 31 -3.6 37L-4.6 52L-9.6 52Q-12 42 -10.2 35Z", cloth),
        inked("M1 20L11 20L10.4 35Q13 42 11.6 52L6.6 52L4 37Q2 31 1 20Z", PAPER),
        inked("M-11.6 43L-3.2 43L-4.2 52L-3.6 58L-17 58Q-16 54.6 -10 53Z", _LEATHER),
        inked("M4.4 43L13 43L12 53Q18 54.6 19 58L5.8 58L6.2 52Z", _LEATHER),
        inked(box(-7.4, 43, 10, 3, 1), GOLD),
        inked(box(8.7, 43, 10, 3, 1), GOLD),
        inked("M-9 4L9 4Q14 14 15.6 23Q0 28 -15.6 23Q-14 14 -9 4Z", cloth),
        *both_sides(Shape("M2.4 7L3.4 23M6.4 7L10 22", stroke=BLACK, width=0.5)),
        inked("M-14.8 19.6Q0 24.4 14.8 19.6L15.6 23.4Q0 28.4 -15.6 23.4Z", GOLD),
        *_limb("M-13 -13L-21 -3L-13 4", cloth, 5.4),
        *_limb("M13 -13L21 -4L28 -12", cloth, 5.4),
        inked("M-12 -18Q0 -21 12 -18L9 5L-9 5Z", cloth),
        inked("M-4 -19L4 -19L2.6 4L-2.6 4Z", trim),
        *(Shape(ellipse(0, y, 1), GOLD) for y in (-11, -6.4, -1.8)),
        *both_sides(
            inked(ellipse(14, -14, 5.6, 5.2), trim),
            Shape("M11.6 -17.6L13 -10.4M15 -18L16.6 -11.4", stroke=GOLD, width=1),
        ),
        inked(box(0, 5, 19.6, 3.6, 1), _LEATHER),
        inked(box(0, 5, 4.4, 4.4, 1), GOLD),
        hand(-11, 4.6),
        _young_head(suit, _cap(cloth, trim)),
        *both_sides(inked("M0 -17.4L4 -21L9.6 -18.6L4.6 -13.6Z", PAPER)),
    )
    return *_ground(), body.at(-4), *_held(suit, 25.5, -14)


def _horse(coat: str, mane: str) -> Parts:
    """Stepping to the right."""
    return (
        inked("M-29 10C-40 6 -43 18 -41 28Q-40 36 -44 42C-34 40 -33 30 -34 22Q-34 16 -29 15Z", mane),
        inked("M-22 26L-11 29Q-13 36 -17 41L-14 54L-18.6 54L-23 41Z", coat),
        inked("M8 20L17 19L27 25Q29 27 27.6 30L22 40L18.4 38L22 29.4L10 30Z", coat),
        inked("M18.4 37.4L22.6 39.6L20.4 44L15.6 41Z", BLACK),
        inked("M-19 54L-13.6 54L-12 57.6L-19 57.6Z", BLACK),
        inked("M22 -17C12 -19 5 -8 1 7L10 6Z", mane),
        inked(
            "M-22 7Q-10 10 3 7Q10 2 13 -6Q16 -14 22 -15L23.4 -21.6L27 -15Q31 -13 33 -8L40 2Q41 7 36 7.6Q33 7.4 31 4"
            "Q26 3 24 -1Q21 8 21 16Q20 26 13 30L12 42L11.6 54L7 54L6.4 42L4 32Q-8 34 -18 30Q-20 36 -26 41L-26 54"
            "L-30.6 54L-32 40Q-29 34 -31 28C-36 18 -33 7 -22 7Z",
            coat,
        ),
        inked("M6.6 54L12 54L13.8 58L6.4 58Z", BLACK),
        inked("M-31 54L-25.6 54L-24 58L-31 58Z", BLACK),
        inked("M22 -15Q28 -18 31.4 -10Q26 -11 22 -15Z", mane),
        Shape(ellipse(29.4, -7, 1.15), BLACK),
        Shape(ellipse(37.8, 3, 0.7), BLACK),
        Shape("M23 -12L26 1M25 -3L33 3.6M32 4.6L36.4 -2.6", stroke=RED, width=1.1),
    )


def _cavallo(suit: int) -> Parts:
    cloth, trim = _CLOTHS[suit]
    head = Drawing(_young_head(suit, _cap(trim, GOLD)))
    return (
        *_ground(),
        inked("M-14 -21C-22 -16 -24 -6 -31 3Q-20 8 -10 3Z", trim),
        *_horse(*_HORSES[suit]),
        Shape("M1 13Q10 21 20.6 17M-18 13Q-26 17 -33 15", stroke=RED, width=2),
        *(inked(ellipse(x, y, 1.5), GOLD) for x, y in ((9, 18.6), (16, 19), (-26, 16.4))),
        inked("M-20 7Q-8 9 3 6L3 25Q-9 28 -20 25Z", GOLD),
        Shape("M-17.6 8Q-8 10 0.6 8L0.6 23Q-9 25.4 -17.6 23Z", trim),
        *_limb("M-8 6L-1 16L-4 27", PAPER, 5.6),
        inked("M-6 20L2 21.6L-1 30Q4 31 5 34.4L-8 34Z", _LEATHER),
        *_limb("M0 -18L9 -19L16 -27", cloth, 4.6),
        inked("M-16 -21Q-7 -24 1 -21L-0.6 -2L3 9Q-7 13 -18 9L-14.6 -2Z", cloth),
        inked("M-17.2 6Q-7 10 2 6L3 9.4Q-7 13.4 -18.2 9.4Z", GOLD),
        inked("M-1 -21.6L1 -18L-12 -2L-15 -5Z", GOLD),
        inked(box(-7.6, -2, 15, 3, 1), _LEATHER),
        Shape("M-1 -5Q16 10 33 4", stroke=RED, width=0.9),
        *_limb("M-15 -17L-15 -7L-4 -5", cloth, 4.6),
        inked(ellipse(-15, -18, 4.4), trim),
        hand(-2, -5),
        head.at(-7.6, -6, 0.84),
        inked(ellipse(-7.6, -22, 6.4, 2), PAPER),
        *_held(suit, 18, -29, 0.74),
    )


def _re(suit: int) -> Parts:
    cloth, trim = _CLOTHS[suit]
    spots = "".join(f"M{x} {y}L{x} {y + 2}" for x, y in ((10.4, -2), (11.6, 9), (12.8, 20), (14, 31), (15.2, 42)))
    body = Drawing(
        *both_sides(inked("M2 53L9 53Q14 55 14.6 58.6L2 58.6Z", RED)),
        inked("M-14 -19L14 -19C21 -6 24 26 27 54Q0 57 -27 54C-24 26 -21 -6 -14 -19Z", cloth),
        inked("M-8 -16L8 -16L13.6 54Q0 56.4 -13.6 54Z", trim),
        Shape("M0 -6L0 50", stroke=GOLD, width=1.6),
        *(Shape(f"M0 {y - 3}L2.8 {y}L0 {y + 3}L-2.8 {y}Z", GOLD) for y in (18, 29, 40)),
        inked("M-13.2 49Q0 51.4 13.2 49L13.6 54.4Q0 56.8 -13.6 54.4Z", GOLD),
        inked(box(0, 7, 20, 4, 1), GOLD),
        inked(ellipse(0, 7, 2.6), cloth),
        *both_sides(
            inked("M6.4 -14L12 -14L19.4 55L13.2 55.4Z", PAPER),
            Shape(spots, stroke=BLACK, width=1.2),
            Shape("M19.6 14L23.4 51", stroke=GOLD, width=1.1),
        ),
        *_limb("M14 -12L21 -3L28 -11", cloth, 6.4),
        *_limb("M-15 -11L-21 1L-15 9", cloth, 6.4),
        *_limb("M-10 21L-21 -14", GOLD, 1.4),
        inked(ellipse(-21.4, -15.4, 2.5), GOLD),
        hand(-13.6, 9.6),
        inked("M-7 -22L7 -22Q17 -20 18.6 -11Q0 -2 -18.6 -11Q-17 -20 -7 -22Z", PAPER),
        *both_sides(
            Shape("M8 -12L8 -10M13.6 -14.6L13.6 -12.6M10.6 -18.4L10.6 -16.6", stroke=BLACK, width=1.2),
            inked("M7 -42L10.6 -42C12.6 -36 11.4 -31 13 -27C14 -22 9 -20 6 -23Z", GREY_HAIR),
        ),
        *face(RED),
        inked("M-8.5 -31Q-6 -24 0 -23.6Q6 -24 8.5 -31C10 -21 5 -15 0 -12C-5 -15 -10 -21 -8.5 -31Z", GREY_HAIR),
        *both_sides(inked("M0 -28C3 -29 4.5 -26 7.5 -26.4C5 -23.4 2 -25 0 -26.4Z", GREY_HAIR)),
        inked("M-10 -42L-14 -55L-8 -48.6L-5.6 -57L-2.8 -49L0 -59L2.8 -49L5.6 -57L8 -48.6L14 -55L10 -42Z", GOLD),
        inked("M-11 -43.4Q0 -45 11 -43.4L10.4 -39Q0 -40.5 -10.4 -39Z", DARK_GOLD),
        *(Shape(ellipse(x, -42, 1.3), colour) for x, colour in ((-6, BLUE), (0, RED), (6, BLUE))),
        *(inked(ellipse(x, y, 1.4), RED) for x, y in ((-14, -55), (0, -59.4), (14, -55))),
    )
    return *_ground(), body.at(-4), *_held(suit, 26, -14)
