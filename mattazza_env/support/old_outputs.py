"""The one way to claim, lock, fill and clean what a command writes. It touches no file that is somebody else's.

A file is ours by what it holds, never by its name alone, so a folder needs no list of its files, and may be copied.
"""

import contextlib
import errno
import fnmatch
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

import filelock

from mattazza_env.errors import OptionError
from mattazza_env.support.files import replacing

IsOurs: TypeAlias = Callable[[Path], bool]
Refusal: TypeAlias = Callable[[str], Exception]

PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")
PICTURE_MARK = {"Source": "Mattazza"}
"""The metadata of each PNG file that we write."""
_LOCK = re.compile(r"\.(.+)\.mattazza-lock")
_HEAD_BYTES = 1 << 16
_swept: set[Path] = set()


def holding(pattern: bytes) -> IsOurs:
    """Recognises a file whose first 64 KB have this regular expression in them."""

    def is_ours(path: Path) -> bool:
        with contextlib.suppress(OSError), path.open("rb") as file:
            return re.search(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None
        return False

    return is_ours


def picture(dpi: int, size: tuple[int, int] | None = None) -> IsOurs:
    """Recognises `PICTURE_MARK`, or a figure from before there was a mark by its resolution and its size in pixels."""
    pixels, a_metre = b"".join(side.to_bytes(4) for side in size or ()), round(dpi / 0.0254).to_bytes(4)
    unmarked = b"IHDR%b.*Software\0Matplotlib.*pHYs%b" % (re.escape(pixels), re.escape(a_metre))
    return holding(rb"\A\x89PNG.*(tEXtSource\0Mattazza|%b)" % unmarked)


class Output:
    """A command's files in a folder: a test for each name, or for each "subfolder/pattern". Reading needs no claim."""

    def __init__(self, folder: Path, files: Mapping[str, IsOurs], error: Refusal = OptionError) -> None:
        self.folder, self._files, self._error = folder, files, error

    def _found(self, pattern: str) -> list[Path]:
        if "/" not in pattern:
            return [self.folder / pattern] * os.path.lexists(self.folder / pattern)
        is_shared = (self.folder / pattern).parent.is_symlink()  # perhaps with other runs, whose files look like ours
        return [] if is_shared else sorted(self.folder.glob(pattern))

    def ours(self) -> list[Path]:
        """In the order of the names."""
        return [path for name, test in self._files.items() for path in self._found(name) if _passes(path, test)]

    def is_foreign(self, name: str) -> bool:
        path = self.folder / name
        nested = (test for pattern, test in self._files.items() if fnmatch.fnmatchcase(name, pattern))
        return os.path.lexists(path) and not _passes(path, self._files.get(name) or next(nested))

    def refuse_foreign(self, *names: str, but: Collection[str] = ()) -> None:
        """Refuse if something else is in the way of these files, by default all. Subfolders may hold anything."""
        for name in names or [name for name in self._files if name not in but]:
            top, _, inside = name.partition("/")
            path = self.folder / top
            if not inside and path.is_dir():
                raise self._error(f"{path} is a folder, where a file is to be written")
            if inside and os.path.lexists(path) and not path.is_dir():
                raise self._error(f"{path} is a file, where a folder is to be written")
            if not (inside and name in self._files) and self.is_foreign(name):
                raise self._error(
                    f"{self.folder / name} already exists, and is not as this command wrote it, so it is never "
                    "replaced: move it away, or write somewhere else"
                )

    def place(self, name: str) -> Path:
        """The path for a file that is about to be written. A user's own may have come since the claim."""
        self.refuse_foreign(name)
        (self.folder / name).parent.mkdir(exist_ok=True)
        return self.folder / name

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with replacing(self.place(name)) as file:
            yield file
            self.refuse_foreign(name)

    def write(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    def remove(self, *names: str) -> None:
        """Those of these files that are ours."""
        for name in names:
            if not self.is_foreign(name):
                (self.folder / name).unlink(missing_ok=True)

    def clear(self) -> None:
        for path in self.ours():
            path.unlink()

    @contextlib.contextmanager
    def claimed(self, wait: float = 0.2, busy: Refusal | None = None) -> Iterator["Output"]:
        """Make the folder, hold each name in it against other commands, and clear up after any that were killed.

        The system frees the locks however this process ends. `busy` is the error for a name that is still held after
        `wait` seconds, if it is not the usual one.
        """
        with contextlib.ExitStack() as locks:
            try:
                if self.folder.exists() and not self.folder.is_dir():
                    raise self._error(f"{self.folder} is a file, where a folder is to be written")
                self.folder.mkdir(parents=True, exist_ok=True)
                names = sorted({name.partition("/")[0] for name in self._files})
                was_killed = any(_lock_path(self.folder, name).exists() for name in names)
                for name in names:
                    locks.enter_context(_locked(self.folder, name, wait))
                if was_killed or len(self._files) > 1 or self.folder not in _swept:  # a listing may be long
                    self._sweep(names)
            except filelock.Timeout:
                where = self.folder if len(self._files) > 1 else self.folder / name
                message = f"another run is writing to {where}: wait for it, or write somewhere else"
                raise (busy or self._error)(message) from None
            except OSError as error:
                raise self._error(f"cannot write to {self.folder}: {error.strerror or error}") from None
            yield self

    def _sweep(self, held: list[str]) -> None:
        """Remove the half-written files of our own names, and of any name whose lock has outlived its process."""
        _swept.add(self.folder)
        hidden = [path.name for path in self.folder.glob(".*")]
        for name in {match[1] for match in map(_LOCK.fullmatch, hidden) if match}.union(held):
            with contextlib.suppress(OSError), contextlib.nullcontext() if name in held else _locked(self.folder, name):
                for match in map(PARTIAL.fullmatch, hidden):
                    if match and match[1] == name:
                        (self.folder / match[0]).unlink(missing_ok=True)
        for pattern in (Path(name) for name in self._files if "/" in name):
            for path in self._found(f"{pattern.parent}/.{pattern.name}.*"):
                if PARTIAL.fullmatch(path.name):
                    path.unlink()


def can_write_to(folder: Path) -> bool:
    nearest = next((each for each in (folder, *folder.parents) if os.path.exists(each)), folder)  # noqa: PTH110
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)  # noqa: PTH112 - Path's would raise


def _passes(path: Path, test: IsOurs) -> bool:
    """Only a plain file is read: a pipe would never answer. A link to nothing holds nothing."""
    return test(path) if path.is_file() else not path.exists()


def _lock_path(folder: Path, name: str) -> Path:
    return folder / f".{name}.mattazza-lock"


@contextlib.contextmanager
def _locked(folder: Path, name: str, wait: float = 0) -> Iterator[None]:
    lock = filelock.FileLock(path := _lock_path(folder, name))
    try:
        lock.acquire(timeout=wait)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP):  # some clusters' file systems have no locks
            raise
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()  # while it is held: filelock then makes anyone who has it open start again
        lock.release()
