"""Deals: who gets which cards, and checks that a scoreboard, dealer and deal can arise under the rules."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from mattazza_env.cards import FRENCH, PACK, Card, CardLike, Pack, from_bitboard, parse_cards
from mattazza_env.engine.layout import REMOVED_CARD
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import DealError
from mattazza_env.rules import Rules
from mattazza_env.support.checks import as_integer, listing

Hands: TypeAlias = Sequence[str | Iterable[CardLike]]
"""Four hands by seat, each a list of cards or text. A seat that has left has an empty one."""

(REMOVED,) = from_bitboard(REMOVED_CARD)
"""The card that three players play without."""
_SHORT_PACK = tuple(card for card in PACK if card != REMOVED)


def check_game_points(game_points: Iterable[int], rules: Rules) -> tuple[int, ...]:
    """The scoreboard of a match that is still on."""
    given = [as_integer(points) for points in game_points] if isinstance(game_points, Iterable) else []
    board = tuple(points for points in given if points is not None and 0 <= points <= rules.out_at)
    if len(given) != 4 or len(board) != 4:
        raise DealError(f"game_points must be four whole numbers from 0 to {rules.out_at}, not {game_points!r}")
    if read_scoreboard(board, rules).over:
        raise DealError(f"with game points {board} the match is over: at most one seat may be at {rules.out_at}")
    return board


def seated(game_points: Sequence[int], rules: Rules) -> tuple[int, ...]:
    """The seats that get cards."""
    return read_scoreboard(tuple(game_points), rules).seated


def check_dealer(dealer: object, game_points: Sequence[int], rules: Rules) -> int:
    seats, seat = seated(game_points, rules), as_integer(dealer)
    if seat is None or seat not in seats:
        raise DealError(f"the dealer must be a seat at the table ({listing(seats, 'or')}), not {dealer!r}")
    return seat


def pack(players: int) -> tuple[Card, ...]:
    return PACK if players == 4 else _SHORT_PACK


def hand_size(players: int) -> int:
    return len(pack(players)) // players


def as_dealt(hands: Iterable[Iterable[Card]], plays: Sequence[tuple[int, Card]]) -> tuple[tuple[Card, ...], ...]:
    """The hands at the start of a round, from what the seats hold now and what they have played."""
    return tuple(tuple(sorted([*hand, *(card for by, card in plays if by == seat)])) for seat, hand in enumerate(hands))


def check_distinct(cards: Iterable[Card], players: int, names: Pack = FRENCH) -> None:
    """No card comes twice, and none is the one that three players remove."""
    counts = Counter(cards)
    if repeated := sorted(card for card, times in counts.items() if times > 1):
        raise DealError(f"there is only one of each card, but {names.spell(*repeated)} came more than once")
    if players == 3 and REMOVED in counts:
        raise DealError(f"three players play without {names.spell(REMOVED)}")


def parse_hands(hands: Hands) -> tuple[tuple[Card, ...], ...]:
    """Four hands, each sorted."""
    if isinstance(hands, str) or not hasattr(hands, "__len__") or len(hands) != 4:
        raise DealError("hands must be a list of four hands, by seat; a seat that has left gets an empty one")
    return tuple(tuple(sorted(parse_cards(hand))) for hand in hands)


def check_hands(hands: Hands, game_points: Sequence[int], rules: Rules) -> tuple[tuple[Card, ...], ...]:
    """A whole deal, with each hand sorted."""
    deal, seats = parse_hands(hands), seated(game_points, rules)
    for seat, hand in enumerate(deal):
        if seat not in seats and hand:
            raise DealError(f"seat {seat} is out and gets no cards, not {len(hand)}")
        if seat in seats and len(hand) != hand_size(len(seats)):
            raise DealError(f"seat {seat} must be dealt {hand_size(len(seats))} cards, not {len(hand)}")
    check_distinct((card for hand in deal for card in hand), len(seats))
    return deal
