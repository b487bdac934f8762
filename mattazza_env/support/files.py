"""Writing files so that a kill or a full disk never leaves half of one."""

import contextlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")
"""The name of a file that is being written, around the name that it will have."""


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder, unless it exists as it is. Python, PowerShell and `--out=~/a` leave that to us."""
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))  # noqa: PTH111 - Path's raises for ~$a.txt


def can_write_to(folder: Path) -> bool:
    """Whether this process may make files in a folder, which it may have to make first."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.exists(each)), folder)  # noqa: PTH110
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)  # noqa: PTH112 - Path's would raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds. Otherwise `path` stays as it was.

    It is as private, or as shared, as the one that it replaces.
    """
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            with contextlib.suppress(OSError):  # there is none, or the disk has no permissions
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
