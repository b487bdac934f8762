"""What lies on the table besides the cards' own faces: felt, shadows, panels and counters."""

import functools

from mattazza_env.cards import FRENCH, Card, Pack
from mattazza_env.render import pack
from mattazza_env.render.palette import ALARM, CHALK, DARK_GOLD, FAINT_CHALK, FELT_CENTRE, FELT_EDGE, GOLD, PANEL
from mattazza_env.render.shapes import Drawing, Shape, both_ends, box, ellipse

WIDTH, HEIGHT = 960, 720
"""Multiples of 16, which every video codec takes."""

_FELT_RINGS = 54  # one for each step of green, so that they blend


@functools.cache
def felt() -> Drawing:
    """The whole table, about its centre. The light on it is rings, since a gradient in SVG needs a page-wide id."""
    rings = []
    for ring in range(1, _FELT_RINGS + 1):
        light = ring / _FELT_RINGS
        red, green, blue = (
            round(edge + (centre - edge) * light) for edge, centre in zip(FELT_EDGE, FELT_CENTRE, strict=True)
        )
        reach = (1.01 - light) ** 0.6
        rings.append(Shape(ellipse(0, 0, round(640 * reach), round(490 * reach)), f"#{red:02x}{green:02x}{blue:02x}"))
    rail = ((0, 32, "#2a170c"), (9, 12, "#5d351b"), (8, 4, "#7a4a27"), (16, 2, DARK_GOLD))
    return Drawing(
        Shape(box(0, 0, WIDTH, HEIGHT), "#{:02x}{:02x}{:02x}".format(*FELT_EDGE)),
        *rings,
        Shape(box(0, 0, WIDTH - 38, HEIGHT - 38, 17), stroke="#000000", width=6, opacity=0.18),
        *(
            Shape(box(0, 0, WIDTH - 2 * inset, HEIGHT - 2 * inset, 36 - inset), stroke=colour, width=width)
            for inset, width, colour in rail
        ),
    )


@functools.cache
def direction_ring(clockwise: bool) -> Drawing:
    """A ring round the trick, with arrows for the direction of play."""
    arrow = Drawing(Shape("M-5 -143L4 -136L-5 -129", stroke=CHALK, width=2.5, opacity=0.45))
    arrows = (arrow.at(angle=angle, mirrored=not clockwise) for angle in (45, 135))
    return Drawing(Shape(ellipse(0, 0, 136), stroke=CHALK, width=1.5, opacity=0.16), *both_ends(*arrows))


def lying_card(card: Card | None, marked: bool, style: Pack = FRENCH) -> Drawing:
    """A card, or for None a back, with its shadow. A marked one has a gold rim."""
    return _lying(pack.back(style) if card is None else pack.face(card, style), marked)


@functools.cache
def _lying(card: Drawing, marked: bool) -> Drawing:
    shadows = [
        Shape(box(0, 1.5, pack.WIDTH + blur, pack.HEIGHT + blur, pack.CORNER + blur / 2), "#000000", opacity=0.11)
        for blur in (7, 3)
    ]
    rim = [Shape(box(0, 0, pack.WIDTH + 9, pack.HEIGHT + 9, pack.CORNER + 4), GOLD)] if marked else []
    return Drawing(*shadows, *rim, card.at())


@functools.cache
def panel(width: int, height: int, lit: bool = False) -> Drawing:
    outline = box(0, 0, width, height, 11)
    edge = Shape(outline, stroke=GOLD, width=2.5) if lit else Shape(outline, stroke=CHALK, opacity=0.14)
    return Drawing(Shape(outline, PANEL, opacity=0.86), edge)


@functools.cache
def game_point_counters(points: int, out_at: int) -> Drawing:
    """A hole for each game point that a seat can take, in a row that is at most 66 wide."""
    step = min(14, 68 / out_at)
    holes = [ellipse(step * (hole - (out_at - 1) / 2), 0, 0.35 * step) for hole in range(out_at)]
    return Drawing(
        *(Shape(hole, ALARM, ALARM) for hole in holes[:points]),
        *(Shape(hole, stroke=FAINT_CHALK) for hole in holes[points:]),
    )


@functools.cache
def badge(width: int, colour: str) -> Drawing:
    return Drawing(Shape(box(0, 0, width, 18, 9), colour))
