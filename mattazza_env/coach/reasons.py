"""Saying why one card is better than another, from what happens when both are played out in the same deals.

A reason is a sentence or two, addressed to the seat that chooses. Cards are in it as their text, such as QD, and
nothing else in it looks like that, so a front end can write them as its pack does.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from mattazza_env.cards import PACK, Card
from mattazza_env.coach.players import Estimate
from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import Array
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.search.kernels import kinds_of_card
from mattazza_env.search.study import Study
from mattazza_env.support.checks import listing
from mattazza_env.view import View, engine_array

SMALLEST_MISTAKE = 0.01
"""A card that costs less of the chance of winning is not worth a word."""
_SMALLEST_GAP = 0.03
"""An outcome is a reason only if the cards differ in it by this share of the deals, and by its standard error."""
_MAIN_SHARE = 2 / 3
"""One way of losing the round is named alone if it makes this much of the difference."""

_CARD = re.compile(rf"\b({'|'.join(map(str, PACK))})\b")
_NO_TRICK = "you then end with no trick"
_POINTS = np.array([card.penalty_points for card in PACK])
_NEIGHBOURS = {1: "the player on your left", 2: "the player across", 3: "the player on your right"}

T = TypeVar("T")


def with_cards(reason: str, write: Callable[[Card], T]) -> list[str | T]:
    """The parts of a reason, with each card as `write` gives it."""
    return [write(Card(part)) if place % 2 else part for place, part in enumerate(_CARD.split(reason))]


class _Outcome(NamedTuple):
    """Something that happens in a share of the deals, after the first card and after the second."""

    clause: str
    shares: tuple[float, float]
    gap: float = 0
    """By how much of the deals the first card does better in this."""
    is_clear: bool = False

    def __str__(self) -> str:
        return f"{self.clause} in {self.shares[0]:.0%} of deals"


def why_best(view: View, study: Study, chances: dict[Card, Estimate]) -> str:
    """For the first of the legal cards, against the highest-ranked that is worse, or else against the runner-up."""
    best, kinds = next(iter(chances)), kinds_of_card(engine_array(view))
    rivals = [card for card in chances if kinds[card] != kinds[best]]
    worse = [card for card in rivals if chances[best].value - chances[card].value >= SMALLEST_MISTAKE]
    rival = (worse or rivals or [best])[0]
    playouts = _Playouts(view, study, (best, rival))
    if not rivals:
        twins = [card for card in chances if card != best]
        same = f" {listing(twins)} would do just the same." if twins else ""
        return f"{playouts.trick(0)}, and {playouts.defeat()}.{same}"
    return playouts.comparison((chances[best].value, chances[rival].value))


def why_better(view: View, study: Study, better: Card, played: Card, chances: tuple[float, float]) -> str:
    """`chances` are those of winning after each."""
    return _Playouts(view, study, (better, played)).comparison(chances)


class _Playouts:
    """What became of two cards."""

    def __init__(self, view: View, study: Study, cards: tuple[Card, Card]) -> None:
        self._view, self._study, self._cards = view, study, cards
        self._ends = ends = study.endings(cards[:1])[[0, 0]] if cards[0] == cards[1] else study.endings(cards)
        start = len(view.plays) - len(view.trick)
        end = start + len(view.seated)
        # Whoever takes a trick leads the next.
        taker = np.where(ends["plays"] > end, ends["seats"][..., min(end, 39)], ends["turn"])
        self._takes = self._shares(taker == view.seat)
        self._points = self._shares((taker == view.seat) * _POINTS[ends["cards"][..., start:end]].sum(axis=-1), 15)
        self._scorers = ends["game_points"] > view.game_points

    def _shares(self, values: Array, most: int = 1) -> tuple[float, float]:
        first, second = most * self._study.evidence(values / most).chances()[0]
        return float(first), float(second)

    def _outcome(self, clause: str, happens: Array, *, welcome: bool = False) -> _Outcome:
        leads, errors = self._study.evidence(happens.astype(float)).leads()
        gap = float(-leads[1] if welcome else leads[1])
        return _Outcome(clause, self._shares(happens), gap, gap >= max(_SMALLEST_GAP, errors[1]))

    def comparison(self, chances: tuple[float, float]) -> str:
        rival, tricks = self._cards[1], [self._trick(place, "it") for place in range(2)]
        if self._view.seat not in read_scoreboard(self._view.game_points, self._view.rules).standing:
            return f"{self.trick(0)}, and {rival} {tricks[1]}. You are out, so neither changes your result."
        outcome = self._main_difference() if chances[0] > chances[1] else None
        if outcome is None and abs(chances[0] - chances[1]) < SMALLEST_MISTAKE:
            return f"{self.trick(0)}, and {self.defeat()}. {rival} is about as good for your chance of winning."
        outcome = outcome or _Outcome("you then go on to win the match", chances)
        if outcome.clause == _NO_TRICK and math.isclose(self._takes[0], 1):
            risk = outcome._replace(shares=outcome.shares[::-1])
            return f"{self.trick(0)}, so you have the trick that you need. {rival} {tricks[1]}, and {risk}."
        other = f"After {rival}" if tricks[0] == tricks[1] else f"{rival} {tricks[1]}, and then"
        return f"{self.trick(0)}, and {outcome}. {other} it is {outcome.shares[1]:.0%}."

    def trick(self, place: int) -> str:
        return f"{self._cards[place]} {self._trick(place, 'this trick')}"

    def _trick(self, place: int, noun: str) -> str:
        share = self._takes[place]
        if not (tenths := round(10 * share)):
            return f"{'hardly ever takes' if share else 'does not take'} {noun}"
        points = round(self._points[place] / share)
        often = f" {tenths} time{'s' * (tenths > 1)} in 10" if tenths < 10 else " nearly always" * (share < 1 - 1e-9)
        is_last = len(self._view.trick) == len(self._view.seated) - 1
        if len(self._view.hand) == 1:
            return f"takes {noun}{often}"
        price = f"{'about ' * (not is_last)}{points}" if points else "hardly any" if self._points[place] else "no"
        return f"takes {noun}{often}, with {price} penalty point{'s' * (points != 1)}"

    def defeat(self) -> _Outcome:
        return self._outcome("you then lose the round", self._scorers[..., self._view.seat])

    def _main_difference(self) -> _Outcome | None:
        """What does most to make the first card better: how you lose the round, or else who does."""
        seat = self._view.seat
        if (defeat := self.defeat()).is_clear:
            lost, has_trick = self._scorers[..., seat], self._ends["tricks_won"][..., seat] > 0
            ways = (
                self._outcome("you then end with the most points", lost & has_trick),
                self._outcome(_NO_TRICK, lost & ~has_trick),
            )
            # One way alone would mislead if the other took most of the gain back.
            return next((way for way in ways if _MAIN_SHARE <= way.gap / defeat.gap <= 1 / _MAIN_SHARE), defeat)
        return next((each for each in map(self._setback, self._best_losers()) if each.is_clear), None)

    def _best_losers(self) -> list[int]:
        """The opponents whose game point would help most, unless all would help alike."""
        view = self._view
        chances = win_chances(view.rules.out_at)[..., view.seat]
        worth = {
            seat: round(chances[tuple(np.add(view.game_points, np.arange(4) == seat))], 9)
            for seat in read_scoreboard(view.game_points, view.rules).standing
            if seat != view.seat
        }
        return [seat for seat in worth if min(worth.values()) < worth[seat] == max(worth.values())]

    def _setback(self, seat: int) -> _Outcome:
        points, who = self._view.game_points[seat], _NEIGHBOURS[(seat - self._view.seat) % 4]
        clause = f"{who}, who has {points or 'no'} game point{'s' * (points != 1)}, then loses the round"
        clause = f"{who} then goes out" if points + 1 == self._view.rules.out_at else clause
        return self._outcome(clause, self._scorers[..., seat], welcome=True)
