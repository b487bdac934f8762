"""From a file to statements: encodings, comments and the many ways of typing one line."""

import codecs
import difflib
import functools
import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from mattazza_env.cards import FRENCH, ITALIAN, PACKS, Card, Pack, count_cards, parse_cards, split_cards
from mattazza_env.errors import CardError, RecordError
from mattazza_env.record.syntax import MAX_LINE, MAX_TEXT, UNDECODABLE, check_decoded

Line: TypeAlias = tuple[int, str]
"""Its number in the file, and its text."""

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
_SOFT_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_UNFINISHED = re.compile(
    r'\s*+(?:(?:game|tricks|penalty|player|tag)\s*|(?:player|tag)[^"#:]*+:\s*+"(?:[^"]|"")*+)', re.IGNORECASE
)
_MOST_CARDS = {"trick": 4, "hand": 13}

read_card = functools.lru_cache(maxsize=1024)(Card)


def numbered_lines(file: IO[Any]) -> Iterator[Line]:
    """The lines of a binary or text file. A word processor's soft line end is one too, unless it wraps a statement."""
    first, held = 0, ""
    for number, line in enumerate(_text_lines(file), 1):
        if held and _is_wrapped(held, line):
            line = held + line
        else:
            if held:
                yield first, held
            first = number
        held = line if line[-1:] and line[-1] in _SOFT_ENDS else ""
        if not held:
            yield first, line.removesuffix("\n")
    if held:
        yield first, held


def _is_wrapped(start: str, end: str) -> bool:
    """Whether `end` is more of the cards, the name or the comment in `start`, and no statement of its own."""
    if len(start + end) > MAX_LINE:
        return False
    if len(start) <= MAX_TEXT and _UNFINISHED.fullmatch(start):
        return True
    if end.lstrip().lower().startswith("di "):  # the second half of an Italian card's name
        return True
    pack = max(PACKS.values(), key=lambda each: count_cards(f"{start} {end}", each))  # no Pack line is read yet
    if not (second := read_statement(end.replace(UNDECODABLE, ""), pack)):
        return False
    keyword, rest = second
    if keyword != "trick":
        return bool(rest) and is_title(keyword, rest) and not re.search("[a-z]:", end, re.IGNORECASE)
    if not count_cards(rest, pack):
        return True
    first = None if "#" in start else read_statement(start.replace(UNDECODABLE, ""), pack)
    return first is not None and count_cards(f"{first[1]} {rest}", pack) <= _MOST_CARDS.get(first[0], 0)


def _text_lines(file: IO[Any]) -> Iterator[str]:
    """Each with its end, and cut just past the limit."""
    pieces = iter(lambda: file.read(1 << 16) or None, None)
    newlines, rest, was_cut = io.IncrementalNewlineDecoder(None, translate=True), "", False
    for text in map(newlines.decode, _decoded(pieces)):
        if was_cut:
            _, end, text = text.partition("\n")
            was_cut = not end
        *lines, rest = (rest + text).splitlines(keepends=True) or [""]
        yield from lines
        if len(rest) > MAX_LINE + 1:
            yield rest
            rest, was_cut = "", not rest.endswith("\n")
    yield rest


def _decoded(pieces: Iterator[Any]) -> Iterator[str]:
    start = next(pieces, "")
    if isinstance(start, str):
        yield start
        yield from pieces
        return
    while len(start) < 4 and (more := next(pieces, b"")):
        start += more
    # A record starts in ASCII, as JSON does, so this knows UTF-32 and unmarked UTF-16 too, which webencodings does not.
    yield from codecs.iterdecode(itertools.chain([start], pieces), json.detect_encoding(start), errors="replace")


def read_statement(line: str, pack: Pack = FRENCH) -> tuple[str, str] | None:
    """The keyword and what follows it; None for a blank line or a comment.

    Unless what follows is free text, it is in lower case, without comment or punctuation.
    """
    if len(line) > MAX_LINE:
        raise RecordError(f"a line may have at most {MAX_LINE:,} characters")
    if not line.isascii():
        line = line.strip().lstrip(_MARKS)
    line, number = line.lstrip(), ""
    if not line[:1].isalpha() and (found := _LIST_MARK.match(line)):
        line, number = line[found.end() :], f"{found[1].strip().strip('(.) ')}) " if found[1] else ""
    if found := _FREE_TEXT.match(line):
        return found[1].lower(), line[found.end() :]
    line = line.partition("#")[0]
    if not line.isascii():
        check_decoded(line)
        line = line.translate(dict.fromkeys(map(ord, _MARKS)))
    words = line.lower().replace(",", " ").replace(":", " ").replace(";", " ").rstrip().removesuffix(".").split()
    line = " ".join(words if _DASHES.isdisjoint(words) else [word for word in words if word not in _DASHES])
    if not line:
        return None
    if found := _KEYWORD.match(line):
        return "winners" if found[1] == "winner" else found[1], line[found.end() :].lstrip()
    # One card near the start will do, so that a trick with a mistyped card is still known for a trick.
    are_cards = [bool(pack.patterns[0].fullmatch(word)) for word in split_cards(line, pack)]
    is_trick = line.split()[0] == "seat" or sum(are_cards) > 1 or any(are_cards[:2])
    return "trick" if is_trick else "", number + line


def is_title(keyword: str, rest: str) -> bool:
    """Whether a statement can be passed over above a match, with no fear that it was meant to count."""
    if keyword in ("", "trick"):
        return count_cards(rest) < 2
    if keyword == "pack":
        return rest not in PACKS
    return keyword not in ("rules", "tag") and not re.match(r"\W*(seat|[0-9])", rest, re.IGNORECASE)


def unknown(rest: str) -> RecordError:
    """The error for a line that starts with no keyword."""
    words = rest.split()
    guesses = [
        guess for count in (1, 2) for guess in difflib.get_close_matches(" ".join(words[:count])[:40], KEYWORDS, 1, 0.7)
    ]
    hint = "write each card of a trick as a rank and a suit, as in 5H KH 3H 4H, or start a comment with #"
    if count_cards(rest, ITALIAN) > 1:
        hint = "Italian initials need the line Pack: italian, above the cards"
    hint = f"did you mean {guesses[0].capitalize()}?" if guesses else hint
    return RecordError(f"{quote(rest)} is not a line of a record: {hint}")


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


def read_cards(text: str, pack: Pack) -> list[Card]:
    try:
        return [read_card(word, pack.name) for word in text.split()]
    except CardError:
        return list(parse_cards(text, pack))


def quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…") if text else "nothing"
