"""The rules of play within a round."""

from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline
from mattazza_env.engine.layout import (
    ACES,
    ALL_CARDS,
    COUNTING_CARDS,
    LAST_TRICK_POINTS,
    ONE_SUIT,
    REMOVED_CARD,
    Public,
    Table,
)


@inline
def turn(public: Public) -> int:
    """The seat to play. Masks such as this one change no value: they spare Numba's test for a negative index."""
    return int(public.turn & 3)


@inline
def suit_of(card: int) -> int:
    """The bitboard of a card's whole suit."""
    return ONE_SUIT << card // 10 * 10


@inline
def penalty_points(cards: int) -> int:
    return count(cards & COUNTING_CARDS) + 2 * count(cards & ACES)


@inline
def pack(public: Public) -> int:
    return ALL_CARDS if public.players == 4 else ALL_CARDS ^ REMOVED_CARD


@inline
def unplayed(public: Public) -> int:
    """The cards that are still in somebody's hand."""
    played: int = public.played[0] | public.played[1] | public.played[2] | public.played[3]
    return pack(public) & ~played


@inline
def legal_cards(public: Public, hand: int) -> int:
    """Follow suit if you can, else play anything."""
    following: int = hand & public.led
    return following if following else hand


@inline
def legal_now(table: Table) -> int:
    return legal_cards(table.public, table.hands[turn(table.public)])


@inline
def round_is_over(public: Public) -> bool:
    return bool(public.plays == 36 + public.players)  # 40 cards, or 39


@inline
def show_card(public: Public, card: int) -> None:
    """The public side of a play: the seat whose turn it is puts a card on the table."""
    seat, card, place = turn(public), card & 63, public.plays & 63
    bit, suit, trick, taker = 1 << card, suit_of(card), public.trick, public.taker
    led = public.led if public.led else suit
    # The products stand for `if`s that the CPU would often guess wrong.
    public.voids[seat] |= (suit != led) * (1 << lowest(led) // 10)
    public.taker = taker + (bit & led > trick & led) * (seat - taker)
    public.led, public.trick = led, trick | bit
    public.played[seat] |= bit
    public.cards[place], public.seats[place], public.plays = card, seat, place + 1
    public.trick_number[card] = public.tricks_done + 1
    public.turn = public.next_seat[seat]
    public.trick_size += 1
    if public.trick_size == public.players:
        _take_trick(public)


@inline
def _take_trick(public: Public) -> None:
    taker = public.taker & 3
    public.penalty_points[taker] += penalty_points(public.trick) + LAST_TRICK_POINTS * round_is_over(public)
    public.tricks_won[taker] += 1
    public.tricks_done += 1
    public.turn = public.leader = taker
    public.trick = public.led = public.trick_size = 0


@inline
def play_card(table: Table, card: int) -> None:
    """Play a legal card for the seat whose turn it is."""
    table.hands[turn(table.public)] ^= 1 << card
    show_card(table.public, card)
