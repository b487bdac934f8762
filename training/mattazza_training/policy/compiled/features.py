"""The features of `policy.features`, from int8 rows, laid out in memory as the compiled networks read them."""

import itertools

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.intrinsics import count, highest, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, Array
from mattazza_env.engine.play import penalty_points
from mattazza_env.observation.cards import STATE_PARTS
from mattazza_training.policy.compiled.products import positive_bits
from mattazza_training.policy.features import (
    CARD_FEATURES,
    CRITIC_SUIT_FEATURES,
    CRITIC_TABLE_FEATURES,
    SUIT_FEATURES,
    TABLE_FEATURES,
    Features,
)

(
    _HAND, _TRICK, _PLAYED, _TRICK_NUMBER, _REMOVED, _VOIDS, _LED_SUIT, _PENALTY_POINTS, _TRICKS_WON, _GAME_POINTS_LEFT,
    _SEATED, _, _LEADER, _, _ANTICLOCKWISE, _, _, _OTHER_HANDS, _SEAT,
) = itertools.accumulate((part.size for part in STATE_PARTS[:-1]), initial=0)  # fmt: skip

_BITS = (np.arange(ONE_SUIT + 1)[:, None] >> np.arange(10) & 1).astype(np.float32)
_BELOW, _ABOVE = _BITS @ np.triu(np.ones((10, 10), np.float32), 1), _BITS @ np.tril(np.ones((10, 10), np.float32), -1)
_POWER = (_BELOW + 0.25) / (_BELOW + _ABOVE + 0.5)
"""[the cards of a suit, strength]: about the share of them that a card beats."""


def policy_features(observations: Tensor) -> Features:
    size = len(observations)
    suits, table = np.empty((4, size, SUIT_FEATURES), np.float32), np.empty((size, TABLE_FEATURES), np.float32)
    cards = np.empty((CARD_FEATURES, 4, 10, size), np.float32)
    boards = np.empty((size, 4, 3), np.int64)
    write_suit_features(observations.contiguous().numpy(), suits.swapaxes(0, 1), table, boards)
    _write_card_features(boards, cards)
    return Features(*map(torch.from_numpy, (cards.reshape(CARD_FEATURES, 40, size).T, suits.swapaxes(0, 1), table)))


def critic_features(states: Tensor) -> tuple[Tensor, Tensor]:
    size = len(states)
    suits = np.empty((4, size, CRITIC_SUIT_FEATURES), np.float32)
    table = np.empty((size, CRITIC_TABLE_FEATURES), np.float32)
    write_critic_features(states.contiguous().numpy(), suits.swapaxes(0, 1), table)
    return torch.from_numpy(suits.swapaxes(0, 1)), torch.from_numpy(table)


@inline
def _cards(rows: Array, row: int, start: int) -> int:
    """The bitboard of the row's 40 entries from `start` that are not 0."""
    cards = 0
    for first in range(0, 40, 8):
        cards |= positive_bits(rows, row, start + first) << first
    return cards


@inline
def _spread(out: Array, start: int, cards: int) -> None:
    for strength in range(10):
        out[np.uint64(start + strength)] = _BITS[cards & ONE_SUIT, strength]


@inline
def _tops(cards: int) -> int:
    """The strengths with none of a suit's `cards` above them."""
    return ONE_SUIT & -(1 << highest(cards)) if cards else ONE_SUIT


@inline
def _bottoms(cards: int) -> int:
    return (2 << lowest(cards)) - 1 if cards else ONE_SUIT


@inline
def _table(rows: Array, place: int, out: Array) -> int:
    """Write one row's table features. Returns the bitboard of the card that is winning the open trick."""
    row = rows[place]
    trick = led = most = taken = 0
    for seat in range(4):
        trick |= _cards(rows, place, _TRICK + 40 * seat)
        most, taken = max(most, row[_PENALTY_POINTS + seat]), taken + row[_PENALTY_POINTS + seat]
    for suit in range(4):
        led |= row[_LED_SUIT + suit] * ONE_SUIT << 10 * suit
    winning = 1 << highest(trick & led) if trick & led else 0
    for seat in range(4):
        points, left, seated = row[_PENALTY_POINTS + seat], row[_GAME_POINTS_LEFT + seat], row[_SEATED + seat]
        out[seat], out[4 + seat] = points / 12, min(most - points, 6) / 4
        out[8 + seat] = (row[_TRICKS_WON + seat] == 0) * seated
        out[12 + seat], out[16 + seat] = left / 4, max(2 - left, 0)
        out[20 + seat], out[24 + seat] = max(3 - left, 0), seated
        out[28 + seat] = row[_TRICK + 40 * seat + lowest(winning)] if winning else 0
        out[32 + seat] = row[_LEADER + seat]
    size = max(count(_cards(rows, place, _HAND)), 1)
    out[36], out[37], out[38], out[39] = penalty_points(trick) / 3, size / 5, 2 / size, (35 - taken) / 20
    return winning


@kernel
def write_suit_features(observations: Array, suits: Array, table: Array, boards: Array) -> None:
    """Fill `suits` [row, suit, feature] and `table`. `boards` [row, suit, 3] gets the arguments of `card_features`."""
    for place in range(len(observations)):
        row, winner = observations[place], _table(observations, place, table[place])
        held = _cards(observations, place, _HAND)
        seen = held | _cards(observations, place, _TRICK_NUMBER) | _cards(observations, place, _REMOVED)
        for suit in range(4):
            out, shift = suits[place, suit], 10 * suit
            hand, unseen, winning = held >> shift & ONE_SUIT, ~seen >> shift & ONE_SUIT, winner >> shift & ONE_SUIT
            boards[place, suit, 0], boards[place, suit, 1], boards[place, suit, 2] = hand, unseen, winning
            _spread(out, 0, hand)
            _spread(out, 10, unseen)
            _spread(out, 20, winning)
            power = np.float32(0)
            for strength in range(10):
                out[30 + strength] = _BITS[hand, strength] * _POWER[unseen, strength]
                power += out[30 + strength]
            out[43], out[44], out[45] = row[_LED_SUIT + suit], count(hand) / 3, count(unseen) / 4
            out[46], out[47] = hand == 0, unseen == 0
            out[48], out[49], out[50] = count(hand & _tops(unseen)), count(hand & _bottoms(unseen)), power
        for seat in range(1, 4):
            played = _cards(observations, place, _PLAYED + 40 * seat) | _cards(observations, place, _TRICK + 40 * seat)
            for suit in range(4):
                suits[place, suit, 39 + seat] = row[_VOIDS + 4 * seat + suit]
                _spread(suits[place, suit], 41 + 10 * seat, played >> 10 * suit)


@inline
def card_features(hand: int, unseen: int, winning: int, strength: int) -> tuple[np.float32, ...]:
    """Those of one card, given its suit's cards that are held, unseen and winning the trick."""
    beats, ducks = (-2 * winning, winning - 1) if winning else (0, 0)
    return (
        np.float32(2) * _POWER[unseen, strength],
        np.float32(_tops(unseen) >> strength & 1),
        np.float32(_bottoms(unseen) >> strength & 1),
        np.float32(beats >> strength & 1),
        np.float32(_tops(hand) >> strength & 1),
        np.float32(_bottoms(hand) >> strength & 1),
        np.float32((ducks & _tops(hand & ducks)) >> strength & 1),
        np.float32((beats & _bottoms(hand & beats)) >> strength & 1),
    )


@kernel
def _write_card_features(boards: Array, cards: Array) -> None:
    """`cards` is [feature, suit, strength, row]."""
    for suit in range(4):
        for strength in range(10):
            for row in range(len(boards)):
                features = card_features(boards[row, suit, 0], boards[row, suit, 1], boards[row, suit, 2], strength)
                for feature, value in enumerate(features):
                    cards[feature, suit, strength, row] = value


@kernel
def write_critic_features(states: Array, suits: Array, table: Array) -> None:
    """Fill `suits` [row, suit, feature] and `table`."""
    hands = np.empty(4, np.int64)
    for place in range(len(states)):
        row, live = states[place], 0
        winner = _table(states, place, table[place])
        for seat in range(4):
            table[place, TABLE_FEATURES + seat] = row[_SEAT + seat]
            hands[seat] = _cards(states, place, _OTHER_HANDS + 40 * (seat - 1) if seat else _HAND)
            live |= hands[seat]
        for suit in range(4):
            out, cards = suits[place, suit], live >> 10 * suit & ONE_SUIT
            _spread(out, 40, winner >> 10 * suit)
            out[50] = row[_LED_SUIT + suit]
            for seat in range(4):
                hand, power = hands[seat] >> 10 * suit & ONE_SUIT, np.float32(0)
                for strength in range(10):
                    out[4 * strength + seat] = _BITS[hand, strength]
                    power += _BITS[hand, strength] * _POWER[cards, strength]
                out[51 + seat], out[55 + seat], out[59 + seat] = count(hand) / 3, hand == 0, power
                out[63 + seat], out[67 + seat] = count(hand & _tops(cards)), count(hand & _bottoms(cards))


@inline
def row_of_seat(state: Array, seat: int) -> int:
    """A seat's row in one state, as in `networks.rows_of_seats`."""
    to_play = state[_SEAT + 1] + 2 * state[_SEAT + 2] + 3 * state[_SEAT + 3]
    return int((seat - to_play) * (1 - 2 * state[_ANTICLOCKWISE]) & 3)
