"""What a benchmark's jobs leave: runs, meetings and failures."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import listing
from mattazza_training.benchmark.protocol.scoring import Score
from mattazza_training.benchmark.protocol.terms import PROTOCOL_VERSION, TASKS, Terms
from mattazza_training.config import TrainConfig
from mattazza_training.errors import BenchmarkError


@dataclass(frozen=True)
class Point:
    """A player along the way."""

    decisions: int
    cpu_seconds: float
    """Spent learning. Evaluation does not count."""
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Run:
    """One algorithm on one task with one seed."""

    algorithm: str
    seed: int
    terms: Terms
    config: dict[str, Any]
    curve: tuple[Point, ...]
    """It ends with the final player."""
    saved: str | None
    """How the final player is kept for cross-play: "checkpoint", "plug-in", or None if it could not be."""
    versions: dict[str, str]
    processor: str

    def __post_init__(self) -> None:
        if self.terms.protocol != PROTOCOL_VERSION:
            raise BenchmarkError(
                f"it follows protocol {self.terms.protocol}, and this release has protocol {PROTOCOL_VERSION}"
            )
        if self.task not in TASKS:
            raise ValueError(f"there is no task {self.task!r}")
        if {tuple(score.against for score in point.scores) for point in self.curve} != {TASKS[self.task].judges}:
            raise ValueError(f"the run {label(*self.key)} lacks scores")
        if not 0 < self.final.decisions <= self.terms.limit:
            raise ValueError(f"the run {label(*self.key)} cannot have made {self.final.decisions:,} decisions")

    @property
    def task(self) -> str:
        return self.terms.task

    @property
    def key(self) -> tuple[str, str, int]:
        return self.algorithm, self.task, self.seed

    @property
    def final(self) -> Point:
        return self.curve[-1]

    @property
    def score(self) -> float:
        """The final player's, as a mean over the task's judges."""
        return sum(score.rate for score in self.final.scores) / len(self.final.scores)


@dataclass(frozen=True)
class Meeting:
    """Cross-play between the final players that two algorithms made for one task and seed."""

    task: str
    seed: int
    algorithms: tuple[str, str]
    scores: tuple[Score, Score]
    """Each one's, against three of the other."""


@dataclass(frozen=True)
class Failure:
    """A run that gave no result, or a meeting if it names two algorithms."""

    task: str
    seed: int
    algorithms: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return f"{label(' against '.join(self.algorithms), self.task, self.seed)}: {self.message}"


def label(algorithm: str, task: str, seed: int) -> str:
    return f"{algorithm} on {task}, seed {seed}"


def config_differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """In words, as in "width 4, not 8". It is empty if runs with these configs can be pooled.

    A training option that one of them lacks is younger than it. It counts as at its default, which must therefore do
    what was done before there was a choice.
    """
    names = {**old, **new}
    if old.keys() != new.keys():
        old, new = _with_defaults(old), _with_defaults(new)
    old, new = json.loads(json.dumps([old, new]))  # as they are stored, where a tuple is a list
    changes = [
        "another version of its file" if name == "source_sha256" else f"{name} {old.get(name)!r}, not {new.get(name)!r}"
        for name in names
        if old.get(name) != new.get(name)
    ]
    return listing(changes[:3]) if changes else ""


def _with_defaults(config: Mapping[str, Any]) -> Mapping[str, Any]:
    with contextlib.suppress(KeyError, OptionError):  # a plug-in's, or a later release's algorithm
        return {**asdict(TrainConfig(algorithm=config["algorithm"], network=config["network"])), **config}
    return config
