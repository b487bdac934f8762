"""The "slots" encoding: a view as features that a plain MLP can learn from, and an action as a slot.

The legal cards fill the first of 13 slots, so that a slot always holds the same kind of card. They are sorted by the
probability that they take this trick, lowest first. Ties, such as all the cards that cannot take it, are sorted by
`power`, highest first. A seat that is not to play has every slot empty.

Each feature is a ratio or a flag, clipped to [0, 1], scaled to its part's range and rounded to fiftieths; int8 holds
the fiftieths. An empty slot is 0 in every part. The scoreboard features are 0 at 0-0-0-0 (unless `out_at` is 1), so a
network that trained only on first rounds keeps its small initial weights for them, and can still play whole matches.

Probabilities assume that each unseen card is equally likely to be with any opponent who may hold its suit. Nothing
here is fitted.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ACES, LAST_TRICK_POINTS, Array, Public
from mattazza_env.engine.play import legal_cards, pack, penalty_points, suit_of, unplayed
from mattazza_env.observation.cards import Part, bounds

SLOTS = 13
"""The most cards that a hand has."""
EMPTY = 40
"""The card of an empty slot. No bitboard has it."""
STEPS = 50
"""Every entry is a whole number of 1 / STEPS."""

# The ranges. An MLP learns much faster when its inputs vary widely and their means are near 0.
_CENTRED, _RARE, _SMALL = (-1, 1), (0, 2), (0, 1)


def _part(name: str, size: int, span: tuple[int, int], meaning: str) -> Part:
    return Part(name, (size,), span[1], meaning, low=span[0])


SLOT_PARTS = (
    _part("filled", SLOTS, _SMALL, "The slot holds a card"),
    _part("takes", SLOTS, _CENTRED, "The probability that it takes this trick, if the others duck when able"),
    _part("unbeatable", SLOTS, _CENTRED, "The probability that it takes this trick, if they overtake when able"),
    _part("power", SLOTS, _CENTRED, "Its `takes` if it were led; 0 if no other seat has its suit"),
    _part("height", SLOTS, _CENTRED, "The unseen cards of its suit that it beats / (all of them + 1)"),
    _part("card_points", SLOTS, _RARE, "Its penalty points / 3"),
    _part("points_taken", SLOTS, _RARE, "`takes` times the trick's expected penalty points / 6"),
    _part("first_trick", SLOTS, _RARE, "`takes`, if the observer has no trick yet"),
    _part("shortness", SLOTS, _CENTRED, "1 / the observer's cards of its suit"),
    _part("guards", SLOTS, _CENTRED, "The observer's lower cards of its suit / 3"),
    _part("suit_unseen", SLOTS, _CENTRED, "The unseen cards of its suit / 8"),
    _part("over_ace", SLOTS, _RARE, "It beats its suit's ace, which is unseen"),
    _part("leading", 1, _CENTRED, "The observer is to lead"),
    _part("following", 1, _CENTRED, "It is to follow suit"),
    _part("discarding", 1, _CENTRED, "It is to play, and has none of the suit that was led"),
    _part("last_to_play", 1, _RARE, "Its card will finish the trick"),
    _part("progress", 1, _CENTRED, "The share of the round's tricks that are finished"),
    _part("last_choice", 1, _RARE, "It has two cards or fewer"),
    _part("trick_points", 1, _RARE, "The penalty points in the open trick / 6"),
    _part("unseen_points", 1, _CENTRED, "The penalty points in the other hands / 32"),
    _part("hand_points", 1, _CENTRED, "The penalty points in its own hand / 16"),
    _part("hand_power", 1, _CENTRED, "The `power` of all its cards together / 4"),
    _part("best_power", 1, _CENTRED, "The highest `power` in its hand"),
    _part("least_power", 1, _CENTRED, "The lowest, in the suits that others have; 1 if there is no such card"),
    _part("has_most", 1, _CENTRED, "Nobody has more penalty points than it has"),
    _part("margin", 1, _RARE, "How many more the worst-off opponent has / 12"),
    _part("excess", 1, _RARE, "How many more it has than that opponent / 12"),
    _part("safe", 1, _RARE, "It has a trick, and could take all the points left without having the most"),
    _part("others_trickless", 1, _CENTRED, "The opponents with no trick / 3"),
    _part("only_one_trickless", 1, _RARE, "It has a trick, and exactly one opponent has none"),
    _part("trickless_to_play", 1, _RARE, "An opponent with no trick has still to play to this one"),
    _part("taker_trickless", 1, _RARE, "An opponent with no trick is winning the open trick"),
    _part("taker_worst", 1, _RARE, "An opponent is winning it, and with it would be the worst off of them"),
    _part("penalty_points", 4, _RARE, "Each seat's penalty points this round / 20"),
    _part("trickless", 4, _CENTRED, "The seats that were dealt in and have no trick"),
    _part("to_play", 4, _CENTRED, "The seats that have still to play to the open trick"),
    _part("taker", 4, _RARE, "The seat that is winning it"),
    _part("game_points", 4, _SMALL, "Each seat's game points / those that put it out"),
    _part("last_chance", 4, _SMALL, "The seats that one more game point would put out"),
    _part("left", 4, _SMALL, "The seat that has left the table"),
)
"""A part with four entries has the observer first, as in the default encoding."""
SIZE = sum(part.size for part in SLOT_PARTS)
_LOW, _HIGH = bounds(SLOT_PARTS)

(
    _FILLED, _TAKES, _UNBEATABLE, _POWER, _HEIGHT, _CARD_POINTS, _POINTS_TAKEN, _FIRST_TRICK, _SHORTNESS, _GUARDS,
    _SUIT_UNSEEN, _OVER_ACE, _LEADING, _FOLLOWING, _DISCARDING, _LAST_TO_PLAY, _PROGRESS, _LAST_CHOICE, _TRICK_POINTS,
    _UNSEEN_POINTS, _HAND_POINTS, _HAND_POWER, _BEST_POWER, _LEAST_POWER, _HAS_MOST, _MARGIN, _EXCESS, _SAFE,
    _OTHERS_TRICKLESS, _ONLY_ONE_TRICKLESS, _TRICKLESS_TO_PLAY, _TAKER_TRICKLESS, _TAKER_WORST, _PENALTY_POINTS,
    _TRICKLESS, _TO_PLAY, _TAKER, _GAME_POINTS, _LAST_CHANCE, _LEFT,
) = itertools.accumulate((part.size for part in SLOT_PARTS[:-1]), initial=0)  # fmt: skip

_LACKS = np.array([[math.prod([1 - 1 / max(holders, 1)] * cards) for cards in range(10)] for holders in range(4)])
"""[holders, cards]: the probability that a given one of a suit's holders has none of so many of its cards."""


class _Others(NamedTuple):
    """The opponents at the table. A set of seats has bit 4 * seat, which lines up with `voids`."""

    unseen: int
    """The cards in their hands."""
    seats: int
    to_play: int
    """Those who have still to play to the open trick."""
    voids: int
    """Bit 4 * seat + suit."""


class _Rivals(NamedTuple):
    """What one card is up against in its suit."""

    lower: int
    higher: int
    holders: int
    """The opponents who may have the suit."""
    to_play: int
    """Those of them who have still to play to the open trick."""


@inline
def _others(public: Public, seat: int, hand: int) -> _Others:
    seats = to_play = voids = 0
    for other in range(4):
        opponent = (public.seated >> other & 1) & (other != seat)
        seats |= opponent << 4 * other
        to_play |= (opponent & (public.played[other] & public.trick == 0)) << 4 * other
        voids |= public.voids[other] << 4 * other
    return _Others(unplayed(public) & ~hand, seats, to_play, voids)


@inline
def _rivals(others: _Others, card: int) -> _Rivals:
    theirs, holders = others.unseen & suit_of(card), others.seats & ~(others.voids >> card // 10)
    lower = count(theirs & ((1 << card) - 1))
    return _Rivals(lower, count(theirs) - lower, count(holders), count(holders & others.to_play))


@inline
def _all_of(prob: float, seats: int) -> float:
    """The probability that something holds for each of up to three seats, as if they were independent."""
    return (prob if seats > 0 else 1.0) * (prob if seats > 1 else 1.0) * (prob if seats > 2 else 1.0)


@inline
def _ducks(rivals: _Rivals) -> float:
    """The probability that one holder can stay under a card: it has a lower one, or none of the suit."""
    return float(1 - _LACKS[rivals.holders, rivals.lower] + _LACKS[rivals.holders, rivals.lower + rivals.higher])


@inline
def _on_top(public: Public, card: int) -> bool:
    return bool((public.led == 0) | (1 << card & public.led > public.trick & public.led))


@inline
def _takes(public: Public, card: int, rivals: _Rivals) -> float:
    return _on_top(public, card) * _all_of(_ducks(rivals), rivals.to_play)


@inline
def _unbeatable(rivals: _Rivals) -> float:
    """The probability that every higher card is with a seat that has played to the trick already."""
    prob = 1.0
    for _ in range(rivals.higher):
        prob *= 1 - rivals.to_play / rivals.holders
    return prob


@inline
def _power(rivals: _Rivals) -> float:
    return (rivals.lower + rivals.higher > 0) * _all_of(_ducks(rivals), rivals.holders)


@inline
def _hundredths(prob: float) -> int:
    return int(100 * prob + 0.5)


@inline
def _first_in_order(public: Public, hand: int, others: _Others, cards: int) -> int:
    """Ties go to the card with more penalty points, then the stronger, then that of the shorter suit."""
    first, least = EMPTY, (101, 0, 0, 0, 0)
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        rivals = _rivals(others, card)
        key = (
            _hundredths(_takes(public, card, rivals)), -_hundredths(_power(rivals)), -penalty_points(1 << card),
            -(card % 10), count(hand & suit_of(card)),
        )  # fmt: skip
        if key < least:
            first, least = card, key
    return first


@inline
def _playable(public: Public, seat: int, hand: int) -> int:
    return legal_cards(public, hand) if seat == public.turn else 0


@inline
def card_of(public: Public, seat: int, hand: int, slot: int) -> int:
    """The card in a slot, or EMPTY."""
    others, cards, card = _others(public, seat, hand), _playable(public, seat, hand), EMPTY
    for _ in range(slot + 1):
        card = _first_in_order(public, hand, others, cards)
        cards &= ~(1 << card)
    return card


@inline
def write_mask(cards: int, out: Array) -> int:
    filled = min(count(cards), SLOTS)
    for slot in range(SLOTS):
        out[slot] = slot < filled
    return (1 << filled) - 1


@inline
def _put(out: Array, place: int, share: float) -> None:
    steps = STEPS * _LOW[place] + int(STEPS * (_HIGH[place] - _LOW[place]) * min(max(share, 0.0), 1.0) + 0.5)
    out[place] = steps if out.itemsize == 1 else steps / STEPS


@inline
def write_observation(public: Public, seat: int, hand: int, out: Array) -> None:
    out[:] = 0
    others, cards = _others(public, seat, hand), _playable(public, seat, hand)
    _write_trick(public, hand, others, cards, out)
    _write_hand(hand, others, out)
    _write_race(public, seat, others, out)
    _write_seats(public, seat, out)
    for slot in range(count(cards)):
        card = _first_in_order(public, hand, others, cards)
        cards ^= 1 << card
        _write_slot(public, hand, others, card, slot, out)


@inline
def _write_slot(public: Public, hand: int, others: _Others, card: int, slot: int, out: Array) -> None:
    bit, suit, rivals = 1 << card, suit_of(card), _rivals(others, card)
    takes, unseen = _takes(public, card, rivals), rivals.lower + rivals.higher
    _put(out, _FILLED + slot, 1)
    _put(out, _TAKES + slot, takes)
    _put(out, _UNBEATABLE + slot, _on_top(public, card) * _unbeatable(rivals))
    _put(out, _POWER + slot, _power(rivals))
    _put(out, _HEIGHT + slot, rivals.lower / (unseen + 1))
    _put(out, _CARD_POINTS + slot, penalty_points(bit) / 3)
    points = penalty_points(public.trick | bit) + _points_to_come(others, card, rivals)
    _put(out, _POINTS_TAKEN + slot, takes * points / 6)
    _put(out, _FIRST_TRICK + slot, takes * (public.tricks_won[public.turn] == 0))
    _put(out, _SHORTNESS + slot, 1 / count(hand & suit))
    _put(out, _GUARDS + slot, count(hand & suit & (bit - 1)) / 3)
    _put(out, _SUIT_UNSEEN + slot, unseen / 8)
    _put(out, _OVER_ACE + slot, others.unseen & suit & ACES & (bit - 1) != 0)


@inline
def _points_to_come(others: _Others, card: int, rivals: _Rivals) -> float:
    """From the seats still to play, if each throws an average lower card of the suit, or lacking it, of the others."""
    lower, rest = others.unseen & suit_of(card) & ((1 << card) - 1), others.unseen & ~suit_of(card)
    following = rivals.to_play * (1 - _LACKS[rivals.holders, rivals.lower + rivals.higher])
    return float(following * _mean_points(lower) + (count(others.to_play) - following) * _mean_points(rest))


@inline
def _mean_points(cards: int) -> float:
    return penalty_points(cards) / max(count(cards), 1)


@inline
def _write_trick(public: Public, hand: int, others: _Others, playable: int, out: Array) -> None:
    _put(out, _LEADING, (playable != 0) & (public.led == 0))
    _put(out, _FOLLOWING, playable & public.led != 0)
    _put(out, _DISCARDING, (public.led != 0) & (playable & ~public.led != 0))
    _put(out, _LAST_TO_PLAY, (playable != 0) & (others.to_play == 0))
    _put(out, _PROGRESS, public.tricks_done / (count(pack(public)) // public.players))
    _put(out, _LAST_CHOICE, count(hand) <= 2)
    _put(out, _TRICK_POINTS, penalty_points(public.trick) / 6)
    _put(out, _UNSEEN_POINTS, penalty_points(others.unseen) / 32)


@inline
def _write_hand(hand: int, others: _Others, out: Array) -> None:
    _put(out, _HAND_POINTS, penalty_points(hand) / 16)
    total, best, least = 0.0, 0.0, 1.0
    while hand:
        rivals = _rivals(others, lowest(hand))
        hand &= hand - 1
        power = _power(rivals)
        total, best = total + power, max(best, power)
        least = min(least, power) if rivals.lower + rivals.higher else least
    _put(out, _HAND_POWER, total / 4)
    _put(out, _BEST_POWER, best)
    _put(out, _LEAST_POWER, least)


@inline
def _write_race(public: Public, seat: int, others: _Others, out: Array) -> None:
    """Who is on course to lose the round. Opponents go by role, which reads the same with three players and four."""
    worst = trickless = 0
    for other in range(4):
        if others.seats >> 4 * other & 1:
            worst = max(worst, public.penalty_points[other])
            trickless |= (public.tricks_won[other] == 0) << 4 * other
    margin, has_trick = worst - public.penalty_points[seat], public.tricks_won[seat] > 0
    left = unplayed(public) | public.trick
    _put(out, _HAS_MOST, margin <= 0)
    _put(out, _MARGIN, margin / 12)
    _put(out, _EXCESS, -margin / 12)
    _put(out, _SAFE, has_trick & (margin > penalty_points(left) + LAST_TRICK_POINTS * (left != 0)))
    _put(out, _OTHERS_TRICKLESS, count(trickless) / 3)
    _put(out, _ONLY_ONE_TRICKLESS, has_trick & (count(trickless) == 1))
    _put(out, _TRICKLESS_TO_PLAY, trickless & others.to_play != 0)
    if public.trick and public.taker != seat:
        _put(out, _TAKER_TRICKLESS, public.tricks_won[public.taker] == 0)
        _put(out, _TAKER_WORST, public.penalty_points[public.taker] + penalty_points(public.trick) >= worst)


@inline
def _write_seats(public: Public, seat: int, out: Array) -> None:
    for row in range(4):
        other = (seat + row * public.step) & 3
        seated = public.seated >> other & 1
        _put(out, _PENALTY_POINTS + row, public.penalty_points[other] / 20)
        _put(out, _TRICKLESS + row, seated & (public.tricks_won[other] == 0))
        _put(out, _TO_PLAY + row, seated & (public.played[other] & public.trick == 0))
        _put(out, _TAKER + row, (public.trick != 0) & (public.taker == other))
        _put(out, _GAME_POINTS + row, public.game_points[other] / public.out_at)
        _put(out, _LAST_CHANCE + row, public.game_points[other] == public.out_at - 1)
        _put(out, _LEFT + row, not seated)


@kernel
def write_observations(views: Array, out: Array) -> None:
    for row in range(len(views)):
        write_observation(views[row].public, views[row].seat, views[row].hand, out[row])


@kernel
def write_masks(views: Array, out: Array) -> None:
    for row in range(len(views)):
        write_mask(_playable(views[row].public, views[row].seat, views[row].hand), out[row])
