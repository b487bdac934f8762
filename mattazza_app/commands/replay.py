"""`mattazza replay`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mattazza_app.commands.options import Match, PackOfRecord, refuse


def command(
    file: Annotated[
        Path, Argument(metavar="RECORD", help="A file of match records, such as `mattazza eval --record` writes.")
    ],
    match: Match = None,
    seat: Annotated[
        int | None,
        Option(metavar="S", min=0, max=3, help="Show only what this seat saw. By default every hand is face up."),
    ] = None,
    round: Annotated[int | None, Option(metavar="N", min=1, help="Start at this round.")] = None,
    step: Annotated[
        bool | None,
        Option(
            "--step/--no-step",
            help="Wait for keys, or print every trick straight through. By default only a terminal waits.",
        ),
    ] = None,
    pack: PackOfRecord = None,
    list_matches: Annotated[bool, Option("--list", help="List the file's matches, checking them all.")] = False,
) -> None:
    """Step through a recorded match."""
    from mattazza_app.table.records import pick_match
    from mattazza_app.terminal import replay

    if list_matches:
        refuse("does not go with --list", match=match, seat=seat, round=round, step=step, pack=pack)
        replay.print_matches(file)
    elif replay.at_a_terminal() if step is None else step:
        replay.step_through(replay.FileReplay(file, match or 1, seat, round, pack))
    else:
        replay.print_through(replay.Replay(pick_match(file, match or 1), seat, round, pack))
