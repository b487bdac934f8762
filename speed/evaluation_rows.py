"""Rows on how long an evaluation takes."""

import subprocess
import sys
import time
from collections.abc import Iterator

from mattazza_env import evaluate, load_player
from mattazza_env.support.pool import available_cores
from measuring import Loop, Options, Row, median_rates

_MATCHES = 2000


def _evaluations(spec: str, workers: int) -> Loop:
    player = load_player(spec)

    def loop() -> tuple[int, float]:
        start = time.perf_counter()
        evaluate(player, "heuristic", matches=_MATCHES, workers=workers)
        return 1, time.perf_counter() - start

    return loop


def evaluation(options: Options) -> Iterator[Row]:
    cases = {"bot": ("heuristic", 1), "one": ("champion", 1), "two": ("champion", 2)}
    rates = median_rates({name: _evaluations(*case) for name, case in cases.items()}, options)
    work = f"champion against heuristic, {_MATCHES:,} matches"
    yield Row(f"{work}, one worker", 1 / rates["one"], "s", "heuristic's own", 1 / rates["bot"], at_most=8)
    if available_cores() < 2:
        yield Row(f"{work}, two workers", None, "matches/s", note="Two workers need two cores.")
    else:
        two, one = _MATCHES * rates["two"], _MATCHES * rates["one"]
        yield Row(f"{work}, two workers", two, "matches/s", "one worker", one, at_least=1.7)
    for spec in ("heuristic", "champion", "master"):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "mattazza_app", "eval", spec], capture_output=True, check=True)
        yield Row(f"mattazza eval {spec}", time.perf_counter() - start, "s", at_most=60)
