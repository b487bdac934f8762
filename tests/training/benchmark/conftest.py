import pickle
import shutil
import sys
import warnings
from concurrent.futures import Future
from pathlib import Path

import pytest

from mattazza_env import Rules
from mattazza_training.benchmark import algorithms, report, runner, scoring, workers
from mattazza_training.benchmark.jobs import do_job
from mattazza_training.benchmark.results import Point, Run
from mattazza_training.benchmark.scoring import Score
from mattazza_training.benchmark.tasks import Terms


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder with plug_ins.py in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(algorithms, "_loaded", {})
    shutil.copy(Path(__file__).with_name("plug_ins.py"), tmp_path)
    return tmp_path


@pytest.fixture
def undrawn(here, monkeypatch):
    """Benchmarks skip what other tests cover and takes a second: the fingerprint and the report."""
    monkeypatch.setattr(runner, "check_fingerprint", lambda: None)
    monkeypatch.setattr(report, "write_report", lambda results, output: None)


@pytest.fixture
def in_process(undrawn, monkeypatch):
    """Workers do their jobs in this process too."""

    class Process:
        def submit(self, function, job, log):
            (future := Future()).set_result(pickle.loads(pickle.dumps(do_job(job, log.parent))))
            return future

        def shutdown(self, kill_workers):
            algorithms._loaded.clear()

    monkeypatch.setattr(workers, "isolated_process", Process)
    monkeypatch.setattr(workers, "_POLL_SECONDS", 0)


@pytest.fixture
def short_matches(monkeypatch):
    """For tests that score networks, and whose subject is not the score."""
    monkeypatch.setattr(scoring, "RULES", Rules(out_at=1))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* was trained under the rules")
        yield


@pytest.fixture
def made_up():
    """Makes a run with these rates along its curve."""

    def run(algorithm, task, seed, *rates, terms=None, seconds=10.0, sampled=None):
        """`sampled` is what sampling adds to each rate, if the player has probabilities."""
        terms = terms or Terms.of(task)
        policies = {"greedy": 0} | ({} if sampled is None else {"sampled": sampled})
        curve = tuple(
            Point(
                terms.budget * number // len(rates),
                seconds * number / len(rates),
                tuple(
                    Score(opponent, rate + gain, (0.0, 1.0), 100, policy)
                    for policy, gain in policies.items()
                    for opponent in terms.spec.eval_opponents
                ),
            )
            for number, rate in enumerate(rates, 1)
        )
        return Run(
            algorithm, seed, terms, {"rate": 0.1}, {"code": "0" * 64}, curve, None, {"mattazza": "0.1.0"}, "a CPU"
        )

    return run
