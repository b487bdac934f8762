"""`mattazza play`"""

from typing import Annotated

from typer import Option

from mattazza_app.commands.options import Pack
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules

PACE = 0.3


def command(
    against: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="Your opponents, as `mattazza players` lists them. Three times: left, across and right. "
            "With --resume they take over, as when a run has moved.",
            show_default="the top of the ladder",
        ),
    ] = None,
    seed: Annotated[int | None, Option(metavar="K", help="Fixes the deals.", show_default="random")] = None,
    seat: Annotated[int | None, Option(metavar="S", min=0, max=3, help="Your seat.", show_default="0")] = None,
    rules: Annotated[str | None, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the unfinished match that you played last.")] = False,
    match: Annotated[
        str | None, Option(metavar="N", help="Go on with this match instead: its number in --list, or its id.")
    ] = None,
    list_matches: Annotated[bool, Option("--list", help="List your unfinished matches.")] = False,
    coach: Annotated[
        str | None,
        Option(metavar="SPEC", help="Who gives the hints and the review.", show_default="the strongest player"),
    ] = None,
    pace: Annotated[float, Option(metavar="SECONDS", min=0, max=5, help="The pause before a bot's card.")] = PACE,
    pack: Pack = "french",
) -> None:
    """Play a match against bots in the terminal."""
    if (resume or match is not None) and any(option is not None for option in (seed, seat, rules)):
        raise OptionError("a resumed match keeps its seed, seat and rules: give --resume or --match without them")
    from mattazza_app.terminal.ink import using_pack
    from mattazza_app.terminal.play.lobby import Lobby, Setup
    from mattazza_app.terminal.play.resuming import show_unfinished

    with using_pack(pack):
        if list_matches:
            show_unfinished()
        elif resume or match is not None:
            Lobby(coach, pace).resume(match, against or ())
        else:
            setup = Setup.of(against or (), seat or 0, Rules.parse(rules), seed)
            Lobby(coach, pace).start(setup)
