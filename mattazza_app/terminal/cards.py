"""Reading typed cards, and saying why one cannot be played."""

import contextlib
from collections.abc import Iterable

from mattazza_app.terminal.ink import pack, spell_card
from mattazza_app.terminal.prompt import quoted
from mattazza_app.terminal.seats import label
from mattazza_env.cards import FRENCH, ITALIAN, Card, count_cards, split_cards
from mattazza_env.errors import CardError, IllegalMoveError
from mattazza_env.support.checks import listing
from mattazza_env.view import View


def typed(card: Card) -> str:
    return pack().spell(card).lower()


def how_to_type() -> str:
    if pack() is FRENCH:
        return "its rank, then c, d, h or s for its suit: 7h, qc, as"
    return "its rank, then b, d, c or s: 7c, fb, as; or its name: re di denari"


def initials() -> str:
    """What the pack's letters stand for, where that is not common knowledge."""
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
