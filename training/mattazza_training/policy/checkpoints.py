"""Policy checkpoints. Each describes its own network, rules and observation version."""

import functools
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import torch

from mattazza_env.errors import OptionError
from mattazza_env.observation.versions import VERSIONS
from mattazza_env.support.checks import check_integer
from mattazza_env.support.formats import check_version
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.model import Origin, Policy
from mattazza_training.policy.networks import Critic, fewest_weights
from mattazza_training.policy.sources import find_checkpoint
from mattazza_training.policy.tensor_files import read_tensors, write_tensors

CHECKPOINT_VERSION = 1
_KIND = "policy checkpoint"
_CRITIC = "critic."

Tensors = dict[str, torch.Tensor]
Network = TypeVar("Network", bound=torch.nn.Module)


def save_policy(policy: Policy, path: str | PathLike[str], *, training: Mapping[str, Any] | None = None) -> None:
    """Write a checkpoint, atomically, with the policy's `origin`. `training` is any JSON to replace that origin's."""
    critic = policy.origin.critic
    header = {
        "observation_version": policy.observation_version,
        "network": policy.architecture,
        "rules": str(policy.rules),
        "also_rules": policy.also_rules and str(policy.also_rules),
        "critic": critic and critic.architecture,
        "training": dict(policy.origin.training if training is None else training),
    }
    tensors = policy.state_dict() | (critic.state_dict(prefix=_CRITIC) if critic else {})
    write_tensors(Path(path), _KIND, CHECKPOINT_VERSION, header, tensors)


def load_policy(source: str | PathLike[str]) -> Policy:
    """The network of a shipped policy's name, a checkpoint file or a run folder, on the CPU."""
    path = find_checkpoint(source)
    header, tensors = read_tensors(path, _KIND, CHECKPOINT_VERSION)
    if isinstance(version := header.get("observation_version"), int):
        check_version(f"the observation that {path} reads", version, max(VERSIONS), CheckpointError)
    try:
        return _read(header, tensors)
    except (OptionError, KeyError, TypeError) as error:
        cause = error if isinstance(error, OptionError) else "its header does not describe a network"
        raise CheckpointError(f"{path} is damaged: {cause}") from None


def _read(header: dict[str, Any], tensors: Tensors) -> Policy:
    critic = None
    if header.get("critic") is not None:
        its = {name.removeprefix(_CRITIC): tensors.pop(name) for name in list(tensors) if name.startswith(_CRITIC)}
        critic = _build(Critic, header["critic"], its)

    reading = {name: header[name] for name in ("rules", "observation_version")}
    make = functools.partial(Policy, header["network"]["network"], also_rules=header.get("also_rules"), **reading)
    policy = _build(make, header["network"], tensors)
    policy.origin = Origin({**header.get("training", {})}, critic)
    return policy


def _build(make: Callable[[int, int], Network], network: dict[str, Any], tensors: Tensors) -> Network:
    width, blocks = check_integer("width", network["width"], 1), check_integer("blocks", network["blocks"], 1)
    # Checked before building, so that a header cannot make us allocate much more than the file holds.
    if fewest_weights(width, blocks) > sum(tensor.numel() for tensor in tensors.values()):
        raise OptionError(f"it claims a network {width} wide with {blocks} blocks, but holds too few weights")
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random stream
        module = make(width, blocks)
    expected = module.state_dict()
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in expected or name not in tensors or tensors[name].shape != expected[name].shape:
            raise OptionError(f"the weights {name!r} do not fit the network that it describes")
        if not tensors[name].is_floating_point() or not tensors[name].float().isfinite().all():
            raise OptionError(f"the weights {name!r} are not all finite numbers")
    module.load_state_dict(tensors)
    return module.eval()
