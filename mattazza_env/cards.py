"""The 40 cards, numbered 10 * suit + strength, and what the French and the Italian pack call them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex, TypeAlias

from mattazza_env.errors import CardError, OptionError
from mattazza_env.support.checks import as_integer

SUITS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
RANKS = "4567JQKA23"
"""Weakest first."""
PENALTY_POINTS = (0, 0, 0, 0, 1, 1, 1, 3, 1, 1)
"""By strength."""

CardLike: TypeAlias = SupportsIndex | str


@dataclass(frozen=True, eq=False)
class Pack:
    """What a pack calls the cards. Ranks are by strength, and suits by number."""

    name: str
    ranks: str
    suits: str
    symbols: str
    rank_names: tuple[str, ...]
    suit_names: tuple[str, ...]
    of: str

    def spell(self, *cards: int) -> str:
        """As they are typed: "QH", or "CC"."""
        return " ".join(self.ranks[card % 10] + self.suits[card // 10] for card in cards)

    def symbol(self, card: int) -> str:
        """With the suit's symbol, if the pack has one: "Q♥", or "CC"."""
        return self.ranks[card % 10] + self.symbols[card // 10]

    def full_name(self, card: int) -> str:
        """In words: "queen of hearts", or "cavallo di coppe"."""
        return f"{self.rank_names[card % 10]} {self.of} {self.suit_names[card // 10]}"

    @property
    def high_to_low(self) -> str:
        return " ".join(reversed(self.ranks))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {self.spell(number): number for number in range(40)}

    @cached_property
    def patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """A card with its rank first, and with its suit first."""
        # With the ranks that no pack here has, so that an error names the whole card.
        rank, suit = f"(?P<rank>10|[{self.ranks}89T])", f"(?P<suit>[{self.suits}])"
        return re.compile(f"{rank} ?{suit}"), re.compile(f"{suit} ?{rank}")

    @cached_property
    def initials(self) -> dict[int, int | None]:
        """Turns suit symbols into initials."""
        # Outline symbols count too, and phones put a variation selector after a suit to draw it as an emoji.
        return str.maketrans(SUIT_SYMBOLS + "♧♢♡♤❤", self.suits * 2 + self.suits[2], "\ufe0e\ufe0f")


FRENCH = Pack(
    "french", RANKS, SUITS, SUIT_SYMBOLS,
    ("4", "5", "6", "7", "jack", "queen", "king", "ace", "2", "3"), SUIT_NAMES, "of",
)  # fmt: skip
ITALIAN = Pack(
    "italian", "4567FCRA23", "BDCS", "BDCS",
    ("4", "5", "6", "7", "fante", "cavallo", "re", "asso", "2", "3"), ("bastoni", "denari", "coppe", "spade"), "di",
)  # fmt: skip
PACKS = {pack.name: pack for pack in (FRENCH, ITALIAN)}

_NUMBER_WORDS = ("quattro", "cinque", "sei", "sette", *ITALIAN.rank_names[4:8], "due", "tre")
_ITALIAN_RANKS = {
    word.upper(): strength
    for words in (RANKS, ITALIAN.ranks, ITALIAN.rank_names, _NUMBER_WORDS)
    for strength, word in enumerate(words)
} | {"1": 7}
_ITALIAN_SUITS = {
    word: suit
    for suit, words in enumerate(("BASTONI BASTONE", "DENARI DENARO DENARA ORI ORO", "COPPE COPPA", "SPADE SPADA"))
    for word in words.split()
}
_RANK_WORD, _SUIT_WORD = "|".join(_ITALIAN_RANKS), "|".join(_ITALIAN_SUITS)
_ITALIAN_NAME = re.compile(rf"\b({_RANK_WORD}) ?(?:DI |D['\u2019] ?)?({_SUIT_WORD})\b")
_NEARLY_A_CARD = re.compile(rf"(10|[2-9JQKAFCR])[A-Z]?|({_RANK_WORD}) DI .*|.*({_SUIT_WORD})")
_SEPARATORS = re.compile(r"[\s,;./|·•…→>\u2010-\u2015\u2212-]+")


def pack_named(name: object) -> Pack:
    if not isinstance(name, str) or name not in PACKS:
        raise OptionError(f"the pack must be {' or '.join(PACKS)}, not {name!r}")
    return PACKS[name]


class Card(int):
    """A card, made from its text ("AS", "as", "A♠", "♠ A", "asso di spade") or its number.

    Initials are the `pack`'s: "3C" is the 3 of clubs, but with `pack="italian"` it is the 3 di coppe.
    A card is its action number, so it indexes a mask and sorts by suit, then by strength.
    """

    __slots__ = ()

    def __new__(cls, card: CardLike, pack: str = "french") -> "Card":
        names = FRENCH if pack == "french" else pack_named(pack)
        if not isinstance(card, str):
            return PACK[action_number(card)]
        text = card.strip().upper()
        number = names.numbers.get(text)
        if number is None and (not text.isascii() or _ITALIAN_NAME.search(_SEPARATORS.sub(" ", text))):
            number = names.numbers.get(" ".join(split_cards(text, names)))
        if number is None:
            raise CardError(f"{card!r} is not a card: {_how_to_write(text, names)}")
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
        return FRENCH.symbol(self)

    def name(self, pack: str = "french") -> str:
        """The card in words: "ace of spades", or with `pack="italian"`, "asso di spade"."""
        return pack_named(pack).full_name(self)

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


def _how_to_write(text: str, pack: Pack) -> str:
    if pack is FRENCH and text in ITALIAN.numbers:
        return f"write {ITALIAN.full_name(ITALIAN.numbers[text])} in full, or name the pack as italian"
    ranks, suits = " ".join(pack.ranks), " ".join(pack.suits)
    return f"write a rank ({ranks}) and a suit ({suits}), as in AS, or an Italian name, as in asso di spade"


def split_cards(text: str, pack: Pack = FRENCH) -> list[str]:
    """Typed cards, each in the pack's initials. Any other word is kept, for the caller to refuse.

    Suits may come first, and spaces may be added or left out: "4h; ♥K", "4♥K♥", "♥ 4 ♥ K". Where cards have a
    space inside, the first card decides whether ranks or suits come first, so a missing one is an error and not a
    different card. Suit symbols and Italian names mean the same in either pack.
    """
    text = text.upper()
    if (plain := text.translate(pack.initials)) != text:
        text = plain.translate(str.maketrans("JQK", pack.ranks[4:7]))
    text = _ITALIAN_NAME.sub(lambda name: f" {pack.spell(_card_named(name))} ", _SEPARATORS.sub(" ", text)).strip()
    rank_first, suit_first = pack.patterns
    order = suit_first if text.startswith(tuple(pack.suits)) and not rank_first.match(text) else rank_first
    words: list[str] = []
    for word in (found[0] for found in re.finditer(rf"(?:{order.pattern})+(?!\S)|\S+(?: DI \S+)?", text)):
        fits = next((each for each in pack.patterns if not each.sub("", word)), None)
        words += [card["rank"] + card["suit"] for card in fits.finditer(word)] if fits else [word]
    return words


def _card_named(name: re.Match[str]) -> Card:
    return PACK[10 * _ITALIAN_SUITS[name[2]] + _ITALIAN_RANKS[name[1]]]


def spell_as_typed(card: Card, lines: Sequence[str], pack: Pack) -> str:
    """A card in the user's words: as in the last line that has it, or else in the style of the last line."""
    for line in reversed(lines):
        if card in (names := italian_names(line)):
            return names[card]
        if pack.spell(card) in split_cards(line, pack):
            break
    else:
        line = lines[-1] if lines else ""
        if italian_names(line):
            return f"{_NUMBER_WORDS[card.strength]} di {ITALIAN.suit_names[card.suit]}"
    return card.symbol if line.translate(pack.initials) != line else pack.spell(card)


def italian_names(text: str) -> dict[Card, str]:
    """The cards that a text names in Italian words, with those words."""
    return {_card_named(name): name[0].lower() for name in _ITALIAN_NAME.finditer(_SEPARATORS.sub(" ", text.upper()))}


def resembles_cards(text: str, pack: Pack) -> bool:
    """Whether every word is a card, or could be one that is mistyped or cut off."""
    return bool(words := split_cards(text, pack)) and all(map(_NEARLY_A_CARD.fullmatch, words))


def count_cards(text: str, pack: Pack = FRENCH) -> int:
    """How many words of a text are meant as cards, even of ranks that the pack lacks."""
    return sum(bool(pack.patterns[0].fullmatch(word)) for word in split_cards(text, pack))


def parse_cards(cards: str | Iterable[CardLike], pack: Pack = FRENCH) -> tuple[Card, ...]:
    """Cards from any iterable of them, or from text such as "AS, 4h ♦K, re di coppe"."""
    if isinstance(cards, str):
        cards = split_cards(cards, pack)
    if not isinstance(cards, Iterable):
        raise CardError(f"{cards!r} is not a list of cards")
    return tuple(Card(card, pack.name) for card in cards)


def spell(cards: Iterable[Card]) -> str:
    return " ".join(map(str, cards))


def to_bitboard(cards: Iterable[Card]) -> int:
    return sum(1 << card for card in set(cards))


def from_bitboard(bits: int) -> tuple[Card, ...]:
    """The cards of a bitboard, in order."""
    clubs, diamonds, hearts, spades = _CARDS_BY_SUIT
    return clubs[bits & 1023] + diamonds[bits >> 10 & 1023] + hearts[bits >> 20 & 1023] + spades[bits >> 30 & 1023]
