"""`mattazza train`"""

import inspect
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel
from typer import Context, Exit, Option

from mattazza_app.output import console
from mattazza_app.output.progress import evaluation_progress, training_progress
from mattazza_env.support.checks import check_integer
from mattazza_training import config as configs
from mattazza_training.errors import TrainingInterrupted
from mattazza_training.option_types import FlagText, UnknownOptionError, read_number

_METAVARS = {
    "against": "SPEC", "eval_against": "SPEC", "init": "CHECKPOINT", "rules": "R", "also_rules": "R", "seconds": "S",
    "save_every": "S", "seed": "K", "starts": "SCOREBOARDS|FILE", "network": "suits|mlp|FILE.py:NAME",
    "algorithm": "|".join([*configs.ALGORITHMS, "FILE.py:NAME"]), "episode": "match|round",
    "precision": "auto|float32|bfloat16",
}  # fmt: skip
_PANELS: dict[str, type[BaseModel]] = {
    "Run": configs.RunOptions, "Network": configs.NetworkOptions, "Learning": configs.LearningOptions,
    "Reports": configs.ReportOptions, "Machine": configs.MachineOptions,
}  # fmt: skip
_REPEATABLE = ("against", "starts")
CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
"""A user's algorithm declares further flags."""


def command(
    context: Context,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="The run's folder.", show_default="the next of runs/run-1, ...")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of the options below. Flags override it.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue the run in --out, or the last one in runs/. A budget is its total.")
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
    given = {name: value for name, value in options.items() if value is not None} | _further_flags(context)
    try:
        with training_progress() as (progress, confirm):
            status = train(out, config, resume=resume, overwrite=overwrite, progress=progress, confirm=confirm, **given)
    except UnknownOptionError as error:
        context.fail(str(error))
    except TrainingInterrupted as stop:
        console.err.print(str(stop), soft_wrap=True)
        raise Exit(130) from None
    if status is None:  # not the leading rank
        return
    console.out.print(
        f"Trained {status.algorithm} on {status.decisions:,} decisions in {status.seconds:.0f} s. "
        f"The checkpoints, metrics and learning curve are in {status.folder}",
        soft_wrap=True,
    )
    if results:
        with evaluation_progress(DEFAULT_OPPONENTS) as progress_of_each:
            print_results(evaluate_each(status.player, matches=results, rules=status.rules, progress=progress_of_each))
    else:
        console.out.print(f"Measure it with: mattazza eval {shlex.quote(status.player)}", soft_wrap=True)


def _further_flags(context: Context) -> dict[str, FlagText]:
    """Reads `--name value` and `--name=value`. A bare `--name` means true, and a bare `--no-name` false."""
    options, words = {}, list(context.args)
    while words:
        if not (flag := re.fullmatch(r"--(\w[\w-]*)(?:=(.*))?", word := words.pop(0), re.DOTALL)):
            context.fail(f"train takes only options, as in --out runs/mine, not {word!r}")
        name, value = flag[1].replace("-", "_"), flag[2]
        if value is None and words and not words[0].startswith("--"):
            value = words.pop(0)
        elif value is None:
            name, value = name.removeprefix("no_"), "false" if name.startswith("no_") else "true"
        if name in configs.ALL_OPTIONS or name in configs.ARGUMENTS_OF_TRAIN:
            context.fail(f"train has no option {word}: see train --help")
        if name in options:
            context.fail(f"{word} is repeated: give it once")
        options[name] = FlagText(value)
    return options


def _flags() -> list[inspect.Parameter]:
    """A flag for each field of the config. Each defaults to None, so that only those given override a file or a run."""
    flags = []
    for name, field in configs.ALL_OPTIONS.items():
        is_number = bool({int, float} & {field.annotation, *get_args(field.annotation)})
        option = Option(
            help=describe(name),
            metavar=_METAVARS.get(name, "N" if is_number else "NAME"),
            parser=read_number if is_number else str,
            rich_help_panel=next(
                (title for title, group in _PANELS.items() if name in group.model_fields), "Algorithm"
            ),
            show_default=describe_defaults(name) or False,
        )
        annotation = Annotated[list[str] | None, option] if name in _REPEATABLE else Annotated[str | None, option]
        flags.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    return flags


def describe(name: str) -> str:
    """An option's help, with the algorithms that have it unless all do."""
    only = "" if name in configs.TrainConfig.model_fields else f" For {', '.join(configs.algorithms_with(name))}."
    return f"{configs.ALL_OPTIONS[name].description}{only}"


def describe_defaults(name: str) -> str:
    if (default := configs.ALL_OPTIONS[name].default) is None:
        return ""
    classes = configs.CONFIG_CLASSES
    others = [f"{each.DEFAULTS[name]} for {algorithm}" for algorithm, each in classes.items() if name in each.DEFAULTS]
    others += [f"{configs.MLP_WIDTH} for mlp"] * (name == "width")
    others += {f"{each.FINE_TUNING[name]} with init" for each in classes.values() if name in each.FINE_TUNING}
    return "; ".join([str(default), *others])


_parameters = [*list(inspect.signature(command).parameters.values())[:-1], *_flags()]
command.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
command.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}
