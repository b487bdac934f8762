"""Starting and resuming a run."""

import contextlib
import os
import shlex
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mattazza_env import OBSERVATION_VERSION, Rules, load_player
from mattazza_env.errors import OptionError
from mattazza_env.support.processes import available_cores
from mattazza_training.config import DEFAULT_SECONDS, TrainConfig, opponents_of, read_config, resumed_with
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.learning.devices import pick_device
from mattazza_training.learning.learner import Start, check_network_learns
from mattazza_training.learning.ranks import Ranks
from mattazza_training.network_specs import NETWORKS
from mattazza_training.policy.building import find_network
from mattazza_training.policy.checkpoints import load_policy
from mattazza_training.policy.sources import BEST, LATEST, split_source
from mattazza_training.run import folder as run_folder
from mattazza_training.run.local_ranks import local_ranks
from mattazza_training.run.loop import Trainer, follow
from mattazza_training.run.reporter import Reporter
from mattazza_training.run.state import RunState
from mattazza_training.run.status import TrainStatus
from mattazza_training.run.torchrun import launched_by_torchrun

_MOST_DEFAULT_WORKERS = 4
"""Each rank adds its tables to the minibatch, and the default learning rate suits only so large a one."""


def train(
    out: str | os.PathLike[str] | None = None,
    config: TrainConfig | str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[TrainStatus], object] | None = None,
    **options: Any,
) -> TrainStatus | None:
    """Train a policy into the folder `out`, by default the next of runs/run-1, runs/run-2 and so on.

    `options` are fields of `TrainConfig`, and override `config`, which is one of those or a TOML file. With `resume`
    the run keeps its own options, and a budget is its total. Under torchrun every rank makes this same call, and all
    but rank 0 get None.
    """
    if launched_by_torchrun() and os.environ["RANK"] != "0":
        with Ranks.from_torchrun() as ranks:
            follow(ranks)
        return None
    if resume and overwrite:
        raise OptionError("--resume continues a run and --overwrite replaces it: give one of them")
    given = asdict(config) if isinstance(config, TrainConfig) else {} if config is None else read_config(config)
    if {"seconds", "decisions"} & options.keys():
        given = {name: value for name, value in given.items() if name not in ("seconds", "decisions")}
    return lead(out, given | options, resume, overwrite, progress, ["mattazza", "train"])


def lead(
    out: str | os.PathLike[str] | None,
    given: dict[str, Any],
    resume: bool,
    overwrite: bool,
    progress: Callable[[TrainStatus], object] | None,
    command: list[str],
) -> TrainStatus:
    """Be the leading rank of a run. After a stop, the user is told to resume it with `command`."""
    with contextlib.ExitStack() as stack:
        if resume:
            folder = run_folder.last_numbered_folder() if out is None else Path(out)
            if not any((folder / name).exists() for name in (run_folder.STATE, run_folder.CONFIG)):
                raise RunError(f"there is no run to resume in {folder}")
            stack.enter_context(run_folder.locked(folder))
            state, start = _resumed(folder, given)
        else:
            state, start = _new(given)
            folder = run_folder.new_numbered_folder() if out is None else Path(out)
            stack.enter_context(run_folder.locked(folder))
            if not overwrite:
                run_folder.refuse_if_used(folder)

        ranks = stack.enter_context(
            Ranks.from_torchrun() if launched_by_torchrun() else local_ranks(state.config.workers or 1)
        )
        ranks.from_leader((state, start))
        trainer = Trainer(state, start, ranks)
        if overwrite:  # only now, when the new run is sure to start
            run_folder.clear(folder)
        try:
            reporter = stack.enter_context(contextlib.closing(Reporter(folder, state, progress)))
            trainer.run(reporter)
        except TrainingInterrupted as stop:
            again = shlex.join([*command, "--resume", "--out", str(folder)])
            raise TrainingInterrupted(f"{stop}: continue with `{again}`") from None
        except OSError as error:
            raise RunError(
                f"cannot write to {folder}: {error.strerror or error}. The last checkpoint is intact: "
                "continue with --resume"
            ) from error
        return reporter.status(state.counters)


def _new(options: dict[str, Any]) -> tuple[RunState, Start | None]:
    config, start = TrainConfig().changed(options), None
    if config.init is not None:
        config, start = _started_from(config.init, config, options)
    if config.network not in NETWORKS and (config.width, config.blocks) != (TrainConfig.width, TrainConfig.blocks):
        warnings.warn(f"width and blocks size the built-in networks, and do nothing to {config.network}", stacklevel=2)
    if config.seconds is None and config.decisions is None:
        config = replace(config, seconds=DEFAULT_SECONDS)
    return RunState(_fitted(config)), start


def _started_from(init: str, config: TrainConfig, given: dict[str, Any]) -> tuple[TrainConfig, Start]:
    """A checkpoint's weights, and the config with its networks' shapes."""
    own = split_source(init)[0] if config.network in NETWORKS else config.network
    policy = load_policy(init, network=own)
    if policy.observation_version != OBSERVATION_VERSION:
        raise OptionError(
            f"{init} reads observation version {policy.observation_version}, and training gives version "
            f"{OBSERVATION_VERSION}: it can be an opponent, but not a start"
        )
    critic, shapes = policy.origin.critic, {"network": own} if own else dict(policy.architecture)
    shapes |= {f"critic_{name}": value for name, value in critic.architecture.items()} if critic else {}
    for name, value in shapes.items():
        if name in given and getattr(config, name) != value:
            raise OptionError(f"{init} has {name} = {value!r}, so a run from it cannot have {given[name]!r}")
    return config.changed(shapes), Start(policy.state_dict(), critic and critic.state_dict())


def _resumed(folder: Path, options: dict[str, Any]) -> tuple[RunState, Start | None]:
    if (folder / run_folder.STATE).exists():
        state, start = RunState.load(folder / run_folder.STATE), None
    elif any((folder / name).exists() for name in (LATEST, BEST)):
        raise RunError(f"{folder} has no {run_folder.STATE} to resume: start a new run with --init {folder}")
    else:  # killed before its first save
        state, start = _new(read_config(folder / run_folder.CONFIG))
    options = {name: value for name, value in options.items() if value is not None}
    return replace(state, config=_fitted(resumed_with(state.config, options))), start


def _fitted(config: TrainConfig) -> TrainConfig:
    """Check that the device, the network and the opponents work here, and settle the number of workers."""
    device = pick_device(config.device)
    if config.network not in NETWORKS:
        if config.network.startswith("__main__:"):  # which is another module in each rank
            config = replace(config, network=find_network(config.network))
        check_network_learns(config)
    for spec in {*opponents_of(config), config.eval_against}:
        player = load_player(spec)
        player.notice_rules(Rules.parse(config.rules))
        if spec in opponents_of(config) and config.also_rules:
            player.notice_rules(Rules.parse(config.also_rules))
    if launched_by_torchrun():
        return replace(config, workers=int(os.environ["WORLD_SIZE"]))
    if config.workers is None:
        cores = max(available_cores() // config.threads, 1)
        config = replace(config, workers=min(cores, _MOST_DEFAULT_WORKERS) if device.type == "cpu" else 1)
    if device.type == "cuda" and config.workers and config.workers > 1:
        if config.device not in ("auto", "cuda"):
            raise OptionError(f"each worker needs a GPU of its own: use the device 'cuda', not {config.device!r}")
        pick_device(f"cuda:{config.workers - 1}")
    return config
