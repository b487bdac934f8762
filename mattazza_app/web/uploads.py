"""The record files that the page has opened. Each match is read when it is asked for, so a bad one blocks no other."""

import io
import itertools
import re
import secrets
from typing import NamedTuple

from mattazza_app.table.errors import NoSuchMatchError
from mattazza_app.web.recent import Recent
from mattazza_env.errors import RecordError
from mattazza_env.record.files import RecordText, split_records
from mattazza_env.record.model import Record
from mattazza_env.record.syntax import FIRST_LINE
from mattazza_env.rules import MAX_ROUNDS

UPLOAD_BYTES = 64_000_000
UPLOADS = 16
"""That many files are kept, or fewer if they are large."""
KEPT_BYTES = 2 * UPLOAD_BYTES
# A file of very short lines or matches would take many times its size in memory.
MOST_LINES, MOST_MATCHES = 3_000_000, 100_000
_READ_MATCHES = 16

UPLOAD = "upload-"
_ID = re.compile(rf"({UPLOAD}[0-9a-f]+)-([1-9][0-9]{{0,8}})")


class Place(NamedTuple):
    """Of a match in a file. The match's id is the file's, a hyphen and its number."""

    id: str
    match: int
    """From 1."""
    matches: int

    @property
    def match_id(self) -> str:
        return f"{self.id}-{self.match}"


class BadMatchError(RecordError):
    """The file's other matches may be good, so the refusal says where they are."""

    place: Place


class _File(NamedTuple):
    matches: list[RecordText]
    size: int


class Uploads:
    def __init__(self) -> None:
        self._files: Recent[_File] = Recent(KEPT_BYTES, lambda file: max(file.size, KEPT_BYTES // UPLOADS))
        self._records: Recent[Record] = Recent(_READ_MATCHES)

    def add(self, data: bytes, match: int) -> Place:
        """Keep a file, and check one of its matches."""
        if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
            raise RecordError(f"a file may have at most {MOST_LINES:,} lines here: use mattazza replay")
        matches = list(itertools.islice(split_records(io.BytesIO(data)), MOST_MATCHES + 1))
        if len(matches) > MOST_MATCHES:
            raise RecordError(f"a file may have at most {MOST_MATCHES:,} matches here: use mattazza replay")
        if not matches:
            raise RecordError(f"the file has no record: one starts with the line {FIRST_LINE}")
        place = Place(UPLOAD + secrets.token_hex(8), match, len(matches))
        self._files.get(place.id, lambda: _File(matches, len(data)))
        self.record(place.match_id)
        return place

    def place(self, id: str) -> Place | None:
        """None for what is no upload's id."""
        return self._find(id)[0] if id.startswith(UPLOAD) else None

    def record(self, id: str) -> Record:
        place, file = self._find(id)
        try:
            return self._records.get(id, lambda: _read(file, place.match))
        except RecordError as error:
            refusal = BadMatchError(str(error))
            refusal.place = place
            raise refusal from None

    def _find(self, id: str) -> tuple[Place, _File]:
        name, number = found.groups() if (found := _ID.fullmatch(id)) else (id, "1")
        file = self._files.get(name, _upload_is_gone)
        return Place(name, int(number), len(file.matches)), file


def _read(file: _File, match: int) -> Record:
    if match > len(file.matches):
        raise RecordError(f"there is no match {match}: the file has {len(file.matches)}")
    record = file.matches[match - 1].read()
    if (rounds := len(record.all_rounds)) > MAX_ROUNDS:
        raise RecordError(f"the match has {rounds} rounds, and the limit here is {MAX_ROUNDS}: use mattazza replay")
    return record


def _upload_is_gone() -> _File:
    raise NoSuchMatchError("this uploaded record is no longer on the server: open the file again")
