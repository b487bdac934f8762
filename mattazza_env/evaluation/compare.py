"""Telling two players apart, by playing both on the same deals."""

import contextlib
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from mattazza_env.errors import spell_controls
from mattazza_env.evaluation.evaluate import DuplicateSeries, Opponents, Progress, Settings, load_opponents
from mattazza_env.evaluation.intervals import difference_interval, interval_text, running_interval
from mattazza_env.evaluation.results import Evaluation
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import check_flag

_FIRST_LOOK = 8
"""In deal groups. Fewer could hardly be clear, however they went."""
_LEAST_GROWTH = 1.02
"""Between looks, each of which reads all the groups so far."""


@dataclass(frozen=True)
class Comparison:
    """How two players did against three copies of one opponent, on the same deals."""

    difference: float
    """The win rate of `a` less that of `b`."""
    interval: tuple[float, float]
    """The 95% interval of `difference`."""
    against: str
    matches: int
    """Those that each of the two played."""
    stopped_early: bool
    seed: int
    rules: Rules
    a: Evaluation
    b: Evaluation

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        plain = {"interval": list(self.interval), "rules": str(self.rules)}
        return vars(self) | plain | {"a": self.a.to_dict(), "b": self.b.to_dict()}

    def __str__(self) -> str:
        return spell_controls(
            f"{self.a.player} wins {self.a.win_rate:.1%} and {self.b.player} {self.b.win_rate:.1%} of {self.matches:,} "
            f"matches against {self.against}: a difference of {self.difference:+.1%} "
            f"(95% interval {interval_text(self.interval, '+.1%')})"
        )


def compare(
    a: PlayerLike,
    b: PlayerLike,
    against: Opponents = "heuristic",
    *,
    matches: int = 2000,
    stop_early: bool = False,
    seed: int | None = 0,
    rules: RulesLike = None,
    workers: int | None = None,
    progress: Progress | None = None,
    on_illegal: str = "raise",
) -> Comparison:
    """Play the `matches` of `evaluate` with each of `a` and `b`, and give the difference of their win rates.

    With `stop_early`, it stops once the interval leaves out 0, and `matches` is the most that it plays. All three
    intervals are then of a wider kind, which holds wherever it stops. `progress` counts both players' matches.
    """
    settings = Settings.check(matches, seed, rules, workers, on_illegal, progress)
    first = _FIRST_LOOK if check_flag("stop_early", stop_early) else None
    players = [LoadedPlayer.load(each, settings.rules) for each in (a, b)]
    series = DuplicateSeries(players, load_opponents(against, settings.rules), settings, first)
    looked_at = 0

    def interval() -> tuple[float, float]:
        differences = series.tallies[0].shares - series.tallies[1].shares
        return running_interval(differences, settings.groups, -1) if stop_early else difference_interval(differences)

    def is_clear(done: int, total: int) -> bool:
        nonlocal looked_at
        if not stop_early or done < _LEAST_GROWTH * looked_at:
            return False
        looked_at, (low, high) = done, interval()
        return low > 0 or high < 0

    with contextlib.closing(series.play(is_clear)) as played:
        deque(played, maxlen=0)
    of_a, of_b = (
        replace(result, interval=running_interval(tally.shares, settings.groups)) if stop_early else result
        for result, tally in zip(series.evaluations(), series.tallies, strict=True)
    )
    return Comparison(
        difference=(of_a.wins - of_b.wins) / of_a.matches,
        interval=interval(),
        against=of_a.against,
        matches=of_a.matches,
        stopped_early=of_a.matches < 4 * settings.groups,
        seed=settings.seed,
        rules=settings.rules,
        a=of_a,
        b=of_b,
    )
