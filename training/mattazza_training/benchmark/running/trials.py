"""Doing one job: training and scoring a run, or playing two final players against each other."""

import contextlib
import random
import sys
import tempfile
import traceback
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from mattazza_env import MattazzaError, Player, PlayerSpecError, load_player
from mattazza_env.players.checks import FAULTS, describe
from mattazza_training.benchmark.protocol.scoring import cross_play, curve_scores, final_scores
from mattazza_training.benchmark.protocol.tasks import BenchmarkTask
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results.runs import Meeting, Point, Run
from mattazza_training.benchmark.running import machine
from mattazza_training.benchmark.running.jobs import CHECKPOINT, Answer, Job, Party, pack, unpack
from mattazza_training.benchmark.running.plugins import Algorithm, load_algorithm
from mattazza_training.errors import BenchmarkError, BudgetSpentError

_loaded: dict[str, Algorithm] = {}
"""A plug-in's file may be edited while the benchmark runs. A worker keeps to the code that it has checked."""


def answer(job: Job) -> Answer:
    try:
        with tempfile.TemporaryDirectory(prefix="mattazza-") as scratch, contextlib.chdir("."):
            return (_run if len(job.parties) == 1 else _meet)(job, Path(scratch))
    except FAULTS as error:
        return Answer(error=_reported(error))


def _reported(error: BaseException) -> str:
    traceback.print_exception(error)  # to the job's log
    return str(error) if isinstance(error, MattazzaError) else describe(error)


def _algorithm(party: Party, task: str) -> Algorithm:
    assert party.entry is not None
    key = repr((party.entry, party.config))
    algorithm = _loaded.get(key) or load_algorithm(party.entry)
    if algorithm.configs.get(task) != party.config:
        raise BenchmarkError(f"{party.entry.spec} is not what it was when the benchmark started: it has been edited")
    _loaded[key] = algorithm
    return algorithm


def _run(job: Job, scratch: Path) -> Answer:
    (party,), terms, seed = job.parties, job.terms, job.seed
    algorithm = _algorithm(party, terms.task)
    algorithm.warm_up(terms.task)
    _seed_everything(seed)
    curve, made, player = _learn(algorithm, terms, seed)
    saved, error = None, None
    try:
        saved = _save(algorithm, made, player, scratch) if terms.cross_matches else None
    except FAULTS as fault:
        error = f"it is scored, but its player could not be saved for cross-play: {_reported(fault)}"
    versions = machine.versions() | algorithm.libraries
    run = Run(party.name, seed, terms, party.config, curve, saved, versions, machine.processor())
    return Answer(run=run, error=error, files=pack(scratch) if saved else {})


def _learn(algorithm: Algorithm, terms: Terms, seed: int) -> tuple[tuple[Point, ...], object, Player]:
    """The curve, and the last player: as the plug-in gave it, and loaded.

    A player is scored as it is yielded, because it may share its weights with a learner that goes on.
    """
    task, clock = BenchmarkTask(terms.task, seed, terms.budget), machine.LearningClock()
    curve: list[Point] = []
    made, player, part = None, None, -1
    try:
        for made in _players(algorithm, task, seed, terms.budget):
            with clock.paused() as seconds:
                player = _as_player(made)
                # Within the tolerance of a mark is near enough, or a curve would miss all that updates fall short of.
                reached = task.decisions * terms.limit // terms.budget * terms.points // terms.budget
                if part < reached < terms.points:
                    part = reached
                    curve.append(Point(task.decisions, round(seconds, 3), curve_scores(player, terms, seed)))
    except BudgetSpentError as spent:
        if player is None:
            raise BenchmarkError(f"it ran out of budget before it gave a player: {spent}") from spent
    if player is None:
        raise BenchmarkError("it ended without giving a player: yield or return one")
    if not task.decisions:
        raise BenchmarkError("it made no decision in the task's environments, so its learning cannot be counted")
    with clock.paused() as seconds:
        final = Point(task.decisions, round(seconds, 3), final_scores(player, terms, seed))
    return (*(point for point in curve if point.decisions < final.decisions), final), made, player


def _players(algorithm: Algorithm, task: BenchmarkTask, seed: int, budget: int) -> Generator[object]:
    result: Any = algorithm.learn(task, seed, budget)
    if isinstance(result, Iterator):
        result = yield from cast(Generator[object, None, object], result)
    if result is not None:
        yield result


def _as_player(made: Any) -> Player:
    try:
        return load_player(made)
    except PlayerSpecError as error:
        raise BenchmarkError(f"{error}. ObservationPlayer makes one of a policy") from None


def _seed_everything(seed: int) -> None:
    """So that a plug-in that draws from a global generator does not depend on the runs before it."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _save(algorithm: Algorithm, made: object, player: Player, folder: Path) -> str | None:
    if algorithm.save is not None:
        algorithm.save(made, folder)
        return "plug-in"
    if "torch" in sys.modules:
        from mattazza_training.policy.checkpoints import own_network, save_policy
        from mattazza_training.policy.player import NeuralPlayer

        if type(player) is NeuralPlayer and not own_network(player.policy):  # any other is more than its weights
            save_policy(player.policy, folder / CHECKPOINT)
            return "checkpoint"
    return None


def _meet(job: Job, scratch: Path) -> Answer:
    terms, (one, other) = job.terms, job.algorithms
    players = [_restore(party, terms.task, scratch / str(place)) for place, party in enumerate(job.parties)]
    _seed_everything(job.seed)
    scores = cross_play(players, job.algorithms, terms.cross_matches, terms.deals(job.seed, "cross-play"))
    return Answer(meeting=Meeting(terms.task, job.seed, (one, other), scores))


def _restore(party: Party, task: str, folder: Path) -> Player:
    unpack(party.files, folder)
    load = party.entry and _algorithm(party, task).load
    return _as_player(load(folder) if load else folder / CHECKPOINT)
