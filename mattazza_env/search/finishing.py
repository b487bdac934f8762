"""Playing a round out from a view, in guessed deals, with `heuristic` in every seat."""

from typing import Any

import numpy as np

from mattazza_env.engine.chance import draw
from mattazza_env.engine.episodes import scoreboard_index
from mattazza_env.engine.intrinsics import copy_record, count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import LAST_TRICK_POINTS, TABLE, Array, Public, Table
from mattazza_env.engine.match import score_round, trickless
from mattazza_env.engine.play import legal_cards, penalty_points, play_card, round_is_over, suit_of, unplayed
from mattazza_env.players.heuristic import heuristic_card
from mattazza_env.search.determinization import count_deals, new_ways, nth_deal, random_deal_number

RESULT = np.dtype(
    [
        ("chance", np.float64, 40),  # by card: the mean chance of winning the match; 0 if it is not legal
        ("error", np.float64, 40),  # the standard error of that
        ("gain_error", np.float64, 40),  # the standard error of its difference from the chance after `habit`
        ("habit", np.int64),  # the card that `heuristic` would play
    ],
    align=True,
)


@kernel
def play_out(views: Array, seeds: Array, deals: int, chances: Array, results: Array) -> None:
    """Fill a zeroed RESULT for each view. `chances` is [scoreboard, seat]. If few deals fit, it plays each once."""
    ways, hands, table = new_ways(), np.empty(4, np.int64), np.zeros(1, TABLE)
    values = np.empty((40, deals))
    for row in range(len(views)):
        view, result = views[row], results[row]
        total = count_deals(view, ways)
        guesses, exact = min(deals, total), total <= deals
        for guess in range(guesses):
            nth_deal(view, ways, guess if exact else random_deal_number(total, draw(seeds[row], guess)), hands)
            _try_each_card(view, hands, table[0], chances, values[:, guess])
        result.habit = heuristic_card(view.public, view.hand)
        legal = legal_cards(view.public, view.hand)
        while legal:
            card = lowest(legal)
            legal &= legal - 1
            result.chance[card], result.error[card] = _mean_and_error(values[card], values[card], 0, guesses, exact)
            result.gain_error[card] = _mean_and_error(values[card], values[result.habit], 1, guesses, exact)[1]


@inline
def _mean_and_error(values: Array, baseline: Array, weight: int, size: int, exact: bool) -> tuple[float, float]:
    """Of `values - weight * baseline`. One guess says nothing of the spread, so it gets the largest there can be."""
    mean = spread = 0.0
    for guess in range(size):
        mean += values[guess] - weight * baseline[guess]
    mean /= size
    for guess in range(size):
        spread += (values[guess] - weight * baseline[guess] - mean) ** 2
    return mean, 0.0 if exact else 0.5 if size == 1 else np.sqrt(spread / (size - 1) / size)


@inline
def _try_each_card(view: Any, hands: Array, table: Table, chances: Array, values: Array) -> None:
    legal, previous = legal_cards(view.public, view.hand), -1
    while legal:
        card = lowest(legal)
        legal &= legal - 1
        if previous >= 0 and alike(view.public, previous, card):
            values[card] = values[previous]
        else:
            copy_record(table.public, view.public)
            for seat in range(4):
                table.hands[seat] = hands[seat]
            play_card(table, card)
            finish_round(table)
            values[card] = chances[scoreboard_index(table.public), view.seat]
        previous = card


@inline
def alike(public: Public, lower: int, higher: int) -> bool:
    """Whether two cards of one hand do the same: one suit, equal points, and nothing between them that counts."""
    between = (1 << higher) - (2 << lower)
    same = suit_of(lower) == suit_of(higher) and penalty_points(1 << lower) == penalty_points(1 << higher)
    return same and not between & (unplayed(public) | public.trick)


@inline
def finish_round(table: Table) -> None:
    """Play on until it is certain who loses the round, and score it."""
    public = table.public
    while not is_decided(public):
        play_card(table, heuristic_card(public, table.hands[public.turn]))
    score_round(public)


@inline
def is_decided(public: Public) -> bool:
    """Whether it is certain who loses the round."""
    return round_is_over(public) or (public.trick_size == 0 and _is_settled(public))


@inline
def _is_settled(public: Public) -> bool:
    """Everybody has a trick, and nobody can catch the seat with the most penalty points."""
    points = public.penalty_points
    most = max(points[0], points[1], points[2], points[3])
    reach = most - penalty_points(unplayed(public)) - LAST_TRICK_POINTS
    rivals = 0
    for seat in range(4):
        rivals |= (points[seat] >= reach) << seat
    return count(rivals & public.seated) == 1 and not trickless(public)
