"""Rollouts: playing a round on from copies of a position. Search, the coach and the trainer's `vine` all use these.

A rollout is an engine table. It is finished as soon as it is certain who loses the round: the round is then scored,
so the table's game points are those that the next round would start from.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from mattazza_env.engine.intrinsics import copy_record, count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import LAST_TRICK_POINTS, TABLE, VIEW, Array, Public, Table
from mattazza_env.engine.match import score_round, trickless
from mattazza_env.engine.play import (
    legal_cards,
    legal_now,
    penalty_points,
    play_card,
    round_is_over,
    suit_of,
    unplayed,
)

RolloutPolicy: TypeAlias = Callable[[Array], Array]
"""From an array of VIEW to a legal card for each view. The cards are not checked."""

WHOLE_ROUND = 40
"""A depth at which every rollout finishes."""


def rollout(
    tables: Array,
    cards: Array,
    policies: Sequence[RolloutPolicy],
    policy_index: Array,
    depth: int,
    *,
    to_end: bool = False,
) -> Array:
    """Play `cards[i]` at `tables[i]`, in place, and then up to `depth` decisions. Returns the rows left unfinished.

    `policy_index` is int64[tables, 4]: the index in `policies` of each seat's policy. Forced cards are not decisions.
    With `to_end`, a round is played to its last card even if its loser is certain earlier.
    """
    rows, cards, stops = np.arange(len(tables)), np.array(cards, np.int64), np.empty(len(policies), np.int64)
    for decision in range(depth + 1):
        views = np.empty(len(rows), VIEW)
        rows = _step(tables, rows, cards, policy_index, to_end, views, stops)
        if decision == depth or not len(rows):
            break
        start = 0
        for policy, stop in zip(policies, stops.tolist(), strict=True):
            if stop > start:
                cards[start:stop] = policy(views[start:stop])
            start = stop
    return rows


@kernel
def _step(
    tables: Array, rows: Array, cards: Array, policy_index: Array, to_end: bool, views: Array, stops: Array
) -> Array:
    """Play a card in each row. Returns the unfinished rows, grouped by the policy that is to play, and their `views`.

    Each policy's group ends at its entry in `stops`.
    """
    to_play = np.full(len(rows), -1)
    for place, row in enumerate(rows):
        if not _play_until_decision(tables[row], cards[place], to_end):
            to_play[place] = policy_index[row, tables[row].public.turn]
    unfinished, size = np.empty(len(rows), np.int64), 0
    for policy in range(len(stops)):
        for place, row in enumerate(rows):
            if to_play[place] == policy:
                table, view = tables[row], views[size]
                view.seat, view.hand = table.public.turn, table.hands[table.public.turn]
                copy_record(view.public, table.public)
                unfinished[size] = row
                size += 1
        stops[policy] = size
    return unfinished[:size]


@inline
def _play_until_decision(table: Table, card: int, to_end: bool) -> bool:
    """Play the card and any forced cards after it. Returns whether that finished the rollout."""
    while True:
        play_card(table, card)
        if round_is_over(table.public) or (not to_end and is_decided(table.public)):
            score_round(table.public)
            return True
        if count(legal_now(table)) > 1:
            return False
        card = lowest(legal_now(table))


@inline
def is_decided(public: Public) -> bool:
    """Whether it is certain who loses the round."""
    return round_is_over(public) or (public.trick_size == 0 and _has_certain_loser(public))


@inline
def _has_certain_loser(public: Public) -> bool:
    """Everybody has a trick, and nobody can catch the seat with the most penalty points."""
    points = public.penalty_points
    most = max(points[0], points[1], points[2], points[3])
    reach = most - penalty_points(unplayed(public)) - LAST_TRICK_POINTS
    rivals = 0
    for seat in range(4):
        rivals |= (points[seat] >= reach) << seat
    return count(rivals & public.seated) == 1 and not trickless(public)


def determinized_tables(view_array: Array, hands: Array, copies: int) -> Array:
    """TABLE[copies * deals]: the view's position with each of `hands` [deals, 4], `copies` times."""
    tables = np.empty(copies * len(hands), TABLE)
    _set_tables(view_array, hands, tables)
    return tables


@kernel
def _set_tables(view_array: Array, hands: Array, tables: Array) -> None:
    for row in range(len(tables)):
        set_table(tables[row], view_array[0], hands[row % len(hands)])


@inline
def set_table(table: Table, view: Any, hands: Array) -> None:
    copy_record(table.public, view.public)
    for seat in range(4):
        table.hands[seat] = hands[seat]


@inline
def are_equivalent(public: Public, lower: int, higher: int) -> bool:
    """Whether two cards of one hand have the same effect: one suit, equal points, and no live card between them."""
    between = (1 << higher) - (2 << lower)
    same = suit_of(lower) == suit_of(higher) and penalty_points(1 << lower) == penalty_points(1 << higher)
    return same and not between & (unplayed(public) | public.trick)


@kernel
def equivalence_classes(view_array: Array) -> Array:
    """By card: the lowest legal card that is equivalent to it, or -1 if it is not legal."""
    classes = np.full(40, -1)
    legal, previous = legal_cards(view_array[0].public, view_array[0].hand), -1
    while legal:
        card = lowest(legal)
        legal &= legal - 1
        is_equivalent = previous >= 0 and are_equivalent(view_array[0].public, previous, card)
        classes[card] = classes[previous] if is_equivalent else card
        previous = card
    return classes
