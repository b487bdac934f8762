"""The pack: 40 cards, numbered 10 * suit + strength."""

import re
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeAlias

from mattazza_env.errors import CardError
from mattazza_env.support.checks import as_integer

SUITS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
RANKS = "4567JQKA23"
"""Weakest first."""
PENALTY_POINTS = (0, 0, 0, 0, 1, 1, 1, 3, 1, 1)
"""By strength."""

CardLike: TypeAlias = SupportsIndex | str

# Outline symbols count too, and phones put a variation selector after a suit to draw it as an emoji.
_PLAIN_SUITS = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤❤", SUITS * 2 + "H", "\ufe0e\ufe0f")
_NUMBERS = {rank + suit: 10 * s + r for s, suit in enumerate(SUITS) for r, rank in enumerate(RANKS)}

_SEPARATORS = re.compile(r"[\s,;./|·•…→>\u2010-\u2015\u2212-]+")
# With the ranks that this pack lacks, so that an error names the whole card.
_RANK, _SUIT = f"(?P<rank>10|[{RANKS}89T])", f"(?P<suit>[{SUITS}])"
_RANK_FIRST, _SUIT_FIRST = re.compile(f"{_RANK} ?{_SUIT}"), re.compile(f"{_SUIT} ?{_RANK}")


class Card(int):
    """A card, made from its text ("AS", "as", "A♠", "♠ A") or its number.

    A card is its action number, so it indexes a mask and sorts by suit, then by strength.
    """

    __slots__ = ()

    def __new__(cls, card: CardLike) -> "Card":
        if not isinstance(card, str):
            return PACK[action_number(card)]
        number = _NUMBERS.get(card.strip().upper().translate(_PLAIN_SUITS))
        if number is None and not card.isascii():
            number = _NUMBERS.get(" ".join(split_cards(card)))
        if number is None:
            raise CardError(
                f"{card!r} is not a card: write a rank ({' '.join(RANKS)}) and a suit ({' '.join(SUITS)}), as in AS"
            )
        return PACK[number]

    @property
    def suit(self) -> int:
        """0-3: clubs, diamonds, hearts, spades."""
        return self // 10

    @property
    def strength(self) -> int:
        """0-9: 4 5 6 7 J Q K A 2 3."""
        return self % 10

    @property
    def penalty_points(self) -> int:
        return PENALTY_POINTS[self.strength]

    @property
    def symbol(self) -> str:
        """The card with its suit's symbol: "A♠"."""
        return RANKS[self.strength] + SUIT_SYMBOLS[self.suit]

    def __str__(self) -> str:
        return RANKS[self.strength] + SUITS[self.suit]

    def __repr__(self) -> str:
        return f"Card('{self}')"

    def __format__(self, spec: str) -> str:
        return format(int(self) if spec.endswith("d") else str(self), spec)

    def __bool__(self) -> bool:
        """True, even for the 4 of clubs, whose number is 0."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return Card, (int(self),)


PACK = tuple(int.__new__(Card, number) for number in range(40))

_CARDS_BY_SUIT = [
    [tuple(PACK[10 * suit + strength] for strength in range(10) if bits >> strength & 1) for bits in range(1024)]
    for suit in range(4)
]


def action_number(action: object) -> int:
    """An action as a plain int from 0 to 39."""
    number = as_integer(action)
    if number is None or not 0 <= number < 40:
        raise CardError(f"{action!r} is not a card's number: that is an integer from 0 to 39")
    return number


def split_cards(text: str) -> list[str]:
    """Typed cards, each spelled as in "4H". What is no card stays a word of its own, for the caller to refuse.

    Suits may come first, and spaces may be added or left out: "4h; ♥K", "4♥K♥", "♥ 4 ♥ K". Cards with a space
    inside go by the order of the first, so that a missing rank or suit cannot pass unseen.
    """
    text = _SEPARATORS.sub(" ", text.upper().translate(_PLAIN_SUITS)).strip()
    order = _SUIT_FIRST if text.startswith(tuple(SUITS)) else _RANK_FIRST
    words: list[str] = []
    for word in (found[0] for found in re.finditer(rf"(?:{order.pattern})+(?!\S)|\S+", text)):
        fits = next((each for each in (_RANK_FIRST, _SUIT_FIRST) if not each.sub("", word)), None)
        words += [card["rank"] + card["suit"] for card in fits.finditer(word)] if fits else [word]
    return words


def count_cards(text: str) -> int:
    """How many words of a text are meant as cards, even of ranks that the pack lacks."""
    return sum(bool(_RANK_FIRST.fullmatch(word)) for word in split_cards(text))


def parse_cards(cards: str | Iterable[CardLike]) -> tuple[Card, ...]:
    """Cards from any iterable of them, or from text such as "AS, 4h ♦K"."""
    if isinstance(cards, str):
        cards = split_cards(cards)
    if not isinstance(cards, Iterable):
        raise CardError(f"{cards!r} is not a list of cards")
    return tuple(Card(card) for card in cards)


def spell(cards: Iterable[Card]) -> str:
    return " ".join(map(str, cards))


def to_bitboard(cards: Iterable[Card]) -> int:
    return sum(1 << card for card in set(cards))


def from_bitboard(bits: int) -> tuple[Card, ...]:
    """The cards of a bitboard, in order."""
    clubs, diamonds, hearts, spades = _CARDS_BY_SUIT
    return clubs[bits & 1023] + diamonds[bits >> 10 & 1023] + hearts[bits >> 20 & 1023] + spades[bits >> 30 & 1023]
