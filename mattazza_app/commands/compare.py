"""`mattazza compare`"""

import contextlib
import json
import sys
from typing import Annotated

from typer import Argument, Option

from mattazza_app.commands.evaluate import OnIllegal, RulesText, Seed, Workers
from mattazza_app.output.progress import match_progress


def command(
    a: Annotated[str, Argument(metavar="A", help="A player: see mattazza players.")],
    b: Annotated[str, Argument(metavar="B", help="The player to compare it with.")],
    against: Annotated[str, Option(metavar="SPEC", help="The opponent that both meet three of.")] = "heuristic",
    matches: Annotated[int, Option(metavar="N", help="For each of the two; rounded up to a multiple of four.")] = 2000,
    stop_early: Annotated[
        bool, Option("--stop-early", help="Stop once it is clear who wins more. The intervals widen to allow for it.")
    ] = False,
    seed: Seed = 0,
    rules: RulesText = "default",
    workers: Workers = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object.")] = False,
    on_illegal: OnIllegal = "raise",
) -> None:
    """Play two players on the same deals, and give A's win rate less B's, with its interval."""
    from mattazza_app.output.evaluations import print_comparison
    from mattazza_env.evaluation.compare import compare

    # A bot's prints must stay out of the results.
    with contextlib.redirect_stdout(sys.stderr), match_progress() as progress:
        result = compare(
            a, b, against, matches=matches, stop_early=stop_early, seed=seed, rules=rules, workers=workers,
            progress=progress, on_illegal=on_illegal,
        )  # fmt: skip
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        print_comparison(result, illegal_cards=on_illegal == "replace")
