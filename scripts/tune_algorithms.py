"""Give each algorithm the same small tuning budget, and print a table of the results.

    python scripts/tune_algorithms.py            # four sets of options for each
    python scripts/tune_algorithms.py --check    # the defaults, for longer, on another seed

A set gets two runs on one core. One is self-play, and its last checkpoint plays `random`, which it has never met.
The other trains against `heuristic` and then plays it. The best set has the highest mean of the two win rates.
"""

import argparse
import itertools
import tempfile
from pathlib import Path
from typing import Any

from mattazza_env import evaluate
from mattazza_env.evaluation.intervals import interval_text
from mattazza_training import train

LEARNING_RATES = (0.008, 0.02)
SECOND_OPTIONS: dict[str, tuple[str, tuple[float, float]]] = {
    "ppo": ("entropy", (0.05, 0.02)),
    "mmd": ("kl", (0.05, 0.5)),
    "dmc": ("epsilon", (0.01, 0.1)),
    "dqn": ("epochs", (1, 2)),
    "nfsp": ("anticipation", (0.1, 0.5)),
}
TRIALS = {"random": None, "heuristic": "heuristic"}
"""Each judge, with the opponent in training."""
TUNING = {"decisions": 300_000, "seed": 9001, "matches": 2000}
CHECK = {"decisions": 1_000_000, "seed": 9002, "matches": 1000}


def candidates(algorithm: str) -> list[dict[str, Any]]:
    name, values = SECOND_OPTIONS[algorithm]
    return [{"learning_rate": rate, name: value} for rate, value in itertools.product(LEARNING_RATES, values)]


def trial(algorithm: str, options: dict[str, Any], judge: str, decisions: int, seed: int, matches: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        train(
            folder, algorithm=algorithm, against=TRIALS[judge], decisions=decisions, seed=seed, workers=1, device="cpu",
            eval_matches=4, **options,
        )  # fmt: skip
        result = evaluate(Path(folder) / "latest.safetensors", judge, matches=matches, seed=seed, workers=1)
    return f"{result.win_rate:.1%} ({interval_text(result.interval)})"


def row(algorithm: str, options: dict[str, Any], **terms: int) -> str:
    label = ", ".join(f"`{name}` {value}" for name, value in options.items()) or "defaults"
    return f"| `{algorithm}` | {label} | {' | '.join(trial(algorithm, options, each, **terms) for each in TRIALS)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--check", action="store_true", help="run the defaults instead of tuning")
    parser.add_argument("--only", nargs="+", choices=list(SECOND_OPTIONS), default=list(SECOND_OPTIONS))
    arguments = parser.parse_args()
    print("| Algorithm | Options | Self-play, against `random` | Against `heuristic` |\n|---|---|---|---|")
    for algorithm in arguments.only:
        for options in [{}] if arguments.check else candidates(algorithm):
            print(row(algorithm, options, **(CHECK if arguments.check else TUNING)), flush=True)


if __name__ == "__main__":
    main()
