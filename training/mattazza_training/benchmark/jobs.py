"""Doing one job in a worker: training and scoring a run, or playing two final players against each other."""

import contextlib
import functools
import importlib.metadata
import platform
import random
import re
import sys
import time
import traceback
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil

from mattazza_env import MattazzaError, Player, PlayerSpecError, load_player
from mattazza_env.errors import FAULTS, describe
from mattazza_training.benchmark.algorithms import CHECKPOINT, Algorithm, Definition, unchanged
from mattazza_training.benchmark.results import CrossPlay, Key, Point, Run, without_folders
from mattazza_training.benchmark.scoring import greedy, task_scores, win_rate
from mattazza_training.benchmark.tasks import BenchmarkTask, Terms
from mattazza_training.errors import BenchmarkError, BudgetSpentError

Files = dict[str, bytes]
"""A saved player's files, by relative path. They travel with jobs, so that only rank 0 needs the folder."""


@dataclass(frozen=True)
class Job:
    """A run of one algorithm, or cross-play between the saved `players` of two."""

    algorithms: tuple[str, ...]
    terms: Terms
    seed: int
    definitions: dict[str, Definition]
    """By name, for the algorithms whose code it needs. A player that is saved as a checkpoint needs none."""
    players: dict[str, Files] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return Key(self.algorithms, self.terms.task, self.seed)

    @property
    def user_code(self) -> set[str]:
        """The specs of the plug-ins, classes and networks that it loads."""
        return {spec for definition in self.definitions.values() for spec in definition.entry.user_code}


@dataclass(frozen=True)
class Outcome:
    """A result or an error. A run whose player could not be saved has both."""

    result: Run | CrossPlay | None = None
    error: str | None = None
    player: Files = field(default_factory=dict)
    log: bytes = b""


def do_job(job: Job, scratch: Path) -> Outcome:
    try:
        with contextlib.ExitStack() as stack:
            loaded = {name: stack.enter_context(unchanged(each)) for name, each in job.definitions.items()}
            with contextlib.chdir("."):  # a plug-in may change the working folder
                return (_train if len(job.algorithms) == 1 else _cross_play)(job, loaded, scratch)
    except FAULTS as error:
        return Outcome(error=_logged(error))


def _logged(error: BaseException) -> str:
    """Print the traceback to the job's log, and return the error's message."""
    traceback.print_exception(error)
    return without_folders(str(error) if isinstance(error, MattazzaError) else describe(error))


def _train(job: Job, loaded: dict[str, Algorithm], scratch: Path) -> Outcome:
    ((name, algorithm),), terms = loaded.items(), job.terms
    algorithm.warm_up(terms.task)
    _seed_everything(job.seed)
    curve, yielded = _learn(algorithm, terms, job.seed)
    saved, error = None, None
    (folder := scratch / "player").mkdir()
    try:
        saved = _save(algorithm, yielded, folder) if terms.cross_matches else None
    except FAULTS as fault:
        error = f"it is scored, but its player could not be saved for cross-play: {_logged(fault)}"
    config, hashes = job.definitions[name].configs[terms.task], job.definitions[name].hashes
    run = Run(name, job.seed, terms, config, hashes, curve, saved, _versions() | algorithm.libraries, processor())
    files = (path for path in folder.rglob("*") if saved and path.is_file())
    return Outcome(run, error, {path.relative_to(folder).as_posix(): path.read_bytes() for path in files})


def _learn(algorithm: Algorithm, terms: Terms, seed: int) -> tuple[tuple[Point, ...], object]:
    """The learning curve, and the last player as the plug-in gave it.

    A player is scored as soon as it is yielded, because it may share its weights with the learner.
    """
    task, start = BenchmarkTask(terms.task, seed, terms.budget), cpu_seconds()
    curve: list[Point] = []
    yielded, last_part = None, -1

    def score(player: object, final: bool) -> Point:
        nonlocal start
        seconds = cpu_seconds() - start
        scores = task_scores(_as_player(player), terms, seed, final, algorithm.may_sample)
        point = Point(task.decisions, round(seconds, 3), scores)
        start = cpu_seconds() - seconds  # evaluation does not count as learning
        return point

    try:
        for yielded in _players(algorithm.learn(task, seed, terms.budget)):
            # The count is scaled up by the tolerance, so an update that ends just short of a part has reached it.
            part = task.decisions * terms.limit // terms.budget * terms.points // terms.budget
            if last_part < part < terms.points:
                last_part = part
                curve.append(score(yielded, final=False))
    except BudgetSpentError as spent:
        if yielded is None:
            raise BenchmarkError(f"it ran out of budget before it gave a player: {spent}") from spent
    if yielded is None:
        raise BenchmarkError("it ended without giving a player: yield or return one")
    if not task.decisions:
        raise BenchmarkError("it made no decision in the task's environments, so its learning cannot be counted")
    return (*(point for point in curve if point.decisions < task.decisions), score(yielded, final=True)), yielded


def _players(result: object) -> Generator[object]:
    """What a plug-in yields, and then what it returns."""
    if isinstance(result, Iterator):
        result = yield from cast(Generator[object, None, object], result)
    if result is not None:
        yield result


def _as_player(yielded: Any) -> Player:
    try:
        return load_player(yielded)
    except PlayerSpecError as error:
        raise BenchmarkError(f"{error}. To play a policy function, wrap it in an ObservationPlayer") from None


def _seed_everything(seed: int) -> None:
    """A plug-in that uses a global generator must not depend on the worker's earlier jobs."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _save(algorithm: Algorithm, yielded: object, folder: Path) -> str | None:
    """Save the final player for cross-play, if that is possible. Returns `Run.saved`."""
    if algorithm.save is not None:
        algorithm.save(yielded, folder)
        return "plug-in"
    player = _as_player(yielded)
    if "torch" in sys.modules:
        from mattazza_training.policy.checkpoints import own_network, save_policy
        from mattazza_training.policy.player import NeuralPlayer

        if type(player) is NeuralPlayer and not own_network(player.policy):  # any other player needs its code too
            save_policy(player.policy, folder / CHECKPOINT)
            return "checkpoint"
    return None


def _cross_play(job: Job, loaded: dict[str, Algorithm], scratch: Path) -> Outcome:
    players, terms, (one, other) = {}, job.terms, job.algorithms
    for number, name in enumerate(job.algorithms):
        (folder := scratch / f"player-{number}").mkdir()
        for path, data in job.players[name].items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        load = loaded[name].load if name in loaded else None
        players[name] = greedy(_as_player(load(folder) if load else folder / CHECKPOINT))
    _seed_everything(job.seed)
    play = functools.partial(win_rate, matches=terms.cross_matches, seed=terms.deal_seed(job.seed, "cross-play"))
    scores = play(players[one], players[other], other), play(players[other], players[one], one)
    return Outcome(CrossPlay(terms.task, job.seed, (one, other), scores))


def cpu_seconds() -> float:
    """Of all this process's threads and child processes."""
    process = psutil.Process()
    seconds: float = time.process_time() + sum(process.cpu_times()[2:4])  # the children that have ended
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("mattazza", "numpy", "numba", "torch", "gymnasium")
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in packages}


def processor(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    """With its family and model on Linux, because virtual machines give several generations one name."""
    text = cpuinfo.read_text("utf-8", "replace") if cpuinfo.exists() else ""
    found = dict(re.findall(r"^(.+?)\t*: (.+)", text, re.MULTILINE))
    name = found.get("model name") or platform.processor() or platform.machine()
    return f"{name} (family {found['cpu family']}, model {found.get('model')})" if "cpu family" in found else name
