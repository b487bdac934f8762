"""The `mattazza` command: its subcommands, and how it reports errors and warnings."""

import contextlib
import os
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from mattazza_app.commands import (
    advise,
    benchmark,
    evaluate,
    exploit,
    export,
    play,
    players,
    replay,
    review,
    serve,
    train,
)
from mattazza_app.output.console import err, tolerate_any_encoding
from mattazza_env.errors import MattazzaError, fit_message


class _BareFlags:
    def get_params(self, ctx: Any) -> list[Any]:
        """Typer's help puts an option's type where its value goes, even for a flag, which takes none."""
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if isinstance(parameter, TyperOption) and parameter.is_flag:
                parameter.metavar = ""
        return parameters


class _Command(_BareFlags, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would keep only the last value of a repeated option, unless the option takes a list."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not option.multiple:
                joined = ", with its parts joined by commas" * option.opts[0].endswith("rules")
                ctx.fail(f"{' or '.join(option.opts + option.secondary_opts)} is repeated: give it once{joined}")
        return super().parse_args(ctx, args)


@contextlib.contextmanager
def _fitting_usage_errors() -> Iterator[None]:
    """Typer prints these itself, with the words that it refused. Its releases differ in where their class lives."""
    try:
        yield
    except Exception as error:
        if hasattr(error, "format_message") and hasattr(error, "message"):
            error.message = fit_message(error.message)
        raise


class _Group(_BareFlags, TyperGroup):
    parse_args = _fitting_usage_errors()(TyperGroup.parse_args)
    invoke = _fitting_usage_errors()(TyperGroup.invoke)


_COMMANDS: dict[str, Any] = {
    "train": train.command,
    "eval": evaluate.evaluate,
    "compare": evaluate.compare,
    "tournament": evaluate.tournament,
    "exploit": exploit.command,
    "export": export.command,
    "benchmark": benchmark.command,
    "players": players.command,
    "serve": serve.command,
    "play": play.command,
    "replay": replay.command,
    "review": review.command,
    "advise": advise.command,
}
app = typer.Typer(cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=_Command, context_settings=train.CONTEXT_SETTINGS if _name == "train" else None)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("mattazza", version("mattazza"))
        raise typer.Exit


@app.callback()
def mattazza(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    """Train, measure and play against players of the card game Mattazza."""
    tolerate_any_encoding()


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    err.print(fit_message(f"warning: {message}"), style="yellow", soft_wrap=True)


def main() -> None:
    # Our networks are small, so more math threads only spin. Commands use cores through --workers and --threads.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    warnings.showwarning = _show_warning
    try:
        app(prog_name="mattazza")
    except (MattazzaError, OSError, MemoryError) as error:
        cause = "the command ran out of memory: ask for less, or free some" if isinstance(error, MemoryError) else error
        err.print(fit_message(f"error: {cause}"), style="red", soft_wrap=True)
        sys.exit(1)
    except Exception as error:
        err.print(*map(fit_message, traceback.format_exception(error)), sep="", end="", soft_wrap=True)
        sys.exit(1)
