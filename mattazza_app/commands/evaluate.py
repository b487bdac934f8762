"""`mattazza eval`, `compare` and `tournament`"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from mattazza_app.output.console import err
from mattazza_app.output.progress import evaluation_progress, match_progress
from mattazza_env.errors import OptionError
from mattazza_env.support.names import printable

_DEFAULT_LIMITS = {"montecarlo": 200}
"""The matches against a slow opponent, when neither the opponents nor the matches are given."""
_DEFAULT_SECONDS = 27
"""Of play, on two cores or more. Starting, and each opponent's untimed first matches, take the rest of a minute."""

Seed = Annotated[int, Option(metavar="K", help="Fixes the deals and the players' random numbers.")]
RulesText = Annotated[str, Option(metavar="R", help="A preset, options or both: romagna,out_at=3.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Cores to use. It does not change the results.", show_default="all")
]
OnIllegal = Annotated[
    str, Option(metavar="raise|replace", help="At an illegal card: stop, or play a random legal one and count it.")
]


def evaluate(
    context: Context,
    player: Annotated[str, Argument(metavar="SPEC", help="The player to measure: see mattazza players.")],
    against: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="An opponent; repeat for more.", show_default="random, heuristic, montecarlo"),
    ] = None,
    line_up: Annotated[
        bool, Option("--line-up", help="Seat three --against at one table, in order of play after the player.")
    ] = False,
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
    from mattazza_app.output.evaluations import print_line_up, print_results
    from mattazza_env.evaluation.evaluate import DEFAULT_OPPONENTS, evaluate_each
    from mattazza_env.evaluation.results import Evaluation
    from mattazza_env.support.pool import available_cores

    if line_up and len(against or ()) != 3:
        raise OptionError("--line-up needs --against three times, in order of play after the player")
    opponents = against or DEFAULT_OPPONENTS
    names = [", ".join(opponents)] if line_up else opponents
    limits, seconds = [matches] * len(names), None
    if not against and getattr(context.get_parameter_source("matches"), "name", None) == "DEFAULT":
        limits = [_DEFAULT_LIMITS.get(opponent, matches) for opponent in opponents]
        seconds = _DEFAULT_SECONDS * (1 if (workers or available_cores()) > 1 else 2)
    results: list[Evaluation] = []
    try:
        # A bot's prints must stay out of the results.
        with contextlib.redirect_stdout(sys.stderr), evaluation_progress(names) as progress:
            evaluate_each(
                player, [opponents] if line_up else opponents, matches=matches, seed=seed, rules=rules, workers=workers,
                record=record, overwrite=overwrite, progress=progress, on_illegal=on_illegal, on_result=results.append,
                limits=limits, seconds=seconds,
            )  # fmt: skip
    finally:  # after a fault or Ctrl-C too, the opponents that were finished are reported
        if not as_json:
            (print_line_up if line_up else print_results)(results, illegal_cards=on_illegal == "replace")
        elif results:
            print(json.dumps([result.to_dict() for result in results], indent=2))
    if seconds and any(result.matches < limit for result, limit in zip(results, limits, strict=True)):
        err.print("It played fewer matches than usual, to answer soon. Choose how many with --matches.", soft_wrap=True)


def compare(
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
    from mattazza_env.evaluation.compare import compare as play_both

    # A bot's prints must stay out of the results.
    with contextlib.redirect_stdout(sys.stderr), match_progress() as progress:
        result = play_both(
            a, b, against, matches=matches, stop_early=stop_early, seed=seed, rules=rules, workers=workers,
            progress=progress, on_illegal=on_illegal,
        )  # fmt: skip
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        print_comparison(result, illegal_cards=on_illegal == "replace")


def tournament(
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
    seed: Seed = 0,
    rules: RulesText = "default",
    workers: Workers = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save tournament.json and the heat map tournament.png here.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a tournament in --out.")] = False,
) -> None:
    """Rate players at mixed tables, and play each against three copies of each other one."""
    from mattazza_app.output.evaluations import print_tournament
    from mattazza_env.evaluation.tournament import HEAT_MAP, RESULTS, Tournament
    from mattazza_env.evaluation.tournament import tournament as play_all

    so_far: list[Tournament] = []
    try:
        # A bot's prints must stay out of the results.
        with contextlib.redirect_stdout(sys.stderr), match_progress() as progress:
            play_all(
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
