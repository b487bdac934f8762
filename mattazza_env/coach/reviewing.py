"""Finding a seat's costliest decisions, without taking noise for a mistake.

The best of several noisy estimates is too high, and among a hundred decisions some look bad by luck alone. So a first
look at each decision only names suspects, each with its better card. Each suspect is then tried on fresh guesses, and
must pass a t-test whose level is shared among all the suspects.
"""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mattazza_env.cards import Card
from mattazza_env.coach.players import DEFAULT_JUDGE, Estimate, win_chances
from mattazza_env.coach.results import Mistake, Moment, Review
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import OptionError
from mattazza_env.game import Game
from mattazza_env.players.player import Player
from mattazza_env.record.model import Record
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.support.checks import check_seat
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View

SMALLEST_MISTAKE = 0.01
"""A card that costs less of the chance of winning is not worth a word."""
FALSE_ALARMS = 0.05
"""At most this share of reviews names a card that was really no worse than its better card."""
MOST_SUSPECTS = 30
_TRIALS = 16
"""Fresh analyses of each suspect. Both cards meet the same guesses in each, so their difference has little noise."""


@dataclass(frozen=True)
class _Turn:
    round: int
    view: View
    card: Card

    @property
    def place(self) -> tuple[int, int, int]:
        """The round, the trick and the number of cards played."""
        return self.round, len(self.view.tricks) + 1, len(self.view.plays)

    def analysed(self, judge: Player, seed: int, attempt: int) -> dict[Card, Estimate]:
        return win_chances(judge, self.view, derive_seed(seed, "review", *self.place, attempt))


def review(
    match: Record | Game,
    seat: int | None = None,
    player: PlayerLike = DEFAULT_JUDGE,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """A seat's chance of winning over a match, and its costliest decisions, each judged from that seat's view alone.

    The match may be unfinished. `seat` may be left out for the record of one seat. `player` is the judge: any player
    whose `analyse` gives win chances. `progress(done, total)` counts its analyses, and `total` may shrink.
    """
    if not isinstance(match, Record | Game):
        raise OptionError(f"a review needs a Record or a Game, not a {type(match).__name__}")
    record = Record.from_game(match) if isinstance(match, Game) else match
    if seat is None and record.seat is None:
        raise OptionError("say which seat to review: 0, 1, 2 or 3")
    seat, seed, judge = check_seat(record.seat if seat is None else seat), check_seed(seed), load_player(player)
    report = progress or (lambda done, total: None)
    moves = itertools.starmap(_Turn, record.moves())
    turns = [turn for turn in moves if turn.view.seat == seat and _is_standing(seat, turn.view.game_points, record)]

    looks: list[dict[Card, Estimate]] = []
    for turn in turns:
        report(len(looks), len(turns) + MOST_SUSPECTS * _TRIALS)
        looks.append(turn.analysed(judge, seed, 0))
    moments = [Moment(*turn.place, turn.card, *look[turn.card]) for turn, look in zip(turns, looks, strict=True)]

    suspects, mistakes = _suspects(turns, looks), []
    for done, (index, better) in enumerate(suspects.items(), 1):
        turn = turns[index]
        trials = [turn.analysed(judge, seed, attempt) for attempt in range(1, _TRIALS + 1)]
        played, cost = _mean([trial[turn.card] for trial in trials]), _cost(trials, turn.card, better)
        moments[index] = dataclasses.replace(moments[index], win_chance=played.value, error=played.error)
        if cost.value >= max(SMALLEST_MISTAKE, _errors_needed(len(suspects)) * cost.error):
            chances = played.value, played.value + cost.value
            mistakes.append(Mistake(*turn.place, index, turn.view, turn.card, better, *chances, *cost))
        report(len(turns) + done * _TRIALS, len(turns) + len(suspects) * _TRIALS)

    outcome, last_moment = _ending(record, seat)
    return Review(
        seat=seat,
        judge=judge.name,
        seed=seed,
        outcome=outcome,
        decisions=sum(len(look) > 1 for look in looks),
        chances=(*moments, *last_moment),
        mistakes=tuple(sorted(mistakes, key=lambda mistake: -mistake.cost)),
    )


def _is_standing(seat: int, game_points: tuple[int, ...], record: Record) -> bool:
    """A seat that is out and plays on has nothing left to lose."""
    return seat in read_scoreboard(game_points, record.rules).standing


def _suspects(turns: list[_Turn], looks: list[dict[Card, Estimate]]) -> dict[int, Card]:
    """The turns that look worst, each with the card that looks best."""
    best = [max(look, key=look.__getitem__) for look in looks]
    gaps = [look[card].value - look[turn.card].value for turn, look, card in zip(turns, looks, best, strict=True)]
    worst = sorted(range(len(turns)), key=lambda index: -gaps[index])[:MOST_SUSPECTS]
    return {index: best[index] for index in worst if gaps[index] >= SMALLEST_MISTAKE / 2}


def _cost(trials: list[dict[Card, Estimate]], played: Card, better: Card) -> Estimate:
    pairs = [(trial[better], trial[played]) for trial in trials]
    return _mean([Estimate(high.value - low.value, math.hypot(high.error, low.error)) for high, low in pairs])


def _mean(estimates: list[Estimate]) -> Estimate:
    """Repeats that all agree are one estimate, with the error that the judge gave it: it may be deaf to the seed."""
    values = [estimate.value for estimate in estimates]
    if len(set(estimates)) == 1:
        return estimates[0]
    return Estimate(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))


def _errors_needed(tests: int) -> float:
    """The one-sided t quantile, with Bonferroni's correction."""
    from scipy.special import stdtrit

    return float(stdtrit(_TRIALS - 1, 1 - FALSE_ALARMS / tests))


def _ending(record: Record, seat: int) -> tuple[Literal["won", "lost"] | None, list[Moment]]:
    """The seat's outcome, and the moment of the record that settled it."""
    won = seat in record.winners
    if not won and _is_standing(seat, record.game_points, record):
        return None, []
    rounds = list(enumerate(record.rounds, record.first_round))
    played = [(number, round) for number, round in rounds if _is_standing(seat, round.game_points_before, record)]
    last = [Moment(number, sum(end.tricks_won), len(end.plays), None, float(won), 0.0) for number, end in played[-1:]]
    return "won" if won else "lost", last
