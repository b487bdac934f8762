"""Plug-ins for the tests. They make decisions and learn nothing. The tests copy this file beside their runs."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from mattazza_env import load_player


def spend(task, decisions):
    if task.opponent is None:
        env = task.batch_env(4)
        batch = env.reset()
        while task.decisions < decisions:
            batch = env.step(batch.action_mask.argmax(axis=1))
    else:
        env = task.vector_env(4)
        observation, _ = env.reset()
        while task.decisions < decisions:
            observation, *_ = env.step(observation["action_mask"].argmax(axis=1))


def bots(task, seed, budget, bots=("random", "heuristic")):
    """Yields each of the bots in turn, evenly over the budget."""
    with Path("started").open("a") as started:
        print(task.name, seed, os.getpid(), os.getppid(), file=started)
    for number, bot in enumerate(bots, 1):
        spend(task, budget * number // len(bots))
        yield bot


def saved(task, seed, budget, bot="heuristic"):
    yield from bots(task, seed, budget, [bot])


saved.save = lambda bot, folder: (folder / "bot.txt").write_text(bot)
saved.load = lambda folder: load_player((folder / "bot.txt").read_text())


def one_seat(task, seed, budget):
    spend(task, budget)
    return "random"


one_seat.tasks = ["round", "match"]


def unlucky(task, seed, budget):
    """Fails in a different way for each seed but 0, while there is a file called "trouble"."""
    print("printed with seed", seed)
    if Path("trouble").exists():
        if seed == 1:
            raise KeyError("<b>oops")
        if seed == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        if seed == 3:
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            Path("hanging.partial").write_text(f"{os.getpid()} {child.pid}")
            Path("hanging.partial").rename("hanging")
            time.sleep(600)
    yield from bots(task, seed, budget)


def together(task, seed, budget, bot="heuristic"):
    """Ends only once two runs have started, so that one rank cannot do them all."""
    yield from bots(task, seed, budget, [bot])
    while len(Path("started").read_text().splitlines()) < 2:
        time.sleep(0.01)


together.save, together.load = saved.save, saved.load


def fatal(task, seed, budget):
    """Kills the rank in the folder "node" in that rank's second run. The other rank waits for that."""
    if Path.cwd().name != "node":
        time.sleep(600)
    if Path("started").exists():
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
    yield from bots(task, seed, budget)
