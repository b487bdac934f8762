"""Writing one file: atomically, and under a lock that keeps two commands apart."""

import contextlib
import errno
import glob
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from mattazza_env.errors import OptionError

PathLike: TypeAlias = str | os.PathLike[str]
ErrorType: TypeAlias = Callable[[str], Exception]


def user_path(path: PathLike) -> Path:
    """The path with `~` expanded, which Python, PowerShell and `--out=~/a` leave to us."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for a name such as ~$a.txt


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path`, and takes its permissions, if the block succeeds."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            with contextlib.suppress(OSError):  # there is no old file, or the disk has no permissions
                partial.chmod(path.stat().st_mode & 0o777 | 0o600)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def remove_partial_files(path: Path) -> None:
    """Remove what a killed `replacing(path)` left. The caller must hold the lock."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(
    path: Path, *, wait: float = 0.2, error: ErrorType = OptionError, shown: Path | None = None
) -> Iterator[None]:
    """Keep other commands from writing `path`. The system frees the lock however this process ends.

    It raises `error`, which names `shown` if that is given, if another command still holds it after `wait` seconds.
    """
    import filelock  # slow to import

    lock_path = path.with_name(f".{path.name.lstrip('.')}.mattazza-lock")
    # A soft lock would outlive a killed job, and keep it from being resumed on another node.
    lock = filelock.FileLock(lock_path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise error(f"another run is writing to {shown or path}: wait for it, or write somewhere else") from None
    except OSError as fault:
        if fault.errno not in (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP):  # some cluster file systems have no locks
            raise error(f"cannot write to {path.parent}: {fault.strerror or fault}") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            lock_path.unlink()  # while it is held: filelock then makes anyone who has it open start again
        lock.release()


@contextlib.contextmanager
def claim_file(path: PathLike, overwrite: bool, wait: float = 0.2) -> Iterator[Path]:
    """Lock a file that the user has named, for any number of `write_atomically`. A link is followed, not replaced."""
    path = user_path(path)
    path = path.resolve() if path.is_symlink() else path
    if not path.parent.is_dir():
        raise OptionError(f"cannot write {path}: there is no folder {path.parent}. Name a file in a folder that exists")
    if path.exists() and not path.is_file():
        raise OptionError(f"cannot write {path}: it is not a file. Name a file in a folder that exists")
    if _is_printed_to(path):
        raise OptionError(f"cannot write {path}: this command prints there. Name another file")
    with locked(path, wait=wait):
        _refuse_existing(path, overwrite)
        remove_partial_files(path)
        yield path


@contextlib.contextmanager
def output_file(path: PathLike, overwrite: bool, wait: float = 0.2) -> Iterator[BinaryIO]:
    """`claim_file`, opened for writing. The file takes its place if the block succeeds."""
    with claim_file(path, overwrite, wait) as claimed, replacing(claimed) as file:
        yield file
        _refuse_existing(claimed, overwrite)


def _refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise OptionError(f"{path} already exists: write to another file, or ask to overwrite it")


def _is_printed_to(path: Path) -> bool:
    """As /dev/stdout is, after `>> log`. Replacing it would lose the log."""
    with contextlib.suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False
