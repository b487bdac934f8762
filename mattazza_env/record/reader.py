"""Reading records from files and from text."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TypeAlias

from mattazza_env.errors import MattazzaError, OptionError, RecordError
from mattazza_env.record.lines import quote, read_statement, text_lines
from mattazza_env.record.model import Record
from mattazza_env.record.parser import MatchParser, Place
from mattazza_env.record.syntax import FIRST_LINE, VERSION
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
    return _read_source(source)


def read_one(text: str) -> Record:
    if not isinstance(text, str):
        raise OptionError(f"expected the text of a record, not a {type(text).__name__}")
    records = _read_file(io.StringIO(text, newline=""), "")
    record = next(records, None)
    if record is None:
        raise RecordError(f"the text has no record: one starts with the line {FIRST_LINE}")
    if next(records, None) is not None:
        raise RecordError("the text has more than one match: use read_records(io.StringIO(text))")
    return record


def _read_source(source: Source) -> Iterator[Record]:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    name = printable(name) if isinstance(name, str) else ""
    try:
        with (
            Path(source).open("rb") if isinstance(source, str | os.PathLike) else contextlib.nullcontext(source) as file
        ):
            yield from _read_file(file, f"{name}, " if name else "")
    except MattazzaError:
        raise
    except (OSError, ValueError, EOFError) as error:  # a closed, wrongly decoded or cut-off file raises the last two
        raise RecordError(f"cannot read {name or 'the file'}: {getattr(error, 'strerror', None) or error}") from None


def _read_file(file: IO[Any], where: str) -> Iterator[Record]:
    place = Place()
    try:
        yield from _records(file, place)
    except MattazzaError as error:
        raise RecordError(f"{where}line {place.line}: {error}") from None


def _records(file: IO[Any], place: Place) -> Iterator[Record]:
    match: MatchParser | None = None
    for number, line in enumerate(text_lines(file), 1):
        place.line = number
        if (statement := read_statement(line)) is None:
            continue
        if statement.keyword == "mattazza record":
            if match:
                yield match.finish()
            place.line = number
            _check_version(statement.rest)
            match = MatchParser(place)
        elif match:
            match.take(statement)
        else:
            raise RecordError(f"a record starts with the line {FIRST_LINE}, not with {quote(line.strip())}")
    if match:
        yield match.finish()


def _check_version(rest: str) -> None:
    version = rest.removeprefix("version").removeprefix("v").strip()
    if version == str(VERSION):
        return
    if re.fullmatch(r"([2-9]|[1-9][0-9]{1,9})(\.[0-9]{1,9})?", version):
        raise RecordError(
            f"this is a record of version {version}, and this Mattazza reads version {VERSION}: upgrade it"
        )
    raise RecordError(f"the first line must end in the format's version, as in {FIRST_LINE}, not in {quote(rest)}")
