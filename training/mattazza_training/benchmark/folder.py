"""A benchmark's folder. It has a file for each finished job, and the report is made from those."""

import hashlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mattazza_env.support.checks import listing
from mattazza_env.support.outputs import OutputFolder
from mattazza_training.benchmark.algorithms import CHECKPOINT, Definition
from mattazza_training.benchmark.jobs import Files, Job, Outcome
from mattazza_training.benchmark.results import CODE, BenchmarkResults, CrossPlay, Failure, Key, Run, read_json, to_json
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
"""Each with how its contents began before folders had manifests, for the migration."""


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
        if _starts(index := path / "players" / f"{player.name}.json", rb'{"mattazza player": '):
            listed = json.loads(index.read_bytes())["mattazza player"]
            files += [file for file in player.rglob("*") if file.relative_to(player).as_posix() in listed]
        elif _starts(path / FINISHED / f"{player.name}.json", rb'.*"saved":"plug-in"'):
            files += player.rglob("*")
        else:
            files.append(player / CHECKPOINT)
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
            key = (item.algorithm,) if kind is Run else item.algorithms, item.task, item.seed
            if file.stem != _stem(key):
                raise BenchmarkError(f"{file} is not named as the result in it, {_stem(key)}.json: move it away")
            yield key, item

    def results(self) -> BenchmarkResults:
        return BenchmarkResults(*(tuple(items[key] for key in sorted(items)) for items in self._stored.values()))

    def is_finished(self, job: Job) -> bool:
        return job.key in self.runs or job.key in self._stored[CrossPlay]

    def prepare(self, jobs: Sequence[Job], overwrite: bool) -> None:
        """Refuse the stored runs that could not be pooled with these jobs' runs, or discard them with `overwrite`."""
        terms = {job.terms.task: job.terms for job in jobs}
        definitions = {name: definition for job in jobs for name, definition in job.definitions.items()}
        unfinished = {job.algorithms[0] for job in jobs if not self.is_finished(job)}
        stale, unverified = {}, set()
        for key, run in self.runs.items():
            why = run.terms.differences(terms.get(run.task, run.terms))
            if definition := definitions.get(run.algorithm):
                why = why or _why_changed(run, definition)
                # Old runs of a built-in algorithm have no hash. They can stand alone, but not beside new ones.
                if CODE not in run.hashes and (overwrite or run.algorithm in unfinished):
                    why = why or "the code of an earlier release"
                elif CODE not in run.hashes:
                    unverified.add(run.algorithm)
            if why:
                stale[key] = why
        if stale and not overwrite:
            key, why = next(iter(stale.items()))
            others = f", and {len(stale) - 1} more that differ" if len(stale) > 1 else ""
            raise BenchmarkError(
                f"{self.path} holds {self.runs[key]} with {why}{others}. They cannot be pooled with new runs: choose "
                "another --out, or discard them with --overwrite"
            )
        if unverified:
            names = listing(sorted(unverified))
            warnings.warn(f"the scores of {names} are an earlier release's: --overwrite runs them again", stacklevel=3)
        # The failures of an abandoned algorithm would otherwise head every later report.
        known = {*definitions, *(run.algorithm for key, run in self.runs.items() if key not in stale)}
        self._discard(*stale, *(key for key in self._stored[Failure] if not known.issuperset(key[0])))
        self._drop_orphans()
        for job in (job for job in jobs if not self.is_finished(job)):  # now, and not after an hour of training
            self.output.refuse_foreign(log_name(job.key), f"players/{_stem(job.key)}/{CHECKPOINT}")

    def _drop_orphans(self) -> None:
        """Cross-play must not outlive a run, or it would be credited to the run that replaces it."""
        pairs = [key for key in (*self._stored[CrossPlay], *self._stored[Failure]) if len(key[0]) > 1]
        self._discard(*(key for key in pairs if any(((name,), *key[1:]) not in self.runs for name in key[0])))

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


def _why_changed(run: Run, definition: Definition) -> str:
    """Options may differ between tasks, but the code may not, since the report pools an algorithm's tasks."""
    code = {CODE: definition.hashes[CODE]} if CODE in run.hashes else {}
    if run.task not in definition.configs:
        return run.differences(run.config, run.hashes | code)
    options = {name: digest for name, digest in definition.hashes.items() if name != CODE}
    return run.differences(definition.configs[run.task], options | code)


def log_name(key: Key) -> str:
    return f"logs/{_stem(key)}.txt"


def _name(kind: type[Any], key: Key) -> str:
    return f"{_SUBFOLDERS[kind]}/{_stem(key)}.json"


def _stem(key: Key) -> str:
    """A name that is not plainly safe in a path gets a hash, which also keeps "PPO" from "ppo" where case is lost."""
    algorithms, task, seed = key
    words = []
    for name in algorithms:
        safe = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
        words.append(name if safe == name else f"{safe}~{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}")
    return f"{'+'.join(words)}-{task}-{seed}"
