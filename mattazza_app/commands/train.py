"""`mattazza train`"""

import inspect
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from mattazza_app.output import console
from mattazza_app.output.progress import evaluation_progress, training_progress
from mattazza_env.support.checks import check_integer
from mattazza_training.config import OWN_DEFAULTS, TrainConfig
from mattazza_training.errors import TrainingInterrupted

_METAVARS = {
    "against": "SPEC", "eval_against": "SPEC", "init": "CHECKPOINT", "rules": "R", "also_rules": "R", "seconds": "S",
    "save_every": "S", "seed": "K", "starts": "SCOREBOARDS|FILE", "network": "suits|mlp|FILE.py:NAME",
}  # fmt: skip


def command(
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="The run's folder.", show_default="the next of runs/run-1, ...")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of the options below. Flags override it.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue the run in --out, or the last runs/run-N. A budget is its total.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    results: Annotated[
        int | None, Option(metavar="MATCHES", min=1, help="Finish with this many matches against each of the bots.")
    ] = None,
    **options: Any,
) -> None:
    """Train a policy, by self-play or against a player, and save it with its metrics in a run folder."""
    from mattazza_app.output.evaluations import print_results
    from mattazza_env.evaluation.evaluate import DEFAULT_OPPONENTS, MOST_MATCHES, evaluate_each
    from mattazza_training.run.starting import train

    if results:  # before the training, not after it
        check_integer("results", results, 1, MOST_MATCHES)
    given = {name: value for name, value in options.items() if value is not None}
    try:
        with training_progress() as progress:
            status = train(out, config, resume=resume, overwrite=overwrite, progress=progress, **given)
    except TrainingInterrupted as stop:
        console.err.print(str(stop), soft_wrap=True)
        raise Exit(130) from None
    if status is None:  # not the leading rank
        return
    console.out.print(
        f"Trained on {status.decisions:,} decisions in {status.seconds:.0f} s. "
        f"The checkpoints, metrics and learning curve are in {status.folder}",
        soft_wrap=True,
    )
    if results:
        with evaluation_progress(DEFAULT_OPPONENTS) as progress_of_each:
            print_results(evaluate_each(status.player, matches=results, rules=status.rules, progress=progress_of_each))
    else:
        console.out.print(f"Measure it with: mattazza eval {shlex.quote(status.player)}", soft_wrap=True)


def _flags() -> list[inspect.Parameter]:
    """A flag for each field of the config. Each defaults to None, so that only those given override a file or a run."""
    flags = []
    for field in fields(TrainConfig):
        kind = field.metadata["kind"]
        number = kind in (int, float)
        option = Option(
            help=field.metadata["help"],
            metavar=_METAVARS.get(field.name, "|".join(kind) if isinstance(kind, tuple) else "N" if number else "NAME"),
            parser=_number if number else str,
            rich_help_panel=field.metadata["group"],
            show_default=field.default is not None and _defaults(field.name, field.default),
        )
        annotation = Annotated[list[str] | None, option] if kind is list else Annotated[str | None, option]
        flags.append(inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    return flags


def _defaults(name: str, usual: object) -> str:
    own = [f"{values[name]} for {choice}" for (_, choice), values in OWN_DEFAULTS.items() if name in values]
    return "; ".join([str(usual), *own])


def _number(text: str) -> object:
    """Reads 1e6 and 1_000_000 too. What is no number goes on as text, for the config to refuse by name."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


_parameters = [*list(inspect.signature(command).parameters.values())[:-1], *_flags()]
command.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}
