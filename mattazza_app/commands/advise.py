"""`mattazza advise`"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mattazza_app.commands.options import PackOfRecord, refuse


def _typed(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="A position that you type")


def _recorded(metavar: str, help: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="A position in a record", **limits)


def command(
    file: Annotated[Path | None, Argument(metavar="RECORD", help="A record to take the position from.")] = None,
    hand: Annotated[str | None, _typed("CARDS", 'What you hold now, or were dealt: "4c kd 7h as ...".')] = None,
    played: Annotated[str | None, _typed("CARDS", "Every card played in this round, in order.")] = None,
    leader: Annotated[
        str | None, _typed("WHO", "Who led the first trick: me, left, across or right. By default it is worked out.")
    ] = None,
    game_points: Annotated[str | None, _typed("POINTS", 'Yours, then left, across and right: "0 2 1 4".')] = None,
    rules: Annotated[str | None, _typed("R", "A preset, options or both: romagna,out_at=3.")] = None,
    follow: Annotated[bool, Option("--follow", help="Go on from a typed position, card by card.")] = False,
    pack: PackOfRecord = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Keep the game that you type in this file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --record replace a file that exists.")] = False,
    match: Annotated[int | None, _recorded("N", "Which match of the file, counting from 1.", min=1)] = None,
    seat: Annotated[int | None, _recorded("S", "Whose decision.", min=0, max=3)] = None,
    round: Annotated[int | None, _recorded("N", "Its round. By default, where the record stops.", min=1)] = None,
    trick: Annotated[int | None, _recorded("N", "Its trick.", min=1)] = None,
    player: Annotated[
        str | None, Option(metavar="SPEC", help="Who ranks the cards.", show_default="the strongest player")
    ] = None,
    seed: Annotated[int, Option(metavar="K", help="Fixes the guesses at the hidden hands.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print the ranking as a JSON object.")] = False,
) -> None:
    """Rank your legal cards at a real table. With no position, it asks for the cards as they are played."""
    follow = follow or (file is None and hand is None)
    if file is not None:
        refuse("does not go with a record", hand=hand, played=played, leader=leader, game_points=game_points)
        refuse("does not go with a record", rules=rules, follow=follow, record=record)
    else:
        refuse("needs a record", match=match, seat=seat, round=round, trick=trick)
    if record is None:
        refuse("needs --record", overwrite=overwrite)
    if hand is None:
        refuse("needs --hand", played=played)
    if follow:
        refuse("needs one position: give --hand or a record, without --follow", json=as_json)

    from mattazza_app.table.records import decision_in, pick_match
    from mattazza_app.terminal import advise, console, real_round
    from mattazza_app.terminal.coach import Coach

    recorded = None if file is None else pick_match(file, match or 1)
    console.use_pack(pack or (recorded.pack if recorded else "french"))
    with advise.Recorder() as recorder:
        if record is not None:
            recorder.use(record, overwrite)
        if recorded is not None:
            view = decision_in(recorded, seat, round, trick)
        else:
            typed = real_round.typed_round(rules, game_points, hand, played, leader)
            if follow:
                advise.Companion(typed, Coach(player, seed), recorder).run()
                return
            view = real_round.your_turn(typed)
            recorder.save([typed])
    with contextlib.redirect_stdout(sys.stderr):  # a player's prints must stay out of the results
        hint = (coach := Coach(player, seed)).hint(view)
    if as_json:
        print(json.dumps(hint.to_dict(), indent=2))
    else:
        advise.show_advice(view, hint, coach)
