"""Running a benchmark: check everything, do the jobs that are missing, and report."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import check_callback, check_flag, check_integer, listing
from mattazza_env.support.files import user_path
from mattazza_env.support.processes import MOST_WORKERS, Worker, available_cores, share
from mattazza_training.benchmark.protocol.fingerprint import check_fingerprint
from mattazza_training.benchmark.results.baseline import load_baseline, with_baseline
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.results.runs import Run
from mattazza_training.benchmark.running import sharing
from mattazza_training.benchmark.running.folder import Folder, benchmark_output, holds_a_benchmark
from mattazza_training.benchmark.running.jobs import Job
from mattazza_training.benchmark.running.planning import Configs, cross_play_jobs, training_jobs
from mattazza_training.benchmark.running.plugins import load_algorithm, refuse_while_importing
from mattazza_training.benchmark.running.suite import Suite, read_suite
from mattazza_training.benchmark.running.workers import LocalWorker
from mattazza_training.config import ALGORITHMS
from mattazza_training.errors import BenchmarkError, RunError, TrainingInterrupted
from mattazza_training.run.stopping import StopRequest
from mattazza_training.run.torchrun import launched_by_torchrun


@dataclass(frozen=True)
class BenchmarkStatus:
    """What `run_benchmark` reports as each stage begins, and after each of its jobs."""

    folder: Path
    stage: str
    """Either "runs" or "cross-play"."""
    done: int
    """With those that failed, and those that were finished before a restart."""
    total: int
    job: str | None = None
    """The one that has just ended."""
    run: Run | None = None
    error: str | None = None
    log: Path | None = None
    """What the job printed, if anything."""


def run_benchmark(
    algorithms: Sequence[str | Mapping[str, Any]] | None = None,
    *,
    suite: str | os.PathLike[str] | None = None,
    tasks: Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    decisions: int | Mapping[str, int] | None = None,
    quick: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    baseline: bool = False,
    overwrite: bool = False,
    progress: Callable[[BenchmarkStatus], object] | None = None,
) -> BenchmarkResults | None:
    """Run algorithms x tasks x seeds into the folder `out`, skip what is finished there, and write the report.

    `algorithms`, `tasks`, `seeds`, `decisions` and `quick` are the keys of a `suite` file, and override it. A run that
    fails is listed in the results' `failures`. Under torchrun every rank makes this call, and all but rank 0 get None.
    """
    refuse_while_importing()
    with contextlib.ExitStack() as stack:
        team: list[Any] = _local_workers(workers, timeout)
        for worker in team:
            stack.callback(worker.close)
        store, rank, size = stack.enter_context(sharing.joined()) if launched_by_torchrun() else (None, 0, 1)
        if rank:
            with _stopping("rank 0 has the finished runs") as check_in:
                sharing.follow(store, rank, team, check_in)
            return None

        given = {"algorithms": algorithms, "tasks": tasks, "seeds": seeds, "decisions": decisions, "quick": quick}
        given = {name: value for name, value in given.items() if value is not None}
        plan = Suite.of(given if suite is None else read_suite(suite) | given)
        report = check_callback("progress", progress)
        path, overwrite = _path(out, plan.quick), check_flag("overwrite", overwrite)
        if check_flag("baseline", baseline):
            load_baseline(plan.terms)
        output = benchmark_output(path)
        configs = _check_algorithms(plan)
        _check_memory(runs := training_jobs(plan, configs), len(team))
        check_fingerprint()
        team += sharing.recruit(store, size, plan.entries, configs)

        folder = Folder(stack.enter_context(output.claimed(busy=RunError)))
        folder.make_way(plan.terms, configs, overwrite)
        _results(folder, baseline)  # the runs of other tasks must fit too
        with _stopping(f"the finished runs are in {path}, and the same command goes on from them") as check_in:
            for status in _work("runs", runs, team, folder, check_in):
                report(status)
            for status in _work("cross-play", cross_play_jobs(plan, folder), team, folder, check_in):
                report(status)
        return _report(folder, baseline)


def report_benchmark(out: str | os.PathLike[str], *, baseline: bool = False) -> BenchmarkResults:
    """Write the report of the runs that are finished in a folder, and run nothing."""
    path = _path(out, quick=False)
    if not holds_a_benchmark(path):
        raise BenchmarkError(f"there is no benchmark in {path}: name its folder with --out")
    with benchmark_output(path).claimed(busy=RunError) as output:
        return _report(Folder(output), check_flag("baseline", baseline))


def default_folder(quick: bool) -> Path:
    return Path("runs", "benchmark-quick" if quick else "benchmark")


def _path(out: object, quick: bool) -> Path:
    if out is not None and not isinstance(out, str | os.PathLike):
        raise OptionError(f"out must be the path of a folder, not {out!r}")
    return default_folder(quick) if out is None else user_path(out)


def _local_workers(workers: int | None, timeout: float | None) -> list[LocalWorker]:
    if workers is None:
        workers = max(available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout < math.inf):
        raise OptionError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    return [LocalWorker(timeout) for _ in range(check_integer("workers", workers, 1, MOST_WORKERS))]


@contextlib.contextmanager
def _stopping(advice: str) -> Iterator[Callable[[], None]]:
    def check_in() -> None:
        if request.made:
            raise TrainingInterrupted(f"stopped: {advice}")

    with StopRequest() as request:
        yield check_in


def _check_algorithms(plan: Suite) -> Configs:
    configs = {entry.name: load_algorithm(entry).configs for entry in plan.entries}
    for name, by_task in configs.items():
        if not any(terms.task in by_task for terms in plan.terms):
            raise BenchmarkError(f"{name} does none of these tasks: it does {listing(by_task)}")
    return configs


def _check_memory(jobs: list[Job], workers: int) -> None:
    """Each run fits alone. What a plug-in needs is up to its code."""
    runs = [(party.entry, job.terms.task) for job in jobs for party in job.parties]
    if ours := [(entry, task) for entry, task in runs if entry and entry.spec in ALGORITHMS]:
        from mattazza_training.benchmark.running.built_in import configure  # torch, which a plug-in may do without
        from mattazza_training.run.sizes import check_runs_fit

        check_runs_fit([configure(entry, task) for entry, task in ours], workers)


def _work(
    stage: str, jobs: list[Job], team: list[Worker], folder: Folder, check_in: Callable[[], None]
) -> Iterator[BenchmarkStatus]:
    waiting = [job for job in jobs if not folder.is_finished(job)]
    status = BenchmarkStatus(folder.path, stage, len(jobs) - len(waiting), len(jobs))
    if jobs:
        yield status
    for place, answer in share(map(folder.with_players, waiting), team, check_in):
        folder.record(job := waiting[place], answer)
        log = folder.log(job) if answer.log else None
        status = replace(status, done=status.done + 1, job=str(job), run=answer.run, error=answer.error, log=log)
        yield status


def _results(folder: Folder, baseline: bool) -> BenchmarkResults:
    return with_baseline(folder.results()) if baseline else folder.results()


def _report(folder: Folder, baseline: bool) -> BenchmarkResults:
    from mattazza_training.benchmark.report.outputs import write_outputs  # Matplotlib and SciPy

    results = _results(folder, baseline)
    write_outputs(results, folder.output)
    return results
