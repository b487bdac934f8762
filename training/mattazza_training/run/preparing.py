"""The state that a run begins from, new or saved, checked against this machine."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mattazza_env import OBSERVATION_VERSION, Rules, load_player
from mattazza_env.envs.initial_states import check_starts
from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import split_network_spec
from mattazza_env.support.pool import available_cores
from mattazza_training.config import (
    DEFAULT_SECONDS,
    GPU_DEFAULTS,
    GPU_MLP_WIDTH,
    TrainConfig,
    leaves_the_recipe_open,
    opponents_of,
    read_config,
    resumed_with,
)
from mattazza_training.errors import RunError
from mattazza_training.learning.devices import pick_device
from mattazza_training.learning.learner import Start, check_network_learns
from mattazza_training.network_specs import NETWORKS
from mattazza_training.policy.building import find_network
from mattazza_training.policy.checkpoints import load_policy
from mattazza_training.policy.sources import BEST, LATEST
from mattazza_training.policy.torch_settings import usual_settings
from mattazza_training.run import folder as run_folder
from mattazza_training.run.state import RunState
from mattazza_training.run.torchrun import launched_by_torchrun

_MOST_DEFAULT_WORKERS = 4
"""Each rank adds its tables to the minibatch, and the default learning rate suits only so large a one."""


@usual_settings()
def new_state(options: dict[str, Any]) -> tuple[RunState, Start | None]:
    config, start = TrainConfig().changed(options), None
    if config.init is not None:
        shapes, start = _started_from(config.init, config, options)
        config, options = config.changed(shapes), options | shapes
    if _device(config).type == "cuda":
        config = config.changed({name: value for name, value in _gpu_defaults(config).items() if name not in options})
    elif leaves_the_recipe_open(options):
        config = config.changed({"algorithm": "vine"})
    if config.network not in NETWORKS and (config.width, config.blocks) != (TrainConfig.width, TrainConfig.blocks):
        warnings.warn(f"width and blocks size the built-in networks, and do nothing to {config.network}", stacklevel=2)
    if config.seconds is None and config.decisions is None:
        config = replace(config, seconds=DEFAULT_SECONDS)
    return RunState(_fitted(config)), start


def _local_size(config: TrainConfig) -> int:
    """The ranks on this machine. If nobody has said, it is what a GPU would have."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if launched_by_torchrun() else config.workers or 1


def _device(config: TrainConfig) -> torch.device:
    return pick_device(config.device, 0, _local_size(config))


def _gpu_defaults(config: TrainConfig) -> dict[str, Any]:
    threads = min(GPU_DEFAULTS["threads"], max(available_cores() // _local_size(config), 1))
    defaults = GPU_DEFAULTS | {"threads": threads} | ({"width": GPU_MLP_WIDTH} if config.network == "mlp" else {})
    if config.network not in NETWORKS:
        del defaults["width"], defaults["blocks"]
    return defaults


def _started_from(init: str, config: TrainConfig, given: dict[str, Any]) -> tuple[dict[str, Any], Start]:
    """The options that give a checkpoint's networks their shapes, and its weights."""
    own = split_network_spec(init)[0] if config.network in NETWORKS else config.network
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
    return shapes, Start(policy.state_dict(), critic.state_dict() if critic else None)


@usual_settings()
def resumed_state(folder: Path, options: dict[str, Any]) -> tuple[RunState, Start | None]:
    if (folder / run_folder.STATE).exists():
        state, start = RunState.load(folder / run_folder.STATE), None
    elif any((folder / name).exists() for name in (LATEST, BEST)):
        raise RunError(f"{folder} has no {run_folder.STATE} to resume: start a new run with --init {folder}")
    else:  # killed before its first save
        state, start = new_state(read_config(folder / run_folder.CONFIG))
    options = {name: value for name, value in options.items() if value is not None}
    return replace(state, config=_fitted(resumed_with(state.config, options))), start


def _fitted(config: TrainConfig) -> TrainConfig:
    """Check that the device, the network, the starts and the opponents work here, and settle the number of workers."""
    device = _device(config)
    if config.network not in NETWORKS:
        if config.network.startswith("__main__:"):  # which is another module in each rank
            config = replace(config, network=find_network(config.network))
        check_network_learns(config)
    if config.starts is not None:
        check_starts(config.starts, Rules.parse(config.rules), skip_forced=True)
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
    return config
