"""A run's folder: its files, the saved state that resuming needs, and migrations from earlier releases."""

import contextlib
import json
import re
import struct
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import tomli_w
import torch
from torch import Tensor

from mattazza_env.errors import OptionError
from mattazza_env.support.outputs import OutputFolder
from mattazza_training.config import DEFAULT_SECONDS, TrainConfig
from mattazza_training.errors import CheckpointError, RunError
from mattazza_training.policy.sources import BEST, LATEST
from mattazza_training.policy.tensor_files import checksum, read_tensors, tensor_bytes
from mattazza_training.run.attributes import packed
from mattazza_training.run.inputs import PLAYER_OPTIONS, Hashes

CONFIG = "config.toml"
STATE = "state.safetensors"
METRICS = "metrics.jsonl"
CURVE = "curve.png"
EVENTS = "tensorboard/events.out.tfevents."
EXPLOIT_REPORT, EXPLOIT_START = "exploit.json", "start.safetensors"
CURVE_PIXELS = 770, 440

RUN_VERSION = 4
_KIND = "run state"
_RUNS = Path("runs")
_OLD_TARGET = "target.safetensors"
"""Where `exploit` kept its copy of the target before version 3. The config names it by its absolute path."""


def run_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "run", _files_without_manifest, RunError)


def holds_run(folder: OutputFolder) -> bool:
    """False if a run was killed before its first save, as there is then nothing to resume or to lose."""
    has_metrics = folder.owns(METRICS) and (folder.path / METRICS).stat().st_size > 0
    has_result = folder.owns(EXPLOIT_REPORT) and b'"gain": ' in _start_of(folder.path / EXPLOIT_REPORT)
    weights = [name for name in folder.files() if name in (LATEST, BEST, STATE) or name.startswith("snapshots/")]
    return has_metrics or has_result or bool(weights)


def withdraw_exploit_result(folder: OutputFolder) -> None:
    """Further training outdates the figures in exploit.json. What `exploit --resume` needs stays."""
    if folder.owns(EXPLOIT_REPORT):
        report = json.loads((folder.path / EXPLOIT_REPORT).read_bytes())
        kept = {name: report[name] for name in ("version", "target", "matches", "state") if name in report}
        folder.write(EXPLOIT_REPORT, json.dumps(kept, indent=2).encode())


def is_config_of_run(path: Path) -> bool:
    """A run is often passed on without its state, so a checkpoint beside the file is enough."""
    return path.name == CONFIG and any(path.with_name(name).exists() for name in (STATE, BEST, LATEST))


def snapshot_name(decisions: int) -> str:
    return f"snapshots/{decisions:012}.safetensors"


def opponent_name(sha256: str | None) -> str:
    """Where the run keeps its copy of an opponent's checkpoint."""
    return f"opponents/{sha256!s:.16}.safetensors"


def _numbered_runs() -> dict[int, Path]:
    found = ((re.fullmatch(r"run-([0-9]+)", path.name), path) for path in _RUNS.glob("run-*"))
    return {int(match[1]): path for match, path in found if match}


def new_numbered_folder() -> Path:
    """Make runs/run-1, or the next after the highest there is."""
    while True:
        folder = _RUNS / f"run-{max(_numbered_runs(), default=0) + 1}"
        _RUNS.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):  # another run took it first
            folder.mkdir()
            return folder


def last_numbered_folder(command: str) -> Path:
    """The last that `command`, "train" or "exploit", made."""
    for _, path in sorted(_numbered_runs().items(), reverse=True):
        if (path / EXPLOIT_REPORT).exists() == (command == "exploit"):
            return path
    raise RunError(f"there is no {_RUNS / 'run-N'} of `mattazza {command}` to resume: name the run's folder with --out")


@dataclass
class Counters:
    updates: int = 0
    decisions: int = 0
    seconds: float = 0.0
    evaluated_at: int = -1
    """The decisions at the last evaluation; -1 before the first."""
    win_rate: float = -1.0
    best_win_rate: float = -1.0

    def spent(self, config: TrainConfig) -> float:
        """The share of the budget that is spent."""
        if config.decisions:
            return self.decisions / config.decisions
        return self.seconds / (config.seconds or DEFAULT_SECONDS)


@dataclass
class RunState:
    """All that a run needs to go on exactly where it stopped."""

    config: TrainConfig
    hashes: Hashes = field(default_factory=Hashes)
    counters: Counters = field(default_factory=Counters)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    """The learner's. Empty for a run that has yet to start."""
    config_file: dict[str, Any] = field(default_factory=dict)
    """What config.toml held when the run last read or wrote it. Any difference from this is the user's edit."""

    def to_bytes(self) -> bytes:
        header = {"config": self.config.options(), "config_file": self.config_file}
        header |= {"counters": asdict(self.counters), "hashes": asdict(self.hashes)}
        return tensor_bytes(_KIND, RUN_VERSION, header | {"crc32": _checksum(header, self.tensors)}, self.tensors)

    @classmethod
    def load(cls, path: Path) -> "RunState":
        header, tensors = read_tensors(path, _KIND, RUN_VERSION)
        if header.get("crc32") != _checksum(header, tensors):
            raise CheckpointError(f"{path} is damaged: its checksum is wrong. Start from its weights with --init")
        try:
            for migrate in _MIGRATIONS[header["version"] - 1 :]:
                migrate(header, tensors)
            config, hashes = TrainConfig.from_stored(header["config"]), Hashes(**header["hashes"])
            if tensors["tables.key"].shape[1:] != (config.tables,):
                raise OptionError(f"it does not hold {config.tables:,} tables")
            return cls(config, hashes, Counters(**header["counters"]), tensors, header["config_file"])
        except (ValueError, KeyError, TypeError) as error:
            raise CheckpointError(f"{path} is damaged: {error}") from None

    def opponent_copies(self, folder: Path) -> dict[str, bytes]:
        """By spec: the checkpoints that the run copied into its folder when it started."""
        names = {spec: opponent_name(sha256) for spec, sha256 in self.hashes.players.items() if sha256}
        if self.config.eval_against.endswith(_OLD_TARGET) and (folder / EXPLOIT_REPORT).exists():
            names.setdefault(self.config.eval_against, _OLD_TARGET)
        return {spec: (folder / name).read_bytes() for spec, name in names.items() if (folder / name).is_file()}


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> int:
    """Counters and buffers are used as indices, so damage to them must be found before learning goes on."""
    layout = {name: [str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()}
    facts = [header[key] for key in ("config", "counters", "hashes", "config_file") if key in header]
    return checksum(tensors, zlib.crc32(json.dumps([*facts, layout], sort_keys=True).encode()))


def _from_version_1(header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Version 1 stored the engine's tables as raw bytes, with these types and offsets."""
    layout: Any = {
        "hands": ("4<i8", 0), "played": ("4<i8", 32), "cards": ("40i1", 80), "game_points": ("4i1", 208),
        "dealer": ("i1", 223), "plays": ("i1", 226), "key": ("<i8", 232), "episode": ("<i4", 240),
        "round": ("<i4", 244),
    }  # fmt: skip
    tables = tensors.pop("tables").numpy().view(np.dtype(layout))[..., 0]
    facts = {name: torch.from_numpy(tables[name].copy()) for name in layout}
    facts["dealt"] = facts.pop("hands") | facts.pop("played")
    tensors |= {f"tables.{name}": values for name, values in facts.items()}
    header["config_file"] = _without_none(header["config"])
    header["config"] = {"against_share": 1.0} | _numbered(header["config"], champion="champion-1")


def _from_version_2(header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Version 2 has no hashes, so its inputs are taken as they are when it is first resumed."""
    header.setdefault("config_file", _without_none(header["config"]))
    header |= {"config": _numbered(header["config"], champion="champion-3"), "hashes": {}}


def _from_version_3(header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Version 3 has no attributes of the algorithm. NFSP's one array was stacked with the buffers."""
    for rank, responds in enumerate(tensors.pop("memory.responds", ())):
        attributes = packed({"responds": ["array", "responds", responds]})
        tensors |= {f"attributes.{rank}.{name}": tensor for name, tensor in attributes.items()}


_MIGRATIONS = (_from_version_1, _from_version_2, _from_version_3)


def _without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _numbered(options: Mapping[str, Any], champion: str) -> dict[str, Any]:
    """The options, with each floating name replaced by the policy that it meant in the release that wrote them."""
    meant = {"champion": champion, "master": f"search:{champion}", "novice": "novice-1"}

    def fixed(spec: Any) -> Any:
        if isinstance(spec, list):
            return [fixed(each) for each in spec]
        return spec and re.sub(r"^(search:(?:\d+:)?)?(\w+)$", lambda m: (m[1] or "") + meant.get(m[2], m[2]), spec)

    return {name: fixed(value) if name in PLAYER_OPTIONS else value for name, value in options.items()}


_SIGNATURES = {
    METRICS: rb'^{"decisions": .*"memory_mb"|^\Z',
    f"{EVENTS}*": rb"memory_mb|decay_decisions",
    CURVE: re.escape(struct.pack(">4sII", b"IHDR", *CURVE_PIXELS)),  # a PNG's header has its size
    f"opponents/{'[0-9a-f]' * 16}.safetensors": rb"mattazza",
}
"""By glob pattern: a regular expression that the start of such a file matches if a run wrote it."""


def _files_without_manifest(folder: Path) -> Iterator[str]:
    """The run's own files, in a folder from before manifests, or one that was copied without its hidden files.

    A name alone is not enough: earlier releases promised to keep a user's file that has one of these names.
    """
    if _header(folder / STATE).get("format") != _KIND:
        return
    yield STATE
    for pattern, signature in _SIGNATURES.items():
        paths = [path for path in folder.glob(pattern) if re.search(signature, _start_of(path))]
        yield from (path.relative_to(folder).as_posix() for path in paths)
    for path in (folder / LATEST, folder / BEST, *folder.glob("snapshots/*.safetensors")):
        name, decisions = path.relative_to(folder).as_posix(), _header(path).get("training", {}).get("decisions")
        if decisions is not None and name in (LATEST, BEST, snapshot_name(decisions)):
            yield name
    with contextlib.suppress(OSError, ValueError):  # with a comment or a layout of its own, it is the user's
        options = tomllib.loads(text := (folder / CONFIG).read_text("utf-8"))
        if tomli_w.dumps(options) == text and "decay_decisions" in options:
            yield CONFIG
    if b'"target": ' in _start_of(folder / EXPLOIT_REPORT):
        yield from (EXPLOIT_REPORT, EXPLOIT_START, _OLD_TARGET)


def _start_of(path: Path) -> bytes:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(1 << 16)
    return b""


def _header(path: Path) -> dict[str, Any]:
    """Empty unless it is one of Mattazza's tensor files."""
    with contextlib.suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(path, "pt") as file:
        return dict(json.loads((file.metadata() or {}).get("mattazza", "{}")))
    return {}
