"""The pack: 40 cards, numbered 10 * suit + strength."""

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
_PLAIN_SUITS = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f")
_NUMBERS = {rank + suit: 10 * s + r for s, suit in enumerate(SUITS) for r, rank in enumerate(RANKS)}


class Card(int):
    """A card, made from its text ("AS", "as", "A♠") or its number.

    A card is its action number, so it indexes a mask and sorts by suit, then by strength.
    """

    __slots__ = ()

    def __new__(cls, card: CardLike) -> "Card":
        if not isinstance(card, str):
            return PACK[action_number(card)]
        number = _NUMBERS.get(card.strip().upper().translate(_PLAIN_SUITS))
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


def parse_cards(cards: str | Iterable[CardLike]) -> tuple[Card, ...]:
    """Cards from any iterable of them, or from text such as "AS, 4h K♦"."""
    if isinstance(cards, str):
        cards = cards.replace(",", " ").split()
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
