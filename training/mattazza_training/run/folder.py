"""The folder that a run writes to: what is in it, and who may write there."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from mattazza_env.support.files import PARTIAL_SUFFIX
from mattazza_training.errors import RunError
from mattazza_training.policy.sources import BEST, LATEST

CONFIG = "config.toml"
STATE = "state.safetensors"
METRICS = "metrics.jsonl"
CURVE = "curve.png"
TENSORBOARD = "tensorboard"
SNAPSHOTS = "snapshots"
_SNAPSHOT = "[0-9]" * 12 + ".safetensors"
_LOCK = ".lock"
_RUN_FILES = (STATE, LATEST, BEST, METRICS, CURVE, TENSORBOARD, CONFIG)
_RUNS = Path("runs")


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


def last_numbered_folder() -> Path:
    runs = _numbered_runs()
    if not runs:
        raise RunError(f"there is no {_RUNS / 'run-N'} to resume: name the run's folder with --out")
    return runs[max(runs)]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system frees the lock however this process ends."""
    if folder.exists() and not folder.is_dir():
        raise RunError(f"{folder} is a file: a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise RunError(f"another run is writing to {folder}: wait for it, or choose another --out") from None
    try:
        for name in (*(f".{name}" for name in _RUN_FILES), f"{SNAPSHOTS}/.{_SNAPSHOT}"):
            for leftover in folder.glob(f"{name}.*{PARTIAL_SUFFIX}"):  # of a save that was killed
                leftover.unlink()
        yield
    finally:
        lock.release()


def snapshot(folder: Path, decisions: int) -> Path:
    """Named so that they sort in order."""
    return folder / SNAPSHOTS / f"{decisions:012}.safetensors"


def snapshots(folder: Path) -> list[Path]:
    return sorted((folder / SNAPSHOTS).glob(_SNAPSHOT))


def run_files(folder: Path) -> list[Path]:
    return [folder / name for name in _RUN_FILES if (folder / name).exists()] + snapshots(folder)


def refuse_if_used(folder: Path) -> None:
    if used := run_files(folder):
        raise RunError(
            f"{folder} already holds a run ({used[0].name}): continue it with --resume, replace it with --overwrite, "
            "or choose another --out"
        )


def clear(folder: Path) -> None:
    """Remove the run in a folder. Files that no run writes are left alone."""
    for path in run_files(folder):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
