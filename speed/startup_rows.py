"""Rows on how long a fresh process takes, from launching Python to its exit."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from measuring import Options, Row

_FIRST_STEP = """
import mattazza_env
env = mattazza_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
env.last()
"""


def _seconds(arguments: list[str], cache: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | {"MATTAZZA_CACHE_DIR": cache}, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed:\n{done.stderr}")
    return time.perf_counter() - start


def startup(options: Options) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        yield Row("First step of env(), cold cache (one run)", _seconds(["-c", _FIRST_STEP], cache), "s", at_most=15)
        for work, arguments, limit in (
            ("First step of env(), warm cache", ["-c", _FIRST_STEP], 2),
            ("import mattazza_env", ["-c", "import mattazza_env"], 1),
            ("mattazza --help", ["-m", "mattazza_app", "--help"], 1),
        ):
            seconds = statistics.median(_seconds(arguments, cache) for _ in range(options.repeats))
            yield Row(work, seconds, "s", at_most=limit)
