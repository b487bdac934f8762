"""`mattazza review`"""

import contextlib
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mattazza_app.commands.options import PackOfRecord
from mattazza_app.commands.play import PACE
from mattazza_env.errors import OptionError

if TYPE_CHECKING:
    from mattazza_env.record.model import Record


def command(
    file: Annotated[
        Path | None,
        Argument(metavar="RECORD", help="A file of match records.", show_default="the match that you played last"),
    ] = None,
    seat: Annotated[
        int | None,
        Option(
            metavar="S",
            min=0,
            max=3,
            help="Whose play to review.",
            show_default="the record's own, or 0",
        ),
    ] = None,
    match: Annotated[int, Option(metavar="N", min=1, help="Which match of the file, counting from 1.")] = 1,
    player: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="The judge: a player that gives win chances, such as the quicker montecarlo:256.",
            show_default="the strongest player",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="K", help="Fixes the judge's guesses.")] = 0,
    top: Annotated[int, Option(metavar="N", min=0, help="How many mistakes to show with their position.")] = 3,
    pack: PackOfRecord = None,
    try_again: Annotated[
        str | None,
        Option(metavar="ROUND:TRICK", help="In place of a review, play on from your turn in that trick, such as 3:7."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the review as a JSON object.")] = False,
) -> None:
    """Show a seat's chance of winning over a match, and its costliest decisions."""
    from mattazza_app.table.records import last_played, own_seat, pick_match
    from mattazza_app.terminal.coaching import review_with_progress
    from mattazza_app.terminal.hints import load_with_spinner
    from mattazza_app.terminal.ink import using_pack
    from mattazza_app.terminal.review import report
    from mattazza_env.cards import pack_named
    from mattazza_env.coach.advice import default_coach

    path = last_played() if file is None else file
    record = pick_match(path, match)
    seat = own_seat(record) or 0 if seat is None else seat
    pack = pack_named(pack or record.pack).name  # a wrong one is refused before the wait
    if try_again is not None:
        if as_json:
            raise OptionError("--json does not go with --try-again, which plays a match")
        with using_pack(pack):
            _try_again(record, seat, try_again, player)
        return
    # A judge's prints must stay out of the results.
    with contextlib.redirect_stdout(sys.stderr):
        judge = load_with_spinner(default_coach() if player is None else player)
        result = review_with_progress(record, seat, judge, seed)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        with using_pack(pack):
            report.introduce(record, seat)
            report.show_review(result, top)
            report.offer_retry(result, [str(path), "--match", str(match)] if match > 1 else [str(path)])


def _try_again(record: "Record", seat: int, place: str, coach: str | None) -> None:
    from mattazza_app.terminal.advise.advising import decision_in
    from mattazza_app.terminal.play.lobby import Lobby

    if not (found := re.fullmatch(r"\s*0*([1-9][0-9]{0,4})[\s:.,/-]+0*([1-9][0-9]?)\s*", place)):
        raise OptionError(f"--try-again takes a round and a trick, as in 3:7, not {place!r}")
    round, trick = map(int, found.groups())
    Lobby(coach, PACE).try_again(record, seat, round, len(decision_in(record, seat, round, trick).plays))
