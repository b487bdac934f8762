"""Loading an algorithm: a class for our trainer, whether built in or a user's, or a user's plug-in.

A plug-in is `function(task, seed, budget, **options)`, which yields players. The classes get the same form.
torch is imported only for those, since a plug-in may not need it.
"""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mattazza_env import OptionError, Player, PlayerSpecError, load_player
from mattazza_env.envs.initial_states import check_starts
from mattazza_env.specs.plugins import find_plugin, user_modules
from mattazza_env.support.checks import check_choice, listing
from mattazza_training.benchmark.hashes import algorithm_hash, map_texts, option_hashes
from mattazza_training.benchmark.results import CODE, without_folders
from mattazza_training.benchmark.suite import Entry
from mattazza_training.benchmark.tasks import RULES, TASKS, BenchmarkTask
from mattazza_training.config import ReportOptions, RunOptions, TrainConfig, unused_options
from mattazza_training.errors import BenchmarkError

CHECKPOINT = "policy.safetensors"
_FIXED_OPTIONS = {"workers", *RunOptions.model_fields, *ReportOptions.model_fields}
_loaded: dict[str, "Algorithm"] = {}
"""What this worker has loaded, by the repr of its `Definition`."""


@dataclass(frozen=True)
class Definition:
    """All that decides an algorithm's runs, apart from the seed and the terms. Jobs carry it to the workers."""

    entry: Entry
    configs: dict[str, dict[str, Any]]
    """By task, for those of the suite's tasks that the algorithm can do."""
    hashes: dict[str, str]


@dataclass(frozen=True)
class Algorithm:
    configs: dict[str, dict[str, Any]]
    learn: Callable[[BenchmarkTask, int, int], object]
    warm_up: Callable[[str], object]
    """Loads the task's kernels before the CPU clock starts, or a worker's first run would look slower."""
    save: Callable[[Any, Path], object] | None = None
    load: Callable[[Path], Any] | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of the libraries that the user's file imports."""
    may_sample: bool = True
    """False for a Q-learner, whose network's softmax is no policy that it learned."""


def load_algorithm(entry: Entry, tasks: Sequence[str]) -> tuple[Algorithm, Definition]:
    try:
        algorithm = (_with_trainer if entry.uses_trainer else _plug_in)(entry, tasks)
    except (OptionError, PlayerSpecError) as error:
        raise BenchmarkError(f"{entry.name}: {error}") from error.__cause__
    return algorithm, Definition(entry, algorithm.configs, {CODE: algorithm_hash(entry)} | option_hashes(entry))


@contextlib.contextmanager
def unchanged(definition: Definition) -> Iterator[Algorithm]:
    """The algorithm as it was when the benchmark started, for one job. Raises if the job may have run anything else.

    A worker keeps the code that it has loaded, so a later edit affects only what a job reads from disk: the files that
    options name, and modules that are imported inside functions.
    """
    entry, key = definition.entry, repr(definition)
    changed = BenchmarkError(f"the code of {entry.name}, or a file in its options, is not as the benchmark found it")
    if key not in _loaded:
        algorithm, found = load_algorithm(entry, list(definition.configs))
        # A hash that was not there at the start is of a file that the plug-in writes.
        if found.configs != definition.configs or definition.hashes.items() - found.hashes.items():
            raise changed
        _loaded[key] = algorithm
    modules = user_modules()
    yield _loaded[key]
    code = definition.hashes[CODE] if user_modules() == modules else algorithm_hash(entry)
    if definition.hashes.items() - ({CODE: code} | option_hashes(entry)).items():
        del _loaded[key]
        raise changed


def _plug_in(entry: Entry, tasks: Sequence[str]) -> Algorithm:
    source, _, name = entry.spec.rpartition(":")
    function: Any = find_plugin(source, name)
    if function is None:
        raise PlayerSpecError(f"there is no module {source}")
    try:
        inspect.signature(function).bind("task", "seed", "budget", **entry.options)
    except TypeError as error:
        wanted = ", ".join(["task", "seed", "budget", *entry.options])
        raise PlayerSpecError(f"{entry.spec} must be a subclass of PPO or a function of ({wanted}): {error}") from None
    save, load = getattr(function, "save", None), getattr(function, "load", None)
    if (save is None) != (load is None):
        raise PlayerSpecError(f"{entry.spec} needs both save and load, or neither")
    listed = getattr(function, "tasks", TASKS)
    able = [
        check_choice(f"each of {name}.tasks", task, TASKS) for task in ([listed] if type(listed) is str else listed)
    ]
    if not set(able) & set(tasks):
        raise PlayerSpecError(f"it does none of these tasks: it does {listing(able)}")
    options = map_texts(functools.partial(without_folders, tag=True), entry.options)
    configs = {task: {"plug_in": Path(entry.spec).name, "options": options} for task in tasks if task in able}
    learn = functools.partial(function, **entry.options)
    return Algorithm(configs, learn, _step_once, save, load, _library_versions(getattr(function, "__globals__", {})))


def _step_once(name: str) -> None:
    task = BenchmarkTask(name)
    if task.opponent is None:
        (tables := task.batch_env(1)).step(tables.reset().action_mask.argmax(axis=1))
    else:
        (env := task.vector_env(1)).step(env.reset()[0]["action_mask"].argmax(axis=1))


def _library_versions(namespace: Mapping[str, object]) -> dict[str, str]:
    things = namespace.values()
    modules = (thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "") for thing in things)
    packages = {module.partition(".")[0] for module in modules if isinstance(module, str)} - sys.stdlib_module_names
    versions = {package: getattr(sys.modules.get(package), "__version__", None) for package in sorted(packages)}
    return {package: str(version) for package, version in versions.items() if isinstance(version, str)}


def _with_trainer(entry: Entry, tasks: Sequence[str]) -> Algorithm:
    """The trainer of `mattazza train`, without a run folder or its evaluations."""
    from mattazza_training.policy.checkpoints import save_policy
    from mattazza_training.run.distributed import pick_device
    from mattazza_training.run.inputs import Inputs

    configs, network = train_configs(entry, tasks), entry.network
    pick_device(configs[tasks[0]].device)
    algorithm_class = Inputs.load(configs[tasks[0]]).algorithm  # which also refuses a network that cannot learn
    stored = {
        task: {name: value for name, value in config.options().items() if name not in _FIXED_OPTIONS}
        | {"algorithm": Path(entry.spec).name}
        | ({"network": Path(network).name} if network else {})
        for task, config in configs.items()
    }
    stored = map_texts(functools.partial(without_folders, tag=True), stored)

    def learn(task: BenchmarkTask, seed: int, budget: int) -> Iterator[Player]:
        return _train(configs[task.name].changed({"seed": seed}), task, budget)

    def warm_up(task: str) -> None:
        list(_train(configs[task].changed({"tables": 16, "steps": 16}), BenchmarkTask(task), 1))

    def save(player: Any, folder: Path) -> None:
        if player.policy.architecture["network"] == network:  # its folder may be an absolute path
            player.policy.architecture = {"network": Path(str(network)).name}
        save_policy(player.policy, folder / CHECKPOINT)

    libraries = _library_versions(vars(sys.modules[algorithm_class.__module__])) if entry.is_class else {}
    algorithm = Algorithm(stored, learn, warm_up, libraries=libraries, may_sample=algorithm_class.STOCHASTIC)
    if network is None:
        return algorithm
    return replace(algorithm, save=save, load=lambda folder: load_player(f"{network}@{folder / CHECKPOINT}"))


def train_configs(entry: Entry, tasks: Sequence[str]) -> dict[str, TrainConfig]:
    """By task. An option that only some of the tasks can use, such as `pool_share`, is left out of the others."""
    from mattazza_training.algorithms import find_algorithm

    given = {name.replace("-", "_"): value for name, value in entry.options.items()}
    if fixed := _FIXED_OPTIONS & given.keys():
        raise OptionError(f"the benchmark fixes the training option {min(fixed)!r}: leave it out")
    # By the class and not its spec, or each run would import the user's file as it is then.
    common = {"device": "cpu", **given, "algorithm": find_algorithm(entry.spec), "rules": RULES}
    options = {task: common | {"episode": TASKS[task].episode, "against": TASKS[task].opponent} for task in tasks}
    used = {name for each in options.values() for name in each.keys() - unused_options(each)}
    for each in options.values():
        for name in used & unused_options(each).keys():  # one that no task uses stays, for TrainConfig to refuse
            del each[name]
    return {task: TrainConfig(**each) for task, each in options.items()}


def _train(config: TrainConfig, task: BenchmarkTask, budget: int) -> Iterator[Player]:
    """Yields the Polyak average of the weights, as a checkpoint would hold it: at the start and after each update."""
    from mattazza_training.policy.player import NeuralPlayer
    from mattazza_training.run.distributed import tuned_for_training
    from mattazza_training.run.inputs import Inputs
    from mattazza_training.run.loop import Trainer

    meter = task._meter  # noqa: SLF001 - the trainer has its own tables, and plug-ins must not set their count

    def count(decisions: int) -> None:
        meter.check_room(decisions)
        meter.decisions += decisions

    with tuned_for_training(config.threads):
        starts = check_starts(TASKS[task.name].starts, RULES, skip_forced=True)
        trainer = Trainer(config, inputs=replace(Inputs.load(config), starts=starts))
        trainer.learner.env.before_step = count
        policy, name = trainer.learner.average, Path(config.algorithm).name
        policy.origin = replace(policy.origin, training={"algorithm": name, "seed": config.seed})
        while True:
            yield NeuralPlayer(policy, name, compiled=True)
            per_update = meter.decisions // max(trainer.counters.updates, 1)
            if meter.decisions >= budget or meter.decisions + per_update > meter.limit:
                return
            trainer.update()
