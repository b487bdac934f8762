"""Saved matches: one record file each, in the user's data folder."""

import contextlib
import functools
import math
import os
import re
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import platformdirs

from mattazza_app.table.bots import Bot, resolve
from mattazza_app.table.errors import NoSuchMatchError, SaveError, StaleError
from mattazza_env.errors import RecordError
from mattazza_env.game import Game
from mattazza_env.record.model import Record
from mattazza_env.support.checks import check_version
from mattazza_env.support.names import printable
from mattazza_env.support.old_outputs import Output, can_write_to

HUMAN = "You"
SAVE_FORMAT = 2
"""Format 1 has no digests, and some of its specs are as they were typed."""

Seats: TypeAlias = tuple[Bot | None, ...]
"""By seat; None for the human."""

_UNNUMBERED = re.compile(r"(^(search:([0-9]+:)?)?|@)(champion|novice)$")
"""In format 1, these names mean the first policy that had them."""
_NUMBER = re.compile(r"[0-9]{1,15}")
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
    bots: Seats
    version: int
    """Of the match, not of the format: it counts the changes."""

    @classmethod
    def of(cls, game: Game, bots: Seats, version: int) -> "Save":
        tags = {"save-format": str(SAVE_FORMAT), "version": str(version)}
        tags |= {f"bot-{seat}": bot.spec for seat, bot in enumerate(bots) if bot}
        tags |= {f"sha256-{seat}": bot.digest for seat, bot in enumerate(bots) if bot and bot.digest}
        names = [bot.name if bot else HUMAN for bot in bots]
        return cls(Record.from_game(game, names, seed=True, tags=tags), bots, version)

    @classmethod
    def parse(cls, data: bytes, path: Path) -> "Save":
        try:
            record = Record.from_text(data.decode(errors="replace"))
        except RecordError as error:
            raise RecordError(f"the saved match {path.name} is damaged: {error}") from None
        format, version = record.tags.get("save-format", "1"), record.tags.get("version", "")
        if _NUMBER.fullmatch(format):
            check_version(f"the saved match {path.name}", int(format), SAVE_FORMAT, RecordError)
        bots = tuple(bot_of(record, seat) for seat in range(4))
        if record.seed is None or bots.count(None) > 1 or not all(map(_NUMBER.fullmatch, (format, version))):
            raise RecordError(f"{path.name} is a record, but not a saved match: it lacks the seed or the table's tags")
        names = tuple(bot.name if bot else name for bot, name in zip(bots, record.players, strict=True))
        return cls(record if names == record.players else replace(record, players=names), bots, int(version))

    @property
    def seat(self) -> int | None:
        """The human's."""
        return self.bots.index(None) if None in self.bots else None


def bot_of(record: Record, seat: int) -> Bot | None:
    """As the tags of a saved match name it. The file may be anybody's, so ask before loading one that `runs_code`."""
    if (spec := record.tags.get(f"bot-{seat}")) is None:
        return None
    if "save-format" not in record.tags:
        spec = resolve(_UNNUMBERED.sub(r"\g<0>-1", "search:champion" if spec == "master" else spec))
    return Bot(record.players[seat], spec, record.tags.get(f"sha256-{seat}")).under_a_true_name()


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


@dataclass(frozen=True)
class DamagedSave:
    id: str
    reason: str


def saved_matches(folder: Path | None = None) -> Iterator[SavedMatch]:
    """The last played first, each read only when it is asked for. It warns of a damaged file on the way."""
    for saved in _read_saves(folder, math.inf):
        if isinstance(saved, SavedMatch):
            yield saved
        else:
            warnings.warn(printable(saved.reason), stacklevel=2)


def list_saves(folder: Path | None = None, finished: int = 0) -> tuple[list[SavedMatch], list[DamagedSave]]:
    """Every unfinished match and so many finished ones, the last played first; and the files that would not open."""
    saves = list(_read_saves(folder, finished))
    return [each for each in saves if isinstance(each, SavedMatch)], [e for e in saves if isinstance(e, DamagedSave)]


def _read_saves(folder: Path | None, finished: float) -> Iterator[SavedMatch | DamagedSave]:
    folder, times = folder or matches_folder(), {}
    for path in folder.glob("*.txt"):
        with contextlib.suppress(OSError):
            times[path.stem] = path.stat().st_mtime
    for id in sorted(filter(_ID.fullmatch, times), key=times.__getitem__, reverse=True):
        file = SaveFile(id, folder)
        try:
            data = file.read()
            finished -= (is_over := b"\nWinners:" in data)  # far quicker than playing its cards through
            if finished >= 0 or not is_over:
                yield SavedMatch(id, datetime.fromtimestamp(times[id]).astimezone(), Save.parse(data, file.path))
        except NoSuchMatchError:  # deleted just now
            continue
        except RecordError as error:
            yield DamagedSave(id, str(error))
        except OSError as error:
            yield DamagedSave(id, f"the saved match {file.path.name} cannot be read: {error.strerror or error}")
