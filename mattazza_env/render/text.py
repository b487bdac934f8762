"""A table as text, at most 80 columns wide."""

import itertools
from collections.abc import Iterable

from rich.cells import cell_len
from rich.style import Style

from mattazza_env.cards import FRENCH, ITALIAN, Card, Pack, pack_named
from mattazza_env.deals import REMOVED, Hands
from mattazza_env.render.scene import Scene
from mattazza_env.support.names import Names, shorten
from mattazza_env.view import Play, View

SUIT_COLOURS = {FRENCH: ("", "red", "red", ""), ITALIAN: ("green", "yellow", "red", "cyan")}
_NAME_COLUMNS = 14


def render_text(
    view: View,
    hands: Hands | None = None,
    names: Names = None,
    colour: bool = False,
    *,
    whole_round: bool = False,
    pack: str = "french",
) -> str:
    """The table as a seat sees it; with `hands`, such as `game.hands`, every hand is face up.

    Cards are written as they are typed in the `pack`. With `colour` they get suit symbols and ANSI colours.
    `whole_round` lists every finished trick of the round, for a reader with no memory of it, such as a language model.
    """
    scene, style = Scene.of(view, hands, names), _Style(colour, pack_named(pack))
    lines = [style.paint(f"{scene.progress}: {scene.status}", "bold"), _setting(view, style), *_seat_rows(scene, style)]
    if whole_round:
        lines += _finished_tricks(view, style)
    if view.trick:
        lines.append(f"On the table: {style.plays(view.trick)}")
    elif scene.trick and not whole_round:
        lines.append(f"Seat {scene.taker} took: {style.plays(scene.trick)}")
    if view.legal_cards:
        lines.append(f"Seat {view.seat} may play: {style.hand(view.legal_cards)}")
    return "\n".join(lines)


class _Style:
    """Spells cards in a pack, with or without ANSI colours."""

    def __init__(self, colour: bool, pack: Pack) -> None:
        self._colour, self._pack = colour, pack

    def paint(self, text: str, style: str) -> str:
        return Style.parse(style).render(text) if self._colour else text

    def card(self, card: Card) -> str:
        if not self._colour:
            return self._pack.spell(card)
        return self.paint(self._pack.symbol(card), SUIT_COLOURS[self._pack][card.suit])

    def plays(self, plays: Iterable[Play]) -> str:
        return ", ".join(f"{self.card(card)} (seat {seat})" for seat, card in plays)

    def hand(self, cards: Iterable[Card]) -> str:
        suits = itertools.groupby(cards, key=lambda card: card.suit)
        return "  ".join(" ".join(map(self.card, suit)) for _, suit in suits)


def _setting(view: View, style: _Style) -> str:
    removed = f", without {style.card(REMOVED)}" if len(view.seated) == 3 else ""
    return f"Seat {view.dealer} dealt; play runs {view.rules.direction}{removed}"


def _seat_rows(scene: Scene, style: _Style) -> list[str]:
    view = scene.view
    names = [shorten(name, _NAME_COLUMNS, cell_len) for name in scene.names]
    width = max(2, *map(cell_len, names))
    rows = [style.paint(f"  {'Seat':{width + 2}} Game Tricks Penalty Hand", "dim")]
    for seat, name in enumerate(names):
        is_out = seat not in scene.scoreboard.standing
        figures = f"{'out' if is_out else f'{view.game_points[seat]}/{view.rules.out_at}':>4}"
        row = f"{'>' if seat == scene.turn else ' '} {seat} {name}{' ' * (width - cell_len(name))} {figures}"
        if seat in view.seated:
            row += f" {view.tricks_won[seat]:6} {view.penalty_points[seat]:7}"
        emphasis = "bold" if seat == scene.turn else "dim" if is_out else ""
        rows.append(f"{style.paint(row, emphasis)} {_hand(scene, seat, style)}".rstrip())
    return rows


def _finished_tricks(view: View, style: _Style) -> list[str]:
    # Whoever takes a trick has the next turn.
    turns, size = [*(seat for seat, _ in view.plays), view.turn], len(view.seated)
    return [
        f"Trick {number}: {style.plays(trick)}; seat {turns[number * size]} took it"
        for number, trick in enumerate(view.tricks, 1)
    ]


def _hand(scene: Scene, seat: int, style: _Style) -> str:
    hand, size = scene.hands[seat], scene.view.hand_sizes[seat]
    if hand is None and size:
        return style.paint(f"{size} card{'s' * (size > 1)}", "dim")
    return style.hand(hand or ())
