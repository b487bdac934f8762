"""Starting and resuming a run: settling its options, claiming its folder, and leading its ranks."""

import contextlib
import multiprocessing
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import split_network_spec
from mattazza_env.support.checks import check_flag
from mattazza_env.support.files import PathLike, user_path
from mattazza_env.support.outputs import OutputFolder
from mattazza_env.support.pool import available_cores
from mattazza_training.config import (
    ALL_OPTIONS,
    DEFAULT_SECONDS,
    GPU_DEFAULTS,
    GPU_MLP_WIDTH,
    MOST_WORKERS,
    ActorCriticConfig,
    TrainConfig,
    overridden,
)
from mattazza_training.config_files import normalised_keys, read_config, reading_toml, resumed_with
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.policy.checkpoints import load_policy
from mattazza_training.policy.forward import default_torch_settings
from mattazza_training.policy.model import Policy
from mattazza_training.policy.sources import BEST, LATEST
from mattazza_training.run import folder as files
from mattazza_training.run.distributed import Ranks, local_ranks, pick_device
from mattazza_training.run.folder import RunState
from mattazza_training.run.inputs import (
    CODE_OPTIONS,
    PLAYER_OPTIONS,
    Confirm,
    InitialWeights,
    Inputs,
    check_code_is_named,
    specs_of,
    with_fixed_names,
)
from mattazza_training.run.loop import Trainer, run_worker
from mattazza_training.run.metrics import Progress, Reporter
from mattazza_training.run.status import TrainStatus, launched_by_torchrun
from mattazza_training.user_specs import NETWORKS, Given, find_code

_MOST_DEFAULT_WORKERS = 4
"""Each rank adds its tables to the minibatch, and the default learning rate suits only so large a one."""


def train(
    out: PathLike | None = None,
    config: TrainConfig | PathLike | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    confirm: Confirm | None = None,
    **options: Any,
) -> TrainStatus | None:
    """Train a policy into the folder `out`, by default the next of runs/run-1, runs/run-2 and so on.

    `options` are fields of `TrainConfig` or of the algorithm's `Config`, and override `config`, which is a
    `TrainConfig` or a TOML file. With `resume` the run keeps its own options, and a budget is its total. Code that only
    a run's folder names is run only if `confirm(reason)` returns True.

    Under torchrun every rank makes this same call, and all but rank 0 get None.
    """
    if launched_by_torchrun() and os.environ["RANK"] != "0":
        with Ranks.from_torchrun() as ranks:
            run_worker(ranks)
        return None
    if check_flag("resume", resume) & check_flag("overwrite", overwrite):
        raise OptionError("--resume continues a run and --overwrite replaces it: give one of them")
    if launched_by_torchrun() and options.get("workers") not in (None, int(os.environ.get("LOCAL_WORLD_SIZE", 1))):
        raise OptionError("this run cannot use workers, because torchrun starts its ranks: see --nproc-per-node")

    named = options
    if config is None or isinstance(config, TrainConfig):
        named = options = overridden(config.given() if config else {}, options)
    elif files.is_config_of_run(path := user_path(config)):  # the run may be somebody else's
        options = read_config(config, options)
        if not resume:
            check_code_is_named(options, specs_in(named), path.parent, confirm)
    else:
        named = options = read_config(config, options)

    if resume:
        folder = files.last_numbered_folder("train") if out is None else user_path(out)
        opening = resumed_run(folder, options, specs_in(named), confirm)
    else:
        opening = new_run(out, options, overwrite)
    with opening as run:
        return run.lead(progress, ["mattazza", "train"])


@dataclass
class Run:
    """A run whose folder is claimed and whose inputs are loaded. Nothing has been written yet."""

    folder: OutputFolder
    state: RunState
    inputs: Inputs
    init: Policy | None = None
    extra_files: dict[str, bytes] = field(default_factory=dict)
    """To be written before the run's own."""

    def lead(self, progress: Progress | None, command: list[str]) -> TrainStatus:
        """Train as rank 0. After Ctrl-C, the user is told to resume with `command`."""
        folder, state, inputs, config = self.folder, self.state, self.inputs, self.state.config
        is_new, init = not state.tensors, None
        if self.init is not None:
            critic = self.init.origin.critic
            init = InitialWeights(self.init.state_dict(), critic.state_dict() if critic else None)
        copies = {files.opponent_name(state.hashes.players[spec]): data for spec, data in inputs.copies.items()}
        # A resumed run goes on beside a config or a curve that the user has changed.
        folder.refuse_foreign(files.STATE, LATEST, BEST, files.METRICS, *copies, *self.extra_files)
        folder.refuse_foreign(*(files.CONFIG, files.CURVE) * is_new)

        with Ranks.from_torchrun() if launched_by_torchrun() else local_ranks(config.workers or 1, run_worker) as ranks:
            ranks.from_leader((state, inputs.copies, init))
            trainer = Trainer(config, ranks, inputs, init)
            trainer.restore(state)
            trainer.check_algorithm()
            is_named = trainer.learner.has_users_algorithm and not isinstance(config.algorithm, Given)
            again = shlex.join(
                [*command, "--resume", "--out", str(folder.path), *["--algorithm", config.algorithm] * is_named]
            )
            try:
                if is_new:  # an overwritten run is removed only now, when the new one is sure to start
                    folder.clear()
                for name, data in (self.extra_files | copies).items():
                    folder.write(name, data)
                if state.counters.spent(config) < 1:
                    files.withdraw_exploit_result(folder)
                reporter = Reporter(folder, state, inputs.players[config.eval_against], progress)
                trainer.run(reporter)
            except TrainingInterrupted as stop:
                raise TrainingInterrupted(f"{stop}: continue with `{again}`") from None
            except RunError as error:
                if not (trainer.learner.has_users_algorithm and folder.owns(files.STATE)):
                    raise
                advice = (
                    f"The run is saved after {self._allow_a_fix():,} decisions: fix it, and continue with `{again}`"
                )
                raise RunError(f"{error.args[0]}\n{advice}") from error.__cause__
            except OSError as error:
                raise RunError(
                    f"cannot write to {folder.path}: {error.strerror or error}. The last save is intact: "
                    "continue with --resume"
                ) from error
        return reporter.status()

    def _allow_a_fix(self) -> int:
        """Drop the hash of a failed algorithm's code, so that resuming accepts an edit. Returns the saved decisions."""
        saved = RunState.load(self.folder.path / files.STATE)
        if saved.hashes.network == saved.hashes.algorithm:  # they are in one file
            saved.hashes.network = None
        saved.hashes.algorithm = None
        self.folder.write(files.STATE, saved.to_bytes())
        return saved.counters.decisions


@contextlib.contextmanager
def new_run(out: PathLike | None, options: Mapping[str, Any], overwrite: bool = False) -> Iterator[Run]:
    """Bad options and inputs are refused before there is a folder."""
    config, init = new_config(options)
    config.check_all_take_effect()
    inputs = Inputs.load(config)
    with files.run_folder(files.new_numbered_folder() if out is None else user_path(out)).claimed() as folder:
        if not overwrite and files.holds_run(folder):
            raise RunError(
                f"{folder.path} already holds a run: continue it with --resume, replace it with train --overwrite, or "
                "choose another --out"
            )
        yield Run(folder, RunState(config, inputs.hashes), inputs, init)


@contextlib.contextmanager
def resumed_run(path: Path, options: Mapping[str, Any], named: Iterable[str], confirm: Confirm | None) -> Iterator[Run]:
    """`named` are the specs that the caller has given, whose code may run."""
    if not (path / files.STATE).exists():
        has_weights = (path / LATEST).exists() or (path / BEST).exists()
        advice = f"start a new run with --init {path}" if has_weights else "start it without --resume"
        raise RunError(f"there is no run to resume in {path}, which has no {files.STATE}: {advice}")
    with files.run_folder(path).claimed() as folder:
        state = RunState.load(path / files.STATE)
        edits = with_fixed_names(_read_edits(state, path / files.CONFIG))
        given = with_fixed_names({name: value for name, value in options.items() if value is not None})
        check_code_is_named(state.config.options() | edits | given, named, path, confirm)
        if edits:
            with reading_toml(path / files.CONFIG, "config"):  # so that an error names the file
                resumed_with(state.config, edits | {name: given[name] for name in CODE_OPTIONS if name in given})
        state.config = config = _fitted_to_machine(resumed_with(state.config, overridden(edits, given)))
        inputs = Inputs.load(config, state.opponent_copies(path))
        inputs.check_unchanged(state.hashes, config, confirm)
        state.hashes = inputs.hashes
        yield Run(folder, state, inputs)


def specs_in(options: Mapping[str, Any]) -> list[str]:
    """The players, the network and the algorithm that these options name."""
    return [spec for option in (*PLAYER_OPTIONS, *CODE_OPTIONS) for spec in specs_of(option, options)]


def _read_edits(state: RunState, path: Path) -> dict[str, Any]:
    """Changes to the run's config.toml count as options given on resuming, so they are used or refused."""
    if not path.exists():
        return {}
    with reading_toml(path, "config") as keys:
        before, now = state.config_file, normalised_keys(keys)
        edits = {name: value for name, value in now.items() if before.get(name) != value}
        # Removing a line unsets an option that can be unset, such as keep_every, and otherwise changes nothing.
        removed = before.keys() - now.keys() & ALL_OPTIONS.keys()
        edits |= {name: None for name in removed if ALL_OPTIONS[name].default is None}
        if edits.keys() & {"seconds", "decisions"}:
            edits |= {name: now.get(name) for name in ("seconds", "decisions")}
    state.config_file = now
    return edits


@default_torch_settings()
def new_config(options: Mapping[str, Any]) -> tuple[TrainConfig, Policy | None]:
    """A new run's config, with the defaults that depend on its `init` and on the machine, and that `init`."""
    config, init = TrainConfig(**with_fixed_names(options)), None
    if config.init is not None:
        shapes, init = _load_init(config.init, config)
        config = config.changed(shapes)
    if _is_on(config, "cuda"):
        threads = min(GPU_DEFAULTS["threads"], max(available_cores() // _local_size(config), 1))
        defaults = GPU_DEFAULTS | {"threads": threads} | ({"width": GPU_MLP_WIDTH} if config.network == "mlp" else {})
        fields = type(config).model_fields  # a default that a user's algorithm declares stays
        unset = config.options().keys() & defaults.keys() - config.model_fields_set
        open_options = {name for name in unset if fields[name].default == ALL_OPTIONS[name].default}
        config = config.changed({name: value for name, value in defaults.items() if name in open_options})
    if config.seconds is None and config.decisions is None:
        config = config.changed({"seconds": DEFAULT_SECONDS})
    return _fitted_to_machine(config), init


def _load_init(init: str, config: TrainConfig) -> tuple[dict[str, Any], Policy]:
    """The options that give the run's networks a checkpoint's shapes, and its policy."""
    own = split_network_spec(init)[0] if config.network in NETWORKS else config.network
    policy = load_policy(init, network=own)
    shapes = {"network": own} if own else dict(policy.architecture)
    if policy.origin.critic and isinstance(config, ActorCriticConfig):
        shapes |= {f"critic_{name}": value for name, value in policy.origin.critic.architecture.items()}
    for name, value in config.given().items():
        if shapes.get(name, value) != value:
            raise OptionError(f"{init} has {name} = {shapes[name]!r}, so a run from it cannot have {value!r}")
    return shapes, policy


@default_torch_settings()
def _fitted_to_machine(config: TrainConfig) -> TrainConfig:
    """Check that the device works here, and settle the number of workers."""
    on_cpu = _is_on(config, "cpu")
    for option in CODE_OPTIONS:
        if (spec := getattr(config, option)).startswith("__main__:"):  # that is another module in each rank
            config = config.changed({option: find_code(option, spec)})
    if launched_by_torchrun():
        return config.changed({"workers": min(int(os.environ["WORLD_SIZE"]), MOST_WORKERS)})
    if config.workers is None:
        # gloo often fails on Windows, and a worker of a multiprocessing pool may not start processes.
        shares = on_cpu and sys.platform != "win32" and not multiprocessing.current_process().daemon
        workers = min(max(available_cores() // config.threads, 1), _MOST_DEFAULT_WORKERS) if shares else 1
        return config.changed({"workers": workers})
    return config


def _local_size(config: TrainConfig) -> int:
    """The ranks on this machine. If nobody has said, it is the one that a GPU would get."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if launched_by_torchrun() else config.workers or 1


def _is_on(config: TrainConfig, device_type: str) -> bool:
    return pick_device(config.device, 0, _local_size(config)).type == device_type
