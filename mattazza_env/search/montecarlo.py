"""The `montecarlo` bot: it rolls each legal card out in the same uniform deals, with `heuristic` in every seat.

`heuristic` is compiled, so the bot's rollouts and their statistics run in one kernel, on the same rules as
`rollouts.rollout`. That is 1.6 times as fast as calling `rollout`, which an analysis for the coach does.
"""

import math
from typing import Any

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.chance import Key, draw
from mattazza_env.engine.episodes import scoreboard_index, win_chances
from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import TABLE, Array, Table
from mattazza_env.engine.match import score_round
from mattazza_env.engine.play import legal_cards, play_card
from mattazza_env.players.checks import check_batch
from mattazza_env.players.heuristic import HeuristicPlayer, heuristic_card, heuristic_cards
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.search.analysis import RolloutAnalysis
from mattazza_env.search.determinization import (
    count_deals,
    new_count_table,
    nth_deal,
    random_deal_number,
    uniform_deals,
)
from mattazza_env.search.opponent_model import OpponentModel
from mattazza_env.search.policy_value import PolicyValue
from mattazza_env.search.rollouts import are_equivalent, is_decided, set_table
from mattazza_env.support.checks import check_integer
from mattazza_env.view import View, Views, engine_array

DEFAULT_DEALS = 64
MOST_DEALS = 100_000

_CAUTION = 0.5
"""A card must beat the choice of `heuristic` by this many standard errors to be played instead."""
_TIE_BREAK = 1e-9
"""So that `heuristic` decides among cards that did equally well."""
_TEMPERATURE = 0.01
"""In an analysis, a card that is worth this much less gets 1/e of the preference."""
_DEALS_A_CALL = 4096
"""Ctrl-C waits for a running kernel, so each call gets about a tenth of a second of work."""

_RESULT = np.dtype(
    [
        ("value", np.float64, 40),  # by card: the mean probability of winning the match; 0 if it is not legal
        ("error", np.float64, 40),  # the standard error of that
        ("advantage_error", np.float64, 40),  # the standard error of its difference from the value of `baseline`
        ("baseline", np.int64),  # the card that `heuristic` would play
    ],
    align=True,
)


class MonteCarloPlayer(Player):
    """Samples the hidden hands `deals` times for each decision, and plays the round out as `heuristic` would."""

    thread_safe = True

    def __init__(self, deals: int = DEFAULT_DEALS) -> None:
        self._deals = check_integer("the number of sampled deals", deals, 1, MOST_DEALS)
        self.name = "montecarlo" if self._deals == DEFAULT_DEALS else f"montecarlo:{self._deals}"

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, masks = check_batch(views, seeds), views.action_masks()
        cards: Array = masks.argmax(axis=1)
        free = np.flatnonzero(masks.sum(axis=1) > 1)
        cards[free] = _scores(self._results(array[free], seeds[free]), masks[free]).argmax(axis=1)
        return cards

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        views, seeds = batch_of_one(view, rng)
        results = self._results(engine_array(views), seeds)
        preferences = preferences_from(_scores(results, views.action_masks())[0])
        rows = np.stack([preferences, results["value"][0], results["error"][0]], axis=1).tolist()
        return ranked({card: Advice(*rows[card]) for card in view.legal_cards})

    def analyse_rollouts(self, view: View, seed: int, budget_scale: int) -> RolloutAnalysis:
        view_array, rng = engine_array(view), np.random.default_rng(seed)
        max_deals = math.ceil(budget_scale * self._deals / 4)
        model = OpponentModel.from_policy(_Heuristic(HeuristicPlayer()), seed)
        return RolloutAnalysis(view_array, model, uniform_deals(view_array, max_deals, rng), max_deals, rng)

    def _results(self, views: Array, seeds: Array) -> Array:
        results = np.zeros(len(views), _RESULT)
        limits, size = views["public"]["out_at"], max(1, _DEALS_A_CALL // self._deals)
        for out_at in set(limits.tolist()):
            payoffs, rows = win_chances(out_at).reshape(-1, 4), np.flatnonzero(limits == out_at)
            for piece in np.split(rows, range(size, len(rows), size)):
                filled = results[piece]
                _evaluate(views[piece], seeds[piece], self._deals, payoffs, filled)
                results[piece] = filled
        return results


class _Heuristic(PolicyValue):
    def rollout_cards(self, views: Array, seed: Key) -> Array:
        """Finding equal views and checking the answers would take longer than the bot does."""
        return heuristic_cards(views)


def preferences_from(values: Array) -> Array:
    """A sharp softmax, from the cards' values to the preferences of an analysis."""
    odds = np.exp((values - values.max()) / _TEMPERATURE)
    preferences: Array = odds / odds.sum()
    return preferences


def _scores(results: Array, masks: Array) -> Array:
    """[views, 40]: a lower confidence bound on each card's value."""
    scores: Array = results["value"] - _CAUTION * results["advantage_error"]
    scores[np.arange(len(scores)), results["baseline"]] += _TIE_BREAK
    return np.where(masks, scores, -np.inf)


@kernel
def _evaluate(views: Array, seeds: Array, deals: int, payoffs: Array, results: Array) -> None:
    """Fill a zeroed result for each view. `payoffs` is [scoreboard, seat]. If few deals fit, it plays each once."""
    counts, hands, table = new_count_table(), np.empty(4, np.int64), np.zeros(1, TABLE)
    values = np.empty((40, deals))
    for row in range(len(views)):
        view, result = views[row], results[row]
        total = count_deals(view, counts)
        size, exact = min(deals, total), total <= deals
        for deal in range(size):
            nth_deal(view, counts, deal if exact else random_deal_number(total, draw(seeds[row], deal)), hands)
            _roll_each_card_out(view, hands, table[0], payoffs, values[:, deal])
        result.baseline = heuristic_card(view.public, view.hand)
        legal = legal_cards(view.public, view.hand)
        while legal:
            card, legal = lowest(legal), legal & legal - 1
            result.value[card], result.error[card] = _mean_and_error(values[card], values[card], 0, size, exact)
            result.advantage_error[card] = _mean_and_error(values[card], values[result.baseline], 1, size, exact)[1]


@inline
def _mean_and_error(values: Array, baseline: Array, weight: int, size: int, exact: bool) -> tuple[float, float]:
    """Of `values - weight * baseline`. One deal says nothing of the spread, so it gets the largest possible error."""
    mean = spread = 0.0
    for deal in range(size):
        mean += values[deal] - weight * baseline[deal]
    mean /= size
    for deal in range(size):
        spread += (values[deal] - weight * baseline[deal] - mean) ** 2
    return mean, 0.0 if exact else 0.5 if size == 1 else np.sqrt(spread / (size - 1) / size)


@inline
def _roll_each_card_out(view: Any, hands: Array, table: Table, payoffs: Array, values: Array) -> None:
    legal, previous, public = legal_cards(view.public, view.hand), -1, table.public
    while legal:
        card, legal = lowest(legal), legal & legal - 1
        if previous >= 0 and are_equivalent(view.public, previous, card):
            values[card] = values[previous]
        else:
            set_table(table, view, hands)
            play_card(table, card)
            while not is_decided(public):
                play_card(table, heuristic_card(public, table.hands[public.turn]))
            score_round(public)
            values[card] = payoffs[scoreboard_index(public), view.seat]
        previous = card
