"""Rows on how long the strongest players take over a card.

Set MATTAZZA_BASELINE to another checkout, such as a `git worktree` of an earlier release, to time `master` in both.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from mattazza_env import Game, View, evaluate, load_player
from mattazza_env.view import Memory
from measuring import Options, Row

_MOST_MILLISECONDS = {"champion": 1, "master": 25}
_WORK = ("master picks a card", "master analyses a position", "master plays a match against champion")
_LEAST_SPEED_UP = 2


def _decisions(matches: int) -> list[View]:
    """Those of seat 0, with `champion` in every seat, and a memory for each match."""
    champion, views = load_player("champion"), []
    for seed in range(matches):
        game = Game(seed=seed)
        memory: Memory = {}
        while not game.is_over:
            if game.turn == 0 and len(game.legal_cards) > 1:
                views.append(game.view().with_memory(memory))
            game.play(champion.choose(game.view()))
    return views


def choosing(options: Options) -> Iterator[Row]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for spec, limit in _MOST_MILLISECONDS.items():
        player, views = load_player(spec), _decisions(options.repeats)
        for view in _decisions(1)[:20]:  # compiles
            player.choose(view, 0)
        start = time.perf_counter()
        for seed, view in enumerate(views):
            player.choose(view, seed)
        milliseconds = 1000 * (time.perf_counter() - start) / len(views)
        yield Row(f"{spec} picks a card, one core, mean of {len(views):,}", milliseconds, "ms", at_most=limit)
    torch.set_num_threads(threads)
    if baseline := os.environ.get("MATTAZZA_BASELINE"):
        yield from against_checkout(Path(baseline), options.repeats)


def against_checkout(baseline: Path, repeats: int) -> Iterator[Row]:
    """`master` here and in another checkout. Their processes take turns, so that a busy moment slows both."""
    checkouts = Path(__file__).parent.parent, baseline.resolve(strict=True)
    laps = [[_rates_in(checkout) for checkout in checkouts] for _ in range(repeats)]
    for number, work in enumerate(_WORK):
        ours, theirs = (statistics.median(lap[side][number] for lap in laps) for side in range(2))
        yield Row(f"{work}, one core", ours, "per minute", f"checkout {baseline.name}", theirs, _LEAST_SPEED_UP)


def _rates_in(checkout: Path) -> list[float]:
    path = os.pathsep.join(str(checkout / folder) for folder in (".", "training", "checkpoints"))
    environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    return [float(rate) for rate in subprocess.check_output([sys.executable, __file__], env=environment).split()]


def _rates() -> list[float]:
    """For each of `_WORK`, in CPU time. It uses only public names, which every release has."""
    master, views = load_player("master"), _decisions(1)
    for view in _decisions(1)[:20]:  # compiles
        master.choose(view, 0)
    master.analyse(views[0], 0)
    evaluate("champion", "champion", matches=4, workers=1)
    tasks: tuple[Callable[[], int], ...] = (
        lambda: len([master.choose(view, seed) for seed, view in enumerate(views)]),
        lambda: len([master.analyse(view, seed) for seed, view in enumerate(views[::2])]),
        lambda: evaluate(master, "champion", matches=4, seed=0, workers=1).matches,
    )
    rates = []
    for task in tasks:
        start = time.process_time()
        rates.append(60 * task() / (time.process_time() - start))
    return rates


if __name__ == "__main__":
    print(*_rates())
