"""Sharing blocks of matches among threads or processes. Who plays a block makes no difference to its outcome."""

import contextlib
import functools
import multiprocessing
import os
import secrets
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from mattazza_env.arena.matches import Block, Outcomes, play_block
from mattazza_env.errors import PlayerError
from mattazza_env.players.faults import FAULTS, describe
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.support.checks import listing
from mattazza_env.support.processes import ProcessDiedError, available_cores, borrowed, share

_BLOCKS_A_WAVE = 16
"""For each worker. No more than a wave of outcomes ever waits in memory for a slow reader."""
_SLOW_QUESTION_SECONDS = 0.0005
_FEWEST_SLOW_QUESTIONS = 8
"""The first few are slow for any player, while its kernels load."""
_PATIENCE_SECONDS = 1.0
"""How long to play alone before judging whether processes would pay."""
_PROCESS_START_SECONDS = 3.0
"""About what it takes to start a process and load the players in it."""


@dataclass(frozen=True)
class Entrant:
    """A loaded player, with the spec by which another process can load it, if it came as one."""

    player: Player
    spec: str | None

    @classmethod
    def load(cls, player: PlayerLike, rules: Rules) -> "Entrant":
        entrant = cls(load_player(player), os.fsdecode(player) if isinstance(player, str | os.PathLike) else None)
        try:
            entrant.player.notice_rules(rules)
        except FAULTS as error:
            raise PlayerError(f"{entrant.name} refused the rules '{rules}': {describe(error)}") from error
        return entrant

    @property
    def name(self) -> str:
        return self.spec or self.player.name


def play_blocks(entrants: Sequence[Entrant], blocks: Sequence[Block], workers: int | None) -> Generator[Outcomes]:
    """The outcomes of the blocks, in order. With `workers=None` it uses all cores, if there is work enough."""
    players = [entrant.player for entrant in entrants]
    # A worker has a main module of its own.
    specs = tuple(entrant.spec for entrant in entrants if entrant.spec and "__main__:" not in entrant.spec)
    threads = all(player.thread_safe for player in players)
    processes = len(specs) == len(players) and not multiprocessing.current_process().daemon  # which may start none
    helpers = min(workers or available_cores(), len(blocks)) if threads or processes else 1
    if helpers == 1:
        yield from (play_block(players, block) for block in blocks)
    elif threads:
        done = yield from _alone_until(_threads_would_pay, players, blocks)
        yield from _on_threads(players, blocks[done:], helpers)
    else:
        would_pay = functools.partial(_processes_would_pay, len(blocks), helpers)
        done = 0 if workers else (yield from _alone_until(would_pay, players, blocks))
        yield from _on_processes(specs, blocks[done:], helpers)


class _StoppedError(Exception):
    """Abandons a block."""


@dataclass
class _Pace:
    """How playing alone has gone so far."""

    blocks: int = 0
    questions: int = 0
    slow_questions: int = 0
    seconds: float = 0.0


def _threads_would_pay(pace: _Pace) -> bool:
    """With quick players, threads spend longer passing the GIL around than they save."""
    return pace.slow_questions >= max(_FEWEST_SLOW_QUESTIONS, pace.questions / 10)


def _processes_would_pay(blocks: int, helpers: int, pace: _Pace) -> bool:
    remaining = pace.seconds / (pace.blocks + 1) * (blocks - pace.blocks - 1)
    return pace.seconds > _PATIENCE_SECONDS and remaining * (1 - 1 / helpers) > _PROCESS_START_SECONDS


def _alone_until(
    help_would_pay: Callable[[_Pace], bool], players: list[Player], blocks: Sequence[Block]
) -> Generator[Outcomes, None, int]:
    """Play in this thread for as long as that is quickest, and return the number of blocks finished."""
    pace, last = _Pace(), 0.0

    def check_in() -> None:
        nonlocal last
        now = time.perf_counter()
        pace.questions += 1
        pace.slow_questions += now - last > _SLOW_QUESTION_SECONDS
        pace.seconds, last = pace.seconds + now - last, now
        if help_would_pay(pace):
            raise _StoppedError

    with contextlib.suppress(_StoppedError):
        for block in blocks:
            last = time.perf_counter()
            yield play_block(players, block, check_in)
            pace.blocks += 1
    return pace.blocks


def _on_threads(players: list[Player], blocks: Sequence[Block], workers: int) -> Generator[Outcomes]:
    stopped = threading.Event()

    def check_in() -> None:
        if stopped.is_set():
            raise _StoppedError

    work = functools.partial(play_block, players, check_in=check_in)
    threads = ThreadPoolExecutor(workers)
    try:
        for wave in _waves(blocks, workers):
            yield from threads.map(work, wave)
    finally:
        stopped.set()
        threads.shutdown(wait=False, cancel_futures=True)


def _on_processes(specs: tuple[str, ...], blocks: Sequence[Block], workers: int) -> Generator[Outcomes]:
    # The token makes a process that is used again load the players anew, as their files may have changed.
    work = functools.partial(_play_in_worker, specs, Path.cwd(), secrets.token_hex(8))
    try:
        with borrowed(workers) as team:
            for wave in _waves(blocks, workers):
                early, due = {}, 0
                for place, outcomes in share((functools.partial(work, block) for block in wave), team):
                    early[place] = outcomes
                    while due in early:
                        yield early.pop(due)
                        due += 1
    except ProcessDiedError as error:
        raise PlayerError(
            f"a process died while {listing(specs)} played with seed {blocks[0].seed}: a player crashed it, or memory "
            "ran out. Try again with one worker"
        ) from error


def _waves(blocks: Sequence[Block], workers: int) -> Iterator[Sequence[Block]]:
    size = workers * _BLOCKS_A_WAVE
    return (blocks[start : start + size] for start in range(0, len(blocks), size))


def _play_in_worker(specs: tuple[str, ...], folder: Path, token: str, block: Block) -> Outcomes:
    os.chdir(folder)
    with contextlib.redirect_stdout(sys.stderr):  # a bot's prints must stay out of the caller's results
        return play_block(_load_once(specs, block.rules, token), block)


@functools.lru_cache(maxsize=1)
def _load_once(specs: tuple[str, ...], rules: Rules, token: str) -> list[Player]:
    with warnings.catch_warnings(action="ignore"):  # the caller loaded them first, and has shown these
        return [Entrant.load(spec, rules).player for spec in specs]
