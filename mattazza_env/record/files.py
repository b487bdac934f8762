"""Files of records."""

import contextlib
import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias, TypeVar

from mattazza_env.errors import MattazzaError, OptionError, RecordError
from mattazza_env.record.lines import Line, numbered_lines
from mattazza_env.record.model import Record
from mattazza_env.record.reader import read_matches, split_matches
from mattazza_env.support.files import output_file, user_path
from mattazza_env.support.names import printable

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]
"""A path, or an open file."""
T = TypeVar("T")


def read_records(source: Source) -> Iterator[Record]:
    """The records in a file, one at a time, each checked against the rules.

    The first line that is unreadable or illegal raises a `RecordError` with its number and the reason.
    """
    if isinstance(source, str) and "\n" in source:
        raise OptionError("read_records takes a path or an open file: for text, use Record.from_text")
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise OptionError(f"read_records takes a path or an open file, not a {type(source).__name__}")
    return _read_source(source, lambda lines, where: read_matches(lines, Record, where))


class RecordText:
    """One match of a file, not yet read, so that its faults are its own."""

    def __init__(self, lines: list[Line], where: str) -> None:
        # Joined, a file's lines take no more memory than the file.
        self._numbers, self._where = array("Q", (number for number, _ in lines)), where
        self._text = "\n".join(line for _, line in lines)

    def read(self) -> Record:
        """An error gives the line's number in the whole file."""
        return next(read_matches(zip(self._numbers, self._text.split("\n"), strict=True), Record, self._where))


def split_records(source: Source) -> Iterator[RecordText]:
    """The matches of a file, one at a time and unchecked. It raises only if the file is unreadable, or no record."""
    return _read_source(source, lambda lines, where: (RecordText(each, where) for each in split_matches(lines, where)))


def _read_source(source: Source, read: Callable[[Iterator[Line], str], Iterator[T]]) -> Iterator[T]:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    name = printable(name) if isinstance(name, str) else ""
    try:
        given = user_path(source) if isinstance(source, str | os.PathLike) else source
        with given.open("rb") if isinstance(given, Path) else contextlib.nullcontext(given) as file:
            yield from read(numbered_lines(file), f"{name}, " if name else "")
    except MattazzaError:
        raise
    except (OSError, ValueError, EOFError) as error:  # a closed, wrongly decoded or cut-off file raises the last two
        raise RecordError(f"cannot read {name or 'the file'}: {getattr(error, 'strerror', None) or error}") from None


def write_records(path: str | os.PathLike[str], records: Record | Iterable[Record]) -> int:
    """Write records one by one, and return how many. The file is replaced only once all are written."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"the first argument must be the path to write to, not a {type(path).__name__}")
    with output_file(path, overwrite=True) as file:
        return fill(file, records)


def fill(file: BinaryIO, records: Record | Iterable[Record]) -> int:
    written = 0
    for record in each_record(records):
        file.write(b"\n" * (written > 0) + record.to_text().encode())
        written += 1
    return written


def each_record(records: Record | Iterable[Record]) -> Iterator[Record]:
    for record in records if isinstance(records, Iterable) else [records]:
        if not isinstance(record, Record):
            raise OptionError(f"expected a Record, such as Record.from_game(game) gives, not a {type(record).__name__}")
        yield record
