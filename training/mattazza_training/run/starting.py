"""Starting and resuming a run."""

import contextlib
import os
import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_training.config import TrainConfig, read_config
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.learning.ranks import Ranks
from mattazza_training.run import folder as run_folder
from mattazza_training.run.local_ranks import local_ranks
from mattazza_training.run.loop import Trainer, follow
from mattazza_training.run.preparing import new_state, resumed_state
from mattazza_training.run.reporter import Reporter
from mattazza_training.run.status import TrainStatus
from mattazza_training.run.torchrun import launched_by_torchrun


def train(
    out: str | os.PathLike[str] | None = None,
    config: TrainConfig | str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[TrainStatus], object] | None = None,
    **options: Any,
) -> TrainStatus | None:
    """Train a policy into the folder `out`, by default the next of runs/run-1, runs/run-2 and so on.

    `options` are fields of `TrainConfig`, and override `config`, which is one of those or a TOML file. With `resume`
    the run keeps its own options, and a budget is its total. Under torchrun every rank makes this same call, and all
    but rank 0 get None.
    """
    if launched_by_torchrun() and os.environ["RANK"] != "0":
        with Ranks.from_torchrun() as ranks:
            follow(ranks)
        return None
    if resume and overwrite:
        raise OptionError("--resume continues a run and --overwrite replaces it: give one of them")
    given = asdict(config) if isinstance(config, TrainConfig) else {} if config is None else read_config(config)
    if {"seconds", "decisions"} & options.keys():
        given = {name: value for name, value in given.items() if name not in ("seconds", "decisions")}
    return lead(out, given | options, resume, overwrite, progress, ["mattazza", "train"])


def lead(
    out: str | os.PathLike[str] | None,
    given: dict[str, Any],
    resume: bool,
    overwrite: bool,
    progress: Callable[[TrainStatus], object] | None,
    command: list[str],
) -> TrainStatus:
    """Be the leading rank of a run. After a stop, the user is told to resume it with `command`."""
    with contextlib.ExitStack() as stack:
        if resume:
            folder = run_folder.last_numbered_folder() if out is None else Path(out)
            if not any((folder / name).exists() for name in (run_folder.STATE, run_folder.CONFIG)):
                raise RunError(f"there is no run to resume in {folder}")
            stack.enter_context(run_folder.locked(folder))
            state, start = resumed_state(folder, given)
        else:
            state, start = new_state(given)
            folder = run_folder.new_numbered_folder() if out is None else Path(out)
            stack.enter_context(run_folder.locked(folder))
            if not overwrite:
                run_folder.refuse_if_used(folder)

        ranks = stack.enter_context(
            Ranks.from_torchrun() if launched_by_torchrun() else local_ranks(state.config.workers or 1)
        )
        ranks.from_leader((state, start))
        trainer = Trainer(state, start, ranks)
        if overwrite:  # only now, when the new run is sure to start
            run_folder.clear(folder)
        try:
            reporter = stack.enter_context(contextlib.closing(Reporter(folder, state, progress)))
            trainer.run(reporter)
        except TrainingInterrupted as stop:
            again = shlex.join([*command, "--resume", "--out", str(folder)])
            raise TrainingInterrupted(f"{stop}: continue with `{again}`") from None
        except OSError as error:
            raise RunError(
                f"cannot write to {folder}: {error.strerror or error}. The last checkpoint is intact: "
                "continue with --resume"
            ) from error
        return reporter.status(state.counters)
