"""Algorithms, loaded and checked: a plug-in is `function(task, seed, budget, **options)`, which yields players."""

import contextlib
import functools
import hashlib
import inspect
import reprlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mattazza_env.errors import OptionError, PlayerSpecError
from mattazza_env.specs.plugins import find_plugin, split_plugin_spec
from mattazza_env.support.checks import listing
from mattazza_training.benchmark.protocol.tasks import BenchmarkTask
from mattazza_training.benchmark.protocol.terms import TASKS
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.config import ALGORITHMS
from mattazza_training.errors import BenchmarkError
from mattazza_training.network_specs import NETWORKS

_importing: list[str] = []


def _step_once(name: str) -> None:
    """Loads the environments' kernels."""
    task = BenchmarkTask(name)
    if task.opponent is None:
        tables = task.batch_env(1)
        tables.step(tables.reset().action_mask.argmax(axis=1))
    else:
        env = task.vector_env(1)
        env.step(env.reset()[0]["action_mask"].argmax(axis=1))


@dataclass(frozen=True)
class Algorithm:
    learn: Callable[[BenchmarkTask, int, int], object]
    configs: dict[str, dict[str, Any]]
    """For each task that it can do, all that decides a run but the seed and the terms."""
    save: Callable[[Any, Path], object] | None = None
    load: Callable[[Path], Any] | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of those that its file imports."""
    warm_up: Callable[[str], object] = _step_once
    """Called with the task before the clock starts, or a worker's first run would look slower than its next."""


def load_algorithm(entry: Entry) -> Algorithm:
    try:
        return _built_in(entry) if entry.spec in ALGORITHMS else _plug_in(entry)
    except (OptionError, PlayerSpecError) as error:
        raise BenchmarkError(f"{entry.name}: {error}") from error.__cause__


def refuse_while_importing() -> None:
    if _importing:
        raise BenchmarkError(
            f'{_importing[-1]} starts a benchmark when it is imported: put that under `if __name__ == "__main__":`'
        )


def _built_in(entry: Entry) -> Algorithm:
    from mattazza_training.benchmark.running import built_in  # torch, which a plug-in may do without

    configs = {task: built_in.describe(built_in.configure(entry, task)) for task in TASKS}
    learn, warm_up = functools.partial(built_in.learn, entry), functools.partial(built_in.warm_up, entry)
    if (network := entry.options.get("network", "suits")) in NETWORKS:
        return Algorithm(learn, configs, warm_up=warm_up)
    with _importing_for_a_benchmark(network):
        built_in.check_own_network(entry)
    name, digest = _identity(network)
    configs = {task: config | {"network": name, "source_sha256": digest} for task, config in configs.items()}
    return Algorithm(learn, configs, built_in.save, functools.partial(built_in.load, network), warm_up=warm_up)


@contextlib.contextmanager
def _importing_for_a_benchmark(spec: str) -> Iterator[None]:
    _importing.append(spec.rpartition(":")[0])
    try:
        yield
    finally:
        _importing.pop()


def _identity(spec: str) -> tuple[str, str]:
    """The spec of some code that is imported, less its folder, which may move; and the SHA-256 of its file."""
    source, name = split_plugin_spec(spec) or ("", "")
    is_file = source.endswith(".py")
    path = Path(source).expanduser() if is_file else getattr(sys.modules[source], "__file__", None)
    code = Path(path).read_bytes() if path else b""
    return f"{Path(source).name if is_file else source}:{name}", hashlib.sha256(
        code.replace(b"\r\n", b"\n")
    ).hexdigest()


def _plug_in(entry: Entry) -> Algorithm:
    source, name = split_plugin_spec(entry.spec) or ("", "")
    with _importing_for_a_benchmark(entry.spec):
        function: Any = find_plugin(source, name)
    if function is None:
        raise PlayerSpecError(f"there is no module {source}")
    _check_function(entry.spec, function, "task", "seed", "budget", **entry.options)
    save, load = getattr(function, "save", None), getattr(function, "load", None)
    if (save is None) != (load is None):
        raise PlayerSpecError(f"{entry.spec} needs both save and load, or neither")
    if save is not None:
        _check_function(f"{name}.save", save, "player", "folder")
        _check_function(f"{name}.load", load, "folder")
    plug_in, digest = _identity(entry.spec)
    config = {"plug_in": plug_in, "source_sha256": digest, "options": entry.options}
    configs = dict.fromkeys(_tasks(name, getattr(function, "tasks", TASKS)), config)
    return Algorithm(functools.partial(function, **entry.options), configs, save, load, _libraries(function))


def _check_function(name: str, function: Any, /, *parameters: str, **options: Any) -> None:
    wanted = f"{name} must be a function of ({', '.join(parameters)})"
    if not callable(function) or isinstance(function, type):
        raise PlayerSpecError(f"{wanted}, not {reprlib.repr(function)}")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise PlayerSpecError(f"{wanted} that is not async")
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some compiled functions don't say
        return
    try:
        signature.bind(*parameters, **options)
    except TypeError as error:
        also = f" and the options {listing(options)}" if options else ""
        raise PlayerSpecError(f"{wanted}{also}, but it takes ({', '.join(signature.parameters)}): {error}") from None


def _tasks(name: str, claimed: object) -> list[str]:
    tasks = [claimed] if isinstance(claimed, str) else claimed
    if not (isinstance(tasks, list | tuple | set | dict) and tasks and all(task in list(TASKS) for task in tasks)):
        raise PlayerSpecError(f"{name}.tasks must list some of {listing(TASKS)}, not {reprlib.repr(claimed)}")
    return list(tasks)


def _libraries(function: object) -> dict[str, str]:
    things = getattr(function, "__globals__", {}).values()
    modules = (thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "") for thing in things)
    packages = {module.partition(".")[0] for module in modules if isinstance(module, str)} - sys.stdlib_module_names
    versions = {package: getattr(sys.modules.get(package), "__version__", None) for package in sorted(packages)}
    return {package: str(version) for package, version in versions.items() if isinstance(version, str)}
