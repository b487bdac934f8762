"""The record files that the page has opened."""

import io
import secrets

from mattazza_app.table.errors import NoSuchMatchError
from mattazza_app.web.recent import Recent
from mattazza_env.errors import RecordError
from mattazza_env.record.files import read_records
from mattazza_env.record.model import Record
from mattazza_env.record.syntax import FIRST_LINE
from mattazza_env.rules import MAX_ROUNDS

UPLOADS = 16
UPLOAD_BYTES = 1_000_000
UPLOAD = "upload-"


class Uploads:
    def __init__(self) -> None:
        self._uploads: Recent[Record] = Recent(UPLOADS)

    def add(self, data: bytes, match: int) -> tuple[str, int]:
        """Keep one match of a file, counting from 1. Returns its id, and the number of matches in the file."""
        records = list(read_records(io.BytesIO(data)))
        if not records:
            raise RecordError(f"the file has no record: one starts with the line {FIRST_LINE}")
        if match > len(records):
            raise RecordError(f"there is no match {match}: the file has {len(records)}")
        if (rounds := len(records[match - 1].all_rounds)) > MAX_ROUNDS:
            raise RecordError(f"the match has {rounds} rounds, and the limit here is {MAX_ROUNDS}: use mattazza replay")
        id = UPLOAD + secrets.token_hex(8)
        self._uploads.get(id, lambda: records[match - 1])
        return id, len(records)

    def record(self, id: str) -> Record:
        return self._uploads.get(id, _upload_is_gone)


def _upload_is_gone() -> Record:
    raise NoSuchMatchError("this uploaded record is no longer on the server: open the file again")
