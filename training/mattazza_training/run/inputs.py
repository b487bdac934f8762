"""What a run loads from outside its folder: opponents, starts and users' code. They must not change during the run.

The leader hashes each input, and copies the weights of any opponent that is a checkpoint. The other ranks, and the run
when it is resumed, load those copies and check the hashes of the rest.
"""

import contextlib
import hashlib
import os
import shlex
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from mattazza_checkpoints import shipped_policies
from mattazza_env.engine.layout import Array
from mattazza_env.envs.initial_states import check_starts
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import Identity, LoadedPlayer, identify, split_prefixes
from mattazza_env.specs.loading import find_checkpoint
from mattazza_env.specs.plugins import split_network_spec, split_plugin_spec
from mattazza_env.specs.source_files import code_hash
from mattazza_env.support.checks import listing
from mattazza_env.support.seeds import derive_seed
from mattazza_training.algorithms import find_algorithm
from mattazza_training.algorithms.base import Algorithm
from mattazza_training.config import TrainConfig
from mattazza_training.errors import RunError
from mattazza_training.policy.building import build_policy, check_learns
from mattazza_training.policy.forward import default_torch_settings
from mattazza_training.policy.model import Policy
from mattazza_training.user_specs import NETWORKS, Given

Confirm: TypeAlias = Callable[[str], bool]
"""Asks the user whether to go on, given the reason for doubt."""

PLAYER_OPTIONS = ("against", "eval_against", "init")
CODE_OPTIONS = ("network", "algorithm")


class InitialWeights(NamedTuple):
    """The state dicts of the checkpoint that `init` names."""

    policy: dict[str, Tensor]
    critic: dict[str, Tensor] | None


@dataclass
class Hashes:
    """The SHA-256 of each input. A built-in bot, network or algorithm has none."""

    players: dict[str, str | None] = field(default_factory=dict)
    """By spec."""
    network: str | None = None
    starts: str | None = None
    algorithm: str | None = None


@dataclass
class Inputs:
    players: dict[str, LoadedPlayer]
    """By spec: the opponents, and on the leader the evaluation's opponent too."""
    algorithm: type[Algorithm]
    policy: Policy
    """Newly initialised from the run's seed."""
    rng_state: Tensor
    """Torch's RNG state after the policy was initialised. The algorithm's other networks are initialised from it."""
    starts: Array | None
    hashes: Hashes
    copies: dict[str, bytes]
    """By spec: the checkpoint file of each player that has one, other than a shipped policy."""

    @classmethod
    @default_torch_settings()
    def load(cls, config: TrainConfig, copies: Mapping[str, bytes] | None = None, *, leader: bool = True) -> "Inputs":
        """Load and check everything. A player in `copies` gets those weights, whatever its file now holds."""
        players, copies = {}, dict(copies or {})
        for spec in dict.fromkeys([*config.opponents, *[config.eval_against] * leader]):
            players[spec] = _load_player(spec, copies)
            LoadedPlayer.load(players[spec], Rules.parse(config.rules))  # which tells it the rules
            if config.also_rules and spec in config.opponents:
                LoadedPlayer.load(players[spec], Rules.parse(config.also_rules))
        hashes = Hashes({spec: each.identity.sha256 for spec, each in players.items() if each.identity})

        if (starts := check_starts(config.starts, Rules.parse(config.rules), skip_forced=True)) is not None:
            hashes.starts = hashlib.sha256(
                b"".join(starts[name].tobytes() for name in starts.dtype.names or ())
            ).hexdigest()

        is_built_in = config.network in NETWORKS
        size = {"width": config.width, "blocks": config.blocks} if is_built_in else {}
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
            policy = build_policy(config.network, size, config.rules, config.also_rules)
            rng_state = torch.get_rng_state()
            if not is_built_in:
                check_learns(policy, config.network)
        for option in CODE_OPTIONS:
            if plugin := split_plugin_spec(getattr(config, option)):
                with contextlib.suppress(FileNotFoundError):  # a class of the main script or of a notebook
                    setattr(hashes, option, code_hash(plugin[0]))
        return cls(players, find_algorithm(config.algorithm), policy, rng_state, starts, hashes, copies)

    def check_unchanged(self, before: Hashes, config: TrainConfig, confirm: Confirm | None = None) -> None:
        """The user may accept an edit to the file of the network or the algorithm, which often holds other code too."""
        changed = [spec for spec, sha256 in self.hashes.players.items() if before.players.get(spec, sha256) != sha256]
        if before.starts not in (None, self.hashes.starts):
            changed.append("the file of starts")
        for option in CODE_OPTIONS:
            if getattr(before, option) and getattr(self.hashes, option) not in (None, getattr(before, option)):
                doubt = f"the code of the {option} {getattr(config, option)} has changed since the run started"
                if changed or not (confirm and confirm(doubt)):
                    changed.append(getattr(config, option))
        if changed:
            raise RunError(
                f"{listing(changed)} changed after the run started: restore the original, or start a new run from this "
                "one's weights with --init"
            )


def _load_player(spec: str, copies: dict[str, bytes]) -> LoadedPlayer:
    """Load from the copy of its weights if there is one, and otherwise add one to `copies`."""
    prefix, source = split_spec(spec)
    if spec in copies:
        with tempfile.TemporaryDirectory(prefix="mattazza-") as folder:
            (path := Path(folder, "copy.safetensors")).write_bytes(copies[spec])
            loaded = LoadedPlayer.load(f"{prefix}{path}")
        loaded.player.name = spec
        return replace(loaded, name=spec, identity=loaded.identity and replace(loaded.identity, spec=spec))
    if source in shipped_policies() or not is_checkpoint(spec):
        return LoadedPlayer.load(spec)
    while True:  # the opponent's own run may still be training, and replace the file between the copy and the load
        copies[spec], loaded = _read_checkpoint(source), LoadedPlayer.load(spec)
        if _read_checkpoint(source) == copies[spec]:
            return loaded


def _read_checkpoint(source: str) -> bytes:
    found = find_checkpoint(source)
    return found[1].read_bytes() if found else b""


def split_spec(spec: str) -> tuple[str, str]:
    """Any `sample:`, `search:` and `network@` at the front of a spec, and the rest."""
    source = str(split_network_spec(split_prefixes(spec)[1])[1])
    return spec.removesuffix(source), source


def is_checkpoint(spec: str) -> bool:
    """A built-in bot's name is not one, even if a run folder has that name too."""
    return find_checkpoint(split_spec(spec)[1]) is not None and identify(spec).sha256 is not None


def with_fixed_names(options: Mapping[str, Any]) -> dict[str, Any]:
    """`champion` becomes `champion-3`, so that the run means the same player after another has been shipped."""

    def fixed(specs: Any) -> Any:
        if isinstance(specs, list | tuple):
            return [fixed(spec) for spec in specs]
        return identify(specs).spec if isinstance(specs, str) else specs

    return {name: fixed(value) if name in PLAYER_OPTIONS else value for name, value in options.items()}


def specs_of(option: str, options: Mapping[str, Any]) -> list[str]:
    """The specs that one option names. A value that is no spec is left for the config to refuse."""
    value = options.get(option)
    if option in CODE_OPTIONS and callable(value):
        return [Given(value)]
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fsdecode(spec) for spec in values if isinstance(spec, str | os.PathLike)]


def check_code_is_named(
    options: Mapping[str, Any], named: Iterable[str], folder: Path, confirm: Confirm | None
) -> None:
    """A folder may have come from anybody, so its code runs only if the caller has `named` it too, or confirms.

    This comes before the options are checked, which imports the algorithm.
    """
    trusted = {*map(_code_in, named), None}
    flags: list[str] = []
    code: list[str] = []
    for option in (*PLAYER_OPTIONS, *CODE_OPTIONS):
        values = specs_of(option, options)
        if unnamed := [each for each in map(_code_in, values) if each and each not in {*trusted, *code}]:
            code += unnamed
            flags += [word for value in values for word in (f"--{option.replace('_', '-')}", value)]
    doubt = f"the run in {folder} executes the code of {listing(dict.fromkeys(code))}"
    if code and not (confirm and confirm(doubt)):
        raise RunError(f"{doubt}. If you trust it, name it: add {shlex.join(flags)}, or those keywords in Python")


def _code_in(spec: str) -> str | None:
    """The `file.py:name` or `module:name` that loading a player, a network or an algorithm would import."""
    inner = split_prefixes(spec)[1]
    return (split_network_spec(inner)[0] or inner) if Identity(spec, None).runs_code else None
