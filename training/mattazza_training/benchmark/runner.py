"""Running a benchmark: check everything, do the jobs that are missing, and write the report."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mattazza_env.support.checks import check_callback
from mattazza_env.support.files import PathLike, user_path
from mattazza_training.benchmark.algorithms import Definition, load_algorithm
from mattazza_training.benchmark.folder import FINISHED, Folder, benchmark_output, log_name
from mattazza_training.benchmark.jobs import Job
from mattazza_training.benchmark.results import BenchmarkResults, Run, with_baseline
from mattazza_training.benchmark.scoring import check_fingerprint
from mattazza_training.benchmark.suite import Suite
from mattazza_training.benchmark.workers import Cluster
from mattazza_training.errors import BenchmarkError, TrainingInterrupted
from mattazza_training.run.status import StopRequest

_importing = ContextVar("importing", default=False)
"""Whether users' code is being loaded. A file that starts a benchmark on import would start one in each worker too."""


@dataclass(frozen=True)
class BenchmarkStatus:
    """What `run_benchmark` reports as each stage begins, and after each of its jobs."""

    folder: Path
    stage: str
    """Either "runs" or "cross-play"."""
    done: int
    """Includes the jobs that failed, and those that were finished before a restart."""
    total: int
    job: str | None = None
    """The one that has just ended."""
    run: Run | None = None
    error: str | None = None
    log: Path | None = None
    """The file of what the job printed, if it printed anything."""


def run_benchmark(
    algorithms: Sequence[str | type | Mapping[str, Any]] | None = None,
    *,
    suite: PathLike | None = None,
    tasks: Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    decisions: float | Mapping[str, float] | None = None,
    quick: bool | None = None,
    out: PathLike | None = None,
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
    if _importing.get():
        raise BenchmarkError(
            'an algorithm\'s file starts a benchmark on import: guard it with `if __name__ == "__main__"`'
        )
    with Cluster(workers, timeout).running() as cluster:
        if cluster.rank:
            check_fingerprint()
            cluster.follow()
            return None
        (importing := copy_context()).run(_importing.set, True)  # so it is set only for the calls in this context
        plan = importing.run(
            Suite.load, suite, algorithms=algorithms, tasks=tasks, seeds=seeds, decisions=decisions, quick=quick
        )
        report = check_callback("progress", progress)
        if baseline:
            with_baseline(BenchmarkResults(()), plan.terms)  # refuses other terms
        output = benchmark_output(folder_path(out, plan.quick))
        definitions = {entry.name: importing.run(load_algorithm, entry, plan.tasks)[1] for entry in plan.algorithms}
        check_fingerprint()
        with output.claimed():
            folder = Folder(output)
            folder.prepare(runs := _training_jobs(plan, definitions), overwrite)
            _results(folder, baseline)  # refuses stored runs of other tasks that the report could not hold
            _run_stage("runs", runs, cluster, folder, report)
            _run_stage("cross-play", _cross_play_jobs(plan, definitions, folder), cluster, folder, report)
            return _write_report(folder, baseline)


def report_benchmark(out: PathLike | None = None, *, baseline: bool = False) -> BenchmarkResults:
    """Write the report of the runs that are finished in a folder, and run nothing."""
    if not ((path := folder_path(out, quick=False)) / FINISHED).is_dir():
        raise BenchmarkError(f"there is no benchmark in {path}: name its folder with --out")
    with benchmark_output(path).claimed() as output:
        return _write_report(Folder(output), baseline)


def folder_path(out: PathLike | None, quick: bool) -> Path:
    return Path("runs", "benchmark-quick" if quick else "benchmark") if out is None else user_path(out)


def _training_jobs(plan: Suite, definitions: Mapping[str, Definition]) -> list[Job]:
    """Users' code comes first, so that a fault shows at once. Each piece's jobs are together, as it needs new workers.

    Otherwise the order is seed by seed, so that an interrupted benchmark is as balanced as it can be.
    """
    jobs = [
        Job((name,), terms, seed, {name: definition})
        for seed, terms, (name, definition) in itertools.product(plan.run_seeds, plan.terms, definitions.items())
        if terms.task in definition.configs
    ]
    return sorted(jobs, key=lambda job: (not job.user_code, sorted(job.user_code)))


def _cross_play_jobs(plan: Suite, definitions: Mapping[str, Definition], folder: Folder) -> list[Job]:
    """Among all the folder's saved players. A plug-in's own `load` runs only if this suite names the plug-in."""
    jobs = []
    for terms, seed in itertools.product(plan.terms, plan.run_seeds):
        runs = [run for key, run in folder.runs.items() if key[1:] == (terms.task, seed) and folder.has_player(key)]
        need_code = {run.algorithm for run in runs if run.saved == "plug-in"}
        names = {run.algorithm for run in runs} - (need_code - definitions.keys())
        for pair in itertools.combinations(sorted(names), 2):
            jobs.append(Job(pair, terms, seed, {name: definitions[name] for name in pair if name in need_code}))
    return sorted(jobs, key=lambda job: sorted(job.user_code))


def _run_stage(stage: str, jobs: list[Job], cluster: Cluster, folder: Folder, report: Callable[..., object]) -> None:
    def with_players(job: Job) -> Job:
        """Read as a job starts, so that memory holds only the players that are playing."""
        return replace(job, players={run.algorithms[0]: folder.player(run) for run in job.key.runs})

    def check_stop() -> None:
        if stop.made:
            raise TrainingInterrupted(f"stopped: the finished runs are in {folder.path}, and the same command resumes")

    waiting = [job for job in jobs if not folder.is_finished(job)]
    status = BenchmarkStatus(folder.path, stage, len(jobs) - len(waiting), len(jobs))
    if jobs:
        report(status)
    with StopRequest() as stop:
        for job, outcome in cluster.run(map(with_players, waiting), check_stop):
            folder.record(job, outcome)
            run = outcome.result if isinstance(outcome.result, Run) else None
            log = folder.path / log_name(job.key) if outcome.log else None
            status = replace(status, done=status.done + 1, job=str(job.key), run=run, error=outcome.error, log=log)
            report(status)


def _results(folder: Folder, baseline: bool) -> BenchmarkResults:
    results = folder.results()
    return with_baseline(results, results.terms.values()) if baseline else results


def _write_report(folder: Folder, baseline: bool) -> BenchmarkResults:
    from mattazza_training.benchmark.report import write_report  # Matplotlib and SciPy are slow to import

    write_report(results := _results(folder, baseline), folder.output)
    return results
