"""Whom the coach asks, and what it asks a judge."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.players.player import Advice, Player, consult
from mattazza_env.search.belief import uniform_deals
from mattazza_env.search.guide import Guide
from mattazza_env.search.player import SearchPlayer
from mattazza_env.search.study import Study
from mattazza_env.specs.loading import PlayerLike, installed_ladder, load_player
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import View, engine_array

QUICK_JUDGE = "montecarlo:256"
"""It needs no network."""
REPEATS = 16
"""The analyses from which a judge that is no `search:` compares two cards."""
_UNIFORM_DEALS = 400


class Estimate(NamedTuple):
    """A chance of winning the match, or a difference between two, with its standard error."""

    value: float
    error: float


def default_coach() -> str:
    """The strongest player, which searches on the strongest shipped policy; the quick judge if none is installed."""
    return next((rung.name for rung in reversed(installed_ladder()) if rung.improves), QUICK_JUDGE)


def load_coach(spec: PlayerLike | None = None) -> Player:
    return load_player(default_coach() if spec is None else spec)


def first_look(player: Player, view: View, seed: int) -> dict[Card, Advice]:
    """The player's advice, best first. Hints and reviews both start here, so a review knows what the hint was."""
    advice = consult(player, view.with_memory({}), derive_seed(seed, "advice"))  # it is no move, and leaves no trace
    return dict(sorted(advice.items(), key=lambda item: (-item[1].preference, -(item[1].win_chance or 0))))


def known_chances(advice: dict[Card, Advice]) -> dict[Card, Estimate]:
    return {
        card: Estimate(float(entry.win_chance), float(entry.error or 0))
        for card, entry in advice.items()
        if entry.win_chance is not None
    }


def all_chances(judge: Player, advice: dict[Card, Advice]) -> dict[Card, Estimate]:
    """In the order of the judge's advice."""
    if len(chances := known_chances(advice)) < len(advice):
        raise PlayerSpecError(
            f"{judge.name} gives no win chances, so it cannot judge a card: "
            f"use a player that searches, such as {QUICK_JUDGE} or {default_coach()}"
        )
    return chances


def study(judge: Player, view: View, seed: int, effort: int) -> Study:
    """The judge's own playouts if it is a search, and else those of `montecarlo`."""
    if isinstance(judge, SearchPlayer):
        return judge.study(view, seed, effort)
    array, rng = engine_array(view), np.random.default_rng(seed)
    return Study(array, Guide(HeuristicPlayer()), uniform_deals(array, _UNIFORM_DEALS, rng), _UNIFORM_DEALS, rng)


def compare(judge: Player, view: View, cards: tuple[Card, Card], fresh: Study, seed: int) -> tuple[Estimate, Estimate]:
    """The chance after the first card, and how much the second adds. Both meet the same guesses, so luck cancels."""
    if isinstance(judge, SearchPlayer):
        found = fresh.chances(cards)
        (chances, errors), (leads, lead_errors) = found.chances(), found.leads()
        return Estimate(float(chances[0]), float(errors[0])), Estimate(float(leads[1]), float(lead_errors[1]))
    looks = [consult(judge, view.with_memory({}), derive_seed(seed, repeat)) for repeat in range(REPEATS)]
    pairs = [[all_chances(judge, look)[card] for card in cards] for look in looks]
    gaps = [Estimate(second.value - first.value, math.hypot(first.error, second.error)) for first, second in pairs]
    return _mean([first for first, _ in pairs]), _mean(gaps)


def _mean(estimates: list[Estimate]) -> Estimate:
    """Repeats that all agree are one estimate, with the error that the judge gave it: it may be deaf to the seed."""
    values = [estimate.value for estimate in estimates]
    if len(set(estimates)) == 1:
        return estimates[0]
    return Estimate(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))
