"""The fante, cavallo and re, at full length. Each stands on y = 58, and holds his suit's mark up on the right."""

from mattazza_env.render.figures import BROWN_HAIR, FAIR_HAIR, GREY_HAIR, Parts, face, hand, inked
from mattazza_env.render.italian.suits import LEAF, MARKS
from mattazza_env.render.palette import BLACK, BLUE, DARK_GOLD, GOLD, GREEN, PAPER, RED, SKIN
from mattazza_env.render.shapes import Drawing, Placed, Shape, both_sides, box, ellipse

# By suit: the main cloth and the second one; the hair of the young men; the horse's coat and mane.
_CLOTHS = ((GREEN, RED), ("#e8a826", BLUE), (RED, GREEN), (BLUE, RED))
_HAIRS = (BROWN_HAIR, BROWN_HAIR, FAIR_HAIR, "#3b2c26")
_HORSES = (("#b9773d", "#4a2c17"), ("#f3efe4", "#9a968c"), ("#d9a762", "#6e3f1c"), ("#c4cad3", "#3d4250"))
_LEATHER = "#6e3f1c"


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


def fante(suit: int) -> Parts:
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


def cavallo(suit: int) -> Parts:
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


def re(suit: int) -> Parts:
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
