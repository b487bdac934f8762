"""Which player a spec means: the one way that results, runs, benchmarks and saved matches identify a player."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from mattazza_env.errors import FAULTS, PlayerError, describe
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.specs.ladder import LADDER
from mattazza_env.specs.loading import PlayerLike, find_checkpoint, load_player, player_names
from mattazza_env.specs.plugins import split_network_spec, split_plugin_spec
from mattazza_env.specs.source_files import code_hash

_PREFIXES = re.compile(r"((?:sample:)?(?:search:(?:\d+:)?)?)(.*)", re.DOTALL)
_NOT_A_FILE = (OSError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Identity:
    """A spec, and a hash of what its files held. Making or comparing one runs none of a user's code."""

    spec: str
    """With floating names fixed: `master` becomes `search:champion-3`. Paths are as they were given."""
    sha256: str | None
    """Of the weights and the code, with the user's modules that it imports. None for a built-in bot."""

    @property
    def runs_code(self) -> bool:
        """Whether loading the player might import a file or module."""
        source = split_prefixes(self.spec)[1]
        return bool(split_network_spec(source)[0] or split_plugin_spec(source))

    def absolute(self) -> "Identity":
        """With paths that mean the same from any working folder."""
        return replace(self, spec=_map_files(self.spec, _absolute_code, _absolute_weights))

    def is_same_player(self, other: "Identity") -> bool:
        """A run that has moved is still the same player, and one that was trained further is not."""
        return self.sha256 == other.sha256 if self.sha256 and other.sha256 else self.spec == other.spec


def split_prefixes(spec: str) -> tuple[str, str]:
    """Any `sample:` and `search:` at the front of a spec, and the rest."""
    prefixes, source = _PREFIXES.findall(spec)[0]
    return prefixes, source


def identify(spec: str, helpers: bool = True) -> Identity:
    """The player that a spec means now. A wrong spec is left for `load_player` to refuse.

    Without `helpers` the hash leaves out the modules that a bot imports, as that in a saved match of format 2 does.
    """
    prefixes, source = split_prefixes(spec)
    spec = next((f"{prefixes}search:{each.improves}" for each in LADDER if each.improves and each.name == source), spec)
    spec = contents = _map_files(spec, str, _numbered)
    with contextlib.suppress(*_NOT_A_FILE):
        contents = _map_files(spec, lambda source: code_hash(source, helpers), _weights_hash)
    return Identity(spec, None if contents == spec else hashlib.sha256(contents.encode()).hexdigest())


@dataclass(frozen=True)
class LoadedPlayer:
    """A player that is loaded once for a job, so that later changes to its files make no difference to that job."""

    player: Player
    name: str
    """The spec as it was given, or the object's own name."""
    identity: Identity | None
    """None for a player that was given as an object."""

    @classmethod
    def load(cls, spec: "PlayerLike | LoadedPlayer", rules: Rules | None = None) -> "LoadedPlayer":
        """With `rules`, the player is told that it will play under them."""
        loaded = spec if isinstance(spec, LoadedPlayer) else cls._load(spec)
        try:
            if rules is not None:
                loaded.player.notice_rules(rules)
        except FAULTS as error:
            raise PlayerError(f"{loaded.name} refused the rules '{rules}': {describe(error)}") from error
        return loaded

    @classmethod
    def _load(cls, spec: PlayerLike) -> "LoadedPlayer":
        if not isinstance(spec, str | os.PathLike):
            return cls(player := load_player(spec), player.name, None)
        name = os.fsdecode(spec)
        while True:  # a run that is still training may replace its checkpoint between the hash and the load
            identity, player = identify(name), load_player(name)
            if identify(name) == identity:
                return cls(player, name, identity)


def _map_files(spec: str, code: Callable[[str], str], weights: Callable[[str], str]) -> str:
    """The spec, with each file or module of code and each checkpoint put through a function."""

    def plugin(text: str) -> str:
        parts = split_plugin_spec(text)
        return text if parts is None else f"{code(parts[0])}:{parts[1]}"

    prefixes, source = split_prefixes(spec)
    network, checkpoint = split_network_spec(source)
    if network is not None:
        return f"{prefixes}{plugin(network)}@{weights(str(checkpoint))}"
    if source.partition(":")[0] in player_names() and not _is_shipped(source):
        return spec
    return f"{prefixes}{weights(source) if find_checkpoint(source) else plugin(source)}"


def _is_shipped(source: str) -> bool:
    found = find_checkpoint(source)
    return source in player_names() and found is not None and found[0] == found[1].stem


def _numbered(source: str) -> str:
    found = find_checkpoint(source)
    return source if found is None else found[0]


def _absolute_weights(source: str) -> str:
    return source if _is_shipped(source) else _resolved(source) or source


def _absolute_code(source: str) -> str:
    """A module that is a file in this folder becomes that file. Others keep their name, to be imported as before."""
    return _resolved(source if source.endswith(".py") else f"{source}.py") or source


def _resolved(path: str) -> str | None:
    try:
        return str(Path(path).expanduser().resolve(strict=True))
    except _NOT_A_FILE:
        return None


def _weights_hash(source: str) -> str:
    """Without the header of the safetensors file, whose notes change each time that the same weights are saved."""
    if (found := find_checkpoint(source)) is None:
        raise FileNotFoundError(source)
    data = found[1].read_bytes()
    return hashlib.sha256(data[8 + int.from_bytes(data[:8], "little") :]).hexdigest()
