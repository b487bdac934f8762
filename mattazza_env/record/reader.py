"""From text to matches. `make` builds each from the fields of a `Record`."""

import io
import re
from collections.abc import Callable, Iterable, Iterator

from mattazza_env.cards import FRENCH
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError, OptionError, RecordError
from mattazza_env.record.lines import Line, is_title, numbered_lines, quote, read_statement, unknown
from mattazza_env.record.parser import Made, MatchParser, Place, Statement
from mattazza_env.record.syntax import FIRST_LINE, MAX_LINE, VERSION
from mattazza_env.record.typos import suspects
from mattazza_env.support.checks import check_version

_MOST_TITLE_LINES = 100
_MOST_LEADING_LINES = 100_000
"""With comments and blank lines. Past that many a file is taken for no record, and is not held in memory."""


def read_one(text: str, make: Callable[..., Made]) -> Made:
    if not isinstance(text, str):
        raise OptionError(f"expected the text of a record, not a {type(text).__name__}")
    records = read_matches(numbered_lines(io.StringIO(text, newline="")), make)
    record = next(records, None)
    if record is None:
        raise RecordError(f"the text has no record: one starts with the line {FIRST_LINE}")
    if next(records, None) is not None:
        raise RecordError("the text has more than one match: use read_records(io.StringIO(text))")
    return record


def split_matches(lines: Iterable[Line], where: str) -> Iterator[list[Line]]:
    """The lines of each match, unchecked, up to and with the first line of the next, which ends any title."""
    match: list[Line] = []
    has_started = False
    for number, line in lines:
        match.append((number, line))
        if _starts_a_match(line):
            if has_started:
                yield match
                match = match[-1:]
            has_started = True
        elif not has_started and (len(match) > _MOST_LEADING_LINES or len(line) > MAX_LINE):
            break
    # Without a first line this refuses all but blank lines and comments.
    if has_started or any(read_matches(match, dict, where)):
        yield match


def _starts_a_match(line: str) -> bool:
    if line.isascii() and "mattazza" not in line.lower():  # nearly every line
        return False
    try:
        return (read_statement(line) or ("",))[0] == "mattazza record"
    except RecordError:
        return False


def read_matches(lines: Iterable[Line], make: Callable[..., Made], where: str = "") -> Iterator[Made]:
    place, lines, keyword = Place(), iter(lines), ""
    match: MatchParser | None = None
    title: list[tuple[int, str]] = []
    """The lines that are a title if the first line of a match follows them."""
    try:
        for number, line in lines:
            place.line = number
            if (statement := read_statement(line, match.wording.pack if match else FRENCH)) is None:
                continue
            keyword, rest = statement
            if keyword == "mattazza record":
                if match:
                    yield match.finish(make)
                place.line = number
                _check_version(rest)
                match, title = MatchParser(place), []
            elif (not match or (keyword in ("", "trick", "pack") and match.is_over)) and is_title(keyword, rest):
                title.append((number, line.strip()))
                if len(title) > _MOST_TITLE_LINES:
                    break
            elif not match:
                place.line, first = title[0] if title else (number, line.strip())
                raise _no_first_line(first, f"only a title may go above it, and line {number} is part of a match")
            elif title:
                break
            else:
                match.take(Statement(number, keyword, rest))
        if title:
            place.line, line = title[0]
            raise unknown(line.lower()) if match else _no_first_line(line, "is this a record?")
        if match:
            yield match.finish(make)
    except MattazzaError as error:
        reason = str(error)
        if match and isinstance(error, DealError | IllegalMoveError):
            reason += suspects(match, () if keyword == "mattazza record" else lines)
        raise RecordError(f"{where}line {place.line}: {reason}") from None


def _no_first_line(line: str, reason: str) -> RecordError:
    return RecordError(f"a record starts with the line {FIRST_LINE}, not with {quote(line)}: {reason}")


def _check_version(rest: str) -> None:
    version = rest.removeprefix("version").removeprefix("v").strip()
    if not (found := re.fullmatch(r"1|([2-9]|[1-9][0-9]{1,9})(\.[0-9]{1,9})?", version)):
        raise RecordError(f"the first line must end in the format's version, as in {FIRST_LINE}, not in {quote(rest)}")
    check_version("this record", int(found[1] or 1), VERSION, RecordError)
