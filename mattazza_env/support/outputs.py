"""Output folders: runs, tournaments and benchmarks.

Each has a manifest, `.mattazza-KIND.json`, of the files that Mattazza wrote there and their hashes. Any other file is
the user's, and so is one that has been edited since: it is never replaced or removed.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import check_version
from mattazza_env.support.files import ErrorType, PathLike, locked, remove_partial_files, user_path, write_atomically

MANIFEST_VERSION = 1


class OutputFolder:
    """One kind of output in a folder. Reading needs no claim; writing needs `claimed()`.

    Names are relative, with forward slashes. `migrate(path)` lists the files of a folder from before manifests, and
    nothing if the folder holds no such output.
    """

    def __init__(
        self, path: PathLike, kind: str, migrate: Callable[[Path], Iterable[str]], error: ErrorType = OptionError
    ) -> None:
        self.path, self._migrate, self._error = user_path(path), migrate, error
        self._manifest = self.path / f".mattazza-{kind}.json"
        self._hashes = self._read_manifest()
        """By name: the contents that are ours, or None for a file that is appended to."""

    @contextlib.contextmanager
    def claimed(self) -> Iterator["OutputFolder"]:
        """Make the folder, lock it against other commands, and clear up after one that was killed."""
        if self.path.exists() and not self.path.is_dir():
            raise self._error(f"{self.path} is a file, where a folder is to be written")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as fault:
            raise self._error(f"cannot write to {self.path}: {fault.strerror or fault}") from None
        with locked(self._manifest, error=self._error, shown=self.path):
            self._hashes = self._read_manifest()
            for path in (self._manifest, *(self.path / name for name in self._hashes)):
                remove_partial_files(path)
            yield self

    def files(self) -> list[str]:
        """Those that exist and are still as Mattazza wrote them, in the order in which they were first written."""
        return [name for name in self._hashes if self.owns(name)]

    def owns(self, name: str) -> bool:
        path, hashes = self.path / name, self._hashes.get(name, [])
        return path.is_file() and (hashes is None or (bool(hashes) and _hash(path.read_bytes()) in hashes))

    def is_foreign(self, name: str) -> bool:
        """Whether something of the user's has this name."""
        return os.path.lexists(self.path / name) and not self.owns(name)

    def refuse_foreign(self, *names: str) -> None:
        for name in filter(self.is_foreign, names):
            why = "has changed since Mattazza wrote it" if name in self._hashes else "was not written by this command"
            raise self._error(
                f"{self.path / name} already exists and {why}, so it is never replaced: move it away, or write "
                "somewhere else"
            )

    def write(self, name: str, data: bytes) -> None:
        path = self.path / name
        self.refuse_foreign(name)
        # The manifest accepts the old contents and the new, so a kill between the two writes leaves the file ours.
        self._record(name, [_hash(data), *([_hash(path.read_bytes())] if path.exists() else [])])
        write_atomically(path, data)

    def appended(self, name: str) -> Path:
        """The path of a file that the caller will write by itself, such as a log. It is ours whatever it holds."""
        self.refuse_foreign(name)
        self._record(name, None)
        return self.path / name

    def remove(self, *names: str) -> None:
        """Remove those of these files that are ours."""
        for name in names:
            if self.owns(name):
                (self.path / name).unlink()
            self._hashes.pop(name, None)
        self._write_manifest()

    def clear(self) -> None:
        self.remove(*self._hashes)

    def _record(self, name: str, hashes: list[str] | None) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        self._hashes[name] = hashes
        self._write_manifest()

    def _write_manifest(self) -> None:
        manifest = {"version": MANIFEST_VERSION, "files": self._hashes}
        write_atomically(self._manifest, json.dumps(manifest, indent=1).encode())

    def _read_manifest(self) -> dict[str, list[str] | None]:
        if not self._manifest.exists():
            names = self._migrate(self.path) if self.path.is_dir() else ()
            return {name: [_hash((self.path / name).read_bytes())] for name in names if (self.path / name).is_file()}
        try:
            manifest = json.loads(self._manifest.read_bytes())
            version, files = int(manifest["version"]), dict(manifest["files"])
        except (ValueError, KeyError, TypeError):
            raise self._error(f"{self._manifest} is damaged: delete it, and it will be made again") from None
        check_version(self._manifest, version, MANIFEST_VERSION, self._error)
        # The folder may be somebody else's, so its manifest cannot claim a file outside it.
        return {name: files[name] for name in files if not Path(name).anchor and ".." not in Path(name).parts}


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
