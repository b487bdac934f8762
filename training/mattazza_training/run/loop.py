"""The training loop. Every rank runs it, and all take the same branches, because they share their counters."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from numba.core.event import install_timer

from mattazza_training.config import TrainConfig
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.run.distributed import Ranks, made_current, tuned_for_training
from mattazza_training.run.folder import Counters, RunState
from mattazza_training.run.inputs import InitialWeights, Inputs
from mattazza_training.run.learner import Learner, ranks_in
from mattazza_training.run.metrics import Reporter
from mattazza_training.run.status import StopRequest

_SECONDS_BETWEEN_POLLS = 0.9
"""About how often the ranks ask each other whether to stop. Each time, the quicker ones wait for the slowest."""


class _Stop(BaseException):
    """Unwinds an update or an evaluation, even through a user's `except Exception`."""


def run_worker(ranks: Ranks) -> None:
    """Run any rank but the leader."""
    state, copies, init = ranks.from_leader()
    with warnings.catch_warnings(action="ignore"):  # the leader has shown them
        inputs = Inputs.load(state.config, copies, leader=False)
    inputs.check_unchanged(state.hashes, state.config)
    trainer = Trainer(state.config, ranks, inputs, init)
    trainer.restore(state)
    trainer.check_algorithm()
    trainer.run(None)


class Trainer:
    """`Trainer(config).update()` learns on one rank, with no folder."""

    def __init__(
        self,
        config: TrainConfig,
        ranks: Ranks | None = None,
        inputs: Inputs | None = None,
        init: InitialWeights | None = None,
    ) -> None:
        self.config, self.counters, self.ranks = config, Counters(), ranks or Ranks()
        self._stop_request = StopRequest()
        self._any_rank_stops = False
        """As of the last update."""
        self._losses: dict[str, float] = {}
        self._checks, self._poll_every = 0, 1
        with tuned_for_training(config.threads):
            self.learner = Learner(config, self.ranks, inputs or Inputs.load(config), init)

    def restore(self, state: RunState) -> None:
        """Take over the state's counters, and move its tensors into the learner."""
        self.counters, tensors, state.tensors = state.counters, state.tensors, {}
        if not tensors:
            return
        with tuned_for_training(self.config.threads), made_current(self.learner.device):
            self.learner.load(tensors)
        if self.ranks.rank == 0 and (before := ranks_in(tensors)) != self.ranks.size:
            message = (
                f"the run had {before} ranks and now has {self.ranks.size}, so it will differ from an unbroken one"
            )
            warnings.warn(message, stacklevel=2)

    @contextlib.contextmanager
    def _learning(self) -> Iterator[None]:
        device = self.learner.device
        with tuned_for_training(self.config.threads), made_current(device), self.ranks.learning_on(device):
            self.learner.save_rollback()
            yield

    def check_algorithm(self) -> None:
        """Make a user's first update and undo it, so that a mistake shows before the run's folder is touched."""
        if self.learner.has_users_algorithm and not self.counters.updates:
            counters, self.counters = self.counters, replace(self.counters)
            with self._learning():
                self.update()
                self.learner.roll_back()
            if not self.counters.decisions:
                raise RunError(
                    f"the algorithm {self.config.algorithm} played no card in its first update: update must call "
                    "super().update(), or step context.env"
                )
            self.counters, self._losses = counters, {}

    def run(self, reporter: Reporter | None) -> None:
        """Learn until the budget is spent. Only the leader has a reporter."""
        with self._learning(), self._stop_request:
            try:
                return self._learn(reporter)
            except _Stop:
                self._save_last_update(reporter)
            except RunError:
                if self.learner.has_users_algorithm and self.ranks.size == 1:  # other ranks would not join the save
                    self._save_last_update(reporter)
                raise
        raise TrainingInterrupted(f"stopped after {self.counters.decisions:,} decisions, and saved")

    def _save_last_update(self, reporter: Reporter | None) -> None:
        self.learner.roll_back()
        self._save(reporter)

    def _learn(self, reporter: Reporter | None) -> None:
        config, counters = self.config, self.counters
        saved_at = -math.inf
        while True:
            if reporter:
                reporter.show(self._losses)
            finished = counters.spent(config) >= 1
            # The weights of `init` are evaluated too, so that they stay the best checkpoint until training beats them.
            is_start = config.init is not None and counters.decisions == 0
            is_due = _crossed(max(counters.evaluated_at, 0), counters.decisions, config.eval_every)
            evaluates = (finished or is_start or is_due) and counters.evaluated_at < counters.decisions
            if finished or evaluates or counters.seconds - saved_at >= config.save_every:
                self._save(reporter)  # before evaluating too, so that an opponent's fault costs no learning
                saved_at = counters.seconds
            if evaluates:
                self._evaluate(reporter)
            elif finished:
                return
            else:
                self._update_and_log(reporter)

    def _update_and_log(self, reporter: Reporter | None) -> None:
        config, counters, before = self.config, self.counters, self.counters.decisions
        metrics = self.update()
        self.learner.save_rollback()
        if reporter and (counters.spent(config) >= 1 or _crossed(before, counters.decisions, config.log_every)):
            reporter.log(metrics)
        if reporter and config.keep_every and _crossed(before, counters.decisions, config.keep_every):
            reporter.save_snapshot(self.learner.average)
        if self._any_rank_stops:
            raise _Stop

    def update(self) -> dict[str, float]:
        """Collect a rollout and learn from it, on all ranks. Returns the update's metrics, and touches no file."""
        config, counters, learner, ranks = self.config, self.counters, self.learner, self.ranks
        started, before = time.perf_counter(), counters.decisions
        compiling: list[float] = []
        with install_timer("numba:compiler_lock", compiling.append):  # a kernel compiles when it is first needed
            played, metrics = learner.update(counters.updates, before, self._check_interrupt)
        seconds = time.perf_counter() - started - sum(compiling)
        times, stops, counts, by_rank = zip(
            *ranks.from_all((seconds, self._stop_request.made, played, metrics)), strict=True
        )
        names = dict.fromkeys(name for each in by_rank for name in each)
        losses = {name: _mean([each[name] for each in by_rank if name in each]) for name in names}
        if not (all(map(math.isfinite, losses.values())) and learner.is_finite()):
            users = f"check the algorithm {config.algorithm}, or " * learner.has_users_algorithm
            raise RunError(
                f"the loss or a weight is no longer finite, and was not saved: {users}try a lower learning_rate"
            )
        seconds, decisions, self._any_rank_stops = _mean(times), sum(counts), any(stops)
        self._checks, self._poll_every = 0, max(int(self._checks * _SECONDS_BETWEEN_POLLS / seconds), 1)
        counters.updates += 1
        counters.decisions += decisions
        counters.seconds += seconds
        if learner.league and _crossed(before, counters.decisions, config.pool_every):
            learner.league.add(learner.average)
        self._losses = losses
        rates = {"learning_rate": learner.learning_rate(before), "decisions_per_second": decisions / seconds}
        return self._losses | rates

    def _check_interrupt(self) -> None:
        self._checks += 1
        if self._checks % self._poll_every == 0 and self.ranks.total(self._stop_request.made)[0]:
            raise _Stop

    def _evaluate(self, reporter: Reporter | None) -> None:
        def check_interrupt() -> None:
            if self._stop_request.made:
                raise _Stop

        if reporter:
            with contextlib.suppress(_Stop):
                reporter.evaluate(self.learner.average, check_interrupt)
        stop, self.counters.evaluated_at = self.ranks.from_leader((self._stop_request.made, self.counters.evaluated_at))
        if stop:
            raise _Stop
        self._save(reporter)

    def _save(self, reporter: Reporter | None) -> None:
        state = self.learner.gathered_state()
        if reporter:
            reporter.save(state, self.learner.average)
        self.ranks.from_leader()  # wait here, with the long timeout: a slow disk must not look like a lost rank


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers)


def _crossed(before: int, after: int, every: int) -> bool:
    return after // every > before // every
