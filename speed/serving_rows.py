"""Rows on how soon `mattazza serve` answers, over HTTP, while twenty people play at once."""

import contextlib
import http.client
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mattazza_env.specs.loading import player_names
from measuring import Options, Row

_TABLES = 20
_HEAD_START = 6
"""Each table is this many moves further on than the one before, because a longer record takes longer to save."""
_LONGEST_PAUSE = 2.0
"""Seconds before each move, at random. The mean is well under what a trick's animation alone takes."""
_HINT_EVERY = 4


@contextlib.contextmanager
def _server() -> Iterator[int]:
    """Yields its port."""
    command = [sys.executable, "-m", "mattazza_app", "serve", "--port", "0", "--no-browser", "--seed", "0"]
    with (
        tempfile.TemporaryDirectory() as data,
        subprocess.Popen(command, env=os.environ | {"MATTAZZA_DATA_DIR": data}, stdout=subprocess.PIPE) as process,
    ):
        try:
            if not (process.stdout and (first_line := process.stdout.readline())):
                raise RuntimeError(f"{' '.join(command)} failed")
            yield int(first_line.rpartition(b":")[2])
        finally:
            process.terminate()


class _Person:
    """Plays random cards at one table, and starts another match on going out."""

    def __init__(self, port: int, number: int, opponent: str) -> None:
        self._port, self._opponent, self._rng = port, opponent, random.Random(number)
        self.seconds: dict[str, list[float]] = {"move": [], "hint": []}
        self._state = self._new_table()
        for _ in range(number * _HEAD_START):
            self._move()

    def _ask(self, path: str, body: object = None) -> tuple[Any, float]:
        start = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            connection.request(method, f"/api/{path}", data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
        if response.status >= 400:
            raise RuntimeError(f"{path}: {answer}")
        return answer, time.perf_counter() - start

    def _new_table(self) -> Any:
        return self._to_own_turn(self._ask("tables", {"players": [None, *[self._opponent] * 3]})[0])

    def _send(self, state: Any, **move: str) -> tuple[Any, float]:
        return self._ask(f"tables/{state['id']}/moves", {"version": state["version"], **move})

    def _to_own_turn(self, state: Any) -> Any:
        return state if state["your_turn"] else self._send(state, action="advance")[0]

    def _move(self) -> float:
        card = self._rng.choice(self._state["position"]["legal_cards"])
        state, seconds = self._send(self._state, action="play", card=card)
        self._state = self._new_table() if state["result"] or state["can_skip"] else self._to_own_turn(state)
        return seconds

    def play(self, moves: int) -> None:
        for move in range(moves):
            time.sleep(self._rng.uniform(0, _LONGEST_PAUSE))
            if move % _HINT_EVERY == 0:
                _, seconds = self._ask(f"tables/{self._state['id']}/hint?version={self._state['version']}")
                self.seconds["hint"].append(seconds)
            self.seconds["move"].append(self._move())


def serving(options: Options, opponent: str = "champion") -> Iterator[Row]:
    """A move is the human's card, the bots' replies and the save."""
    if opponent not in player_names():
        yield Row(f"A move against three of {opponent}", None, "ms", at_most=100, note=f"{opponent} is not installed.")
        return
    moves = math.ceil(4 * options.seconds * options.repeats)
    with _server() as port, ThreadPoolExecutor(_TABLES) as pool:
        people = [_Person(port, number, opponent) for number in range(_TABLES)]
        list(pool.map(lambda person: person.play(moves), people))
    note = f"{_TABLES} tables play at once, at a move a second each, and ask for a hint every {_HINT_EVERY} moves."
    for kind, work, limit in (("move", f"A move against three of {opponent}", 100), ("hint", "A hint", 1000)):
        seconds = [each for person in people for each in person.seconds[kind]]
        work = f"{work}, {_TABLES} tables open, 95th percentile of {len(seconds):,}"
        yield Row(work, 1000 * float(np.percentile(seconds, 95)), "ms", at_most=limit, note=note)
