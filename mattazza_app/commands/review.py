"""`mattazza review`"""

import contextlib
import json
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mattazza_app.commands.options import PACE, Match, PackOfRecord, refuse
from mattazza_env.errors import OptionError


def command(
    file: Annotated[
        Path | None,
        Argument(metavar="RECORD", help="A file of match records.", show_default="the match that you played last"),
    ] = None,
    seat: Annotated[
        int | None, Option(metavar="S", min=0, max=3, help="Whose play to review.", show_default="the record's own")
    ] = None,
    match: Match = None,
    player: Annotated[
        str | None, Option(metavar="SPEC", help="The coach, as for `advise`.", show_default="the strongest player")
    ] = None,
    seed: Annotated[int, Option(metavar="K", help="Fixes the judge's guesses.")] = 0,
    top: Annotated[
        int | None, Option(metavar="N", min=0, help="How many mistakes to show in full.", show_default="3")
    ] = None,
    pack: PackOfRecord = None,
    try_again: Annotated[
        str | None,
        Option(metavar="ROUND:TRICK", help="In place of a review, practise from your turn in that trick, such as 3:7."),
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="SPEC", help="The opponents for --try-again.", show_default="the match's own")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the review as a JSON object.")] = False,
) -> None:
    """Show a seat's chance of winning over a match, and its costliest decisions."""
    if try_again is None:
        refuse("needs --try-again", against=against)
    else:
        refuse("does not go with --try-again, which plays a match", json=as_json, top=top)
    if as_json:
        refuse("does not go with --json, which has every mistake", top=top)
    from mattazza_app.table.records import decision_in, last_played, own_seat, pick_match
    from mattazza_app.terminal import console, lobby
    from mattazza_app.terminal.coach import Coach, introduce

    path = last_played() if file is None else file
    record = pick_match(path, match or 1)
    seat = (own_seat(record) or 0) if seat is None else seat
    console.use_pack(pack or record.pack)
    if try_again is not None:
        if not (found := re.fullmatch(r"([1-9]\d*)\D+([1-9]\d*)", try_again.strip())):
            raise OptionError(f"--try-again takes a round and a trick, as in 3:7, not {try_again!r}")
        round, trick = map(int, found.groups())
        plays = len(decision_in(record, seat, round, trick).plays)
        with contextlib.suppress(*console.LEAVING):
            lobby.Lobby(Coach(player, seed), PACE).try_again(record, seat, round, plays, against or ())
        return
    with contextlib.redirect_stdout(sys.stderr):  # a player's prints must stay out of the results
        result = (coach := Coach(player, seed)).review(record, seat)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        introduce(record, seat)
        coach.show_review(result, 3 if top is None else top)
        coach.offer_retry(result, [str(path), "--match", str(match)] if match else [str(path)])
