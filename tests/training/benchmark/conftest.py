import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from mattazza_training.benchmark import runner
from mattazza_training.benchmark.protocol.scoring import Score
from mattazza_training.benchmark.protocol.terms import TASKS, Terms
from mattazza_training.benchmark.report import outputs
from mattazza_training.benchmark.results.files import from_plain
from mattazza_training.benchmark.results.runs import Point, Run
from mattazza_training.benchmark.running import trials


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder with plug_ins.py in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copy(Path(__file__).with_name("plug_ins.py"), tmp_path)
    return tmp_path


@pytest.fixture
def undrawn(here, monkeypatch):
    """Benchmarks skip what other tests cover and takes a second: the fingerprint and the report."""
    monkeypatch.setattr(runner, "check_fingerprint", lambda: None)
    monkeypatch.setattr(outputs, "write_outputs", lambda results, path: None)


@pytest.fixture
def in_process(undrawn, monkeypatch):
    """Workers do their jobs in this process too."""

    def as_sent(message):
        return from_plain(type(message), asdict(message))

    class Worker:
        lost = False

        def __init__(self, timeout):
            self.close = lambda: None

        def start(self, job):
            self.poll = lambda: as_sent(trials.answer(as_sent(job)))

    monkeypatch.setattr(runner, "LocalWorker", Worker)


@pytest.fixture
def made_up():
    """Makes a run with these rates along its curve."""

    def run(algorithm, task, seed, *rates, terms=None, seconds=10.0):
        terms = terms or Terms.of(task)
        curve = tuple(
            Point(
                terms.budget * number // len(rates),
                seconds * number / len(rates),
                tuple(Score(judge, rate, (0.0, 1.0), 100) for judge in TASKS[task].judges),
            )
            for number, rate in enumerate(rates, 1)
        )
        return Run(algorithm, seed, terms, {"rate": 0.1}, curve, None, {"mattazza": "0.1.0"}, "a CPU")

    return run
