"""Policy checkpoints. Each describes its own network, rules and observation version."""

import contextlib
import json
import os
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mattazza_checkpoints import shipped_policies
from mattazza_env.engine.tables import new_tables
from mattazza_env.errors import FAULTS, OptionError
from mattazza_env.observation.cards import OBSERVATION_VERSION, STATE_SIZE, write_states
from mattazza_env.rules import Rules
from mattazza_env.specs.plugins import split_network_spec
from mattazza_env.support.checks import check_choice, check_integer, check_version
from mattazza_env.support.files import output_file
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.building import as_policy, build_policy, non_tensor_state, trial_logits, uncompiled
from mattazza_training.policy.forward import default_torch_settings
from mattazza_training.policy.model import Origin, Policy, suits_architecture
from mattazza_training.policy.networks import VALUE_SCALE, Critic, fewest_weights
from mattazza_training.policy.sources import checkpoint_path
from mattazza_training.policy.tensor_files import checksum, read_tensors, tensor_bytes
from mattazza_training.user_specs import NETWORKS, check_network, name_of

CHECKPOINT_VERSION = 2
"""Version 1 has no `own_network` or `trial_logits`, and neither `crc32`, of the weights, nor `header_crc32`.
Earlier files of version 2 have no `episode`: see `_missing_episode`."""
_KIND = "policy checkpoint"
_WAIT_SECONDS = 3
"""For another writer of the same file, as when every rank of a user's program saves."""
_ROUNDING = 0.01
"""By how much a logit may differ between machines, as a number and as a share."""
_ROUND_CRITIC_BELOW = -0.03
"""The mean reward predicted at a match's first card is about -0.25 for a critic of rounds, and 0 for one of matches."""

Tensors = dict[str, torch.Tensor]


def save_policy(policy: nn.Module, path: str | os.PathLike[str], *, training: Mapping[str, Any] | None = None) -> None:
    """Write a checkpoint of a `Policy`, or of any module from observations to scores, atomically.

    It keeps the policy's `origin`. `training` is any JSON that says how the policy came about, in place of that one's.
    """
    data = checkpoint_bytes(policy, path, training)
    with output_file(path, overwrite=True, wait=_WAIT_SECONDS) as file:
        file.write(data)


def checkpoint_bytes(policy: nn.Module, path: str | os.PathLike[str], training: Mapping[str, Any] | None) -> bytes:
    """What `save_policy` writes, for a caller that has claimed the path itself."""
    policy = uncompiled(as_policy(policy))
    weights = policy.state_dict()
    if fault := _fault_in(weights, policy):
        raise CheckpointError(f"{path} was not written, as it would not load: {fault}")
    critic, own, architecture = policy.origin.critic, own_network(policy), _architecture(policy)
    weights |= critic.state_dict(prefix=_critic_prefix(own)) if critic else {}
    header = {
        "observation_version": policy.observation_version,
        "network": {**architecture, "network": _without_folders(architecture["network"])},
        "own_network": own and _without_folders(own),
        "rules": str(policy.rules),
        "also_rules": policy.also_rules and str(policy.also_rules),
        "critic": critic and critic.architecture,
        "episode": policy.origin.episode,
        "training": dict(policy.origin.training if training is None else training),
        "crc32": checksum(weights),
    }
    with contextlib.suppress(*FAULTS):  # the weights are worth keeping even if the network does not play here
        logits = trial_logits(policy)
        if own or not _gives(_rebuilt(policy), logits):  # the weights alone do not say how it plays, as with a hook
            header["trial_logits"] = [round(logit, 4) for logit in logits]
    header["header_crc32"] = _header_checksum(header, weights)
    return tensor_bytes(_KIND, CHECKPOINT_VERSION, header, weights)


def _without_folders(spec: str) -> str:
    """Checkpoints are shared, so they hold no absolute path: `/home/me/nets.py:Net` becomes `nets.py:Net`."""
    return Path(spec).name if Path(spec).is_absolute() else str(spec)


def _header_checksum(header: Mapping[str, Any], tensors: Tensors) -> int:
    """The CRC-32 of the header's entries and of each tensor's name, type and shape, whatever the JSON's spelling."""
    facts = {key: value for key, value in header.items() if key not in ("format", "version", "header_crc32")}
    layout = {name: [str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()}
    as_read = json.loads(json.dumps([facts, layout]))  # where every key is text
    return zlib.crc32(json.dumps(as_read, sort_keys=True).encode())


def _architecture(policy: Policy) -> dict[str, Any]:
    """The architecture of the policy's present body, which the user may have replaced."""
    return suits_architecture(policy.body) or policy.architecture


def own_network(policy: Policy) -> str | None:
    """The name of the user's class, if the policy cannot be built again without it."""
    policy = uncompiled(policy)
    if type(policy).forward is Policy.forward and _architecture(policy)["network"] in NETWORKS:
        with contextlib.suppress(OptionError):  # its weights do not fit the built-in network
            if repr(_rebuilt(policy).body) == repr(policy.body):  # the same kinds of layer
                return None
    if type(policy) is not Policy:
        return name_of(policy)
    return name_of(policy.body) if policy.architecture["network"] in NETWORKS else str(policy.architecture["network"])


@default_torch_settings()
def _rebuilt(policy: Policy) -> Policy:
    """The built-in network that loading the policy's weights would give."""
    with torch.random.fork_rng(devices=[]):
        _fill(plain := Policy(**_architecture(policy)), policy.state_dict())
    return plain


@default_torch_settings()
def load_policy(source: str | os.PathLike[str], *, network: object = None) -> Policy:
    """The policy of a shipped policy's name, a checkpoint file or a run folder, on the CPU.

    A checkpoint never makes code run. For one of a user's own network, give its class (or a function that makes it, or
    its spec) as `network`, or put its spec before the source: `nets.py:Net@runs/mine`.
    """
    named, source = split_network_spec(source)
    spec = named if network is None else check_network(network)
    path = checkpoint_path(source)
    header, tensors = read_tensors(path, _KIND, CHECKPOINT_VERSION)
    if isinstance(version := header.get("observation_version"), int):
        check_version(f"the observation that {path} reads", version, OBSERVATION_VERSION, CheckpointError)
    if (own := header.get("own_network")) is not None and (spec is None or spec in NETWORKS):
        raise CheckpointError(_needs_its_class(os.fsdecode(source), str(own)))
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random stream
        policy = _read(path, header, dict(tensors), None if spec in NETWORKS else spec)
    # The checksums come last, so that more specific errors win. A version damaged to 1 must not switch them off.
    if (header["version"] > 1 or "crc32" in header) and header.get("crc32") != checksum(tensors):
        raise CheckpointError(f"{path} is damaged: its checksum is wrong")
    if "header_crc32" in header and header["header_crc32"] != _header_checksum(header, tensors):
        raise CheckpointError(f"{path} is damaged: its header's checksum is wrong")
    if "trial_logits" in header and not _gives(policy, header["trial_logits"]):
        warnings.warn(
            f"{path} gives other scores than when it was saved: its network then had hooks, other arguments or "
            "other code",
            stacklevel=3,  # past `default_torch_settings`
        )
    return policy


def _gives(policy: Policy, saved: Any) -> bool:
    logits = trial_logits(uncompiled(policy))
    with contextlib.suppress(TypeError, ValueError, OverflowError):  # what was saved is no list of that many numbers
        return bool(np.allclose(logits, saved, _ROUNDING, _ROUNDING))
    return False


def _needs_its_class(source: str, own: str) -> str:
    """The error's text. The class's name comes from the file, so it is shown and never imported."""
    where, _, name = own[:200].rpartition(":")
    example = f"{where if where.endswith('.py') else 'FILE.py'}:{name.rpartition('.')[2]}@{source}"
    return (
        f"{source} needs the network {own[:200]!r}, and opening a checkpoint runs no code by itself. If you trust that "
        f"code, name it: {example!r}, or load_policy(..., network=...) from Python"
    )


def _read(path: Path, header: dict[str, Any], tensors: Tensors, spec: str | None) -> Policy:
    try:
        critic = None
        if (size := header.get("critic")) is not None:
            prefix = _critic_prefix(header.get("own_network"))
            its = {name.removeprefix(prefix): tensors.pop(name) for name in list(tensors) if name.startswith(prefix)}
            _fill(critic := Critic(**_held_size(size, its)), its)
        training, described = {**header.get("training", {})}, {**header["network"]}
        check_integer("the observation version", header["observation_version"], 1)
        rules = Rules.parse(header["rules"]), header.get("also_rules") and Rules.parse(header["also_rules"])
        if spec is None:
            kind = check_choice("network", described["network"], NETWORKS)
            _fill(policy := build_policy(kind, _held_size(described, tensors), *rules), tensors)
    except (OptionError, KeyError, TypeError) as error:
        cause = error if isinstance(error, OptionError) else "its header does not describe a network"
        raise CheckpointError(f"{path} is damaged: {cause}") from None
    if spec is not None:
        policy = build_policy(spec, described if described.get("network") in NETWORKS else {}, *rules)
        try:
            _fill(policy, tensors)
        except OptionError as error:
            raise CheckpointError(f"{path} does not hold weights for the network {spec}: {error}") from None
    policy.origin = Origin(training, critic, header.get("episode") or _missing_episode(path, critic, policy.rules))
    return policy


@torch.no_grad()
def _missing_episode(path: Path, critic: Critic | None, rules: Rules) -> str:
    """The migration for checkpoints from before the episode was stored. Only the critic's output can tell it.

    At a match's first card, the seats' changes in win probability sum to 0. A round's rewards sum to about -1, because
    somebody gets a game point.
    """
    if critic is None or path in shipped_policies().values():
        return "match"
    tables = new_tables(rules, 0, np.arange(64))
    write_states(tables, states := np.empty((len(tables), STATE_SIZE), np.int8))
    return "round" if critic(torch.from_numpy(states)).mean() / VALUE_SCALE < _ROUND_CRITIC_BELOW else "match"


def _critic_prefix(own: object) -> str:
    """A user's policy may have a `critic` of its own."""
    return "critic." if own is None else "origin.critic."


def _held_size(network: dict[str, Any], tensors: Tensors) -> dict[str, int]:
    """Checked before building, so that a header cannot make us allocate much more than the file holds."""
    width, blocks = check_integer("width", network["width"], 1), check_integer("blocks", network["blocks"], 1)
    if fewest_weights(width, blocks) > sum(tensor.numel() for tensor in tensors.values()):
        raise OptionError(f"it claims a network {width} wide with {blocks} blocks, but holds too few weights")
    return {"width": width, "blocks": blocks}


def _fill(module: nn.Module, tensors: Tensors) -> None:
    if fault := _fault_in(tensors, bare := uncompiled(module)):
        raise OptionError(fault)
    bare.load_state_dict(tensors)
    module.eval()


def _fault_in(tensors: Tensors, module: nn.Module) -> str | None:
    """Buffers may hold integers or infinities, such as a count or an attention mask."""
    if fault := non_tensor_state(tensors) or non_tensor_state(module.state_dict()):
        return fault
    found, expected = _shapes(tensors), _shapes(module.state_dict())
    for name in sorted(found.keys() | expected.keys()):
        if found.get(name) != expected.get(name):
            shapes = f"{found.get(name, 'none')} in the file and {expected.get(name, 'none')} in the network"
            return f"the weights {name!r} do not fit: there are {shapes}"
    for name, _ in module.named_parameters():
        if not tensors[name].is_floating_point() or not tensors[name].float().isfinite().all():
            return f"the weights {name!r} are not all finite numbers"
    return None


def _shapes(tensors: Tensors) -> dict[str, list[int]]:
    return {name: list(tensor.shape) for name, tensor in tensors.items()}
