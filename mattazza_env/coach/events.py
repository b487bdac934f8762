"""Counting named events in rollouts. Every legal card is played to the end of the round in the same weighted deals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mattazza_env.cards import PACK, Card
from mattazza_env.coach.results import Direction, Event, Row
from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import Array
from mattazza_env.search.analysis import RolloutAnalysis
from mattazza_env.search.rollouts import equivalence_classes
from mattazza_env.view import View, engine_array

SMALLEST_COST = 0.01
"""A card that costs less than this much of the chance of winning is never a mistake."""
_CLEAR_ERRORS = 1.5
"""A difference between two cards is clear if it is at least this many standard errors."""

_STEPS = {1: 1, 2: 2, 5: 7.5, 10: math.inf}
"""The steps that percentages are rounded to, each with the largest standard error for which it is used."""

_POINTS = np.array([card.penalty_points for card in PACK])
_LABELS: dict[Event, tuple[str, str]] = {
    "this_trick": ("You take this trick", "{seat} takes this trick"),
    "trick_with_card": ("{card} ends up in one of your tricks", ""),
    "last_trick": ("You take the last trick", ""),
    "no_trick": ("You get a game point for no trick", "{seat} gets a game point for no trick"),
    "most_points": ("You get a game point for the most penalty points", ""),
    "game_point": ("You get a game point", "{seat} gets a game point"),
    "win": ("You win the match", ""),
}
"""For the seat that chooses, and for an opponent."""


class Estimate(NamedTuple):
    """A mean, or a difference between two, with its standard error."""

    value: float
    error: float

    def clearly_above(self, least: float, errors: float = _CLEAR_ERRORS) -> bool:
        return self.value >= max(least, errors * self.error)


def percent(value: float, error: float) -> str:
    """Rounded to a step about as large as the error. Only "never" is 0%, and only "always" is 100%."""
    step = next(step for step, most in _STEPS.items() if 100 * error <= most)
    rounded, half = step * round(100 * value / step), math.ceil(step / 2)
    if rounded == 0 and value > 1e-9:
        return f"<{half}%"
    if rounded == 100 and value < 1 - 1e-9:
        return f">{100 - half}%"
    return f"{rounded}%"


class Rollouts:
    """The finished rounds after each legal card. Arrays are [kinds of card, deals].

    Of cards that do exactly the same, only the first in `cards` is played out, and the others share its figures.
    """

    def __init__(self, view: View, rollout_analysis: RolloutAnalysis, cards: Sequence[Card]) -> None:
        self.view, self._rollout_analysis = view, rollout_analysis
        classes = equivalence_classes(engine_array(view))
        distinct = list(dict.fromkeys(classes[card] for card in cards))
        self._rows = {card: distinct.index(classes[card]) for card in cards}
        played = [next(card for card in cards if classes[card] == kind) for kind in distinct]
        self.ends = ends = rollout_analysis.endings(played, to_end=True)
        size = len(view.seated)
        # Whoever takes a trick leads the next, and after the last trick it is still that seat's turn.
        self._takers = np.dstack([ends["seats"][..., size : 36 + size : size], ends["turn"]])
        start = size * len(view.tricks)
        self.points_in_trick: Array = _POINTS[ends["cards"][..., start : start + size]].sum(axis=-1)
        self.deals, self.exact = len(rollout_analysis.weights), rollout_analysis.samples(self.points_in_trick).exact

    def are_alike(self, card: Card, other: Card) -> bool:
        return self._rows[card] == self._rows[other]

    def count(self, event: Event, seat: int, card: Card | None = None) -> Array:
        """Whether the event happened in each rollout; for "win", its probability given the final scoreboard."""
        ends = self.ends
        scored, has_trick = ends["game_points"][..., seat] > self.view.game_points[seat], ends["tricks_won"][..., seat]
        match event:
            case "this_trick":
                happened = self._takers[..., len(self.view.tricks)] == seat
            case "trick_with_card":
                trick = ends["trick_number"][..., card, None].astype(int) - 1
                happened = np.take_along_axis(self._takers, trick, axis=-1)[..., 0] == seat
            case "last_trick":
                happened = self._takers[..., -1] == seat
            case "no_trick":
                happened = scored & (has_trick == 0)
            case "most_points":
                happened = scored & (has_trick > 0)
            case "game_point":
                happened = scored
            case "win":
                happened = win_chances(self.view.rules.out_at)[*np.moveaxis(ends["game_points"], -1, 0), seat]
        return np.asarray(happened, float)

    def mean(self, values: Array, card: Card) -> float:
        return float(np.average(values[self._rows[card]], weights=self._rollout_analysis.weights))

    def rise(self, values: Array, card: Card, other: Card) -> Estimate:
        """How much higher the mean is after `card` than after `other`. It is paired by deal, so most luck cancels."""
        advantages, errors = self._rollout_analysis.samples(
            values[[self._rows[other], self._rows[card]]].astype(float)
        ).advantages()
        return Estimate(float(advantages[1]), float(errors[1]))

    def chances(self, values: Array) -> dict[Card, Estimate]:
        means, errors = self._rollout_analysis.samples(values).mean_and_error()
        return {card: Estimate(float(means[row]), float(errors[row])) for card, row in self._rows.items()}

    def row(self, cards: Sequence[Card], event: Event, seat: int, better: Direction, card: Card | None = None) -> Row:
        chances = self.chances(counts := self.count(event, seat, card))
        values, errors = zip(*(chances[each] for each in cards), strict=True)
        texts = percents(chances)
        label = _LABELS[event][seat != self.view.seat].format(seat=f"{{{seat}}}", card=f"{{{card}}}")
        if not np.isin(counts.round(9), (0, 1)).all():  # the match goes on after some rollouts, so this is no count
            label += " (estimate)"
        return Row(event, seat, card, label, better, values, errors, tuple(texts[each] for each in cards))


def percents(chances: dict[Card, Estimate]) -> dict[Card, str]:
    """Every card's figure, rounded alike, so that it does not depend on which card it is compared with."""
    error = max(chance.error for chance in chances.values())
    return {card: percent(chance.value, error) for card, chance in chances.items()}
