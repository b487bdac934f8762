"""Options that several commands share."""

from typing import Annotated

from typer import Option

_PACK_HELP = "french or italian: the cards' names and initials. In Italian, 3C is the 3 di coppe."

Pack = Annotated[str, Option(metavar="NAME", help=_PACK_HELP)]
PackOfRecord = Annotated[str | None, Option(metavar="NAME", help=_PACK_HELP, show_default="a record's own, or french")]
