"""Finding the checkpoint that a name or a path means. It needs no torch."""

from os import PathLike
from pathlib import Path

from mattazza_checkpoints import shipped_policies
from mattazza_training.errors import CheckpointError

LATEST = "latest.safetensors"
BEST = "best.safetensors"
"""The checkpoints in a run's folder."""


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
