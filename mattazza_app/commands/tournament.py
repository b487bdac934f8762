"""`mattazza tournament`"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mattazza_app.output.console import err
from mattazza_app.output.progress import match_progress
from mattazza_env.errors import OptionError
from mattazza_env.support.names import printable


def command(
    players: Annotated[
        list[str], Argument(metavar="SPEC", help="The players: see mattazza players. heuristic always takes part.")
    ],
    matches: Annotated[
        int, Option(metavar="N", help="For each cell of the cross-table; rounded up to a multiple of four.")
    ] = 2000,
    limit: Annotated[
        list[str] | None,
        Option(metavar="SPEC=N", help="Fewer matches for a slow player, as in ismcts=40; repeat for more."),
    ] = None,
    seed: Annotated[int, Option(metavar="K", help="Fixes the deals, the seating and the players' random numbers.")] = 0,
    rules: Annotated[str, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")] = "default",
    workers: Annotated[
        int | None, Option(metavar="N", help="Cores to use. It does not change the results.", show_default="all")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save tournament.json and the heat map tournament.png here.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a tournament in --out.")] = False,
) -> None:
    """Rate players at mixed tables, and play each against three copies of each other one."""
    from mattazza_app.output.tournaments import print_tournament
    from mattazza_env.evaluation.tournament import HEAT_MAP, RESULTS, Tournament, tournament

    so_far: list[Tournament] = []
    try:
        # A bot's prints must stay out of the results.
        with contextlib.redirect_stdout(sys.stderr), match_progress() as progress:
            tournament(
                players, matches=matches, limits=_read_limits(limit or []), seed=seed, rules=rules, workers=workers,
                out=out, overwrite=overwrite, progress=progress, on_result=so_far.append,
            )  # fmt: skip
    finally:  # after a fault or Ctrl-C too, what was finished is reported
        if so_far and as_json:
            print(json.dumps(so_far[-1].to_dict(), indent=2))
        elif so_far:
            print_tournament(so_far[-1])
    if out is not None:
        err.print(printable(f"saved {out / RESULTS} and {out / HEAT_MAP}"), soft_wrap=True)


def _read_limits(texts: list[str]) -> dict[str, int]:
    limits = {}
    for text in texts:
        spec, _, matches = text.rpartition("=")
        if not (spec and matches.isdecimal() and len(matches) < 20):
            raise OptionError(f"--limit takes a player and its number of matches, as in ismcts=40, not {text!r}")
        if spec in limits:
            raise OptionError(f"{spec} has two limits: give one")
        limits[spec] = int(matches)
    return limits
