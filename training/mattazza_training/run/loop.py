"""The training loop. Every rank runs it, and all take the same branches, because they share their counters."""

import contextlib
import math
import time
import warnings
from collections.abc import Mapping

from numba.core.event import install_timer
from torch import Tensor

from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.learning.devices import made_current, tuned_for_training
from mattazza_training.learning.learner import Learner, Start, ranks_in
from mattazza_training.learning.ranks import Ranks
from mattazza_training.run.reporter import Reporter
from mattazza_training.run.sizes import run_fitting
from mattazza_training.run.state import RunState
from mattazza_training.run.stopping import Stop, StopRequest

_SECONDS_BETWEEN_POLLS = 0.9
"""About how often the ranks ask each other whether to stop. Each time, the quicker ones wait for the slowest."""


def follow(ranks: Ranks) -> None:
    """Be any rank but the leader."""
    state, start = ranks.from_leader()
    with run_fitting(state.config, leads=False):
        trainer = Trainer(state, start, ranks)
        del state  # it holds every rank's buffers
        trainer.run(None)


class Trainer:
    def __init__(self, state: RunState, start: Start | None, ranks: Ranks) -> None:
        self._config, self._counters, self._ranks = state.config, state.counters, ranks
        self._stop = StopRequest()
        self._losses: dict[str, float] = {}
        self._stopping = 0.0
        """The ranks that were asked to stop, as of the last update."""
        self._safe_points, self._poll_every = 0, 1
        with tuned_for_training(self._config.threads):
            self.learner = Learner(self._config, ranks, start)
            if state.tensors:
                self._resume(state.tensors)

    def _resume(self, tensors: Mapping[str, Tensor]) -> None:
        self.learner.load(tensors)
        before, ranks = ranks_in(tensors), self._ranks
        if ranks.rank == 0 and before != ranks.size:
            warnings.warn(
                f"the run had {before} ranks and now has {ranks.size}, so it will differ from an unbroken one",
                stacklevel=2,
            )

    def run(self, reporter: Reporter | None) -> None:
        """Learn until the budget is spent. The leader has a reporter."""
        device, ranks = self.learner.device, self._ranks
        with tuned_for_training(self._config.threads), made_current(device), ranks.learning_on(device), self._stop:
            self.learner.mark()
            with contextlib.suppress(Stop):
                return self._learn(reporter)
            self.learner.rewind()  # to the last complete update
            self._save(reporter)
        raise TrainingInterrupted(f"stopped after {self._counters.decisions:,} decisions, and saved")

    def _learn(self, reporter: Reporter | None) -> None:
        config, counters = self._config, self._counters
        saved_at = -math.inf
        while True:
            if reporter:
                reporter.show(counters, self._losses)
            finished = counters.spent(config) >= 1
            due = finished or _crossed(max(counters.evaluated_at, 0), counters.decisions, config.eval_every)
            if due or counters.seconds - saved_at >= config.save_every:
                self._save(reporter)  # before evaluating too, so that an opponent's fault costs no learning
                saved_at = counters.seconds
            if due and counters.evaluated_at < counters.decisions:
                self._evaluate(reporter)
            elif finished:
                return
            else:
                self._update_and_log(reporter)

    def _update_and_log(self, reporter: Reporter | None) -> None:
        config, counters, before = self._config, self._counters, self._counters.decisions
        figures = self.update()
        self.learner.mark()
        if reporter and (counters.spent(config) >= 1 or _crossed(before, counters.decisions, config.log_every)):
            reporter.log(counters, figures)
        if reporter and config.keep_every and _crossed(before, counters.decisions, config.keep_every):
            reporter.keep(self.learner.average, counters)
        if self._stopping:
            raise Stop

    def update(self) -> dict[str, float]:
        """Play and learn once, on all ranks, and return the figures of that. It touches no file."""
        config, counters, learner, ranks = self._config, self._counters, self.learner, self._ranks
        started, before = time.perf_counter(), counters.decisions
        compiling: list[float] = []
        with install_timer("numba:compiler_lock", compiling.append):  # a kernel compiles when it is first needed
            made, metrics = learner.update(counters.updates, before, self._safe_point)
        seconds = time.perf_counter() - started - sum(compiling)
        seconds, self._stopping, decisions, *sums = ranks.total(seconds, self._stop.made, made, *metrics)
        if not (all(map(math.isfinite, sums)) and learner.is_finite()):
            raise RunError("the loss or a weight is no longer finite, and was not saved: try a lower learning_rate")
        seconds /= ranks.size
        self._safe_points, self._poll_every = 0, max(int(self._safe_points * _SECONDS_BETWEEN_POLLS / seconds), 1)
        counters.updates += 1
        counters.decisions += int(decisions)
        counters.seconds += seconds
        if _crossed(before, counters.decisions, config.pool_every):
            learner.remember_self()
        self._losses = {name: total / ranks.size for name, total in zip(learner.metric_names, sums, strict=True)}
        rates = {"learning_rate": learner.learning_rate(before), "decisions_per_second": decisions / seconds}
        return self._losses | rates

    def _safe_point(self) -> None:
        self._safe_points += 1
        if self._safe_points % self._poll_every == 0 and self._ranks.total(self._stop.made)[0]:
            raise Stop

    def _evaluate(self, reporter: Reporter | None) -> None:
        def safe_point() -> None:
            if self._stop.made:
                raise Stop

        if reporter:
            with contextlib.suppress(Stop):
                reporter.evaluate(self.learner.average, self._counters, safe_point)
        stop, self._counters.evaluated_at = self._ranks.from_leader((self._stop.made, self._counters.evaluated_at))
        if stop:
            raise Stop
        self._save(reporter)

    def _save(self, reporter: Reporter | None) -> None:
        stacked = {name: self._ranks.gather(tensor) for name, tensor in self.learner.own_state().items()}
        if reporter:
            reporter.save(RunState(self._config, self._counters, self.learner.state() | stacked), self.learner.average)
        self._ranks.from_leader()  # a slow disk must not look like a lost rank


def _crossed(before: int, after: int, every: int) -> bool:
    return after // every > before // every
