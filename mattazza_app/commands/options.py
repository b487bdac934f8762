"""Options that the terminal's commands share."""

from typing import Annotated

from typer import Option

from mattazza_env.errors import OptionError

PACE = 0.3
"""The seconds before a bot's card."""
_PACK_HELP = "french or italian: the cards' names and initials. In Italian, 3C is the 3 di coppe."

Match = Annotated[int | None, Option(metavar="N", min=1, help="Which match of the file, counting from 1.")]
Pack = Annotated[str, Option(metavar="NAME", help=_PACK_HELP)]
PackOfRecord = Annotated[str | None, Option(metavar="NAME", help=_PACK_HELP, show_default="a record's own, or french")]


def refuse(reason: str, **options: object) -> None:
    """Raise an error that names the first of these options that was given, so that none is silently ignored."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise OptionError(f"--{name.replace('_', '-')} {reason}")
