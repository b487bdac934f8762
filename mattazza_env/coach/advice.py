"""Ranking the legal cards of one position.

The adviser ranks the cards. The judge, who is the adviser itself if that gives win chances, then plays every card out
in fresh deals. All figures come from those rollouts, so a hint and a review of one position agree.
"""

import functools
import math
from types import EllipsisType

from mattazza_env.cards import Card
from mattazza_env.coach.events import SMALLEST_COST, Estimate, Rollouts, percents
from mattazza_env.coach.reasons import plain_text, why_better, why_equal, why_not_advised
from mattazza_env.coach.results import Explanation, Hint, Suggestion
from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.player import Advice, Player, batch_of_one, consult
from mattazza_env.search.player import analyse_rollouts
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.specs.loading import PlayerLike, installed_ladder, load_player
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View

QUICK_JUDGE = "montecarlo:256"
"""The coach where no network is installed."""
EFFORT = 4
"""Scales the number of deals behind the figures: 256 for `master`."""
_MANY_CARDS = 10
"""A position with more legal cards than this gets a quarter fewer deals, so that its hint takes no longer."""
_OVERRULING_ERRORS = 2
"""A card replaces the judge's first choice if the rollouts put it ahead by this many standard errors."""
_SMALLEST_RISK = 0.05
"""A card is also worse if it clearly adds this much to the risk of a game point, and costs anything at all."""

CoachLike = PlayerLike | LoadedPlayer


def default_coach() -> str:
    """The strongest installed player that gives win chances."""
    return next((rung.name for rung in reversed(installed_ladder()) if rung.improves), QUICK_JUDGE)


def load_coach(spec: CoachLike | None = None) -> LoadedPlayer:
    return LoadedPlayer.load(default_coach() if spec is None else spec)


def advise(
    view: View, player: CoachLike | None = None, *, judge: CoachLike | EllipsisType | None = ..., seed: int = 0
) -> Hint:
    """The legal cards of a view whose turn it is, ranked by `player`: by default the coach, our strongest player.

    If that player gives no win chances, they and the reason come from `judge`, by default the coach. With
    `judge=None` they are left out.
    """
    seed = check_seed(seed)
    batch_of_one(view, seed)  # a bad view is the caller's fault, and must not be reported as the player's
    adviser = load_coach(player)
    advice, caveat = ask_advice(adviser.player, view, seed), adviser.player.caveat(view.rules)
    if gives_chances(advice):
        source = adviser
    elif judge is None:
        best = next(iter(advice))
        cards = [Suggestion(card, float(advice[card].preference), None, None, None, card == best) for card in advice]
        return Hint(adviser.player.name, None, tuple(cards), None, None, caveat, adviser.identity, None)
    else:
        source = load_coach(None if judge is ... else judge)
    analysis = Analysis(view, advice, source.player, seed)
    # Preferences are handed out by rank, so they stay in descending order if the rollouts have reordered the cards.
    texts, preferences = percents(analysis.chances), [float(entry.preference) for entry in advice.values()]
    cards = [
        Suggestion(card, preference, *analysis.chances[card], texts[card], not analysis.is_worse(card, analysis.best))
        for card, preference in zip(analysis.ranking, preferences, strict=True)
    ]
    explanation = analysis.explain_best()
    return Hint(
        player=adviser.player.name,
        judge=source.player.name,
        cards=tuple(cards),
        reason=plain_text(explanation, view.seat),
        explanation=explanation,
        caveat=caveat or source.player.caveat(view.rules),
        player_identity=adviser.identity,
        judge_identity=source.identity,
    )


def ask_advice(player: Player, view: View, seed: int) -> dict[Card, Advice]:
    """The player's analysis, best first. It gets an empty memory, because this is no move."""
    advice = consult(player, view.with_memory({}), derive_seed(seed, "advice"))
    return dict(sorted(advice.items(), key=lambda item: (-item[1].preference, -(item[1].win_chance or 0))))


def gives_chances(advice: dict[Card, Advice]) -> bool:
    return all(entry.win_chance is not None for entry in advice.values())


def chances_in(advice: dict[Card, Advice], judge: Player) -> dict[Card, Estimate]:
    if not gives_chances(advice):
        raise PlayerSpecError(
            f"{judge.name} gives no win chances, so it cannot judge a card: "
            f"use a player that searches, such as {QUICK_JUDGE} or {default_coach()}"
        )
    return {card: Estimate(float(entry.win_chance or 0), float(entry.error or 0)) for card, entry in advice.items()}


class Analysis:
    """A judge's figures for the cards that an adviser has ranked.

    A judge that is not one of our searches has no rollouts. Its chances are then those of its own `analyse`, and the
    explanation counts events in the rollouts of `montecarlo`, without a row for the match.
    """

    def __init__(self, view: View, advice: dict[Card, Advice], judge: Player, seed: int) -> None:
        self.view, self._advice, self._seed = view, advice, derive_seed(seed, "rollouts")
        effort = EFFORT - 1 if len(view.legal_cards) > _MANY_CARDS else EFFORT
        self._rollout_analysis = analyse_rollouts(judge, view, self._seed, effort)
        self.has_rollouts = self._rollout_analysis is not None
        if self.has_rollouts:
            self.chances = self.rollouts.chances(self.rollouts.count("win", view.seat))
        else:
            self.chances = chances_in(advice if gives_chances(advice) else ask_advice(judge, view, seed), judge)
        # A player with no `analyse` gives all its other cards the same preference, so the chances break ties.
        first, *others = advice
        self.ranking = [first, *sorted(others, key=lambda card: (-advice[card].preference, -self.chances[card].value))]
        if self.has_rollouts and gives_chances(advice):
            self._overrule()
        self.best = self.ranking[0]

    @functools.cached_property
    def rollouts(self) -> Rollouts:
        found = self._rollout_analysis or analyse_rollouts(load_player("montecarlo"), self.view, self._seed, EFFORT)
        assert found is not None
        return Rollouts(self.view, found, list(self._advice))

    def _overrule(self) -> None:
        """The rollouts use more deals than the search did, so a card that they clearly favour goes first."""
        costs = {card: self.cost(self.ranking[0], card) for card in self.ranking}
        better = [card for card, cost in costs.items() if cost.clearly_above(0, _OVERRULING_ERRORS)]
        if better := [card for card in better if self.is_worse(self.ranking[0], card)]:
            best = max(better, key=lambda card: costs[card].value)
            self.ranking.sort(key=lambda card: not self.rollouts.are_alike(card, best))

    def cost(self, card: Card, better: Card) -> Estimate:
        """How much lower the chance of winning is after `card` than after `better`."""
        if self.has_rollouts:
            return self.rollouts.rise(self.rollouts.count("win", self.view.seat), better, card)
        first, second = self.chances[better], self.chances[card]
        return Estimate(first.value - second.value, math.hypot(first.error, second.error))

    def is_worse(self, card: Card, better: Card) -> bool:
        cost = self.cost(card, better)
        if cost.clearly_above(SMALLEST_COST):
            return True
        if not (self.has_rollouts and cost.clearly_above(1e-9)):
            return False
        risk = self.rollouts.rise(self.rollouts.count("game_point", self.view.seat), card, better)
        return risk.clearly_above(_SMALLEST_RISK)

    def explain_best(self) -> Explanation:
        top = max(self.ranking, key=lambda card: self.chances[card].value)
        if not gives_chances(self._advice) and self.is_worse(self.best, top):
            return why_not_advised(self.rollouts, top, self.best, self.has_rollouts)
        if worse := [card for card in self.ranking if self.is_worse(card, self.best)]:
            return why_better(self.rollouts, self.best, worse, self.has_rollouts)
        return why_equal(self.rollouts, self.ranking)
