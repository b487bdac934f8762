"""The `mattazza.players` entry point for checkpoints. It loads torch only once a spec turns out to be one."""

import contextlib
from pathlib import Path

from mattazza_checkpoints import shipped_policies
from mattazza_env.players.player import Player
from mattazza_env.specs.plugins import split_network_spec
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.sources import checkpoint_path

_CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt")


def load(spec: str) -> Player | None:
    """The player for a shipped policy's name, a checkpoint file, a run folder or `NETWORK@` one; else None."""
    named = spec in shipped_policies() or spec.lower().endswith(_CHECKPOINT_SUFFIXES) or split_network_spec(spec)[0]
    if not (named or _is_other_path(spec)):
        return None
    from mattazza_training.policy.checkpoints import load_policy
    from mattazza_training.policy.player import NeuralPlayer

    return NeuralPlayer(load_policy(spec), spec, compiled=True)


def _is_other_path(spec: str) -> bool:
    try:
        return bool(spec) and not spec.endswith(".py") and Path(spec).expanduser().exists()
    except (OSError, ValueError, RuntimeError):  # too long for a path, or not one on this system
        return False


def _checkpoint(spec: str) -> tuple[str, Path] | None:
    if shipped := shipped_policies().get(spec):
        return shipped.stem, shipped
    with contextlib.suppress(CheckpointError):  # a folder that is no run's
        if _is_other_path(spec) and (path := checkpoint_path(spec)).is_file():
            return spec, path
    return None


load.checkpoint = _checkpoint  # type: ignore[attr-defined]
load.names = lambda: list(shipped_policies())  # type: ignore[attr-defined]
