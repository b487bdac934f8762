"""The tensors of `policy.features`, from int8 rows. In memory they lie as the compiled trunk reads them."""

import itertools

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.intrinsics import count, highest, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, Array
from mattazza_env.engine.play import penalty_points
from mattazza_env.observation.cards import STATE_PARTS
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
    _SEATED, _, _LEADER, _, _, _, _, _OTHER_HANDS, _SEAT,
) = itertools.accumulate((part.size for part in STATE_PARTS[:-1]), initial=0)  # fmt: skip

_BITS = (np.arange(ONE_SUIT + 1)[:, None] >> np.arange(10) & 1).astype(np.float32)
_BELOW, _ABOVE = _BITS @ np.triu(np.ones((10, 10), np.float32), 1), _BITS @ np.tril(np.ones((10, 10), np.float32), -1)
_POWER = (_BELOW + 0.25) / (_BELOW + _ABOVE + 0.5)
"""[the cards of a suit, strength]: about the share of them that a card beats."""


def policy_features(observations: Tensor) -> Features:
    size = len(observations)
    suits, table = np.empty((4, size, SUIT_FEATURES), np.float32), np.empty((size, TABLE_FEATURES), np.float32)
    cards = np.empty((CARD_FEATURES, 4, 10, size), np.float32)
    write_policy_features(observations.contiguous().numpy(), suits, table, cards)
    return Features(*map(torch.from_numpy, (cards.reshape(CARD_FEATURES, 40, size).T, suits.swapaxes(0, 1), table)))


def critic_features(states: Tensor) -> tuple[Tensor, Tensor]:
    size = len(states)
    suits = np.empty((4, size, CRITIC_SUIT_FEATURES), np.float32)
    table = np.empty((size, CRITIC_TABLE_FEATURES), np.float32)
    _critic(states.contiguous().numpy(), suits, table)
    return torch.from_numpy(suits.swapaxes(0, 1)), torch.from_numpy(table)


@inline
def _cards(row: Array, start: int) -> int:
    """The bitboard of the 40 entries from `start` that are not 0."""
    cards = 0
    for card in range(40):
        cards |= (row[np.uint64(start + card)] != 0) << card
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


@kernel
def _table(row: Array, out: Array) -> int:
    """Returns the bitboard of the card that is winning the open trick."""
    trick = led = most = taken = 0
    for seat in range(4):
        trick |= _cards(row, _TRICK + 40 * seat)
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
    size = max(count(_cards(row, _HAND)), 1)
    out[36], out[37], out[38], out[39] = penalty_points(trick) / 3, size / 5, 2 / size, (35 - taken) / 20
    return winning


@kernel
def write_policy_features(observations: Array, suits: Array, table: Array, cards: Array) -> None:
    for place in range(len(observations)):
        row = observations[place]
        winner, held = _table(row, table[place]), _cards(row, _HAND)
        seen = held | _cards(row, _TRICK_NUMBER) | _cards(row, _REMOVED)
        for suit in range(4):
            out, shift = suits[suit, place], 10 * suit
            hand, unseen, winning = held >> shift & ONE_SUIT, ~seen >> shift & ONE_SUIT, winner >> shift & ONE_SUIT
            top, bottom = _tops(unseen), _bottoms(unseen)
            _spread(out, 0, hand)
            _spread(out, 10, unseen)
            _spread(out, 20, winning)
            power = np.float32(0)
            for strength in range(10):
                out[30 + strength] = _BITS[hand, strength] * _POWER[unseen, strength]
                power += out[30 + strength]
                cards[0, suit, strength, place] = 2 * _POWER[unseen, strength]
            out[43], out[44], out[45] = row[_LED_SUIT + suit], count(hand) / 3, count(unseen) / 4
            out[46], out[47] = hand == 0, unseen == 0
            out[48], out[49], out[50] = count(hand & top), count(hand & bottom), power
            for seat in range(1, 4):
                out[39 + seat] = row[_VOIDS + 4 * seat + suit]
                for strength in range(10):
                    card = 40 * seat + shift + strength
                    played = row[np.uint64(_PLAYED + card)] + row[np.uint64(_TRICK + card)]
                    out[np.uint64(41 + 10 * seat + strength)] = played

            beats, ducks = (-2 * winning, winning - 1) if winning else (0, 0)
            highest_duck, lowest_beater = ducks & _tops(hand & ducks), beats & _bottoms(hand & beats)
            for feature, bits in enumerate(
                (top, bottom, beats, _tops(hand), _bottoms(hand), highest_duck, lowest_beater)
            ):
                for strength in range(10):
                    cards[feature + 1, suit, strength, place] = _BITS[bits & ONE_SUIT, strength]


@kernel
def _critic(states: Array, suits: Array, table: Array) -> None:
    hands = np.empty(4, np.int64)
    for place in range(len(states)):
        row, live = states[place], 0
        winner = _table(row, table[place])
        for seat in range(4):
            table[place, TABLE_FEATURES + seat] = row[_SEAT + seat]
            hands[seat] = _cards(row, _OTHER_HANDS + 40 * (seat - 1) if seat else _HAND)
            live |= hands[seat]
        for suit in range(4):
            out, cards = suits[suit, place], live >> 10 * suit & ONE_SUIT
            _spread(out, 40, winner >> 10 * suit)
            out[50] = row[_LED_SUIT + suit]
            for seat in range(4):
                hand, power = hands[seat] >> 10 * suit & ONE_SUIT, np.float32(0)
                for strength in range(10):
                    out[4 * strength + seat] = _BITS[hand, strength]
                    power += _BITS[hand, strength] * _POWER[cards, strength]
                out[51 + seat], out[55 + seat], out[59 + seat] = count(hand) / 3, hand == 0, power
                out[63 + seat], out[67 + seat] = count(hand & _tops(cards)), count(hand & _bottoms(cards))
