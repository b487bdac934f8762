"""Who a bot is, for both tables and their saves. Nothing here loads a player or runs a user's code."""

import dataclasses
import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from mattazza_checkpoints import shipped_policies
from mattazza_env.specs.ladder import LADDER
from mattazza_env.specs.loading import player_names
from mattazza_env.specs.plugins import split_network_spec, split_plugin_spec
from mattazza_env.support.names import printable
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.sources import find_checkpoint

_SEARCH = re.compile(r"(search:(?:\d+:)?)?(.*)", re.DOTALL)
_NOT_A_FILE = (OSError, ValueError, RuntimeError, CheckpointError)


@dataclass(frozen=True)
class Bot:
    name: str
    """What people call it."""
    spec: str
    """It means the same in any folder and in later releases: paths are absolute, and shipped policies are numbered."""
    digest: str | None
    """The SHA-256 of its weights and its file of code, wherever they lie. None if it has neither, or is not known."""

    @classmethod
    def named(cls, spec: str) -> "Bot":
        """The bot that a user means by a spec, here and now. A wrong spec is left for the loader to refuse."""
        path = None if spec in player_names() else _existing(spec)
        name = spec if path is None else path.name if path.is_dir() else f"{path.parent.name}/{path.stem}"
        return cls(name, resolve(spec), None).as_it_is_now()

    def as_it_is_now(self) -> "Bot":
        try:
            contents = _with_files_as(self.spec, _hash_code, _hash_weights)
        except _NOT_A_FILE:
            contents = self.spec
        return dataclasses.replace(self, digest=None if contents == self.spec else _hash(contents.encode()))

    def under_a_true_name(self) -> "Bot":
        """Once `champion` has come to mean a later policy, this one is called by its number."""
        is_shipped = _split_search(self.spec)[1] in shipped_policies()
        return dataclasses.replace(self, name=self.spec) if is_shipped and resolve(self.name) != self.spec else self

    @property
    def runs_code(self) -> bool:
        """Whether loading it might import a file or module."""
        source = _split_search(self.spec)[1]
        return bool(split_network_spec(source)[0] or split_plugin_spec(source))

    def plays_as(self, other: "Bot") -> bool:
        """A run that has moved still does, and one that was trained further does not."""
        return self.digest == other.digest if self.digest and other.digest else self.spec == other.spec

    def warning(self, successor: "Bot") -> str | None:
        """What to tell the human before `successor` takes this bot's seat."""
        if successor.plays_as(self):
            return None
        if successor.spec != self.spec:
            return f"the seat of {printable(self.spec)} goes to another player, {printable(successor.spec)}"
        what = "its code or weights" if self.runs_code else "its weights"
        return f"the opponent {printable(self.name)} has changed since this match was saved: {what} are not the same"


def changes(saved: Iterable[Bot | None], playing: Iterable[Bot | None]) -> list[str]:
    """The warnings for a table, each once."""
    warnings = (old.warning(new) for old, new in zip(saved, playing, strict=True) if old and new)
    return list(dict.fromkeys(filter(None, warnings)))


def resolve(spec: str) -> str:
    """A spec as a `Bot` keeps it."""
    spec = next((f"search:{rung.improves}" for rung in LADDER if rung.improves and rung.name == spec), spec)
    return _with_files_as(spec, _place_of_code, _place_of_weights)


def _with_files_as(spec: str, code: Callable[[str], str], weights: Callable[[str], str]) -> str:
    """The spec, with each file or module of code and each checkpoint put through a function."""

    def plugin(text: str) -> str:
        parts = split_plugin_spec(text)
        return text if parts is None else f"{code(parts[0])}:{parts[1]}"

    search, source = _split_search(spec)
    network, checkpoint = split_network_spec(source)
    if network is not None:
        return f"{search}{plugin(network)}@{weights(str(checkpoint))}"
    if source not in shipped_policies() and source.partition(":")[0] in player_names():
        return spec
    return search + (weights(source) if source in shipped_policies() or _existing(source) else plugin(source))


def _split_search(spec: str) -> tuple[str, str]:
    search, source = _SEARCH.findall(spec)[0]
    return search, source


def _existing(path: str) -> Path | None:
    try:
        return Path(path).expanduser().resolve(strict=True) if path else None
    except _NOT_A_FILE:
        return None


def _place_of_weights(source: str) -> str:
    shipped = shipped_policies().get(source)
    return shipped.stem if shipped else str(_existing(source) or source)


def _place_of_code(source: str) -> str:
    """A module that is a file in this folder becomes that file. Others keep their name, to be imported as before."""
    file = source if source.endswith(".py") else f"{source}.py" if source.isidentifier() else ""
    return str(_existing(file) or source)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(path: Path) -> bytes:
    if not path.is_file():  # a pipe or a device would never end
        raise FileNotFoundError(path)
    return path.read_bytes()


def _hash_weights(source: str) -> str:
    """Without the header of the safetensors file, whose notes change each time that the same weights are saved."""
    data = _read(find_checkpoint(source))
    return _hash(data[8 + int.from_bytes(data[:8], "little") :])


def _hash_code(source: str) -> str:
    return _hash(_read(Path(source) if source.endswith(".py") else _file_of_module(source)))


def _file_of_module(name: str) -> Path:
    """`importlib.util.find_spec` would run the packages above it."""
    folders, origin = [str(Path.cwd()), *sys.path], None
    for part in name.split("."):
        if (found := PathFinder.find_spec(part, folders)) is None:
            raise FileNotFoundError(name)
        folders, origin = list(found.submodule_search_locations or ()), found.origin
    return Path(origin or "")
