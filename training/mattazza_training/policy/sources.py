"""Finding the checkpoint that a name or a path means. It needs no torch."""

import os
import warnings
from os import PathLike
from pathlib import Path

from mattazza_checkpoints import shipped_policies
from mattazza_env.specs.plugins import split_plugin_spec
from mattazza_training.errors import CheckpointError

LATEST = "latest.safetensors"
BEST = "best.safetensors"
"""The checkpoints in a run's folder."""


def checkpoint_path(source: str | PathLike[str]) -> Path:
    """A run folder means its best checkpoint, or its latest if it has not been evaluated yet."""
    if isinstance(source, str) and source in shipped_policies():
        if Path(source, LATEST).exists():
            warnings.warn(f"{source} is the shipped policy: write ./{source} for the run in that folder", stacklevel=2)
        return shipped_policies()[source]
    path = Path(source).expanduser()
    if not path.is_dir():
        return path
    for name in (BEST, LATEST):
        if (path / name).exists():
            return path / name
    raise CheckpointError(f"{path} is not a run folder: it has neither {BEST} nor {LATEST}")


def joined_source(network: str | None, checkpoint: str | PathLike[str]) -> str:
    named = network is not None and split_plugin_spec(network)
    return f"{network}@{os.fsdecode(checkpoint)}" if named else os.fsdecode(checkpoint)
