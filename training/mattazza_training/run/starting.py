"""Starting and resuming a run."""

import contextlib
import os
import shlex
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import split_network_spec
from mattazza_env.support.files import user_path
from mattazza_env.support.old_outputs import Output
from mattazza_env.support.sizes import fitting
from mattazza_training.config import TrainConfig, opponents_of, read_config
from mattazza_training.errors import CheckpointError, RunError, TrainingInterrupted
from mattazza_training.learning.learner import Start
from mattazza_training.learning.ranks import Ranks
from mattazza_training.policy.sources import find_checkpoint
from mattazza_training.run import folder as run_folder
from mattazza_training.run.local_ranks import local_ranks
from mattazza_training.run.loop import Trainer, follow
from mattazza_training.run.preparing import new_state, resumed_state
from mattazza_training.run.reporter import Reporter
from mattazza_training.run.sizes import check_run_fits, run_fitting
from mattazza_training.run.state import RunState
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
    given |= options
    if resume:
        folder, new = run_folder.last_numbered_folder() if out is None else user_path(out), None
        if not (folder / run_folder.STATE).exists() and folder / run_folder.CONFIG not in run_folder.run_files(folder):
            lacking = f"no {run_folder.STATE}, and no {run_folder.CONFIG} that a run wrote"
            raise RunError(f"there is no run to resume in {folder}: it has {lacking}")
    else:
        new = new_state(given)
        check_run_fits(new[0].config)  # before there is a folder
        folder = run_folder.new_numbered_folder() if out is None else user_path(out)
    with run_folder.run_output(folder).claimed() as output:
        if not (resume or overwrite) and (used := run_folder.run_files(folder)):
            raise RunError(
                f"{folder} already holds a run ({used[0].name}): continue it with --resume, replace it with "
                "--overwrite, or choose another --out"
            )
        if new and overwrite:
            _keep_opponents(new[0].config, output)
        return lead(output, new or given, progress, ["mattazza", "train"], overwrite)[0]


def _keep_opponents(config: TrainConfig, output: Output) -> None:
    """Each rank, each evaluation and each resuming loads them again, and would get the new run in their place."""
    doomed = {path.parent.resolve() / path.name for path in output.ours()}
    for spec in (*opponents_of(config), config.eval_against):
        with contextlib.suppress(CheckpointError, OSError, RuntimeError, ValueError):  # it is no path
            if find_checkpoint(split_network_spec(spec.removeprefix("search:"))[1]).resolve() in doomed:
                raise RunError(f"--overwrite would remove the opponent {spec}: copy it, or choose another --out")


def lead(
    output: Output,
    begin: tuple[RunState, Start | None] | dict[str, Any],
    progress: Callable[[TrainStatus], object] | None,
    command: list[str],
    overwrite: bool = False,
) -> tuple[TrainStatus, TrainConfig]:
    """Be the leading rank of a run in a folder that is claimed: a new run, or the one there with changed options.

    After a stop, the user is told to resume it with `command`.
    """
    folder = output.folder
    if isinstance(begin, dict):
        with fitting(f"the run in {folder}"):
            state, start = resumed_state(folder, begin)
    else:
        state, start = begin
    # The config and the curve are only for the reader, and a run that has begun leaves the user's own in their place.
    output.refuse_foreign(but=(run_folder.CONFIG, run_folder.CURVE) if state.tensors else ())
    with contextlib.ExitStack() as stack:
        stack.enter_context(run_fitting(state.config))
        ranks = stack.enter_context(
            Ranks.from_torchrun() if launched_by_torchrun() else local_ranks(state.config.workers or 1)
        )
        ranks.from_leader((state, start))
        trainer = Trainer(state, start, ranks)
        if overwrite:  # only now, when the new run is sure to start
            output.clear()
        try:
            reporter = stack.enter_context(contextlib.closing(Reporter(output, state, progress)))
            trainer.run(reporter)
        except TrainingInterrupted as stop:
            again = shlex.join([*command, "--resume", "--out", str(folder)])
            raise TrainingInterrupted(f"{stop}: continue with `{again}`") from None
        except OSError as error:
            raise RunError(
                f"cannot write to {folder}: {error.strerror or error}. The last checkpoint is intact: "
                "continue with --resume"
            ) from error
        return reporter.status(state.counters), state.config
