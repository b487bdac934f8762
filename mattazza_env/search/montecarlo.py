"""The `montecarlo` bot: it plays each legal card out in the same guessed deals, and keeps the one that did best."""

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import Array
from mattazza_env.players.checks import check_batch
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Advice, Player, Randomness, batch_of_one, ranked
from mattazza_env.search.belief import uniform_deals
from mattazza_env.search.finishing import RESULT, play_out
from mattazza_env.search.guide import Guide
from mattazza_env.search.study import Study
from mattazza_env.support.checks import check_integer
from mattazza_env.view import View, Views, engine_array

DEFAULT_DEALS = 64
MOST_DEALS = 100_000

CAUTION = 0.5
"""A card must beat the choice of `heuristic` by this many standard errors to be played instead."""
_TIE_BREAK = 1e-9
"""So that `heuristic` decides among cards that did equally well."""
_TEMPERATURE = 0.01
"""A card that scores this much less gets 1/e of the preference."""
_DEALS_A_CALL = 4096
"""Ctrl-C waits for a running kernel, so each call gets about a tenth of a second of work."""


class MonteCarloPlayer(Player):
    """Guesses the hidden hands `deals` times for each decision, and plays the round out as `heuristic` would."""

    thread_safe = True

    def __init__(self, deals: int = DEFAULT_DEALS) -> None:
        self._deals = check_integer("the number of guessed deals", deals, 1, MOST_DEALS)
        self.name = "montecarlo" if self._deals == DEFAULT_DEALS else f"montecarlo:{self._deals}"

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, masks = check_batch(views, seeds), views.action_masks()
        cards: Array = masks.argmax(axis=1)
        free = np.flatnonzero(masks.sum(axis=1) > 1)
        cards[free] = _scores(self._play_out(array[free], seeds[free]), masks[free]).argmax(axis=1)
        return cards

    def analyse(self, view: View, rng: Randomness = None) -> dict[Card, Advice]:
        views, seeds = batch_of_one(view, rng)
        results = self._play_out(engine_array(views), seeds)
        scores = _scores(results, views.action_masks())[0]
        odds = np.exp((scores - scores.max()) / _TEMPERATURE)
        columns = np.stack([odds / odds.sum(), results["chance"][0], results["error"][0]], axis=1).tolist()
        return ranked({card: Advice(*columns[card]) for card in view.legal_cards})

    def study(self, view: View, seed: int, effort: int) -> Study:
        array, rng, deals = engine_array(view), np.random.default_rng(seed), effort * self._deals
        return Study(array, Guide(HeuristicPlayer()), uniform_deals(array, deals, rng), deals, rng)

    def _play_out(self, views: Array, seeds: Array) -> Array:
        results = np.zeros(len(views), RESULT)
        limits, size = views["public"]["out_at"], max(1, _DEALS_A_CALL // self._deals)
        for out_at in set(limits.tolist()):
            chances, rows = win_chances(out_at).reshape(-1, 4), np.flatnonzero(limits == out_at)
            for piece in np.split(rows, range(size, len(rows), size)):
                filled = results[piece]
                play_out(views[piece], seeds[piece], self._deals, chances, filled)
                results[piece] = filled
        return results


def _scores(results: Array, masks: Array) -> Array:
    """[views, 40]: what each card is worth, allowing for luck in the guesses."""
    scores: Array = results["chance"] - CAUTION * results["gain_error"]
    scores[np.arange(len(scores)), results["habit"]] += _TIE_BREAK
    return np.where(masks, scores, -np.inf)
