"""What a worker is asked, and what it answers. Both are plain data, which can travel to another machine as JSON."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results.runs import Meeting, Run, label
from mattazza_training.benchmark.running.suite import Entry

CHECKPOINT = "policy.safetensors"
"""Among a player's files, if it is a policy."""
Key = tuple[tuple[str, ...], str, int]
"""A job's algorithms, task and seed."""


@dataclass(frozen=True)
class Party:
    """An algorithm's part in a job."""

    name: str
    entry: Entry | None
    """None for a final player that is a checkpoint, and so needs none of the algorithm's code."""
    config: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    """Its saved player, for cross-play."""


@dataclass(frozen=True)
class Job:
    """A run, or cross-play if it has two parties."""

    terms: Terms
    seed: int
    parties: tuple[Party, ...]

    @property
    def algorithms(self) -> tuple[str, ...]:
        return tuple(party.name for party in self.parties)

    @property
    def key(self) -> Key:
        return self.algorithms, self.terms.task, self.seed

    def __str__(self) -> str:
        return label(" against ".join(self.algorithms), self.terms.task, self.seed)


@dataclass(frozen=True)
class Answer:
    """It holds a run, a meeting or an error. A run whose player could not be saved comes with an error too."""

    run: Run | None = None
    meeting: Meeting | None = None
    error: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    log: str = ""


def pack(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): base64.b64encode(path.read_bytes()).decode() for path in files}


def unpack(files: dict[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(data))
