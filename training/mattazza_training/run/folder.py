"""The folder that a run writes to: what is in it, and how to tell its files from the user's own."""

import contextlib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from mattazza_env.support.old_outputs import IsOurs, Output, holding, picture
from mattazza_training.errors import RunError
from mattazza_training.policy.sources import BEST, LATEST

CONFIG = "config.toml"
STATE = "state.safetensors"
METRICS = "metrics.jsonl"
CURVE = "curve.png"
TENSORBOARD = "tensorboard"
SNAPSHOTS = "snapshots"
_ANY_SNAPSHOT = f"{SNAPSHOTS}/{'[0-9]' * 12}.safetensors"
_RUNS = Path("runs")
_ROW = re.compile(rb'{"decisions": \d+, "seconds": [^,]+, "memory_mb": ')
_TENSORS = rb'\A.{8}{"__metadata__":{"mattazza":"{\\"format\\": \\"'
_TRAINED = rb'policy checkpoint.*\\"training\\": {\\"algorithm\\": [^}]*\\"decisions\\": '
_ALWAYS_WRITTEN = {"algorithm", "seed", "decay_decisions", "pool_every", "anticipation", "save_every", "precision"}
"""Options that every release has put in a run's config."""

is_checkpoint = holding(_TENSORS + b"policy checkpoint")
_is_state = holding(_TENSORS + b"run state")
_are_events = holding(
    rb"_hparams_/session_start_info.*decay_decisions|\x07seconds.{,80}\x09memory_mb.*(win_rate|decisions_per_second)"
)
"""By a run's options, or, as the first release logged none, by the names of its figures."""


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


def snapshot(decisions: int) -> str:
    """Named so that they sort in order."""
    return f"{SNAPSHOTS}/{decisions:012}.safetensors"


def run_output(folder: Path, more: Mapping[str, IsOurs] | None = None) -> Output:
    """A run's files, and any `more`. They are cleared in this order, so a kill meanwhile leaves the rest known."""
    files: dict[str, IsOurs] = {
        STATE: _is_state,
        LATEST: _in_a_run(holding(_TENSORS + _TRAINED)),
        BEST: _in_a_run(holding(_TENSORS + _TRAINED)),
        _ANY_SNAPSHOT: _in_a_run(lambda path: holding(_TENSORS + _TRAINED + b"%d}" % int(path.stem))(path)),
        f"{TENSORBOARD}/events.out.tfevents.*": _in_a_run(_are_events),
        CURVE: _in_a_run(picture(dpi=110, size=(770, 440))),
        CONFIG: _in_a_run(_is_config),
        METRICS: _are_metrics,
    }
    return Output(folder, {**files, **(more or {})}, RunError)


def run_files(folder: Path) -> list[Path]:
    """None if a run was killed before it wrote its config, as there is then nothing to resume or to lose."""
    found = run_output(folder).ours()
    return [] if found == [folder / METRICS] and not found[0].stat().st_size else found


def _in_a_run(test: IsOurs) -> IsOurs:
    """A checkpoint or a config with no run around it is one that the user has copied there."""

    def is_ours(path: Path) -> bool:
        folder = path.parent if path.name in (LATEST, BEST, CURVE, CONFIG) else path.parent.parent
        return test(path) and (_is_state(folder / STATE) or _are_metrics(folder / METRICS))

    return is_ours


def _is_config(path: Path) -> bool:
    """With every option, and with no comment or layout of a person's."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        options = tomllib.loads(text := path.read_text("utf-8"))
        return options.keys() >= _ALWAYS_WRITTEN and tomli_w.dumps(options) == text
    return False


def _are_metrics(path: Path) -> bool:
    """A kill may have cut the last row short, and a power cut may have left zeros."""

    def is_row(line: bytes) -> bool:
        is_cut_short = not line.endswith(b"\n") and b'{"decisions": '.startswith(line[:14])
        return bool(_ROW.match(line)) or is_cut_short

    with contextlib.suppress(OSError), path.open("rb") as lines:
        return all(is_row(line.strip(b"\0")) for line in lines)
    return False
