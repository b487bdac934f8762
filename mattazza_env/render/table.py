"""The picture of a table: the felt, and where the cards, name plates and labels lie on it."""

import functools
import math
from collections.abc import Iterator
from importlib.metadata import distribution
from typing import NamedTuple

from PIL import ImageFont
from rich.cells import cell_len

from mattazza_env.cards import Card, Pack
from mattazza_env.deals import REMOVED
from mattazza_env.render import pack
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import DARK_GOLD, GOLD, Drawing, Label, Placed, Shape, both_ends, box, ellipse
from mattazza_env.support.names import shorten

WIDTH, HEIGHT = 960, 720
"""Multiples of 16, which every video codec takes."""

FELT_CENTRE, FELT_EDGE = (38, 130, 84), (14, 76, 50)
PANEL, CHALK, FAINT_CHALK, ALARM = "#0a2b1e", "#f6f2e4", "#a7cdb7", "#f0655a"
_FELT_RINGS = 54  # one for each step of green, so that they blend

Items = Iterator[Placed | Label]

_CENTRE_X, _CENTRE_Y = WIDTH // 2, 344
_PLATE_WIDTH, _PLATE_HEIGHT = 236, 66
_FAN_DEGREES = 3  # between neighbours. Cards turn by its multiples only, so that few sprites serve every frame
_LEGAL_LIFT = 14


class _Side(NamedTuple):
    fan: tuple[int, int]
    scale: float
    fan_radius: int
    plate: tuple[int, int]
    played: tuple[int, int, int]
    """Its card in the trick: the offset from the centre, and the angle."""


_SIDES = (  # clockwise from the near one
    _Side((_CENTRE_X, 549), 0.84, 740, (_CENTRE_X, 661), (0, 59, 0)),
    _Side((184, 312), 0.66, 345, (184, 425), (-88, 0, -6)),
    _Side((_CENTRE_X, 153), 0.66, 440, (_CENTRE_X, 59), (0, -59, 0)),
    _Side((WIDTH - 184, 312), 0.66, 345, (WIDTH - 184, 425), (88, 0, 6)),
)


def lay_table(scene: Scene) -> Items:
    """Everything that lies on the felt, from back to front."""
    yield direction_ring(scene.view.rules.direction == "clockwise").at(_CENTRE_X, _CENTRE_Y)
    for seat in range(4):
        yield from _fan(scene, seat)
        yield from _plate(scene, seat)
    for seat, card in scene.trick:
        x, y, angle = _side(scene, seat).played
        yield lying_card(card, seat == scene.taker, scene.pack).at(_CENTRE_X + x, _CENTRE_Y + y, 0.78, angle)
    yield from _corners(scene)
    if scene.scoreboard.over:
        yield from _result(scene)


def _side(scene: Scene, seat: int) -> _Side:
    return _SIDES[(seat - scene.near_seat) % 4]


def _fan(scene: Scene, seat: int) -> Items:
    side, hand = _side(scene, seat), scene.hands[seat]
    cards: tuple[Card | None, ...] = (None,) * scene.view.hand_sizes[seat] if hand is None else hand
    for place, card in enumerate(cards):
        steps = place - (len(cards) - 1) / 2
        turn = math.radians(steps * _FAN_DEGREES)
        radius = side.fan_radius + _LEGAL_LIFT * side.scale * (card in scene.view.legal_cards)
        x, y = side.fan[0] + radius * math.sin(turn), side.fan[1] + side.fan_radius - radius * math.cos(turn)
        yield lying_card(card, False, scene.pack).at(
            round(x), round(y), side.scale, math.floor(steps + 0.5) * _FAN_DEGREES
        )


@functools.lru_cache(maxsize=256)
def _fitted(text: str, room: int, size: int) -> str:
    return shorten(text, room, lambda cut: _bold_width(cut, size))


def _plate(scene: Scene, seat: int) -> Items:
    """A seat's name, badges and scores."""
    view, (x, y) = scene.view, _side(scene, seat).plate
    is_out, wins = seat not in scene.scoreboard.standing, seat in scene.scoreboard.winners
    yield panel(_PLATE_WIDTH, _PLATE_HEIGHT, wins or seat == scene.turn).at(x, y)

    left, right = x - _PLATE_WIDTH // 2 + 12, x + _PLATE_WIDTH // 2 - 10
    deals = seat == view.dealer and not scene.scoreboard.over
    badges = (("OUT", 38, ALARM, is_out), ("WINS", 46, GOLD, wins), ("DEALER", 56, CHALK, deals))
    for text, width, colour, shown in badges:
        if shown:
            yield badge(width, colour).at(right - width // 2, y - 17)
            yield Label(text, right - width // 2, y - 13, 10, PANEL, bold=True, anchor="middle")
            right -= width + 4
    colour = GOLD if seat == scene.turn else FAINT_CHALK if is_out else CHALK
    if scene.names[seat]:
        yield Label(str(seat), left, y - 12, 14, FAINT_CHALK)
        yield Label(_fitted(scene.names[seat], right - left - 18, 14), left + 16, y - 12, 14, colour, bold=True)
    else:
        yield Label(f"Seat {seat}", left, y - 12, 14, colour, bold=True)

    for offset, caption, score in ((-84, "tricks", view.tricks_won[seat]), (-20, "penalty", view.penalty_points[seat])):
        yield Label(
            str(score) if seat in view.seated else "–", x + offset, y + 12, 17, CHALK, bold=True, anchor="middle"
        )
        yield Label(caption, x + offset, y + 26, 11, FAINT_CHALK, anchor="middle")
    yield game_point_counters(view.game_points[seat], view.rules.out_at).at(x + 66, y + 6)
    yield Label("game points", x + 66, y + 26, 11, FAINT_CHALK, anchor="middle")


def _corners(scene: Scene) -> Items:
    out_at = scene.view.rules.out_at
    yield Label(scene.progress, 40, 56, 20, CHALK, bold=True)
    yield Label(scene.status.capitalize(), 40, 79, 15, GOLD)
    yield Label("High to low", WIDTH - 40, 52, 12, FAINT_CHALK, anchor="end")
    yield Label(scene.pack.high_to_low, WIDTH - 40, 73, 15, CHALK, bold=True, anchor="end")
    yield Label(f"Out at {out_at} game point{'s' * (out_at > 1)}", 40, HEIGHT - 38, 12, FAINT_CHALK)
    if len(scene.view.seated) == 3:
        yield lying_card(REMOVED, False, scene.pack).at(WIDTH - 70, HEIGHT - 88, 0.46)
        yield Label("removed", WIDTH - 70, HEIGHT - 38, 12, FAINT_CHALK, anchor="middle")


def _result(scene: Scene) -> Items:
    """The winners, where the near hand was."""
    x, y = _SIDES[0].fan
    names = [_fitted(scene.names[seat] or f"Seat {seat}", 220, 22) for seat in scene.scoreboard.winners]
    text = f"{' and '.join(names)} win{'s' * (len(names) == 1)}" if names else "Nobody wins"
    width = 20 * round(_bold_width(text, 22) / 20) + 80
    yield panel(width, 58, lit=True).at(x, y)
    yield Label(text, x, y + 8, 22, GOLD, bold=True, anchor="middle")


@functools.cache
def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """The DejaVu Sans that Matplotlib ships. Importing Matplotlib to find it would take as long as 100 frames."""
    path = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


def _bold_width(text: str, size: int) -> float:
    """The width of bold text. A wide letter, such as a Chinese one, takes a little more than the font's size."""
    narrow = "".join(letter for letter in text if cell_len(letter) < 2)
    return font(size, True).getlength(narrow) + 1.15 * size * (len(text) - len(narrow))


@functools.cache
def felt() -> Drawing:
    """The bare table, about its centre. Its shading is rings, since an SVG gradient needs a page-wide id."""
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


@functools.cache
def lying_card(card: Card | None, marked: bool, style: Pack) -> Drawing:
    """A card, or for None a back, with its shadow. A marked one has a gold rim."""
    drawing = pack.back(style) if card is None else pack.face(card, style)
    shadows = [
        Shape(box(0, 1.5, pack.WIDTH + blur, pack.HEIGHT + blur, pack.CORNER + blur / 2), "#000000", opacity=0.11)
        for blur in (7, 3)
    ]
    rim = [Shape(box(0, 0, pack.WIDTH + 9, pack.HEIGHT + 9, pack.CORNER + 4), GOLD)] if marked else []
    return Drawing(*shadows, *rim, drawing.at())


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
