"""Finding a seat's costliest decisions, without taking noise for a mistake.

The first look at a decision is the very hint that the judge would have given, so a card that followed it is never a
mistake. Any other card that looks worse is only a suspect, because the best of several noisy estimates is too high.
It is tried against the hint's card on fresh guesses, and must pass a test that allows for the number of suspects.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from mattazza_env.cards import Card
from mattazza_env.coach.players import (
    QUICK_JUDGE,
    REPEATS,
    Estimate,
    all_chances,
    compare,
    first_look,
    load_coach,
    study,
)
from mattazza_env.coach.reasons import SMALLEST_MISTAKE, why_better
from mattazza_env.coach.results import Mistake, Moment, Review
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import OptionError
from mattazza_env.game import Game
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.search.study import Study
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_seat
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View

FALSE_ALARMS = 0.05
"""On average, at most this share of a review's mistakes were really no worse than their better card."""
_EFFORT = 3
"""For the fresh guesses."""


class _Suspect(NamedTuple):
    moment: int
    view: View
    played: Card
    better: Card
    cost: Estimate
    study: Study


def review(
    match: Record | Game,
    seat: int | None = None,
    player: PlayerLike | None = QUICK_JUDGE,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """A seat's chance of winning over a match, and its costliest decisions, each judged from that seat's view alone.

    The match may be unfinished. `seat` may be left out for the record of one seat. `player` is the judge: any player
    whose `analyse` gives win chances, or None for the coach, which `advise` asks by default. `progress(done, total)`
    counts the cards that have been judged and the mistakes that have been explained, so `total` is a guess at first.
    """
    if not isinstance(match, Record | Game):
        raise OptionError(f"a review needs a Record or a Game, not a {type(match).__name__}")
    record = Record.from_game(match) if isinstance(match, Game) else match
    if seat is None and record.seat is None:
        raise OptionError("say which seat to review: 0, 1, 2 or 3")
    seat, seed, judge = check_seat(record.seat if seat is None else seat), check_seed(seed), load_coach(player)
    report = progress or (lambda done, total: None)
    turns = [
        (round, view, card)
        for round, view, card in record.moves()
        if view.seat == seat and _is_standing(seat, view.game_points, record)
    ]
    moments: list[Moment] = []
    suspects: list[_Suspect] = []
    for index, (round, view, card) in enumerate(turns):
        report(index, len(turns) + len(turns) // 4)
        chance, suspect = _judge(judge, index, view, card, seed)
        moments.append(Moment(round, len(view.tricks) + 1, len(view.plays), card, *chance))
        suspects += [suspect] if suspect else []

    mistakes, guilty = [], _guilty(suspects)
    for done, suspect in enumerate(guilty):
        report(len(turns) + done, len(turns) + len(guilty))
        mistakes.append(_mistake(suspect, moments[suspect.moment]))
    report(len(turns) + len(guilty), len(turns) + len(guilty))

    outcome, last_moment = _ending(record, seat)
    return Review(
        seat=seat,
        judge=judge.name,
        seed=seed,
        outcome=outcome,
        decisions=sum(len(view.legal_cards) > 1 for _, view, _ in turns),
        chances=(*moments, *last_moment),
        mistakes=tuple(sorted(mistakes, key=lambda mistake: -mistake.cost)),
        caveat=judge.caveat(record.rules),
    )


def _is_standing(seat: int, game_points: tuple[int, ...], record: Record) -> bool:
    """A seat that is out and plays on has nothing left to lose."""
    return seat in read_scoreboard(game_points, record.rules).standing


def _judge(judge: Player, moment: int, view: View, played: Card, seed: int) -> tuple[Estimate, _Suspect | None]:
    """The chance of winning after the card, and the case against it if there is one."""
    chances = all_chances(judge, first_look(judge, view, seed))
    hint = next(iter(chances))
    if chances[hint].value - chances[played].value < SMALLEST_MISTAKE / 2:
        return chances[played], None
    seed = derive_seed(seed, "review", moment)
    fresh = study(judge, view, seed, _EFFORT)
    chance, cost = compare(judge, view, (played, hint), fresh, seed)
    return chance, _Suspect(moment, view, played, hint, cost, fresh)


def _guilty(suspects: list[_Suspect]) -> list[_Suspect]:
    """One-sided t-tests, with Benjamini and Hochberg's correction."""
    from scipy.special import stdtr

    def p_value(suspect: _Suspect) -> float:
        value, error = suspect.cost
        return float(stdtr(REPEATS - 1, -value / error if error else -math.inf)) if value >= SMALLEST_MISTAKE else 1

    ranked = sorted(suspects, key=p_value)
    passed = [rank for rank, each in enumerate(ranked, 1) if p_value(each) <= FALSE_ALARMS * rank / len(ranked)]
    return ranked[: max(passed, default=0)]


def _mistake(suspect: _Suspect, moment: Moment) -> Mistake:
    index, view, played, better, cost, fresh = suspect
    chances = moment.win_chance, min(moment.win_chance + cost.value, 1)
    reason = why_better(view, fresh, better, played, chances[::-1])
    return Mistake(moment.round, moment.trick, moment.plays, index, view, played, better, *chances, *cost, reason)


def _ending(record: Record, seat: int) -> tuple[Literal["won", "lost"] | None, list[Moment]]:
    """The seat's outcome, and the moment of the record that settled it."""
    won = seat in record.winners
    if not won and _is_standing(seat, record.game_points, record):
        return None, []
    rounds = list(enumerate(record.rounds, record.first_round))
    played = [(number, round) for number, round in rounds if _is_standing(seat, round.game_points_before, record)]
    last = [Moment(number, sum(end.tricks_won), len(end.plays), None, float(won), 0.0) for number, end in played[-1:]]
    return "won" if won else "lost", last
