"""Reading and writing files of records, one match at a time."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

from mattazza_env.errors import MattazzaError, OptionError, RecordError
from mattazza_env.record.model import Record
from mattazza_env.record.parser import read_match
from mattazza_env.record.syntax import Line, read_lines, split_matches
from mattazza_env.support.files import output_file, user_path
from mattazza_env.support.names import printable

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]
"""A path, or an open file."""


def read_records(source: Source) -> Iterator[Record]:
    """The records in a file, one at a time, each checked against the rules.

    The first line that is unreadable or illegal raises a `RecordError` with its number and the reason.
    """
    if isinstance(source, str) and "\n" in source:
        raise OptionError("read_records takes a path or an open file: for text, use Record.from_text")
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise OptionError(f"read_records takes a path or an open file, not a {type(source).__name__}")
    return (text.read() for text in split_records(source))


class RecordText:
    """One match of a file, not yet parsed, so that a fault in it affects no other match."""

    def __init__(self, lines: list[Line], is_followed: bool, where: str) -> None:
        self._text = "".join(line for _, line in lines)  # one string takes far less memory than its lines
        self._first_line, self._is_followed, self._where = lines[0][0], is_followed, where

    def read(self) -> Record:
        """An error gives the line's number in the whole file."""
        lines = list(enumerate(self._text.splitlines(keepends=True), self._first_line))
        return read_match(lines, self._is_followed, Record, self._where)


def split_records(source: Source) -> Iterator[RecordText]:
    """The matches of a file, one at a time and unchecked. It raises only if the file is unreadable, or no record."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    name = printable(name) if isinstance(name, str) else ""
    try:
        given = user_path(source) if isinstance(source, str | os.PathLike) else source
        with given.open("rb") if isinstance(given, Path) else contextlib.nullcontext(given) as file:
            for lines, is_followed in split_matches(read_lines(file), where := f"{name}, " if name else ""):
                yield RecordText(lines, is_followed, where)
    except MattazzaError:
        raise
    except (OSError, ValueError, EOFError) as error:  # a closed, wrongly decoded or cut-off file raises the last two
        raise RecordError(f"cannot read {name or 'the file'}: {getattr(error, 'strerror', None) or error}") from None


def write_records(path: str | os.PathLike[str], records: Record | Iterable[Record]) -> int:
    """Write records one by one, and return how many. The file is replaced only once all are written."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"the first argument must be the path to write to, not a {type(path).__name__}")
    written = 0
    with output_file(path, overwrite=True) as file:
        for written, record in enumerate(each_record(records), 1):
            file.write(b"\n" * (written > 1) + record.to_text().encode())
    return written


def each_record(records: Record | Iterable[Record]) -> Iterator[Record]:
    for record in records if isinstance(records, Iterable) else [records]:
        if not isinstance(record, Record):
            raise OptionError(f"expected a Record, such as Record.from_game(game) gives, not a {type(record).__name__}")
        yield record
