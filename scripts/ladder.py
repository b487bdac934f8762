"""Print the manual's table of the ladder: each rung against three of the one below, and of `heuristic`.

python scripts/ladder.py             # every rung; master takes about 25 core-minutes
python scripts/ladder.py champion    # only these
"""

import argparse
import functools
import itertools

from mattazza_env import evaluate
from mattazza_env.evaluation.intervals import interval_text
from mattazza_env.specs.loading import installed_ladder

LEAST_WIN_RATE = 0.6
"""Against the rung below."""


def main() -> None:
    steps = {rung.name: (below, rung) for below, rung in itertools.pairwise(installed_ladder())}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rungs", nargs="*", default=list(steps), metavar="RUNG", help=f"any of: {', '.join(steps)}")
    parser.add_argument("--seed", type=int, default=9101, help="one that no tuning saw (default: %(default)s)")
    options = parser.parse_args()
    if unknown := [name for name in options.rungs if name not in steps]:
        parser.error(f"{unknown[0]} is not one of {', '.join(steps)}")

    play, missed = functools.cache(functools.partial(evaluate, seed=options.seed)), []
    print("| Rung | Against the rung below | Against `heuristic` |\n|---|---|---|")
    for below, rung in (steps[name] for name in options.rungs):
        results = [play(rung.name, each, matches=600 if rung.improves else 2000) for each in (below.name, "heuristic")]
        cells = [f"{result.win_rate:.1%} ({interval_text(result.interval)})" for result in results]
        print(f"| `{rung.name}` | {' | '.join(cells)} |", flush=True)
        missed += [rung.name] * (results[0].win_rate < LEAST_WIN_RATE)
    if missed:
        parser.exit(1, f"under {LEAST_WIN_RATE:.0%} against the rung below: {', '.join(missed)}\n")


if __name__ == "__main__":
    main()
