"""Measurements that stop on time and can be continued: wins by deal, NashConv by endgame, and a player's speed."""

import contextlib
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numba.core import event

from mattazza_env.engine.layout import Array
from mattazza_env.envs.batch import BatchEnv
from mattazza_env.errors import OptionError
from mattazza_env.evaluation.endgames import Endgame
from mattazza_env.evaluation.evaluate import Progress, Settings
from mattazza_env.evaluation.matches import OutOfTimeError, block_size, duplicate_blocks
from mattazza_env.evaluation.workers import play_blocks
from mattazza_env.players.asking import ask
from mattazza_env.players.bots import RandomPlayer
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.view import Views

_LEAST_MATCH_SECONDS, _LEAST_ENDGAME_SECONDS = 5.0, 10.0
"""A measurement gets this long even if start-up has used all of a tiny budget, so that quick players get a figure."""
_BLOCK_SECONDS = 0.5
"""About how long a block of matches, or one call to a player, should take. Stopping loses those in progress."""
_MOST_SPANS = 4096
"""In one list of blocks. Far more matches may be asked for than will ever fit."""
_SPARE_ENDGAMES = 3
"""Scoring gives up once it is this many endgames behind the pace that would finish the suite in time."""


class Clock:
    """The wall time that is spent of a limit. Compiling, which happens once on a machine, does not count."""

    def __init__(self, limit: float = math.inf) -> None:
        self.limit = limit
        self._compiling, self._zero = event.TimingListener(), time.monotonic()

    @contextlib.contextmanager
    def running(self) -> Iterator["Clock"]:
        with event.install_listener("numba:compile", self._compiling):
            yield self

    @property
    def spent(self) -> float:
        return time.monotonic() - self._zero - (float(self._compiling.duration) if self._compiling.done else 0)

    @spent.setter
    def spent(self, seconds: float) -> None:
        self._zero += self.spent - seconds

    @property
    def left(self) -> float:
        return self.limit - self.spent


def check_seconds(seconds: object) -> float:
    if isinstance(seconds, bool) or not (isinstance(seconds, int | float | np.number) and 0 < seconds < math.inf):
        raise OptionError(f"seconds must be a number above 0, not {seconds!r}")
    return float(seconds)


def seconds_per_decision(player: Player, rules: Rules, call: Callable[[Player, Views, Array], object] = ask) -> float:
    """The time that `call` takes for each view of a batch. A slow player is asked only a few times."""
    env, seeds = BatchEnv(512, rules=rules, skip_forced=True, seed=0), np.arange(512, dtype=np.uint64)
    env.reset()
    for step in range(100):  # until the tables are at all stages of a round
        env.step(ask(RandomPlayer(), env.views(), seeds + np.uint64(512 * step)))

    def timed(start: int, size: int) -> float:
        views, started = env.views()[start : start + size], time.perf_counter()
        call(player, views, seeds[start : start + size])
        return time.perf_counter() - started

    for size in (1, 4, 16, 64, 256):
        seconds = min(timed(0, size), timed(size, size))  # the first call may have to load or compile something
        if seconds > _BLOCK_SECONDS / 2:
            break
    return seconds / size


@dataclass
class DealWins:
    """Wins out of four for each deal so far: an attacker's from the four seats, or all seats' in one self-play match.

    Stopping on time could favour short matches, which finish first. So deals count only whole and in their own order:
    one that ends while an earlier one is unfinished is dropped. The deals that finish within a given time are then
    exchangeable, so their mean has the expectation of the first, which is given extra time to finish.
    """

    wins: str = ""
    """A digit for each deal."""
    seconds: float = 0.0

    def shares(self, deals: int) -> Array:
        return np.array([int(digit) / 4 for digit in self.wins[:deals]])

    def play(
        self,
        attacker: LoadedPlayer | None,
        target: LoadedPlayer,
        settings: Settings,
        match_seconds: float,
        clock: Clock,
        allowance: float = math.inf,
    ) -> None:
        """Go on until all deals are played, the clock runs out, or `allowance` seconds have gone into this in all.

        Without an `attacker`, the target has all four seats. `match_seconds` is an estimate, which sizes the blocks.
        """
        players, rotations = [attacker or target, target], 4 if attacker else 1
        size = min(math.ceil(_BLOCK_SECONDS / match_seconds), block_size(each.player for each in players))
        started = clock.spent - self.seconds
        while (start := len(self.wins)) < settings.groups:
            if start:
                spans, seconds = _MOST_SPANS, min(clock.left, allowance - self.seconds)
            else:
                spans, seconds = 1, max(clock.left, _LEAST_MATCH_SECONDS - self.seconds)
            if seconds <= 0:
                return
            stop, deadline = min(start + spans * size, settings.groups), time.monotonic() + seconds
            blocks = duplicate_blocks(settings.rules, settings.seed, stop, size=size, start=start)
            blocks = [replace(block, deadline=deadline) for block in blocks if block.rotation < rotations]
            try:
                settings.progress(rotations * start, rotations * settings.groups)
                with contextlib.closing(play_blocks(players, blocks, settings.workers)) as played:
                    for span in zip(*[played] * rotations, strict=True):
                        seats = [each.won[:, seat] for seat, each in enumerate(span)] if attacker else span[0].won.T
                        self.wins += "".join(map(str, np.sum(seats, axis=0)))
                        self.seconds = clock.spent - started
                        settings.progress(rotations * len(self.wins), rotations * settings.groups)
            except OutOfTimeError:
                return
            finally:
                self.seconds = clock.spent - started


@dataclass
class EndgameScores:
    """A player's NashConv in the first endgames of the suite."""

    values: list[float] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def nash_conv(self) -> float | None:
        """The mean over the whole suite. That of a part would not compare with other players' figures."""
        return statistics.fmean(self.values) if len(self.values) == len(Endgame.suite()) else None

    def shortfall(self) -> str:
        """Why there is no `nash_conv`."""
        done, total = len(self.values), len(Endgame.suite())
        if not done:
            return f"NashConv did not fit the budget: the first of {total} endgames took over {self.seconds:,.0f} s."
        return f"NashConv did not fit the budget: the {total} endgames need about {self.seconds * total / done:,.0f} s."

    def score(
        self, player: Player, seed: int, decision_seconds: float, clock: Clock, allowance: float, progress: Progress
    ) -> None:
        """Go on with the suite, while it looks like fitting `allowance` seconds in all."""
        suite, started = Endgame.suite(), clock.spent - self.seconds
        total, allowance = len(suite), max(allowance, _LEAST_ENDGAME_SECONDS)

        def time_left() -> float:
            return started + allowance * min((len(self.values) + 1 + _SPARE_ENDGAMES) / total, 1) - clock.spent

        limited = _LimitedPlayer(player, math.ceil(_BLOCK_SECONDS / decision_seconds), time_left)
        with contextlib.suppress(OutOfTimeError):
            while len(self.values) < total and time_left() > 0:
                progress(len(self.values), total)
                try:
                    self.values.append(suite[len(self.values)].nash_conv(limited, seed=seed))
                finally:
                    self.seconds = clock.spent - started


class _LimitedPlayer(Player):
    """Asks for batches that take little time, and raises `OutOfTimeError` when none is left."""

    def __init__(self, player: Player, size: int, time_left: Callable[[], float]) -> None:
        self._player, self._time_left = player, time_left
        self.name, self.stochastic = player.name, player.stochastic
        self.batch_size = min(size, player.batch_size or size)

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        return self._in_time().choose_batch(views, seeds)

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        return self._in_time().analyse_batch(views, seeds)

    def _in_time(self) -> Player:
        if self._time_left() <= 0:
            raise OutOfTimeError
        return self._player
