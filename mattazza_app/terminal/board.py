"""A seat's view, with the other seats named by where they sit."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.terminal.ink import card_text, hand_text, say, sign
from mattazza_app.terminal.seats import PLACES, around, label, words_for
from mattazza_env.deals import hand_size
from mattazza_env.rounds import Round
from mattazza_env.view import Play, View

_MARGIN, _COLUMN = 16, 9


def row(title: str, *parts: str | Text | tuple[str, str]) -> None:
    line = Text.assemble((f"{title:{_MARGIN}}", "dim"), *parts)
    line.rstrip()
    say(line)


def _columns(title: str, cells: Iterable[tuple[str, str]]) -> None:
    row(title, *((f"{text:{_COLUMN}}", style) for text, style in cells))


def progress(view: View) -> str:
    return f"trick {len(view.tricks) + 1} of {hand_size(len(view.seated))}"


def show_scores(view: View) -> None:
    """Yellow marks those who would get a game point as things stand, or be put out by one."""
    seats, out_at = around(view.seat), view.rules.out_at
    most = max(view.penalty_points) or None

    def cells(figures: Sequence[int], risky: int | None) -> list[tuple[str, str]]:
        return [
            (str(figures[seat]), "yellow" if figures[seat] == risky else "") if seat in view.seated else ("", "")
            for seat in seats
        ]

    _columns("", ((place, "bold" if seat in view.seated else "dim") for place, seat in zip(PLACES, seats, strict=True)))
    _columns("Game points", (_game_points(view.game_points[seat], out_at) for seat in seats))
    _columns("Tricks", cells(view.tricks_won, 0 if view.tricks else None))
    _columns("Penalty points", cells(view.penalty_points, most))


def _game_points(points: int, out_at: int) -> tuple[str, str]:
    if points == out_at:
        return "out", "dim"
    return f"{points} of {out_at}", "yellow" if 0 < points == out_at - 1 else ""


def play_text(play: Play, you: int) -> Text:
    return Text.assemble(f"{label(play[0], you)} ", card_text(play[1]))


def show_trick(view: View) -> None:
    plays = Text(", ").join(play_text(play, view.seat) for play in view.trick)
    lead = "you lead" if view.turn == view.seat else f"{label(view.turn, view.seat)} leads"
    row("On the table", plays or f"nothing yet: {lead}")


def show_unseen(view: View) -> None:
    """The other hands together, a suit to a line unless they fit on one."""
    whole = hand_text(view.unseen_cards, "")
    suits = [whole] if _MARGIN + len(whole) <= out.width else list(whole.split("  "))
    for place, suit in enumerate(suits):
        row("" if place else "In other hands", suit or "nothing")


def show_position(view: View) -> None:
    """All that bears on a choice of card."""
    show_scores(view)
    show_unseen(view)
    show_trick(view)
    row("Your hand", hand_text(view.hand))


def show_menu(view: View) -> None:
    """The hand, with a number under each legal card."""
    cards, numbers = Text(), Text()
    for place, card in enumerate(view.hand):
        legal = card in view.legal_cards
        gap = " " * (place > 0 and card.suit != view.hand[place - 1].suit)
        number = f"[{view.legal_cards.index(card) + 1}]" if legal else ""
        cell = max(len(number), 2) + 1
        cards += Text.assemble(gap, card_text(card, "bold" if legal else "dim"), " " * (cell - 2))
        numbers.append(f"{gap}{number:{cell}}", "cyan")
    if _MARGIN + len(numbers) - 1 <= out.width:
        row("Your hand", cards)
        row("", numbers)
        return
    row("Your hand", hand_text(view.hand))
    say(*(Text.assemble((f"[{n}]", "cyan"), card_text(card), " ") for n, card in enumerate(view.legal_cards, 1)))


def trick_outcome(view: View) -> str:
    """Who took the trick that has just ended."""
    points = sum(view.penalty_points) - sum(card.penalty_points for _, card in view.plays[: -len(view.seated)])
    taker = words_for(view).say([view.turn], "takes", "take")
    return f"{sign('→', '->')} {taker} it: {points or 'no'} penalty point{'s' * (points != 1)}"


def show_round_end(round: Round, view: View) -> None:
    say()
    show_scores(view)
    say(words_for(view).verdict(round), style="bold yellow" if view.seat in round.losers else "bold green")
