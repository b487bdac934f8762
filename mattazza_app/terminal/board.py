"""One seat's view of the table, with the others named by where they sit, and the cards that its player types."""

import contextlib
from collections.abc import Iterable, Sequence

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.table.words import Words
from mattazza_app.terminal.console import card_text, hand_text, pack, quoted, say, spell_card
from mattazza_env.cards import FRENCH, ITALIAN, Card, count_cards, split_cards
from mattazza_env.deals import hand_size
from mattazza_env.errors import CardError, IllegalMoveError, OptionError
from mattazza_env.game import Round
from mattazza_env.support.checks import listing
from mattazza_env.view import Play, View

PLACES = ("You", "Left", "Across", "Right")
"""Clockwise, as seats are numbered."""
_WORDS = {"me": 0, "i": 0, "you": 0, "left": 1, "across": 2, "opposite": 2, "right": 3}


def label(seat: int, you: int) -> str:
    return PLACES[(seat - you) % 4]


def around(you: int) -> list[int]:
    """The seats in the order of `PLACES`."""
    return [(you + place) % 4 for place in range(4)]


def words_for(view: View) -> Words:
    return Words([label(seat, view.seat) for seat in range(4)], view.seat, view.rules.out_at)


def read_place(typed: str) -> int:
    """The index in `PLACES` that a word, or the start of one, stands for."""
    start = typed.strip().lower()
    for word, place in _WORDS.items():
        if start and word.startswith(start):
            return place
    raise OptionError(f"{quoted(typed)} is not a place at the table: say me, left, across or right")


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
    row("On the table", plays or (f"nothing yet: {lead}" if view.hand else "nothing"))


def show_unseen(view: View) -> None:
    """The other hands together, a suit to a line unless they fit on one."""
    whole = hand_text(view.unseen_cards, "")
    suits = [whole] if _MARGIN + len(whole) <= out.width else list(whole.split("  "))
    for place, suit in enumerate(suits):
        row("" if place else "In other hands", suit or "nothing")


def show_position(view: View) -> None:
    """The scores, the unseen cards, the trick and the hand."""
    show_scores(view)
    show_unseen(view)
    show_trick(view)
    show_hand(view)


def show_hand(view: View) -> None:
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
    else:
        show_hand(view)
        say(*(Text.assemble((f"[{n}]", "cyan"), card_text(card), " ") for n, card in enumerate(view.legal_cards, 1)))


def trick_outcome(view: View) -> str:
    """Who took the trick that has just ended."""
    points = sum(view.penalty_points) - sum(card.penalty_points for _, card in view.plays[: -len(view.seated)])
    taker = words_for(view).say([view.turn], "takes", "take")
    return f"-> {taker} it: {points or 'no'} penalty point{'s' * (points != 1)}"


def show_round_end(round: Round, view: View) -> None:
    say()
    show_scores(view)
    say(words_for(view).verdict(round), style="bold yellow" if view.seat in round.losers else "bold green")


def typed(card: Card) -> str:
    return pack().spell(card).lower()


def how_to_type() -> str:
    if pack() is FRENCH:
        return "its rank, then c, d, h or s for its suit: 7h, qc, as"
    return "its rank, then b, d, c or s: 7c, fb, as; or its name: re di denari"


def initials() -> str:
    """A key to the Italian pack's letters; nothing for the French pack."""
    names = zip(pack().ranks[4:8] + pack().suits, pack().rank_names[4:8] + pack().suit_names, strict=True)
    words = [f"{letter} {name}" for letter, name in names]
    return "" if pack() is FRENCH else f"{', '.join(words[:4])}; {', '.join(words[4:])}"


def _read_card(word: str) -> Card:
    with contextlib.suppress(CardError):
        return Card(word, pack().name)
    if count_cards(word, pack()) or word in ("8", "9", "10", "T"):
        reason = "the pack has no 8, 9 or 10" + "; the fante, cavallo and re are f, c and r" * (pack() is ITALIAN)
    elif word in ITALIAN.numbers:
        reason = f"type {ITALIAN.full_name(ITALIAN.numbers[word])} in full, or start with --pack italian"
    else:
        reason = f"type a rank and a suit, such as {_as_typed([Card('7H'), Card('QC')])}"
        reason += ", or a name, such as re di denari" * (pack() is ITALIAN or " " in word)
    raise CardError(f"{quoted(word.lower())} is not a card: {reason}")


def read_cards(line: str) -> tuple[Card, ...]:
    return tuple(map(_read_card, split_cards(line, pack())))


def read_choice(line: str, view: View) -> Card:
    """A legal card, by its name or its number in the menu. An empty line stands for the only legal card."""
    legal = view.legal_cards
    menu = {str(number): card for number, card in enumerate(legal, 1)}
    if (number := line.strip("[]#")) in menu:
        return menu[number]
    if not line and len(legal) == 1:
        return legal[0]
    numbers = f"a number from 1 to {len(legal)}" if len(legal) > 1 else "the number 1"
    if namesakes := of_rank(line, legal):
        raise CardError(f"add the suit ({_as_typed(namesakes)}), or type {numbers}")
    if not line or line.isdecimal():
        raise CardError(f"type a card, such as {_as_typed(legal[:1])}, or {numbers}; help lists the other words")
    card = _read_card(" ".join(split_cards(line, pack())) or line)
    check_own_card(card, view)
    return card


def of_rank(rank: str, cards: Iterable[Card]) -> list[Card]:
    return [card for card in cards if rank.lower() in (typed(card)[0], pack().rank_names[card.strength])]


def _as_typed(cards: Iterable[Card]) -> str:
    return listing([typed(card) for card in cards], "or")


def check_own_card(card: Card, view: View) -> None:
    check_unplayed(card, view)
    choices = listing([spell_card(legal) for legal in view.legal_cards], "or")
    if card not in view.hand:
        raise IllegalMoveError(f"you do not hold {spell_card(card)}: play {choices}")
    if card not in view.legal_cards:
        raise IllegalMoveError(f"you must follow {pack().suit_names[view.trick[0][1].suit]}: play {choices}")


def check_unplayed(card: Card, view: View) -> None:
    for place, (seat, played) in enumerate(view.plays):
        if played == card:
            trick = place // len(view.seated) + 1
            raise IllegalMoveError(f"{label(seat, view.seat)} already played {spell_card(card)}, in trick {trick}")
