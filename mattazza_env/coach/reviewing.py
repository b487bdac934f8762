"""Finding a seat's costliest decisions, without taking noise for a mistake.

Each decision gets the analysis that a hint would have had, so a card that the hint gave or marked as good is never a
mistake. Any other must pass a significance test that allows for the number of decisions.
"""

import math
import statistics
from collections.abc import Callable
from typing import Literal, NamedTuple

from mattazza_env.cards import Card
from mattazza_env.coach.advice import Analysis, CoachLike, ask_advice, chances_in, gives_chances, load_coach
from mattazza_env.coach.events import SMALLEST_COST, Estimate
from mattazza_env.coach.reasons import plain_text, why_better
from mattazza_env.coach.results import Mistake, Moment, Review
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import OptionError
from mattazza_env.game import Game
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.support.checks import check_seat
from mattazza_env.support.seeds import check_seed, derive_seed

FALSE_DISCOVERY_RATE = 0.05
"""On average, at most this share of a review's mistakes were really no worse than their better card."""
_REPEATS = 16
"""A judge without rollouts is asked this many more times about a card that looks worse than the hint."""


class _Decision(NamedTuple):
    """A card that differs from the hint."""

    moment: int
    analysis: Analysis
    played: Card
    cost: Estimate


def review(
    match: Record | Game,
    seat: int | None = None,
    player: CoachLike | None = None,
    *,
    judge: CoachLike | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """A seat's chance of winning over a match, and its costliest decisions, each judged from that seat's view alone.

    The match may be unfinished. `seat` may be left out for the record of one seat. As for `advise`, `player` ranks
    the cards, and `judge` gives the win chances if `player` does not. Both default to the coach.
    `progress(done, total)` counts the seat's cards.
    """
    if not isinstance(match, Record | Game):
        raise OptionError(f"a review needs a Record or a Game, not a {type(match).__name__}")
    record = Record.from_game(match) if isinstance(match, Game) else match
    if seat is None and record.seat is None:
        raise OptionError("say which seat to review: 0, 1, 2 or 3")
    seat, seed = check_seat(record.seat if seat is None else seat), check_seed(seed)
    adviser = source = load_coach(player)
    report = progress or (lambda done, total: None)
    turns = [
        (round, view, card)
        for round, view, card in record.moves()
        if view.seat == seat and _is_standing(seat, view.game_points, record)
    ]
    moments: list[Moment] = []
    decisions: list[_Decision] = []
    for index, (round, view, card) in enumerate(turns):
        report(index, len(turns))
        advice = ask_advice(adviser.player, view, seed)
        if source is adviser and not gives_chances(advice):
            source = load_coach(judge)
        analysis = Analysis(view, advice, source.player, seed)
        chance, cost = analysis.chances[card], analysis.cost(card, analysis.best)
        if not analysis.has_rollouts and analysis.is_worse(card, analysis.best):
            chance, cost = _ask_again(source.player, analysis, card, derive_seed(seed, "review", index))
        if card != analysis.best:
            decisions.append(_Decision(index, analysis, card, cost))
        moments.append(Moment(round, len(view.tricks) + 1, len(view.plays), card, *chance))
    mistakes = [_mistake(decision, moments[decision.moment]) for decision in _significant(decisions)]
    report(len(turns), len(turns))

    outcome, last_moment = _ending(record, seat)
    return Review(
        seat=seat,
        judge=source.player.name,
        seed=seed,
        outcome=outcome,
        decisions=sum(len(view.legal_cards) > 1 for _, view, _ in turns),
        chances=(*moments, *last_moment),
        mistakes=tuple(sorted(mistakes, key=lambda mistake: -mistake.cost)),
        caveat=source.player.caveat(record.rules),
        judge_identity=source.identity,
    )


def _is_standing(seat: int, game_points: tuple[int, ...], record: Record) -> bool:
    """A seat that is out and plays on has nothing left to lose."""
    return seat in read_scoreboard(game_points, record.rules).standing


def _ask_again(judge: Player, analysis: Analysis, played: Card, seed: int) -> tuple[Estimate, Estimate]:
    """The played card's chance and cost from new seeds, because the best of several noisy estimates is too high."""
    looks = [chances_in(ask_advice(judge, analysis.view, derive_seed(seed, n)), judge) for n in range(_REPEATS)]
    pairs = [(look[played], look[analysis.best]) for look in looks]
    costs = [Estimate(best.value - own.value, math.hypot(own.error, best.error)) for own, best in pairs]
    return _mean([own for own, _ in pairs]), _mean(costs)


def _mean(estimates: list[Estimate]) -> Estimate:
    """A judge that ignores its seed repeats one estimate, which keeps the error that the judge gave it."""
    values = [estimate.value for estimate in estimates]
    if len(set(estimates)) == 1:
        return estimates[0]
    return Estimate(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))


def _significant(decisions: list[_Decision]) -> list[_Decision]:
    """One-sided t-tests, with the Benjamini-Hochberg correction."""
    from scipy.special import stdtr

    def p_value(decision: _Decision) -> float:
        value, error = decision.cost
        if value < SMALLEST_COST or not decision.analysis.is_worse(decision.played, decision.analysis.best):
            return 1
        freedom = decision.analysis.rollouts.deals if decision.analysis.has_rollouts else _REPEATS
        return float(stdtr(max(freedom - 1, 1), -value / error)) if error else 0

    ranked = sorted(decisions, key=p_value)
    limit = FALSE_DISCOVERY_RATE / max(len(ranked), 1)
    return ranked[: max((rank for rank, each in enumerate(ranked, 1) if p_value(each) <= limit * rank), default=0)]


def _mistake(decision: _Decision, moment: Moment) -> Mistake:
    index, analysis, played, cost = decision
    view, better = analysis.view, analysis.best
    chances = moment.win_chance, min(moment.win_chance + cost.value, 1)
    explanation = why_better(analysis.rollouts, better, [played], analysis.has_rollouts)
    reason = plain_text(explanation, view.seat)
    return Mistake(
        moment.round, moment.trick, moment.plays, index, view, played, better, *chances, *cost, reason, explanation
    )


def _ending(record: Record, seat: int) -> tuple[Literal["won", "lost"] | None, list[Moment]]:
    """The seat's outcome, and the moment of the record that settled it."""
    won = seat in record.winners
    if not won and _is_standing(seat, record.game_points, record):
        return None, []
    rounds = list(enumerate(record.rounds, record.first_round))
    played = [(number, round) for number, round in rounds if _is_standing(seat, round.game_points_before, record)]
    last = [Moment(number, sum(end.tricks_won), len(end.plays), None, float(won), 0.0) for number, end in played[-1:]]
    return "won" if won else "lost", last
