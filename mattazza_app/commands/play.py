"""`mattazza play`"""

import contextlib
from typing import Annotated

from typer import Option

from mattazza_app.commands.options import PACE, Pack, refuse
from mattazza_env.rules import Rules


def command(
    against: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="Your opponents, as `mattazza players` lists them. Three times: left, across and right. "
            "With --resume they take over, as when a run has moved.",
            show_default="the next rung of the ladder for your record",
        ),
    ] = None,
    seed: Annotated[int | None, Option(metavar="K", help="Fixes the deals.", show_default="random")] = None,
    seat: Annotated[int | None, Option(metavar="S", min=0, max=3, help="Your seat.", show_default="0")] = None,
    rules: Annotated[str | None, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the unfinished match that you played last.")] = False,
    match: Annotated[
        str | None, Option(metavar="N", help="Go on with this match instead: its number in --list, or its id.")
    ] = None,
    list_matches: Annotated[bool, Option("--list", help="List your saved matches and your record.")] = False,
    coach: Annotated[
        str | None,
        Option(metavar="SPEC", help="Who gives the hints and the review.", show_default="the strongest player"),
    ] = None,
    pace: Annotated[float, Option(metavar="SECONDS", min=0, max=5, help="The pause before a bot's card.")] = PACE,
    pack: Pack = "french",
) -> None:
    """Play a match against bots in the terminal."""
    resume = resume or match is not None
    if list_matches:
        refuse("does not go with --list", against=against, match=match, resume=resume, coach=coach)
        refuse("does not go with --list", seed=seed, seat=seat, rules=rules)
    if resume:
        refuse("cannot be changed: a resumed match keeps its seed, seat and rules", seed=seed, seat=seat, rules=rules)
    from mattazza_app.terminal import console, lobby
    from mattazza_app.terminal.coach import Coach

    console.use_pack(pack)
    with contextlib.suppress(*console.LEAVING):
        if list_matches:
            lobby.show_saved()
        elif resume:
            lobby.Lobby(Coach(coach), pace).resume(match, against or ())
        else:
            lobby.Lobby(Coach(coach), pace).start(against or (), seat or 0, Rules.parse(rules), seed)
