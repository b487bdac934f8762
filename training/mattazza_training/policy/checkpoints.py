"""Policy checkpoints. Each describes its own network, rules and observation version."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch

from mattazza_checkpoints import shipped_policies
from mattazza_env.errors import OptionError
from mattazza_env.observation.v1 import OBSERVATION_VERSION
from mattazza_env.support.checks import check_integer
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.networks import Critic, Policy, fewest_weights
from mattazza_training.policy.tensor_files import read_tensors, write_tensors
from mattazza_training.run.folder import BEST, LATEST

CHECKPOINT_VERSION = 1
_KIND = "policy checkpoint"
_CRITIC = "critic."

Tensors = dict[str, torch.Tensor]
Network = TypeVar("Network", bound=torch.nn.Module)


class Checkpoint(NamedTuple):
    policy: Policy
    critic: Critic | None = None
    """The one that was trained beside the policy, if there was one."""


def save_policy(policy: Policy, path: str | PathLike[str], *, training: Mapping[str, Any] | None = None) -> None:
    """Write a checkpoint, atomically. `training` is any JSON that says how the policy came about."""
    save_checkpoint(Checkpoint(policy), Path(path), training)


def save_checkpoint(checkpoint: Checkpoint, path: Path, training: Mapping[str, Any] | None = None) -> None:
    policy, critic = checkpoint
    header = {
        "observation_version": OBSERVATION_VERSION,
        "network": policy.architecture,
        "rules": str(policy.rules),
        "also_rules": policy.also_rules and str(policy.also_rules),
        "critic": critic and critic.architecture,
        "training": dict(training or {}),
    }
    tensors = policy.state_dict() | (critic.state_dict(prefix=_CRITIC) if critic else {})
    write_tensors(path, _KIND, CHECKPOINT_VERSION, header, tensors)


def load_policy(source: str | PathLike[str]) -> Policy:
    """The network of a shipped policy's name, a checkpoint file or a run folder, on the CPU."""
    return load_checkpoint(source).policy


def load_checkpoint(source: str | PathLike[str]) -> Checkpoint:
    path = find_checkpoint(source)
    header, tensors = read_tensors(path, _KIND, CHECKPOINT_VERSION)
    if header.get("observation_version") != OBSERVATION_VERSION:
        raise CheckpointError(
            f"{path} reads observation version {header.get('observation_version')!r}, and this release has version "
            f"{OBSERVATION_VERSION}: upgrade Mattazza"
        )
    try:
        return _read(header, tensors)
    except (OptionError, KeyError, TypeError) as error:
        cause = error if isinstance(error, OptionError) else "its header does not describe a network"
        raise CheckpointError(f"{path} is damaged: {cause}") from None


def find_checkpoint(source: str | PathLike[str]) -> Path:
    """A run folder means its best checkpoint, or its latest if it has not been evaluated yet."""
    if isinstance(source, str) and source in shipped_policies():
        return shipped_policies()[source]
    path = Path(source).expanduser()
    if not path.is_dir():
        return path
    for name in (BEST, LATEST):
        if (path / name).exists():
            return path / name
    raise CheckpointError(f"{path} is not a run folder: it has neither {BEST} nor {LATEST}")


def _read(header: dict[str, Any], tensors: Tensors) -> Checkpoint:
    critic = None
    if header.get("critic") is not None:
        its = {name.removeprefix(_CRITIC): tensors.pop(name) for name in list(tensors) if name.startswith(_CRITIC)}
        critic = _build(Critic, header["critic"], its)

    def policy(width: int, blocks: int) -> Policy:
        kind = header["network"]["network"]
        return Policy(kind, width, blocks, rules=header["rules"], also_rules=header.get("also_rules"))

    return Checkpoint(_build(policy, header["network"], tensors), critic)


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
