"""Training against three copies of a target that stays the same from the first update to the last match."""

import json
import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mattazza_env.arena.workers import Entrant
from mattazza_env.errors import OptionError
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_flag
from mattazza_env.support.files import write_atomically
from mattazza_training import run_folder
from mattazza_training.checkpoints import Checkpoint, load_policy, save_checkpoint
from mattazza_training.config import TrainConfig, read_config
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.networks import Policy
from mattazza_training.neural_player import NeuralPlayer
from mattazza_training.runs import train
from mattazza_training.status import TrainStatus
from mattazza_training.torchrun import launched_by_torchrun

REPORT = "exploit.json"
"""It names the target from the start of the run, and gains the results at the end."""
REPORT_VERSION = 1
FROZEN = "target.safetensors"
"""The target's weights as they were at the start. Its own run may still be training."""

_FROM_TRAINED_WEIGHTS = {"learning_rate": 0.0015, "entropy": 0.02, "tables": 4 * TrainConfig.tables}
"""A fresh run's noise would undo more than a short run can teach. Only one seat in four learns, hence the tables."""


@dataclass(frozen=True)
class BestResponse:
    """A run that has spent its budget."""

    target: str
    opponent: str
    """The spec that plays the target: its frozen copy, if it has one."""
    init: str | None
    config: TrainConfig
    status: TrainStatus


def train_best_response(
    target: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    resume: bool,
    progress: Callable[[TrainStatus], object] | None,
    eval_matches: int,
    given: Mapping[str, Any],
) -> BestResponse:
    """`given` are options of `train`; those that are None keep their defaults."""
    options = {name: value for name, value in given.items() if value is not None}
    name = _check(target, options)
    if check_flag("resume", resume):
        folder = run_folder.last_numbered_folder() if out is None else Path(out)
        _check_resumable(folder, name)
    else:
        player = Entrant.load(name, Rules.parse(options.get("rules"))).player
        if "init" in options:  # `train` checks it too, but by then there is a folder
            load_policy(options["init"])
        folder = run_folder.new_numbered_folder() if out is None else Path(out)
        options = {"eval_matches": eval_matches} | _prepare(folder, name, player, options.get("init")) | options

    def report(status: TrainStatus) -> None:
        if progress is not None:
            progress(replace(status, eval_against=name))

    try:
        status = train(folder, resume=resume, progress=report, **options)
    except TrainingInterrupted as stop:
        command = shlex.join(["mattazza", "exploit", name, "--resume", "--out", str(folder)])
        raise TrainingInterrupted(f"{str(stop).partition(':')[0]}: continue with `{command}`") from None
    finally:
        if not resume and not _holds_a_run(folder):  # it never started, so nothing should block another try
            for file in (REPORT, FROZEN):
                (folder / file).unlink(missing_ok=True)
    assert status is not None
    config = TrainConfig().changed(read_config(folder / run_folder.CONFIG))
    init = name if config.init and Path(config.init) == _frozen(folder) else config.init
    return BestResponse(name, config.eval_against, init, config, status)


def _check(target: object, options: Mapping[str, Any]) -> str:
    if launched_by_torchrun():
        raise OptionError("exploit does not run under torchrun: use its workers option")
    if not isinstance(target, str | os.PathLike):
        raise OptionError(
            f"the target must be a spec that each worker can load, such as a checkpoint or file.py:name, not {target!r}"
        )
    for name in options.keys() & {"against", "eval_against"}:
        raise OptionError(f"a best response plays only its target, so it takes no {name}")
    TrainConfig().changed(options)
    return os.fsdecode(target)


def _frozen(folder: Path) -> Path:
    return folder.resolve() / FROZEN


def _prepare(folder: Path, name: str, player: Player, init: object) -> dict[str, Any]:
    """Claim the folder and freeze the target in it. Returns the options that aim a run at the target."""
    policy = getattr(player, "policy", None)
    with run_folder.locked(folder):
        if _holds_a_run(folder) or (folder / REPORT).exists() or (folder / FROZEN).exists():
            raise RunError(f"{folder} already holds a run: continue it with --resume, or choose another --out")
        write_atomically(folder / REPORT, json.dumps({"version": REPORT_VERSION, "target": name}).encode())
        if isinstance(policy, Policy):
            save_checkpoint(Checkpoint(policy, getattr(player, "_critic", None)), folder / FROZEN)
            init = init or _frozen(folder)
    opponent = _frozen(folder) if type(player) is NeuralPlayer else name  # any other is more than its weights
    return {"against": opponent, "eval_against": opponent, "init": init, **(_FROM_TRAINED_WEIGHTS if init else {})}


def _check_resumable(folder: Path, name: str) -> None:
    try:
        report = json.loads((folder / REPORT).read_bytes())
        version, target = int(report["version"]), str(report["target"])
    except (FileNotFoundError, NotADirectoryError):
        raise RunError(f"there is no best response to resume in {folder}: it has no {REPORT}") from None
    except (ValueError, KeyError, TypeError):
        raise RunError(f"{folder / REPORT} is damaged: it does not name the target") from None
    if version > REPORT_VERSION:
        raise RunError(
            f"{folder / REPORT} has version {version}, and this release reads up to {REPORT_VERSION}: upgrade Mattazza"
        )
    if Path(target) != Path(name):
        raise RunError(f"{folder} holds a best response to {target}, not to {name}")
    against = read_config(folder / run_folder.CONFIG).get("against", target)
    if against != target and Path(against) != _frozen(folder):
        raise RunError(f"{folder} has moved, and its run plays {against}: move it back to resume it")


def _holds_a_run(folder: Path) -> bool:
    try:
        run_folder.refuse_if_used(folder)
    except RunError:
        return True
    return False
