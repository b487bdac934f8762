"""Saved matches: one record file each, in the user's data folder."""

import contextlib
import functools
import os
import re
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import platformdirs

from mattazza_app.table.errors import NoSuchMatchError, SaveError, StaleError
from mattazza_env.errors import MattazzaError, RecordError
from mattazza_env.game import Game
from mattazza_env.record.model import Record
from mattazza_env.support.files import can_write_to
from mattazza_env.support.outputs import Output

_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}")
_LOCK_SECONDS = 10


def matches_folder() -> Path:
    if chosen := os.environ.get("MATTAZZA_DATA_DIR"):
        return Path(chosen).expanduser() / "matches"
    usual = platformdirs.user_data_path("mattazza", appauthor=False) / "matches"
    return usual if can_write_to(usual) else _in_place_of(usual)


@functools.cache
def _in_place_of(usual: Path) -> Path:
    """A new, private folder. A saved match names code to load, so it must not be one that others could fill."""
    data = Path(tempfile.mkdtemp(prefix="mattazza-"))
    warnings.warn(
        f"{usual} cannot be written, so matches are saved under {data}. "
        "Set MATTAZZA_DATA_DIR to that folder, or to another, to find them again",
        stacklevel=3,
    )
    return data / "matches"


@dataclass(frozen=True)
class Save:
    """A match as it lies on disk. The record has every hand and the seed, so show a player none of it."""

    record: Record
    specs: tuple[str | None, ...]
    """By seat; None for the human."""
    version: int

    @classmethod
    def of(cls, game: Game, names: tuple[str, ...], specs: tuple[str | None, ...], version: int) -> "Save":
        tags = {f"bot-{seat}": spec for seat, spec in enumerate(specs) if spec is not None}
        return cls(Record.from_game(game, names, seed=True, tags=tags | {"version": str(version)}), specs, version)

    @classmethod
    def parse(cls, data: bytes, path: Path) -> "Save":
        try:
            record = Record.from_text(data.decode(errors="replace"))
        except RecordError as error:
            raise RecordError(f"the saved match {path.name} is damaged: {error}") from None
        specs, version = tuple(record.tags.get(f"bot-{seat}") for seat in range(4)), record.tags.get("version", "")
        if record.seed is None or specs.count(None) > 1 or not re.fullmatch(r"[0-9]{1,15}", version):
            raise RecordError(f"{path.name} is a record, but not a saved match: it lacks the seed or the table's tags")
        return cls(record, specs, int(version))

    @property
    def seat(self) -> int | None:
        """The human's."""
        return self.specs.index(None) if None in self.specs else None


@dataclass(frozen=True)
class SaveFile:
    id: str
    folder: Path

    @classmethod
    def new(cls, folder: Path | None = None) -> "SaveFile":
        return cls(f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}", folder or matches_folder())

    @classmethod
    def named(cls, id: str, folder: Path | None = None) -> "SaveFile":
        if not _ID.fullmatch(id):
            raise NoSuchMatchError(f"there is no saved match {id[:60]!r}")
        return cls(id, folder or matches_folder())

    @property
    def path(self) -> Path:
        return self.folder / f"{self.id}.txt"

    def read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise NoSuchMatchError(f"there is no saved match {self.id!r}") from None

    def replace(self, old: bytes | None, new: bytes) -> None:
        """Write `new`, unless somebody else has written since `old` was read. None means a new file."""
        with self._claimed() as output:
            if old is not None and self.read() != old:
                raise StaleError("this match has moved on in another window")
            output.write(self.path.name, new)

    def delete(self) -> None:
        self.read()
        with self._claimed() as output:
            output.remove(self.path.name)

    @contextlib.contextmanager
    def _claimed(self) -> Iterator[Output]:
        def refusal(why: str) -> SaveError:
            return SaveError(f"{why}. Make room there, or set MATTAZZA_DATA_DIR to another folder")

        try:  # the random id makes the file ours, even when it is damaged
            with Output(self.folder, {self.path.name: Path.is_file}, refusal).claimed(_LOCK_SECONDS) as output:
                yield output
        except OSError as error:
            raise refusal(f"cannot save the match in {self.folder}: {error.strerror or error}") from None


@dataclass(frozen=True)
class SavedMatch:
    id: str
    played_at: datetime
    save: Save


def saved_matches(folder: Path | None = None) -> Iterator[SavedMatch]:
    """The last played first, each read only when it is asked for. Damaged files are passed over."""
    folder, times = folder or matches_folder(), {}
    for path in folder.glob("*.txt"):
        with contextlib.suppress(OSError):
            times[path.stem] = path.stat().st_mtime
    for id in sorted(times, key=times.__getitem__, reverse=True):
        try:
            file = SaveFile.named(id, folder)
            save = Save.parse(file.read(), file.path)
        except (MattazzaError, OSError):
            continue
        yield SavedMatch(id, datetime.fromtimestamp(times[id]).astimezone(), save)
