"""Reading typed cards, and saying why one cannot be played."""

from collections.abc import Iterable

from mattazza_app.terminal.ink import spell_card
from mattazza_app.terminal.prompt import quoted
from mattazza_app.terminal.seats import label
from mattazza_env.cards import RANKS, SUIT_NAMES, Card, count_cards, split_cards
from mattazza_env.errors import CardError, IllegalMoveError
from mattazza_env.support.checks import listing
from mattazza_env.view import View

HOW_TO_TYPE = "its rank, then c, d, h or s for its suit: 7h, qc, as"


def _read_card(word: str) -> Card:
    try:
        return Card(word)
    except CardError:
        missing = count_cards(word) or word in ("8", "9", "10", "T")
        reason = "the pack has no 8, 9 or 10" if missing else "type a rank and a suit, such as 7h or qc"
        raise CardError(f"{quoted(word.lower())} is not a card: {reason}") from None


def read_cards(line: str) -> tuple[Card, ...]:
    return tuple(map(_read_card, split_cards(line)))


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
    card = _read_card(" ".join(split_cards(line)) or line)
    check_own_card(card, view)
    return card


def of_rank(typed: str, cards: Iterable[Card]) -> list[Card]:
    return [card for card in cards if RANKS[card.strength] == typed.upper()]


def _as_typed(cards: Iterable[Card]) -> str:
    return listing([str(card).lower() for card in cards], "or")


def check_own_card(card: Card, view: View) -> None:
    check_unplayed(card, view)
    choices = listing([spell_card(legal) for legal in view.legal_cards], "or")
    if card not in view.hand:
        raise IllegalMoveError(f"you do not hold {spell_card(card)}: play {choices}")
    if card not in view.legal_cards:
        raise IllegalMoveError(f"you must follow {SUIT_NAMES[view.trick[0][1].suit]}: play {choices}")


def check_unplayed(card: Card, view: View) -> None:
    for place, (seat, played) in enumerate(view.plays):
        if played == card:
            trick = place // len(view.seated) + 1
            raise IllegalMoveError(f"{label(seat, view.seat)} already played {spell_card(card)}, in trick {trick}")
