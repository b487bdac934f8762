"""The open tables and uploaded records of a server."""

import io
import itertools
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from mattazza_app.table.errors import NoSuchMatchError
from mattazza_app.table.saves import SavedMatch, SaveFile, matches_folder, saved_matches
from mattazza_app.table.table import Table
from mattazza_app.web.ladder import Ladder
from mattazza_env.errors import RecordError
from mattazza_env.record.files import read_records
from mattazza_env.record.model import Record
from mattazza_env.record.syntax import FIRST_LINE
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.support.seeds import check_seed, derive_seed

OPEN_TABLES = 64
"""Past this, the table that was used longest ago is closed. It is saved, so it reopens when it is asked for."""
UPLOADS = 16
UPLOAD_BYTES = 1_000_000
LISTED_MATCHES = 30

_UPLOAD = "upload-"

T = TypeVar("T")


class Recent(Generic[T]):
    """The things that were last used, up to a limit. Threads may share it."""

    def __init__(self, limit: int) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._things: OrderedDict[str, T] = OrderedDict()

    def get(self, key: str, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._things:
                self._things[key] = make()
            self._things.move_to_end(key)
            if len(self._things) > self._limit:
                self._things.popitem(last=False)
            return self._things[key]

    def forget(self, key: str) -> None:
        with self._lock:
            self._things.pop(key, None)

    def __len__(self) -> int:
        return len(self._things)


class Lobby:
    """With a `seed`, the first, second and later matches get the same deals on every run."""

    def __init__(self, ladder: Ladder, folder: Path | None = None, seed: int | None = None) -> None:
        self.ladder, self.folder = ladder, folder or matches_folder()
        self.open_tables: Recent[Table] = Recent(OPEN_TABLES)
        self._uploads: Recent[Record] = Recent(UPLOADS)
        self._seed, self._started = check_seed(seed), itertools.count()

    def start(self, players: Sequence[str | None], rules: Rules) -> Table:
        specs = [None if name is None else self.ladder.spec_of(name) for name in players]
        seed = derive_seed(self._seed, "serve", next(self._started))
        table = Table.start(specs, self.ladder.load, rules=rules, seed=seed, folder=self.folder)
        return self.open_tables.get(table.id, lambda: table)

    def table(self, id: str) -> Table:
        return self.open_tables.get(id, lambda: Table.reopen(id, self.ladder.load, folder=self.folder))

    def playable_table(self, id: str) -> Table:
        table = self.table(id)
        for spec in table.specs:
            if spec is not None and not table.is_over:
                self.ladder.check(spec)
        return table

    def delete(self, id: str) -> None:
        SaveFile.named(id, self.folder).delete()
        self.open_tables.forget(id)

    def saved(self) -> list[SavedMatch]:
        return list(itertools.islice(saved_matches(self.folder), LISTED_MATCHES))

    def upload(self, data: bytes, match: int) -> tuple[str, int]:
        """Keep one match of a file, counting from 1. Returns its id, and the number of matches in the file."""
        records = list(read_records(io.BytesIO(data)))
        if not records:
            raise RecordError(f"the file has no record: one starts with the line {FIRST_LINE}")
        if match > len(records):
            raise RecordError(f"there is no match {match}: the file has {len(records)}")
        if (rounds := len(records[match - 1].all_rounds)) > MAX_ROUNDS:
            raise RecordError(f"the match has {rounds} rounds, and the limit here is {MAX_ROUNDS}: use mattazza replay")
        id = _UPLOAD + secrets.token_hex(8)
        self._uploads.get(id, lambda: records[match - 1])
        return id, len(records)

    def record(self, id: str) -> Record:
        """An upload, or as much of a table's match as its human may see."""
        if id.startswith(_UPLOAD):
            return self._uploads.get(id, _upload_is_gone)
        table = self.table(id)
        with table.held():
            return table.record()


def _upload_is_gone() -> Record:
    raise NoSuchMatchError("this uploaded record is no longer on the server: open the file again")
