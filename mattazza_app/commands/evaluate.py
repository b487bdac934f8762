"""`mattazza eval`"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mattazza_app.output.progress import evaluation_progress


def command(
    player: Annotated[str, Argument(metavar="SPEC", help="The player to measure: see mattazza players.")],
    against: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="An opponent; repeat for more.", show_default="random, heuristic, montecarlo"),
    ] = None,
    matches: Annotated[int, Option(metavar="N", help="For each opponent; rounded up to a multiple of four.")] = 2000,
    seed: Annotated[int, Option(metavar="K", help="Fixes the deals and the players' random numbers.")] = 0,
    rules: Annotated[str, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")] = "default",
    workers: Annotated[
        int | None, Option(metavar="N", help="Cores to use. It does not change the results.", show_default="all")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, with an object for each opponent.")] = False,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write each different match to this file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --record replace a file that exists.")] = False,
    on_illegal: Annotated[
        str,
        Option(metavar="raise|replace", help="At an illegal card: stop, or play a random legal one and count it."),
    ] = "raise",
) -> None:
    """Measure a player's win rate against three copies of each opponent, with every deal played from all seats."""
    from mattazza_app.output.evaluations import print_results
    from mattazza_env.arena.evaluation import DEFAULT_OPPONENTS, Evaluation, evaluate_each

    opponents = against or DEFAULT_OPPONENTS
    results: list[Evaluation] = []
    try:
        # A bot's prints must stay out of the results.
        with contextlib.redirect_stdout(sys.stderr), evaluation_progress(opponents) as progress:
            evaluate_each(
                player, opponents, matches=matches, seed=seed, rules=rules, workers=workers, record=record,
                overwrite=overwrite, progress=progress, on_illegal=on_illegal, on_result=results.append,
            )  # fmt: skip
    finally:  # after a fault or Ctrl-C too, the opponents that were finished are reported
        if not as_json:
            print_results(results, illegal_cards=on_illegal == "replace")
        elif results:
            print(json.dumps([result.to_dict() for result in results], indent=2))
