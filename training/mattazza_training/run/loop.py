"""The training loop. Every rank runs it, and all take the same branches, because they share their counters."""

import contextlib
import math
import time
import warnings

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


class _Stop(Exception):
    """Unwinds an update or an evaluation."""


def run_worker(ranks: Ranks) -> None:
    """Run any rank but the leader."""
    state, copies, init = ranks.from_leader()
    with warnings.catch_warnings(action="ignore"):  # the leader has shown them
        inputs = Inputs.load(state.config, copies, leader=False)
    inputs.check_unchanged(state.hashes, state.config)
    trainer = Trainer(state.config, ranks, inputs, init)
    trainer.restore(state)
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

    def run(self, reporter: Reporter | None) -> None:
        """Learn until the budget is spent. Only the leader has a reporter."""
        device, threads = self.learner.device, self.config.threads
        with tuned_for_training(threads), made_current(device), self.ranks.learning_on(device), self._stop_request:
            self.learner.save_rollback()
            with contextlib.suppress(_Stop):
                return self._learn(reporter)
            self.learner.roll_back()  # to the last complete update
            self._save(reporter)
        raise TrainingInterrupted(f"stopped after {self.counters.decisions:,} decisions, and saved")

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
        seconds, stops, decisions, *sums = ranks.total(seconds, self._stop_request.made, played, *metrics)
        if not (all(map(math.isfinite, sums)) and learner.is_finite()):
            raise RunError("the loss or a weight is no longer finite, and was not saved: try a lower learning_rate")
        seconds /= ranks.size
        self._any_rank_stops = stops > 0
        self._checks, self._poll_every = 0, max(int(self._checks * _SECONDS_BETWEEN_POLLS / seconds), 1)
        counters.updates += 1
        counters.decisions += int(decisions)
        counters.seconds += seconds
        if learner.league and _crossed(before, counters.decisions, config.pool_every):
            learner.league.add(learner.average)
        self._losses = {name: total / ranks.size for name, total in zip(learner.algorithm.METRICS, sums, strict=True)}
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
        stacked = {name: self.ranks.gather(tensor) for name, tensor in self.learner.rank_state().items()}
        if reporter:
            reporter.save(self.learner.shared_state() | stacked, self.learner.average)
        self.ranks.from_leader()  # wait here, with the long timeout: a slow disk must not look like a lost rank


def _crossed(before: int, after: int, every: int) -> bool:
    return after // every > before // every
