"""From a file to statements: encodings, comments and the many ways of typing one line."""

import codecs
import difflib
import functools
import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from mattazza_env.cards import Card
from mattazza_env.errors import CardError, RecordError
from mattazza_env.record.syntax import MAX_LINE, check_decoded

KEYWORDS = (
    "mattazza record", "rules", "player", "tag", "seed", "table", "episode", "round", "dealer", "hand", "tricks won",
    "trick", "penalty points", "game points", "winners",
)  # fmt: skip
_KEYWORD = re.compile(rf"({'|'.join(KEYWORDS)}|winner)(?![a-z])")
_FREE_TEXT = re.compile(r"(player|tag)(?![a-z])", re.IGNORECASE | re.ASCII)
_MARKS = "\ufeff\u200b"  # a byte order mark, which joining files leaves in mid-file, and a zero-width space

read_card = functools.lru_cache(maxsize=1024)(Card)


def text_lines(file: IO[Any]) -> Iterator[str]:
    """The lines of a binary or text file, each cut just past the limit."""
    pieces = iter(lambda: file.read(1 << 16) or None, None)
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for text in _decoded(pieces):
        *lines, rest = (rest + newlines.decode(text)).split("\n")
        yield from lines
        if len(rest) > MAX_LINE:
            break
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


def read_statement(line: str) -> tuple[str, str] | None:
    """The keyword and what follows it; None for a blank line or a comment.

    Unless what follows is free text, it is in lower case, without comment or punctuation.
    """
    if len(line) > MAX_LINE:
        raise RecordError(f"a line may have at most {MAX_LINE:,} characters")
    if not line.isascii():
        line = line.strip().lstrip(_MARKS)
    line = line.lstrip()
    if found := _FREE_TEXT.match(line):
        return found[1].lower(), line[found.end() :]
    line = line.partition("#")[0]
    if not line.isascii():
        check_decoded(line)
        line = line.translate(dict.fromkeys(map(ord, _MARKS)))
    line = " ".join(line.lower().replace(",", " ").replace(":", " ").split())
    if not line:
        return None
    if found := _KEYWORD.match(line):
        return "winners" if found[1] == "winner" else found[1], line[found.end() :].lstrip()
    return "trick" if _starts_a_trick(line) else "", line


def _starts_a_trick(line: str) -> bool:
    """Whether a line without a keyword is meant as a trick, even if it has a mistyped card."""
    words = line.split()
    for word in words[:2]:
        try:
            return bool(read_card(word))
        except CardError:
            pass
    return words[0] == "seat"


def unknown(rest: str) -> RecordError:
    """The error for a line that starts with no keyword."""
    words = rest.split()
    guesses = [
        guess for count in (1, 2) for guess in difflib.get_close_matches(" ".join(words[:count])[:40], KEYWORDS, 1, 0.7)
    ]
    hint = f"did you mean {guesses[0].capitalize()}?" if guesses else "start a comment with #"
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
    if len(words := rest.split()) != 4:
        raise RecordError(f"{name} must be four numbers, by seat, not {quote(rest)}")
    return tuple(read_number(word, f"each of the {name}", 0, 99) for word in words)


def read_cards(words: list[str]) -> list[Card]:
    try:
        return [read_card(word) for word in words]
    except CardError:
        # Say it again as cards are written, and briefly.
        return [Card(word.upper() if len(word) <= 20 else word[:20] + "…") for word in words]


def quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…") if text else "nothing"
