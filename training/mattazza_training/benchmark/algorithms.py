"""Loading an algorithm, built in or a user's plug-in, and hashing the code and files that decide its runs.

A plug-in is `function(task, seed, budget, **options)`, which yields players. Built-in algorithms get the same form.
torch is imported only for those, since a plug-in may not need it.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import inspect
import os
import reprlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mattazza_env import OptionError, Player, PlayerSpecError, load_player
from mattazza_env.specs.identity import identify
from mattazza_env.specs.plugins import code_hash, find_plugin, split_plugin_spec, user_modules
from mattazza_env.support.checks import listing
from mattazza_env.support.files import user_path
from mattazza_training.benchmark.results import CODE, without_folders
from mattazza_training.benchmark.suite import Entry
from mattazza_training.benchmark.tasks import RULES, TASKS, BenchmarkTask
from mattazza_training.config import ALGORITHMS, ReportOptions, RunOptions, TrainConfig, unused_options
from mattazza_training.errors import BenchmarkError

CHECKPOINT = "policy.safetensors"
_FIXED_OPTIONS = {"workers", *RunOptions.model_fields, *ReportOptions.model_fields}
_INPUT_SUFFIXES = (".pt", ".pth", ".ckpt", ".zip", ".npy", ".npz", ".pkl", ".onnx", ".json", ".toml", ".yaml", ".yml")
"""Of weights and settings. Any other file that an option names may be one that the plug-in writes, such as a log."""
_UNHASHED_MODULES = ("algorithms", "config", "errors", "run.folder", "run.metrics", "run.status")
"""The first only lists all the algorithms, runs store their config by value, and the rest do not affect learning."""
_importing: list[str] = []
_loaded: dict[str, "Algorithm"] = {}


@dataclass(frozen=True)
class Definition:
    """All that decides an algorithm's runs, apart from the seed and the terms. Jobs carry it to the workers."""

    entry: Entry
    configs: dict[str, dict[str, Any]]
    """By task, for those of the suite's tasks that it can do."""
    hashes: dict[str, str]

    @property
    def user_code(self) -> str | None:
        """The spec of the plug-in, or of a built-in algorithm's own network."""
        return _own_network(self.entry) if self.entry.spec in ALGORITHMS else self.entry.spec


@dataclass(frozen=True)
class Algorithm:
    definition: Definition
    learn: Callable[[BenchmarkTask, int, int], object]
    warm_up: Callable[[str], object]
    """Loads the task's kernels before the CPU clock starts, or a worker's first run would look slower."""
    save: Callable[[Any, Path], object] | None = None
    load: Callable[[Path], Any] | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of those that the plug-in's file imports."""


def load_algorithm(entry: Entry, tasks: Sequence[str]) -> Algorithm:
    _importing.append(entry.name)
    try:
        return (_built_in if entry.spec in ALGORITHMS else _plug_in)(entry, tasks)
    except (OptionError, PlayerSpecError) as error:
        raise BenchmarkError(f"{entry.name}: {error}") from error.__cause__
    finally:
        _importing.pop()


def refuse_while_importing() -> None:
    if _importing:
        raise BenchmarkError(
            f'the file of {_importing[-1]} starts a benchmark on import: put that under `if __name__ == "__main__":`'
        )


def load_unchanged(definition: Definition) -> Algorithm:
    """The algorithm as the benchmark first found it. A process keeps what it has loaded, whatever is edited later."""
    if (key := repr(definition)) not in _loaded:
        algorithm = load_algorithm(definition.entry, list(definition.configs))
        _check_same(definition, algorithm.definition.hashes, algorithm.definition.configs)
        _loaded[key] = algorithm
    return _loaded[key]


@contextlib.contextmanager
def unchanged(definition: Definition) -> Iterator[Algorithm]:
    """`load_unchanged`, and a check of the files that a job reads afresh: those that options name, and late imports."""
    algorithm, entry = load_unchanged(definition), definition.entry
    code, modules = definition.hashes[CODE], user_modules()
    _check_same(definition, {CODE: code} | _option_hashes(entry), definition.configs)
    yield algorithm
    if entry.spec not in ALGORITHMS and user_modules() != modules:
        code = code_hash(entry.spec.rpartition(":")[0])
    _check_same(definition, {CODE: code} | _option_hashes(entry), definition.configs)


def _check_same(definition: Definition, hashes: dict[str, str], configs: dict[str, dict[str, Any]]) -> None:
    """A further hash is no change: a file that did not exist at the start is one that the plug-in writes."""
    if configs != definition.configs or not definition.hashes.items() <= hashes.items():
        _loaded.pop(repr(definition), None)
        raise BenchmarkError(
            f"the code of {definition.entry.name}, or a file that its options name, differs from what the benchmark "
            "started with"
        )


def _plug_in(entry: Entry, tasks: Sequence[str]) -> Algorithm:
    source, name = split_plugin_spec(entry.spec) or ("", "")
    function: Any = find_plugin(source, name)
    if function is None:
        raise PlayerSpecError(f"there is no module {source}")
    _check_signature(entry.spec, function, "task", "seed", "budget", **entry.options)
    save, load = getattr(function, "save", None), getattr(function, "load", None)
    if (save is None) != (load is None):
        raise PlayerSpecError(f"{entry.spec} needs both save and load, or neither")
    if save is not None:
        _check_signature(f"{name}.save", save, "player", "folder")
        _check_signature(f"{name}.load", load, "folder")
    able = getattr(function, "tasks", list(TASKS))
    able = [able] if isinstance(able, str) else able
    if not (isinstance(able, list | tuple | set) and able and all(task in list(TASKS) for task in able)):
        raise PlayerSpecError(f"{name}.tasks must list some of {listing(TASKS)}, not {reprlib.repr(able)}")
    if not set(able) & set(tasks):
        raise PlayerSpecError(f"it does none of these tasks: it does {listing(able)}")
    options = _map_text(entry.options, functools.partial(without_folders, tag=True))
    configs = {task: {"plug_in": Path(entry.spec).name, "options": options} for task in tasks if task in able}
    definition = Definition(entry, configs, {CODE: code_hash(source)} | _option_hashes(entry))
    learn = functools.partial(function, **entry.options)
    return Algorithm(definition, learn, _step_once, save, load, _library_versions(function))


def _check_signature(name: str, function: Any, /, *parameters: str, **options: Any) -> None:
    wanted = f"{name} must be a function of ({', '.join(parameters)})"
    if not callable(function) or isinstance(function, type):
        raise PlayerSpecError(f"{wanted}, not {reprlib.repr(function)}")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise PlayerSpecError(f"{wanted} that is not async")
    signature = inspect.signature(function)
    try:
        signature.bind(*parameters, **options)
    except TypeError as error:
        also = f" and the options {listing(options)}" if options else ""
        raise PlayerSpecError(f"{wanted}{also}, but it takes ({', '.join(signature.parameters)}): {error}") from None


def _step_once(name: str) -> None:
    task = BenchmarkTask(name)
    if task.opponent is None:
        (tables := task.batch_env(1)).step(tables.reset().action_mask.argmax(axis=1))
    else:
        (env := task.vector_env(1)).step(env.reset()[0]["action_mask"].argmax(axis=1))


def _library_versions(function: object) -> dict[str, str]:
    things = getattr(function, "__globals__", {}).values()
    modules = (thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "") for thing in things)
    packages = {module.partition(".")[0] for module in modules if isinstance(module, str)} - sys.stdlib_module_names
    versions = {package: getattr(sys.modules.get(package), "__version__", None) for package in sorted(packages)}
    return {package: str(version) for package, version in versions.items() if isinstance(version, str)}


def _built_in(entry: Entry, tasks: Sequence[str]) -> Algorithm:
    """The trainer of `mattazza train`, without a run folder or its evaluations."""
    from mattazza_training.policy.checkpoints import save_policy
    from mattazza_training.run.distributed import pick_device
    from mattazza_training.run.inputs import Inputs

    configs, network = train_configs(entry, tasks), _own_network(entry)
    pick_device(configs[tasks[0]].device)
    Inputs.load(configs[tasks[0]])  # refuses a network that cannot learn
    stored = {
        task: {name: value for name, value in config.options().items() if name not in _FIXED_OPTIONS - {"algorithm"}}
        | ({"network": Path(network).name} if network else {})
        for task, config in configs.items()
    }

    def learn(task: BenchmarkTask, seed: int, budget: int) -> Iterator[Player]:
        return _train(configs[task.name].changed({"seed": seed}), task, budget)

    def warm_up(task: str) -> None:
        list(_train(configs[task].changed({"tables": 16, "steps": 16}), BenchmarkTask(task), 1))

    def save(player: Any, folder: Path) -> None:
        if player.policy.architecture["network"] == network:  # its folder may be an absolute path
            player.policy.architecture = {"network": Path(str(network)).name}
        save_policy(player.policy, folder / CHECKPOINT)

    definition = Definition(entry, stored, {CODE: built_in_hash(entry.spec)} | _option_hashes(entry))
    if network is None:
        return Algorithm(definition, learn, warm_up)
    return Algorithm(definition, learn, warm_up, save, lambda folder: load_player(f"{network}@{folder / CHECKPOINT}"))


def _own_network(entry: Entry) -> str | None:
    network = entry.options.get("network")
    return network if isinstance(network, str) and split_plugin_spec(network) else None


def train_configs(entry: Entry, tasks: Sequence[str]) -> dict[str, TrainConfig]:
    """By task. An option that only some of the tasks can use, such as `pool_share`, is left out of the others."""
    given = {name.replace("-", "_"): value for name, value in entry.options.items()}
    for name in sorted(_FIXED_OPTIONS & given.keys()):
        raise OptionError(f"the benchmark fixes the training option {name!r}: leave it out")
    common = {"device": "cpu", **given, "algorithm": entry.spec, "rules": RULES}
    options = {task: common | {"episode": TASKS[task].episode, "against": TASKS[task].opponent} for task in tasks}
    unused = {task: set(unused_options(options[task])) for task in tasks}
    refused = set.intersection(*unused.values())  # TrainConfig refuses these by name
    return {
        task: TrainConfig(
            **{name: value for name, value in options[task].items() if name not in unused[task] - refused}
        )
        for task in tasks
    }


def _train(config: TrainConfig, task: BenchmarkTask, budget: int) -> Iterator[Player]:
    """Yields the Polyak average of the weights, as a checkpoint would hold it: at the start and after each update."""
    from mattazza_training.policy.player import NeuralPlayer
    from mattazza_training.run.distributed import tuned_for_training
    from mattazza_training.run.loop import Trainer

    meter = task._meter  # noqa: SLF001 - the trainer has its own tables, and plug-ins must not set their count

    def count(decisions: int) -> None:
        meter.check_room(decisions)
        meter.decisions += decisions

    with tuned_for_training(config.threads):
        trainer = Trainer(config)
        trainer.learner.rollouts.before_step = count
        while True:
            yield NeuralPlayer(trainer.learner.average, config.algorithm, compiled=True)
            per_update = meter.decisions // max(trainer.counters.updates, 1)
            if meter.decisions >= budget or meter.decisions + per_update > meter.limit:
                return
            trainer.update()


def built_in_hash(algorithm: str) -> str:
    """Of the algorithm's module, the training loop, and all that they import from this package and from search.

    Comments and docstrings are left out. The protocol's fingerprint covers the environments.
    """
    from mattazza_training.algorithms import ALGORITHM_CLASSES

    pending = ["mattazza_training.run.loop", ALGORITHM_CLASSES[algorithm].__module__]
    code = {f"mattazza_training.{module}": "" for module in _UNHASHED_MODULES}
    while pending:
        if (module := pending.pop()) not in code:
            code[module], imports = _parsed(Path(importlib.util.find_spec(module).origin).read_bytes())  # type: ignore[union-attr,arg-type]
            pending += [name for name in imports if name.startswith(("mattazza_training.", "mattazza_env.search."))]
    return hashlib.sha256("".join(sorted(code.values())).encode()).hexdigest()


@functools.cache
def _parsed(source: bytes) -> tuple[str, list[str]]:
    """A module's code without its comments and docstrings, and the modules that it imports from."""
    nodes = list(ast.walk(ast.parse(source)))
    for node in (node for node in nodes if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)):
        node.body = [
            line for line in node.body if not (isinstance(line, ast.Expr) and type(line.value) is ast.Constant)
        ]
    code = ast.unparse(nodes[0]).replace('"', "'")  # Python's versions differ in the quotes that they choose
    return code, [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]


def _option_hashes(entry: Entry) -> dict[str, str]:
    """For each option that names players, code, weights or settings files: a hash of their contents."""
    if entry.spec in ALGORITHMS:
        return {"option network": code_hash(network.rpartition(":")[0])} if (network := _own_network(entry)) else {}
    hashes = {}
    for name, value in entry.options.items():
        texts: list[str] = []
        _map_text(value, texts.append)
        if digests := "".join(filter(None, map(_contents_hash, texts))):
            hashes[f"option {name}"] = hashlib.sha256(digests.encode()).hexdigest()
    return hashes


def _contents_hash(text: str) -> str | None:
    if text.endswith(".safetensors") or not os.path.isfile(path := user_path(text)):  # noqa: PTH113 - Path's can raise
        return identify(text).sha256
    if path.suffix == ".py":
        return code_hash(text)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.suffix.lower() in _INPUT_SUFFIXES else None


def _map_text(value: Any, function: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, function) for item in value]
    return function(value) if isinstance(value, str) else value
