"""The cache's folder: its files, whose turn it is to compile one, and clearing out those that nobody uses.

Any file may vanish at any time, since that only means compiling again. Locks only save work, so they are done without
where the disk has none.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from mattazza_env.support.files import write_atomically
from mattazza_env.support.old_outputs import can_write_to

_CHECKSUM_BYTES = 32
_DAY = 24 * 3600
_KEPT_FOR = 30 * _DAY
"""Age decides, not version: another installation may be in use beside this one."""
_PATIENCE = 120
"""Seconds to wait for another process, which may have been suspended."""

_OUR_FOLDER = re.compile(r"[0-9a-f]{16}|\w+-\d+-numba-.+-numpy-.+")
_KERNEL = r"mattazza_\w+\.[\w.<>]+-[0-9a-f]{16}"
_LEFTOVER = re.compile(rf"\.{_KERNEL}(\.[0-9a-f]{{8}})?\.partial|({_KERNEL}|mattazza-notice-\d+-\d+)\.lock")


def cache_folder() -> Path:
    return Path(os.environ.get("MATTAZZA_CACHE_DIR") or platformdirs.user_cache_dir("mattazza"))


def load(path: Path) -> bytes | None:
    """What was saved there, if it is whole. That counts as using it."""
    payload = _read(path)
    with contextlib.suppress(OSError):
        if payload is not None and time.time() - path.stat().st_mtime > _DAY:
            os.utime(path)
            _prune()
    return payload


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def save(path: Path, payload: bytes) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(payload).digest() + payload)
        _prune()


@contextlib.contextmanager
def turn_to_compile(path: Path) -> Iterator[None]:
    """Wait for any process that is compiling this kernel, and have the others wait during the block."""
    _say_why_we_wait(path.parent)
    with _locked(path.with_name(f"{path.name}.lock"), _PATIENCE):
        yield


@contextlib.contextmanager
def _locked(path: Path, patience: float) -> Iterator[bool]:
    """Yields whether another process kept the lock. The block runs either way."""
    import filelock  # a warm start has no need of it

    with contextlib.ExitStack() as held:
        kept = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(filelock.FileLock(path, timeout=patience))
            held.callback(_remove, path)
        except (OSError, NotImplementedError) as error:
            kept = isinstance(error, filelock.Timeout)
        yield kept


@functools.cache
def _say_why_we_wait(folder: Path) -> None:
    """Once among the running processes that share a stderr, as workers and ranks do."""
    with contextlib.suppress(OSError):
        stderr, speaker = os.fstat(2), contextlib.ExitStack()
        atexit.register(speaker.close)
        if speaker.enter_context(_locked(folder / f"mattazza-notice-{stderr.st_dev}-{stderr.st_ino}.lock", 0)):
            return
    later = "later starts reuse it" if can_write_to(folder) else "set MATTAZZA_CACHE_DIR to a folder to keep it"
    notice = f"mattazza: compiling the engine for this machine, for up to about half a minute; {later}"
    print(notice, file=sys.stderr, flush=True)


@functools.cache
def _prune() -> None:
    """Once a process. The cache may be in a folder of the user's, so only what we wrote is touched."""
    for folder in cache_folder().iterdir():
        with contextlib.suppress(OSError):
            if _OUR_FOLDER.fullmatch(folder.name) and not folder.is_symlink():
                unused = [path for path in folder.iterdir() if _is_ours_and_unused(path)]
                for path in unused:
                    _remove(path)
                if unused:
                    folder.rmdir()  # which refuses unless it is empty


def _is_ours_and_unused(path: Path) -> bool:
    facts = path.lstat()
    # The first release leaves no mark on what it loads but the time of access.
    if not stat.S_ISREG(facts.st_mode) or time.time() - max(facts.st_mtime, facts.st_atime) < _KEPT_FOR:
        return False
    return bool(_LEFTOVER.fullmatch(path.name) or (re.fullmatch(_KERNEL, path.name) and _read(path) is not None))


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
