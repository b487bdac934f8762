"""The folder of a benchmark: a file for each finished job, from which everything else is made."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from mattazza_env.support.files import PARTIAL_SUFFIX, write_atomically
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results.files import OUTPUTS, read_json, to_json
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.results.runs import Failure, Meeting, Run, config_differences, label
from mattazza_training.benchmark.running.jobs import Answer, Job, pack, unpack
from mattazza_training.errors import BenchmarkError

T = TypeVar("T", Run, Meeting, Failure)
Key = tuple[tuple[str, ...], str, int]
"""A job's algorithms, task and seed."""

_FINISHED, _MET, _FAILED, _PLAYERS, _LOGS = "finished", "cross-play", "failed", "players", "logs"


def holds_a_benchmark(path: Path) -> bool:
    return (path / _FINISHED).is_dir()


def refuse_if_foreign(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise BenchmarkError(f"{path} is a file: a benchmark needs a folder")
    if not holds_a_benchmark(path):
        for name in (*OUTPUTS, _MET, _FAILED, _PLAYERS, _LOGS, "config.toml"):
            if (path / name).exists():
                raise BenchmarkError(f"{path} holds {name}, but no benchmark to go on with: choose another --out")


class Folder:
    """The caller holds its lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        (path / _FINISHED).mkdir(exist_ok=True)
        self.runs = self._read(Run, _FINISHED)
        self.meetings = self._read(Meeting, _MET)
        self.failures = self._read(Failure, _FAILED)
        self._drop_orphans()

    def _read(self, kind: type[T], part: str) -> dict[Key, T]:
        for leftover in (self.path / part).glob(f".*{PARTIAL_SUFFIX}"):  # of a save that was killed
            leftover.unlink()
        found = {}
        for file in sorted((self.path / part).glob("[!.]*.json")):
            try:
                item = read_json(kind, file)
            except BenchmarkError as error:
                raise BenchmarkError(f"{error}. Choose another --out, or delete that file to do it again") from None
            if file != self._file(part, key := _key(item)):
                raise BenchmarkError(f"{file} is not named as the result in it, {_stem(key)}.json: move it away")
            found[key] = item
        return found

    def _file(self, part: str, key: Key, suffix: str = ".json") -> Path:
        return self.path / part / f"{_stem(key)}{suffix}"

    def results(self) -> BenchmarkResults:
        runs, meetings, failures = self.runs, self.meetings, self.failures
        return BenchmarkResults(
            tuple(runs[key] for key in sorted(runs)),
            tuple(meetings[key] for key in sorted(meetings)),
            tuple(failures[key] for key in sorted(failures)),
        )

    def make_way(self, terms: Iterable[Terms], configs: Mapping[str, Mapping[str, Any]], overwrite: bool) -> None:
        """Refuse, or discard, the runs that the coming ones could not be pooled with. `configs` is by name and task."""
        by_task, stale = {each.task: each for each in terms}, {}
        for key, run in self.runs.items():
            if run.task not in by_task:
                continue
            if run.terms != by_task[run.task]:
                stale[key] = run.terms.differences(by_task[run.task])
            elif why := config_differences(run.config, configs.get(run.algorithm, {}).get(run.task, run.config)):
                stale[key] = why
        if stale and not overwrite:
            key, why = next(iter(stale.items()))
            others = f", and {len(stale) - 1} more that differ" if len(stale) > 1 else ""
            raise BenchmarkError(
                f"{self.path} holds {label(*self.runs[key].key)} with {why}{others}. They cannot be pooled with "
                "new runs: choose another --out, or discard them with --overwrite"
            )
        for key in stale:
            self._file(_FINISHED, key).unlink()
            self._forget_failure(key)
            del self.runs[key]
        self._drop_orphans()
        # The failures of an algorithm that has been given up would otherwise head every later report.
        known = {*configs, *(run.algorithm for run in self.runs.values())}
        for key in [key for key in self.failures if not known.issuperset(key[0])]:
            self._forget_failure(key)

    def _drop_orphans(self) -> None:
        """Cross-play must not outlive a run that is gone, and be taken for that of the run that replaces it."""
        for key in [*self.meetings, *self.failures]:
            algorithms, task, seed = key
            if len(algorithms) > 1 and any(((name,), task, seed) not in self.runs for name in algorithms):
                self._file(_MET, key).unlink(missing_ok=True)
                self.meetings.pop(key, None)
                self._forget_failure(key)

    def _forget_failure(self, key: Key) -> None:
        self._file(_FAILED, key).unlink(missing_ok=True)
        self.failures.pop(key, None)

    def record(self, job: Job, answer: Answer) -> None:
        """The result goes last, so that a run that counts as finished has its player."""
        key = job.algorithms, job.terms.task, job.seed
        self._forget_failure(key)
        self.log(job).unlink(missing_ok=True)
        if answer.log:
            _write(self.log(job), answer.log.encode(errors="replace"))
        if answer.error is not None:
            self.failures[key] = Failure(job.terms.task, job.seed, job.algorithms, answer.error)
            _write(self._file(_FAILED, key), to_json(self.failures[key]))
        if answer.meeting is not None:
            _write(self._file(_MET, key), to_json(answer.meeting))
            self.meetings[key] = answer.meeting
        if answer.run is not None:
            shutil.rmtree(self._file(_PLAYERS, key, ""), ignore_errors=True)
            if answer.run.saved:
                unpack(answer.files, self._file(_PLAYERS, key, ""))
            _write(self._file(_FINISHED, key), to_json(answer.run))
            self.runs[key] = answer.run

    def log(self, job: Job) -> Path:
        return self._file(_LOGS, (job.algorithms, job.terms.task, job.seed), ".txt")

    def has_player(self, run: Run) -> bool:
        return run.saved is not None and self._file(_PLAYERS, _key(run), "").is_dir()

    def player(self, run: Run) -> dict[str, str]:
        return pack(self._file(_PLAYERS, _key(run), ""))


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, data)


def _key(item: Run | Meeting | Failure) -> Key:
    return (item.algorithm,) if isinstance(item, Run) else item.algorithms, item.task, item.seed


def _stem(key: Key) -> str:
    """A name that is not plainly safe in a path gets a hash, which also keeps "PPO" from "ppo" where case is lost."""
    algorithms, task, seed = key
    words = []
    for name in algorithms:
        safe = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
        words.append(name if safe == name else f"{safe}~{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}")
    return f"{'+'.join(words)}-{task}-{seed}"
