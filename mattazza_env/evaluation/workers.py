"""Sharing blocks of matches among threads or processes. Who plays a block makes no difference to its outcome."""

import contextlib
import functools
import os
import pickle
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from mattazza_env.errors import PlayerError
from mattazza_env.evaluation.matches import Block, Outcomes, play_block
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import Identity, LoadedPlayer
from mattazza_env.specs.plugins import modules_held_by_user, pickle_with_code, user_modules
from mattazza_env.support.checks import listing
from mattazza_env.support.pool import WorkerDiedError, available_cores, run_parallel

_PROCESS_START_SECONDS = 3.0
"""About what it takes to start a process and load the players in it."""


def play_blocks(players: Sequence[LoadedPlayer], blocks: Sequence[Block], workers: int | None) -> Generator[Outcomes]:
    """The outcomes of the blocks, in order. With `workers=None` it uses all cores, if there is work enough."""
    objects = [each.player for each in players]
    thread_safe = all(player.thread_safe for player in objects)
    # Between compiled bots, threads would spend longer passing the GIL around than they save.
    on_threads = thread_safe and any(player.batch_size is not None for player in objects)
    # A player that was given as an object stays in this process, where its owner can see what it records.
    on_processes = not thread_safe and all(each.identity for each in players)
    count = min(workers or available_cores(), len(blocks)) if on_threads or on_processes else 1
    if count > 1 and on_threads:
        yield from _on_threads(objects, blocks, count)
    elif count > 1:
        done = 0 if workers else (yield from _while_quick(objects, blocks, count))
        yield from _on_processes(players, blocks[done:], count) if blocks[done:] else ()
    else:
        yield from (play_block(objects, block) for block in blocks)


class _AbandonedError(Exception):
    """Stops a block that is no longer wanted here."""


def _while_quick(players: list[Player], blocks: Sequence[Block], workers: int) -> Generator[Outcomes, None, int]:
    """Play in this thread until processes would save more time than they take to start. Returns the blocks done."""
    started, done = time.perf_counter(), 0

    def check_in() -> None:
        elapsed = time.perf_counter() - started
        remaining = elapsed / (done + 1) * (len(blocks) - done - 1)
        if elapsed > _PROCESS_START_SECONDS / 3 and remaining * (1 - 1 / workers) > _PROCESS_START_SECONDS:
            raise _AbandonedError

    with contextlib.suppress(_AbandonedError):
        for block in blocks:
            yield play_block(players, block, check_in)
            done += 1
    return done


def _on_threads(players: list[Player], blocks: Sequence[Block], workers: int) -> Generator[Outcomes]:
    stopped = threading.Event()

    def check_in() -> None:
        if stopped.is_set():
            raise _AbandonedError

    try:
        jobs = (functools.partial(play_block, players, block, check_in) for block in blocks)
        yield from run_parallel(jobs, workers, threads=True)
    finally:
        stopped.set()


def _on_processes(players: Sequence[LoadedPlayer], blocks: Sequence[Block], workers: int) -> Generator[Outcomes]:
    handover = _Handover.of(players, blocks[0].rules)
    if modules_held_by_user() and any(isinstance(each, Identity) for each in handover.players):
        # A worker would load the player from its files, without any change that the user has made in memory.
        yield from (play_block([each.player for each in players], block) for block in blocks)
        return
    with tempfile.TemporaryDirectory(prefix="mattazza-") as folder:
        (file := Path(folder, "players.pickle")).write_bytes(pickle.dumps(handover))
        try:
            yield from run_parallel((functools.partial(_play_in_worker, file, block) for block in blocks), workers)
        except WorkerDiedError as error:
            raise PlayerError(
                f"a process died while {listing([each.name for each in players])} played with seed {blocks[0].seed}: "
                "a player crashed it, or memory ran out. Try again with one worker"
            ) from error


@dataclass(frozen=True)
class _Handover:
    """What a worker needs to play as this process would, whatever the worker has played or imported before."""

    players: list[bytes | Identity]
    """Each one's pickle; or its identity, if it holds something like a lock or a connection and must load anew."""
    rules: Rules
    user_modules: list[str]
    folder: Path
    import_path: list[str]
    environment: dict[str, str]

    @classmethod
    def of(cls, players: Sequence[LoadedPlayer], rules: Rules) -> "_Handover":
        environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
        return cls(list(map(_portable, players)), rules, user_modules(), Path.cwd(), sys.path, environment)

    def load(self) -> list[Player]:
        os.chdir(self.folder)
        for name in [name for name in os.environ if name not in self.environment and not name.endswith("_THREADS")]:
            del os.environ[name]
        os.environ.update(self.environment)
        sys.path[:] = self.import_path
        for name in self.user_modules:
            sys.modules.pop(name, None)
        with warnings.catch_warnings(action="ignore"):  # the caller loaded them first, and has shown these
            return [self._unpickle(each) if isinstance(each, bytes) else self._reload(each) for each in self.players]

    def _unpickle(self, data: bytes) -> Player:
        loaded: tuple[Player, dict[str, ModuleType]] = pickle.loads(data)
        sys.modules.update(loaded[1])  # for imports inside functions
        return loaded[0]

    def _reload(self, identity: Identity) -> Player:
        loaded = LoadedPlayer.load(identity.spec, self.rules)
        if loaded.identity != identity:
            raise PlayerError(f"{identity.spec} has changed since these matches began: play them again")
        return loaded.player


def _portable(loaded: LoadedPlayer) -> bytes | Identity:
    assert loaded.identity is not None
    return pickled_for_worker(loaded.player) or loaded.identity


def pickled_for_worker(player: Player) -> bytes | None:
    """None if the player holds something that cannot be pickled."""
    try:
        return pickle_with_code((player, modules_held_by_user()))
    except Exception:  # pickling a user's objects can raise anything
        return None


def _play_in_worker(handover: Path, block: Block) -> Outcomes:
    with contextlib.redirect_stdout(sys.stderr):  # a bot's prints must stay out of the caller's results
        return play_block(_load_once(handover), block)


@functools.lru_cache(maxsize=1)
def _load_once(handover: Path) -> list[Player]:
    players: list[Player] = pickle.loads(handover.read_bytes()).load()
    return players
