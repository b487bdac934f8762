"""The folder of a benchmark: a file for each finished job, from which everything else is made."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mattazza_env.support.old_outputs import IsOurs, Output, holding, picture
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results import files
from mattazza_training.benchmark.results.files import read_json, to_json
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.results.runs import Failure, Meeting, Run, config_differences, label
from mattazza_training.benchmark.running.jobs import CHECKPOINT, Answer, Job, Key, pack, unpack
from mattazza_training.errors import BenchmarkError
from mattazza_training.run.folder import is_checkpoint

_FINISHED, _MET, _FAILED, _PLAYERS, _LOGS = "finished", "cross-play", "failed", "players", "logs"
_KINDS: dict[str, type[Any]] = {_FINISHED: Run, _MET: Meeting, _FAILED: Failure}
_is_result = holding(rb'\A{\s*"format": ?"mattazza benchmark"')
_FILES: dict[str, IsOurs] = {
    files.RESULTS: _is_result,
    files.REPORT: holding(rb"\A\s*<!doctype html>.*Content-Security-Policy.*<title>Mattazza benchmark</title>"),
    files.PICTURE: lambda path: _is_result(path.with_name(files.RESULTS)) and picture(dpi=130)(path),
    files.TABLE: holding(rb"\AProtocol \d+\. Each figure is [^\n]*(\n(\r|\|[^\n]*|- Failed: [^\n]*)?)*\Z"),
    files.RUNS_CSV: holding(rb'\A"algorithm","task","seed","against","metric","value","low","high","episodes",'),
    files.CURVES_CSV: holding(rb'\A"algorithm","task","seed","against","metric","value","episodes","decisions",'),
    files.SUMMARY_CSV: holding(rb'\A"metric","algorithm","tasks","against","value","low","high","seeds"'),
    **{f"{part}/*.json": _is_result for part in _KINDS},
    f"{_PLAYERS}/*.json": holding(rb'\A{"mattazza player": '),
    f"{_LOGS}/*.txt": Path.is_file,  # a job may print anything, so only the job's name in a benchmark's folder tells
}


def holds_a_benchmark(path: Path) -> bool:
    return (path / _FINISHED).is_dir()


def benchmark_output(path: Path) -> Output:
    """A benchmark's files. It refuses a folder in which the user's own are in their way."""
    if not holds_a_benchmark(path):
        for name in (*files.OUTPUTS, _MET, _FAILED, _PLAYERS, _LOGS):
            if (path / name).exists():
                raise BenchmarkError(f"{path} holds {name}, but no benchmark to go on with: choose another --out")
    output = Output(path, _FILES, BenchmarkError)
    output.refuse_foreign()
    return output


class Folder:
    """The caller has claimed it."""

    def __init__(self, output: Output) -> None:
        self.output, self.path = output, output.folder
        (self.path / _FINISHED).mkdir(exist_ok=True)
        self._kept = {part: self._read(part) for part in _KINDS}
        self.runs: Mapping[Key, Run] = self._kept[_FINISHED]
        self._drop_orphans()

    def _read(self, part: str) -> dict[Key, Any]:
        found = {}
        for file in sorted((self.path / part).glob("[!.]*.json")):
            try:
                item = read_json(_KINDS[part], file)
            except BenchmarkError as error:
                raise BenchmarkError(f"{error}. Choose another --out, or delete that file to do it again") from None
            if file != self.path / _name(part, key := _key(item)):
                raise BenchmarkError(f"{file} is not named as the result in it, {_stem(key)}.json: move it away")
            found[key] = item
        return found

    def results(self) -> BenchmarkResults:
        return BenchmarkResults(*(tuple(kept[key] for key in sorted(kept)) for kept in self._kept.values()))

    def is_finished(self, job: Job) -> bool:
        return job.key in self.runs or job.key in self._kept[_MET]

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
            self._forget(key)
        self._drop_orphans()
        # The failures of an algorithm that has been given up would otherwise head every later report.
        known = {*configs, *(run.algorithm for run in self.runs.values())}
        for key in [key for key in self._kept[_FAILED] if not known.issuperset(key[0])]:
            self._forget(key)

    def _drop_orphans(self) -> None:
        """Cross-play must not outlive a run that is gone, and be taken for that of the run that replaces it."""
        for algorithms, task, seed in [*self._kept[_MET], *self._kept[_FAILED]]:
            if len(algorithms) > 1 and any(((name,), task, seed) not in self.runs for name in algorithms):
                self._forget((algorithms, task, seed))

    def _forget(self, key: Key) -> None:
        for part, kept in self._kept.items():
            if kept.pop(key, None):
                self.output.remove(_name(part, key))

    def record(self, job: Job, answer: Answer) -> None:
        """The result goes last, so that a run that counts as finished has its player."""
        self._forget(job.key)
        self.output.remove(log := _name(_LOGS, job.key, ".txt"))
        if answer.log:
            self.output.write(log, answer.log.encode(errors="replace"))
        if answer.run is not None:
            self._replace_player(job.key, answer.files if answer.run.saved else None)
        failure = None if answer.error is None else Failure(job.terms.task, job.seed, job.algorithms, answer.error)
        for part, item in ((_FAILED, failure), (_MET, answer.meeting), (_FINISHED, answer.run)):
            if item is not None:
                self.output.write(_name(part, job.key), to_json(item))
                self._kept[part][job.key] = item

    def log(self, job: Job) -> Path:
        return self.path / _name(_LOGS, job.key, ".txt")

    def _player(self, key: Key) -> Path:
        return self.path / _name(_PLAYERS, key, "")

    def _player_files(self, key: Key) -> list[str] | None:
        """A plug-in may save anything, so its files are listed beside their folder. The first release listed none."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            return list(json.loads((self.path / _name(_PLAYERS, key)).read_bytes())["mattazza player"])
        return None

    def _replace_player(self, key: Key, new: dict[str, str] | None) -> None:
        folder, listed = self._player(key), self._player_files(key)
        old = [CHECKPOINT] * is_checkpoint(folder / CHECKPOINT) if listed is None else listed
        for path in list(folder.rglob("*")):
            if path.relative_to(folder).as_posix() in old and path.is_file():
                path.unlink()
        if new is not None:
            self.output.write(_name(_PLAYERS, key), json.dumps({"mattazza player": list(new)}).encode())
            unpack(new, folder)

    def _packed(self, key: Key) -> dict[str, str]:
        packed, listed = pack(self._player(key)), self._player_files(key)
        return {name: data for name, data in packed.items() if listed is None or name in listed}

    def has_player(self, run: Run) -> bool:
        return run.saved is not None and self._player(_key(run)).is_dir()

    def with_players(self, job: Job) -> Job:
        """Read only as a job starts, so that memory holds no more players than are playing."""
        if len(job.parties) == 1:
            return job
        packed = {name: self._packed(((name,), job.terms.task, job.seed)) for name in job.algorithms}
        return replace(job, parties=tuple(replace(party, files=packed[party.name]) for party in job.parties))


def _name(part: str, key: Key, suffix: str = ".json") -> str:
    return f"{part}/{_stem(key)}{suffix}"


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
