"""A benchmark's folder. It has a file for each finished job, and the report is made from those."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mattazza_env.support.outputs import OutputFolder
from mattazza_training.benchmark.algorithms import CHECKPOINT, Definition
from mattazza_training.benchmark.jobs import Files, Job, Outcome
from mattazza_training.benchmark.results import BenchmarkResults, CrossPlay, Failure, Key, Run, read_json, to_json
from mattazza_training.benchmark.tasks import PROTOCOL_VERSION, Terms
from mattazza_training.errors import BenchmarkError

FINISHED = "finished"
_SUBFOLDERS: dict[type[Any], str] = {Run: FINISHED, CrossPlay: "cross-play", Failure: "failed"}
_RESULT = rb'{\s*"format": ?"mattazza benchmark"'
REPORT_FILES = {
    "results.json": _RESULT,
    "report.html": rb"\s*<!doctype html>.*<title>Mattazza benchmark</title>",
    "summary.md": rb"Protocol \d+\. Each figure is [^\n]*(\n(\r|\|[^\n]*|- Failed: [^\n]*)?)*\Z",
    "curves.png": rb"\x89PNG.{,200}pHYs\x00\x00\x13\xfe",
    **dict.fromkeys(("runs.csv", "curves.csv", "summary.csv"), rb'"(algorithm","task","seed|metric","algorithm)",'),
}
"""Each with a pattern of its contents, by which the migration tells it from a user's file of the same name."""


def benchmark_output(path: Path) -> OutputFolder:
    output = OutputFolder(path, "benchmark", _files_without_manifest, BenchmarkError)
    output.refuse_foreign(*REPORT_FILES)
    return output


def _files_without_manifest(path: Path) -> Iterator[str]:
    """The migration: the files that a benchmark wrote in a folder that has no manifest."""
    if not (path / FINISHED).is_dir():
        return
    patterns = REPORT_FILES | {f"{name}/*.json": _RESULT for name in _SUBFOLDERS.values()} | {"logs/*-*-*.txt": b""}
    files = [file for glob, start in patterns.items() for file in path.glob(glob) if _starts(file, start)]
    for player in path.glob("players/*/"):
        by_plug_in = _starts(path / FINISHED / f"{player.name}.json", rb'.*"saved":"plug-in"')
        files += player.rglob("*") if by_plug_in else [player / CHECKPOINT]
    yield from (file.relative_to(path).as_posix() for file in files)


def _starts(file: Path, pattern: bytes) -> bool:
    return file.is_file() and bool(re.match(pattern, file.read_bytes(), re.DOTALL))


class Folder:
    """The results in an output folder that the caller has claimed."""

    def __init__(self, output: OutputFolder) -> None:
        self.output, self.path = output, output.path
        (self.path / FINISHED).mkdir(exist_ok=True)
        self._stored = {kind: dict(self._read(kind)) for kind in _SUBFOLDERS}
        self.runs: Mapping[Key, Run] = self._stored[Run]
        self._drop_orphans()

    def _read(self, kind: type[Any]) -> Iterator[tuple[Key, Any]]:
        for file in sorted((self.path / _SUBFOLDERS[kind]).glob("[!.]*.json")):
            try:
                item = read_json(kind, file)
            except BenchmarkError as error:
                raise BenchmarkError(f"{error}. Choose another --out, or delete that file to do it again") from None
            key = Key((item.algorithm,) if kind is Run else item.algorithms, item.task, item.seed)
            if file.stem != _stem(key):
                raise BenchmarkError(f"{file} is not named as the result in it, {_stem(key)}.json: move it away")
            yield key, item

    def results(self) -> BenchmarkResults:
        return BenchmarkResults(*(tuple(items[key] for key in sorted(items)) for items in self._stored.values()))

    def is_finished(self, job: Job) -> bool:
        return job.key in self.runs or job.key in self._stored[CrossPlay]

    def prepare(self, jobs: Sequence[Job], overwrite: bool) -> None:
        """Refuse the stored runs that could not be pooled with these jobs' runs, or discard them with `overwrite`."""
        if earlier := {run.terms.protocol for run in self.runs.values()} - {PROTOCOL_VERSION}:
            raise BenchmarkError(  # even with `overwrite`, because this release could not repeat any of them
                f"{self.path} holds runs of protocol {min(earlier)}, and this release runs protocol "
                f"{PROTOCOL_VERSION}: choose another --out, or see those runs with --report-only"
            )
        terms = {job.terms.task: job.terms for job in jobs}
        definitions = {name: definition for job in jobs for name, definition in job.definitions.items()}
        stale = {
            key: why
            for key, run in self.runs.items()
            if (why := _why_stale(run, terms.get(run.task, run.terms), definitions.get(run.algorithm)))
        }
        if stale and not overwrite:
            key, why = next(iter(stale.items()))
            others = f", and {len(stale) - 1} more that differ" if len(stale) > 1 else ""
            raise BenchmarkError(
                f"{self.path} holds {key} with {why}{others}. Such runs cannot be pooled with new ones: choose "
                "another --out, discard them with --overwrite, or see them as they are with --report-only"
            )
        # The failures of an abandoned algorithm would otherwise head every later report.
        known = {*definitions, *(run.algorithm for key, run in self.runs.items() if key not in stale)}
        self._discard(*stale, *(key for key in self._stored[Failure] if not known.issuperset(key.algorithms)))
        self._drop_orphans()
        for job in (job for job in jobs if not self.is_finished(job)):  # now, and not after an hour of training
            self.output.refuse_foreign(log_name(job.key), f"players/{_stem(job.key)}/{CHECKPOINT}")

    def _drop_orphans(self) -> None:
        """Cross-play must not outlive a run, or it would be credited to the run that replaces it."""
        keys = [*self._stored[CrossPlay], *self._stored[Failure]]
        self._discard(*(key for key in keys if any(run not in self.runs for run in key.runs)))

    def _discard(self, *keys: Key) -> None:
        names = [_name(kind, key) for key in keys for kind, items in self._stored.items() if items.pop(key, None)]
        self.output.refuse_foreign(*names)
        self.output.remove(*names)

    def record(self, job: Job, outcome: Outcome) -> None:
        """The result is written last, so that a run that counts as finished always has its player."""
        self._discard(job.key)
        player = f"players/{_stem(job.key)}"
        self.output.remove(log_name(job.key), *(f"{player}/{name}" for name in self._player_names(job.key)))
        if outcome.log:
            self.output.write(log_name(job.key), outcome.log)
        if isinstance(outcome.result, Run) and outcome.result.saved:
            (self.path / player).mkdir(parents=True, exist_ok=True)
        for name, data in outcome.player.items():
            self.output.write(f"{player}/{name}", data)
        failure = None if outcome.error is None else Failure(job.terms.task, job.seed, job.algorithms, outcome.error)
        for item in filter(None, (failure, outcome.result)):
            self.output.write(_name(type(item), job.key), to_json(item))
            self._stored[type(item)][job.key] = item

    def has_player(self, key: Key) -> bool:
        return self.runs[key].saved is not None and (self.path / "players" / _stem(key)).is_dir()

    def player(self, key: Key) -> Files:
        """The files that a run saved. Any that the user has added or changed since are left out."""
        return {name: (self.path / "players" / _stem(key) / name).read_bytes() for name in self._player_names(key)}

    def _player_names(self, key: Key) -> list[str]:
        folder = self.path / "players" / _stem(key)
        owned = (file for file in folder.rglob("*") if self.output.owns(file.relative_to(self.path).as_posix()))
        return [file.relative_to(folder).as_posix() for file in owned]


def _why_stale(run: Run, terms: Terms, definition: Definition | None) -> str:
    """How a stored run differs from what the suite asks for. `definition` is None if the suite lacks its algorithm."""
    if (why := run.terms.differences(terms)) or definition is None:
        return why
    # Options may differ between tasks. Code and files may not, since the report pools an algorithm's tasks.
    return run.differences(definition.configs.get(run.task, run.config), definition.hashes)


def log_name(key: Key) -> str:
    return f"logs/{_stem(key)}.txt"


def _name(kind: type[Any], key: Key) -> str:
    return f"{_SUBFOLDERS[kind]}/{_stem(key)}.json"


def _stem(key: Key) -> str:
    """A job's file name. An unsafe name gets a hash, which also tells "PPO" from "ppo" on a case-insensitive disk."""
    words = []
    for name in key.algorithms:
        safe = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
        words.append(name if safe == name else f"{safe}~{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}")
    return f"{'+'.join(words)}-{key.task}-{key.seed}"
