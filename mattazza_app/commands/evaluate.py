"""`mattazza eval`"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from mattazza_app.output.console import err
from mattazza_app.output.progress import evaluation_progress

_FIRST_LOOK = {"montecarlo": 200}
"""The matches against a slow opponent, when neither the opponents nor the matches are given."""
_FIRST_LOOK_SECONDS = 27
"""Of play, on two cores or more. Starting, and each opponent's untimed first matches, take the rest of a minute."""

Seed = Annotated[int, Option(metavar="K", help="Fixes the deals and the players' random numbers.")]
RulesText = Annotated[str, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Cores to use. It does not change the results.", show_default="all")
]
OnIllegal = Annotated[
    str, Option(metavar="raise|replace", help="At an illegal card: stop, or play a random legal one and count it.")
]


def command(
    context: Context,
    player: Annotated[str, Argument(metavar="SPEC", help="The player to measure: see mattazza players.")],
    against: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="An opponent; repeat for more.", show_default="random, heuristic, montecarlo"),
    ] = None,
    matches: Annotated[int, Option(metavar="N", help="For each opponent; rounded up to a multiple of four.")] = 2000,
    seed: Seed = 0,
    rules: RulesText = "default",
    workers: Workers = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, with an object for each opponent.")] = False,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write each different match to this file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --record replace a file that exists.")] = False,
    on_illegal: OnIllegal = "raise",
) -> None:
    """Measure a player's win rate against three copies of each opponent, with every deal played from all seats.

    With neither --against nor --matches it takes under a minute: montecarlo gets 200 matches, and a slow player fewer.
    """
    from mattazza_app.output.evaluations import print_results
    from mattazza_env.evaluation.evaluate import DEFAULT_OPPONENTS, evaluate_each
    from mattazza_env.evaluation.results import Evaluation
    from mattazza_env.support.pool import available_cores

    opponents = against or DEFAULT_OPPONENTS
    limits, seconds = [matches] * len(opponents), None
    if not against and getattr(context.get_parameter_source("matches"), "name", None) == "DEFAULT":
        limits = [_FIRST_LOOK.get(opponent, matches) for opponent in opponents]
        seconds = _FIRST_LOOK_SECONDS * (1 if (workers or available_cores()) > 1 else 2)
    results: list[Evaluation] = []
    try:
        # A bot's prints must stay out of the results.
        with contextlib.redirect_stdout(sys.stderr), evaluation_progress(opponents) as progress:
            evaluate_each(
                player, opponents, matches=matches, seed=seed, rules=rules, workers=workers, record=record,
                overwrite=overwrite, progress=progress, on_illegal=on_illegal, on_result=results.append, limits=limits,
                seconds=seconds,
            )  # fmt: skip
    finally:  # after a fault or Ctrl-C too, the opponents that were finished are reported
        if not as_json:
            print_results(results, illegal_cards=on_illegal == "replace")
        elif results:
            print(json.dumps([result.to_dict() for result in results], indent=2))
    if seconds and any(result.matches < limit for result, limit in zip(results, limits, strict=True)):
        err.print("It played fewer matches than usual, to answer soon. Choose how many with --matches.", soft_wrap=True)
