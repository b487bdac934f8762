"""A benchmark's results, their JSON files, and the published baseline."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from mattazza_env.support.checks import check_version, listing
from mattazza_env.support.files import PathLike, user_path
from mattazza_training.benchmark import statistics as estimates
from mattazza_training.benchmark.scoring import Score
from mattazza_training.benchmark.statistics import CROSS_PLAY, SCORE, Statistic, rate_statistic
from mattazza_training.benchmark.tasks import GREEDY, POLICIES, PROTOCOL_VERSION, PROTOCOLS, TASKS, Terms
from mattazza_training.config import ALGORITHMS
from mattazza_training.errors import BenchmarkError

T = TypeVar("T")

RESULTS_VERSION = 3
RESULTS, PUBLISHED = "results.json", Path(__file__).with_name("published")
BASELINE_SUFFIX = " (baseline)"
CODE = "code"
"""The key in `Run.hashes` of the algorithm's own code."""
_FORMAT = "mattazza benchmark"
_ABSOLUTE_FOLDER = re.compile(r"""(?<![\w./~…])(?:/|[A-Za-z]:[/\\])(?:[^\s/\\'"][^/\\'"\n:,=()]*[/\\]+)+""")


class Key(NamedTuple):
    """Identifies a job: a run of one algorithm, or the cross-play of two."""

    algorithms: tuple[str, ...]
    task: str
    seed: int

    @property
    def runs(self) -> list["Key"]:
        """Those whose players meet in this cross-play; none if this is itself a run."""
        return [self._replace(algorithms=(name,)) for name in self.algorithms if len(self.algorithms) > 1]

    def __str__(self) -> str:
        return f"{' against '.join(self.algorithms)} on {self.task}, seed {self.seed}"


def without_folders(text: str, tag: bool = False) -> str:
    """Results get shared, so an absolute path keeps only its last part. `tag` tells folders apart by a short hash."""
    return _ABSOLUTE_FOLDER.sub(
        lambda found: f"…{hashlib.sha256(ascii(found[0]).encode()).hexdigest()[:6] * tag}/", text
    )


@dataclass(frozen=True)
class Point:
    """A point of a learning curve."""

    decisions: int
    cpu_seconds: float
    """Spent learning. Evaluation does not count."""
    scores: tuple[Score, ...]

    @property
    def means(self) -> dict[str, float]:
        """The mean over the evaluation opponents, by policy: "greedy", and "sampled" if the player has that too."""
        policies = dict.fromkeys(score.policy for score in self.scores)
        return {name: fmean(score.rate for score in self.scores if score.policy == name) for name in policies}


@dataclass(frozen=True)
class Run:
    """One algorithm on one task with one seed."""

    algorithm: str
    seed: int
    terms: Terms
    config: dict[str, Any]
    hashes: dict[str, str]
    """SHA-256 of the algorithm's code, and of the files that each option names."""
    curve: tuple[Point, ...]
    """It ends with the final player."""
    saved: str | None
    """How the final player is kept for cross-play: "checkpoint", "plug-in", or None if it is not."""
    versions: dict[str, str]
    processor: str

    def __post_init__(self) -> None:
        if (protocol := self.terms.protocol) not in PROTOCOLS:
            raise BenchmarkError(f"it follows protocol {protocol}, and this release has protocol {PROTOCOL_VERSION}")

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
        """The final player's greedy score."""
        return self.final.means[GREEDY]

    def differences(self, config: Mapping[str, Any], hashes: Mapping[str, str]) -> str:
        """How this run differs from one with that config and those hashes, as in "width 4, not 8"; or nothing."""
        changes = [
            f"{name} {self.config.get(name)!r}, not {config.get(name)!r}"
            for name in {**self.config, **config}
            if self.config.get(name) != config.get(name)
        ] or [
            "another version of its code" if name == CODE else f"another version of what its {name} names"
            for name in {**self.hashes, **hashes}
            if self.hashes.get(name) != hashes.get(name)
        ]
        return listing(changes[:3])

    def __str__(self) -> str:
        return str(Key((self.algorithm,), self.task, self.seed))


@dataclass(frozen=True)
class CrossPlay:
    """Matches between the final players that two algorithms made for one task and seed."""

    task: str
    seed: int
    algorithms: tuple[str, str]
    scores: tuple[Score, Score]
    """Each one's, against three copies of the other."""


@dataclass(frozen=True)
class Failure:
    """A run that gave no result, or a cross-play if it names two algorithms."""

    task: str
    seed: int
    algorithms: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return f"{Key(self.algorithms, self.task, self.seed)}: {self.message}"


@dataclass(frozen=True)
class BenchmarkResults:
    """Runs that can be compared: a task's runs share their terms, and an algorithm's runs on a task their config."""

    runs: tuple[Run, ...]
    cross_play: tuple[CrossPlay, ...] = ()
    failures: tuple[Failure, ...] = ()

    def __post_init__(self) -> None:
        firsts: dict[object, Run] = {}
        for run in self.runs:
            of_task, of_algorithm = firsts.setdefault(run.task, run), firsts.setdefault(run.key[:2], run)
            if why := run.terms.differences(of_task.terms):
                raise BenchmarkError(f"{run} cannot be pooled with {of_task}: it has {why}")
            if why := run.differences(of_algorithm.config, of_algorithm.hashes):
                raise BenchmarkError(f"{run} cannot be pooled with seed {of_algorithm.seed}: it has {why}")

    @property
    def algorithms(self) -> list[str]:
        """The user's own before the published ones, and the built-in ones first among each."""

        def order(name: str) -> tuple[bool, int, str]:
            own = name.removesuffix(BASELINE_SUFFIX)
            return own != name, ALGORITHMS.index(own) if own in ALGORITHMS else len(ALGORITHMS), name

        return sorted({run.algorithm for run in self.runs}, key=order)

    @property
    def terms(self) -> dict[str, Terms]:
        """By task, for the tasks that have a run."""
        found = {run.task: run.terms for run in self.runs}
        return {task: found[task] for task in TASKS if task in found}

    def runs_of(self, algorithm: str, task: str) -> list[Run]:
        """In order of their seeds."""
        return sorted((run for run in self.runs if run.key[:2] == (algorithm, task)), key=lambda run: run.seed)

    def statistics(self) -> list[Statistic]:
        """Every figure of the report, with its interval."""
        runs = [run for task in self.terms for name in self.algorithms for run in self.runs_of(name, task)]
        rates: dict[tuple[str, str, str, str | None, str], list[float]] = defaultdict(list)
        for run in runs:
            for policy, mean in run.final.means.items():
                rates[SCORE, run.algorithm, run.task, None, policy].append(mean)
            for score in run.final.scores:
                rates[run.terms.spec.metric, run.algorithm, run.task, score.against, score.policy].append(score.rate)
        for pair in self.cross_play:
            for name, other, score in zip(pair.algorithms, pair.algorithms[::-1], pair.scores, strict=True):
                rates[CROSS_PLAY, name, pair.task, other, GREEDY].append(score.rate)
        found = [rate_statistic(*key, values) for key, values in rates.items()]

        scores: dict[str, estimates.Scores] = {policy: {} for policy in POLICIES}
        for run in runs:
            for policy, mean in run.final.means.items():
                by_seed = scores[policy].setdefault(run.algorithm, {}).setdefault(run.task, {})
                by_seed[run.seed] = run.terms.spec.normalised(mean)
        found += estimates.overall_scores(scores)
        for policy in POLICIES:
            found += [*estimates.improvements(scores[policy], policy), *estimates.differences(scores[policy], policy)]
        return [*found, *estimates.sampling_effects(scores)]


def to_json(item: Any) -> bytes:
    """A result's file. Each item of a list gets one line, which keeps the file small and its diffs readable."""

    def text(value: object) -> str:
        if isinstance(value, tuple) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(map(text, value)) + "\n]"
        return json.dumps(value, separators=(",", ":"), allow_nan=False)

    fields: Mapping[str, object] = {"format": _FORMAT, "version": RESULTS_VERSION, **asdict(item)}
    return ("{\n" + ",\n".join(f'"{name}":{text(value)}' for name, value in fields.items()) + "\n}\n").encode()


def read_json(kind: type[T], path: Path) -> T:
    """The reverse of `to_json`, for any version up to this release's."""
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or data.get("format") != _FORMAT:
            raise BenchmarkError("it is not a result of mattazza benchmark")
        check_version("it", data["version"], RESULTS_VERSION, BenchmarkError)
        if data["version"] == 1:
            for run in [data] if kind is Run else data.get("runs", ()):
                _migrate_run(run)
        return TypeAdapter(kind).validate_python(data)
    except OSError as error:
        raise BenchmarkError(f"cannot read {path}: {error.strerror or error}") from None
    except BenchmarkError as error:
        raise BenchmarkError(f"cannot use {path}: {error}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise BenchmarkError(f"{path} is damaged") from error


def _migrate_run(run: dict[str, Any]) -> None:
    """Version 1 hashed only the file of a plug-in or of a network, and kept that hash in the config."""
    digest = run["config"].pop("source_sha256", None)
    run["hashes"] = {CODE if "plug_in" in run["config"] else "option network": digest} if digest else {}


def read_benchmark(source: PathLike) -> BenchmarkResults:
    """The results in a benchmark's folder, or in its results.json."""
    path = user_path(source)
    return read_json(BenchmarkResults, path / RESULTS if path.is_dir() else path)


def with_baseline(results: BenchmarkResults, terms: Iterable[Terms]) -> BenchmarkResults:
    """The results, with the published runs of these tasks added. Those must have had the same terms."""
    published, by_task = read_benchmark(PUBLISHED), {each.task: each for each in terms}
    for task, ours in by_task.items():
        if ours.protocol != PROTOCOL_VERSION:
            raise BenchmarkError(
                f"these runs follow protocol {ours.protocol}, and the baseline protocol {PROTOCOL_VERSION}: leave out "
                "--baseline, or run them again in another folder"
            )
        if why := published.terms.get(task, ours).differences(ours):
            raise BenchmarkError(
                f"the baseline cannot be compared with these runs: on {task} it has {why}. Leave out either "
                "--baseline, or --quick and --decisions"
            )

    def renamed(item: Any) -> Any:
        if isinstance(item, Run):
            return replace(item, algorithm=item.algorithm + BASELINE_SUFFIX)
        return replace(item, algorithms=tuple(name + BASELINE_SUFFIX for name in item.algorithms))

    def added(items: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(renamed(item) for item in items if item.task in by_task)

    return BenchmarkResults(
        results.runs + added(published.runs),
        results.cross_play + added(published.cross_play),
        results.failures + added(published.failures),
    )
