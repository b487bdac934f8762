"""The text format of records: from a file to lines, from lines to matches and statements, and free text."""

import codecs
import functools
import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple, TypeAlias

from mattazza_env.cards import FRENCH, ITALIAN, PACKS, Card, Pack, count_cards, parse_cards, split_cards
from mattazza_env.errors import CardError, RecordError
from mattazza_env.support.checks import check_version

VERSION = 1
FIRST_LINE = f"Mattazza record {VERSION}"
MAX_LINE = 20_000
_LINE_TOO_LONG = f"a line may have at most {MAX_LINE:,} characters"
MAX_TEXT = 1_000
"""Characters in a name or a tag's value. Escaped, that many still fit on a line."""
MAX_TITLE_LINES = 100
TAG_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")

Line: TypeAlias = tuple[int, str]
"""A line's number in the file, and its text."""

KEYWORDS = (
    "mattazza record", "rules", "player", "tag", "seed", "table", "episode", "round", "dealer", "hand", "tricks won",
    "trick", "penalty points", "game points", "winners", "pack",
)  # fmt: skip
_KEYWORD = re.compile(rf"({'|'.join(KEYWORDS)}|winner)(?![a-z])")
_FREE_TEXT = re.compile(r"(player|tag)(?![a-z])", re.IGNORECASE | re.ASCII)
# Invisible: the byte order mark, which joining files leaves in mid-file, and what phones and word processors slip in.
_MARKS = "\ufeff\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2068\u2069"
_LIST_MARK = re.compile(r"(?:[-*>•·◦▪\u2013\u2014\uf0b7]\s*)?(\(?[0-9]{1,5} ?[.)](?![0-9]\b)\s*)?")
_DASHES = {"-", "--", "\u2013", "\u2014"}
_BETWEEN_SCORES = re.compile(r" |(?<=[0-9])[-/\u2013](?=[0-9])")
_TRICK = re.compile(
    r"(?:(?P<number>[0-9]+)(?:(?P<mark>[.)]) ?| |$))?"
    r"(?:seat ?(?P<leader>\S+) leads(?: |$))?"
    r"(?P<cards>(?:(?!seat)\S++ ?)*+)"
    r"(?:seat ?(?P<taker>\S+) takes(?: (?P<points>\S+)(?: points?)?)?)?"
)
"""`3 seat 2 leads 5H KH 3H 4H seat 0 takes 2`, in which all but the cards is optional."""
_LABELLED_TEXT = re.compile(r'\s*+([^\s:,"#]*+)\s*+[:,]?(.*)', re.DOTALL)
_UNDECODABLE = "\ufffd"
"""What decoding gives for bytes that are not text."""

# Backslashes mean nothing, so that a typed Windows path is read as it stands.
_ESCAPE = re.compile(r"\{U\+([0-9A-F]{4,6})\}", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"[\s,]*+(?:#.*)?', re.DOTALL)
_STRAIGHT = str.maketrans("“”„‟«»", '"' * 6)
_COMMENT = re.compile(r"(?:^|\s)#")


class Statement(NamedTuple):
    line: int
    keyword: str
    """One of KEYWORDS, or "" if the line has none and is no trick."""
    rest: str
    """What follows the keyword. Except for Player and Tag, it is in lower case, without comment or punctuation."""
    cards: list[Card] | None = None
    """Replaces the cards in `rest`, in the search for a typo."""


def read_lines(file: IO[Any]) -> Iterator[str]:
    """The lines of a binary or text file, with their ends."""
    first = file.read(1 << 16)
    chunks = itertools.chain([first], iter(lambda: file.read(1 << 16), first[:0]))
    # A record starts in ASCII, as JSON does, so JSON's rule tells UTF-8, UTF-16 and UTF-32 apart.
    texts = chunks if isinstance(first, str) else codecs.iterdecode(chunks, json.detect_encoding(first), "replace")
    rest = ""
    for text in texts:
        *lines, rest = (rest + text).splitlines(keepends=True) or [""]
        yield from lines
        if len(rest) > 10 * MAX_LINE:  # do not load the whole of a file that is no record
            yield rest  # so that the error gets this line's number
            raise RecordError(_LINE_TOO_LONG)
    yield rest


def split_matches(lines: Iterable[str], where: str = "") -> Iterator[tuple[list[Line], bool]]:
    """The unchecked lines of each match, and whether another match follows, in which case they may end in its title."""
    match: list[Line] = []
    title: list[Line] = []
    number, reason = 0, "is this a record?"
    try:
        for number, line in enumerate(lines, 1):
            statement = read_statement(number, line[:MAX_LINE]) if not match or "mattazza" in line.lower() else None
            if statement and statement.keyword == "mattazza record":
                if match:
                    yield match, True
                match = [(number, line)]
            elif match:
                match.append((number, line))
            elif statement:
                title.append((number, line.strip()))
                if not is_title(statement):
                    reason = f"only a title may go above it, and line {number} is part of a match"
                if not is_title(statement) or len(title) > MAX_TITLE_LINES:
                    break
        if title and not match:
            number, line = title[0]
            check_decoded(line)
            raise RecordError(f"a record starts with the line {FIRST_LINE}, not with {quote(line)}: {reason}")
    except RecordError as error:
        raise RecordError(f"{where}line {number}: {error}") from None
    if match:
        yield match, False


def read_statement(number: int, line: str, pack: Pack = FRENCH) -> Statement | None:
    """None for a blank line or a comment."""
    if len(line) > MAX_LINE:
        raise RecordError(_LINE_TOO_LONG)
    line, list_number = line.strip().lstrip(_MARKS).lstrip(), ""
    if not line[:1].isalpha() and (found := _LIST_MARK.match(line)):
        line, list_number = line[found.end() :], f"{found[1].strip().strip('(.) ')}) " if found[1] else ""
    if found := _FREE_TEXT.match(line):
        return Statement(number, found[1].lower(), line[found.end() :])
    line = line.partition("#")[0]
    if not line.isascii():
        line = line.translate(dict.fromkeys(map(ord, _MARKS)))
    words = line.lower().replace(",", " ").replace(":", " ").replace(";", " ").rstrip().removesuffix(".").split()
    line = " ".join(words if _DASHES.isdisjoint(words) else [word for word in words if word not in _DASHES])
    if not line:
        return None
    if found := _KEYWORD.match(line):
        return Statement(number, "winners" if found[1] == "winner" else found[1], line[found.end() :].lstrip())
    # One card near the start is enough, so that a trick with a mistyped card is still read as a trick.
    are_cards = [bool(pack.patterns[0].fullmatch(word)) for word in split_cards(line, pack)]
    is_trick = line.split()[0] == "seat" or sum(are_cards) > 1 or any(are_cards[:2])
    return Statement(number, "trick" if is_trick else "", list_number + line)


def is_title(statement: Statement, pack: Pack = FRENCH) -> bool:
    """Whether a line above a match is a title to skip, and not a misplaced line of the match."""
    _, keyword, rest, _ = statement
    if keyword in ("", "trick"):
        return count_cards(rest, pack) < 2
    if keyword == "pack":
        return rest not in PACKS
    return keyword not in ("rules", "tag") and not re.match(r"\W*(seat|[0-9])", rest, re.IGNORECASE)


def unknown(rest: str) -> RecordError:
    """The error for a line that starts with no keyword."""
    hint = "start it with a word such as Dealer or Hand, write its cards as in 5H KH 3H 4H, or start a comment with #"
    if count_cards(rest, ITALIAN) > 1:
        hint = "Italian initials need the line Pack: italian, above the cards"
    return RecordError(f"{quote(rest)} is not a line of a record: {hint}")


def check_first_line(rest: str) -> None:
    if not (found := re.fullmatch(r"(?:version|v)? ?([1-9][0-9]{0,9})", rest)):
        raise RecordError(f"the first line must end in the format's version, as in {FIRST_LINE}, not in {quote(rest)}")
    check_version("this record", int(found[1]), VERSION, RecordError)


@functools.lru_cache(maxsize=1024)
def read_number(word: str, name: str, low: int, high: int) -> int:
    if not (word.isascii() and word.isdigit() and len(word) <= 20 and low <= int(word) <= high):
        raise RecordError(f"{name} must be a whole number from {low:,} to {high:,}, not {quote(word)}")
    return int(word)


@functools.lru_cache(maxsize=64)
def read_seat(word: str) -> int:
    return read_number(word.removeprefix("seat").lstrip(), "a seat", 0, 3)


def read_scores(rest: str, name: str) -> tuple[int, ...]:
    if len(words := _BETWEEN_SCORES.split(rest)) != 4:
        raise RecordError(f"{name} must be four numbers, by seat, not {quote(rest)}")
    return tuple(read_number(word, f"each of the {name}", 0, 99) for word in words)


_read_card = functools.lru_cache(maxsize=1024)(Card)


def read_cards(text: str, pack: Pack) -> list[Card]:
    try:
        return [_read_card(word, pack.name) for word in text.split()]
    except CardError:
        return list(parse_cards(text, pack))


def read_owner_and_cards(statement: Statement, pack: Pack) -> tuple[int | None, list[Card]]:
    """A hand's seat and cards. A trick gives None and its cards, and any other line None and no cards."""
    if statement.keyword == "hand":
        label, _, held = statement.rest.partition(" ")
        return read_seat(label), [] if held == "none" else read_cards(held, pack)
    return None, read_trick(statement.rest, pack)[2] if statement.keyword == "trick" else []


def read_trick(rest: str, pack: Pack) -> tuple[re.Match[str], str | None, list[Card]]:
    """The parts of a line, the trick's number if it has one, and its cards."""
    found = _TRICK.fullmatch(rest)
    if not found or not found["cards"]:
        example = f"Trick 1: seat 2 leads {pack.spell(*parse_cards('5H KH 3H 4H'))}, seat 0 takes 2"
        raise RecordError(f"write a trick as its cards, ahead of any #, or in full: {example}")
    number, typed = found["number"], found["cards"]
    # A bare number is the first card's rank in `4 ♥ K ♥`, and the trick's number in `4 ♥ K ♥ 5`.
    is_bare = number and not (found["mark"] or found["leader"])
    if is_bare and len(split_cards(f"{number} {typed}", pack)) <= len(split_cards(typed, pack)):
        number, typed = None, f"{number} {typed}"
    return found, number, read_cards(typed, pack)


def quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…") if text else "nothing"


def spell_numbers(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers)) or "none"


def spell_text(text: str) -> str:
    """A name or a tag's value as it is written, in quotation marks if it needs them."""
    escaped = "".join(
        letter if letter.isprintable() and letter != _UNDECODABLE else f"{{U+{ord(letter):04X}}}"
        for letter in _ESCAPE.sub(lambda found: "{U+007B}" + found[0][1:], text)
    )
    if text and escaped == text.strip() == text and not {"#", '"'} & set(text):
        return text
    return '"' + escaped.replace('"', '""') + '"'


def read_labelled_text(rest: str) -> tuple[str, str]:
    """The label and the text that follow Player or Tag, as in `0: Anna`."""
    _, label, text, _ = _LABELLED_TEXT.split(rest, maxsplit=1)
    return label.lower(), read_text(text)


def read_text(rest: str) -> str:
    """The inverse of `spell_text`. It also drops a comment."""
    rest = rest.strip()
    if not _QUOTED.fullmatch(rest) and _curly_marks_are_quotes(straight := rest.translate(_STRAIGHT), rest):
        rest = straight
    quoted = _QUOTED.fullmatch(rest)
    if rest.startswith('"') and not quoted:
        raise RecordError('text that opens with a quotation mark must close with one; inside it, write "" for "')
    text = quoted[1].replace('""', '"') if quoted else _COMMENT.split(rest)[0].rstrip()
    check_decoded(text)
    text = _ESCAPE.sub(_unescape, text) if quoted else text
    if len(text) > MAX_TEXT:
        raise RecordError(f"a name or a tag may have {MAX_TEXT:,} characters, not {len(text):,}")
    return text


def _curly_marks_are_quotes(straight: str, typed: str) -> bool:
    """Only if they close a straight mark, or enclose a # or a code. Otherwise they are part of a name, like “Ace”."""
    bare = _COMMENT.split(straight)[0]
    is_cut = bare != straight and bare.count('"') % 2 == 1
    is_escaped = _QUOTED.fullmatch(straight) and _ESCAPE.search(bare)
    return straight.startswith('"') and bool(typed.startswith('"') or is_cut or is_escaped)


def check_decoded(text: str) -> None:
    if _UNDECODABLE in text:
        raise RecordError("this is not UTF-8 text: save the file as UTF-8")


def _unescape(found: re.Match[str]) -> str:
    if (code := int(found[1], 16)) > sys.maxunicode:
        raise RecordError(f"{found[0]} is not a character")
    return chr(code)
