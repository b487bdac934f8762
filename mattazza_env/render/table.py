"""Where everything lies on the table."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from mattazza_env.cards import Card
from mattazza_env.deals import REMOVED
from mattazza_env.render import furniture
from mattazza_env.render.fonts import text_width
from mattazza_env.render.furniture import HEIGHT, WIDTH, lying_card
from mattazza_env.render.palette import ALARM, CHALK, FAINT_CHALK, GOLD, PANEL
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import Label, Placed
from mattazza_env.support.names import shorten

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
    yield furniture.direction_ring(scene.view.rules.direction == "clockwise").at(_CENTRE_X, _CENTRE_Y)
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
    return shorten(text, room, lambda cut: text_width(cut, size, bold=True))


def _plate(scene: Scene, seat: int) -> Items:
    """A seat's name, badges and scores."""
    view, (x, y) = scene.view, _side(scene, seat).plate
    is_out, wins = seat not in scene.scoreboard.standing, seat in scene.scoreboard.winners
    yield furniture.panel(_PLATE_WIDTH, _PLATE_HEIGHT, wins or seat == scene.turn).at(x, y)

    left, right = x - _PLATE_WIDTH // 2 + 12, x + _PLATE_WIDTH // 2 - 10
    deals = seat == view.dealer and not scene.scoreboard.over
    badges = (("OUT", 38, ALARM, is_out), ("WINS", 46, GOLD, wins), ("DEALER", 56, CHALK, deals))
    for text, width, colour, shown in badges:
        if shown:
            yield furniture.badge(width, colour).at(right - width // 2, y - 17)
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
    yield furniture.game_point_counters(view.game_points[seat], view.rules.out_at).at(x + 66, y + 6)
    yield Label("game points", x + 66, y + 26, 11, FAINT_CHALK, anchor="middle")


def _corners(scene: Scene) -> Items:
    out_at = scene.view.rules.out_at
    yield Label(scene.progress, 40, 56, 20, CHALK, bold=True)
    yield Label(scene.news.capitalize(), 40, 79, 15, GOLD)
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
    width = 20 * round(text_width(text, 22, bold=True) / 20) + 80
    yield furniture.panel(width, 58, lit=True).at(x, y)
    yield Label(text, x, y + 8, 22, GOLD, bold=True, anchor="middle")
