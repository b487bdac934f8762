"""What reading and writing agree on: the version, the limits and how free text is spelled."""

import re
import sys
from collections.abc import Iterable

from mattazza_env.errors import RecordError

VERSION = 1
FIRST_LINE = f"Mattazza record {VERSION}"

MAX_TEXT = 1_000
"""Characters in a name or a tag's value. Escaped, that many still fit on a line."""
MAX_LINE = 20_000
MAX_TAGS = 100
MAX_RECORDED_ROUNDS = 10_000

TAG_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
UNDECODABLE = "\ufffd"
"""What the reader gets for bytes that are not text."""

# Backslashes mean nothing, so that a typed Windows path is read as it stands.
_ESCAPE = re.compile(r"\{U\+([0-9A-F]{4,6})\}", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"[\s,]*+(?:#.*)?', re.DOTALL)
_STRAIGHT = str.maketrans("“”„‟«»", '"' * 6)
_COMMENT = re.compile(r"(?:^|\s)#")


def spell_numbers(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers)) or "none"


def spell_text(text: str) -> str:
    """Free text as the rest of a line."""
    escaped = "".join(
        letter if letter.isprintable() and letter != UNDECODABLE else f"{{U+{ord(letter):04X}}}"
        for letter in _ESCAPE.sub(lambda found: "{U+007B}" + found[0][1:], text)
    )
    if text and escaped == text.strip() == text and not {"#", '"'} & set(text):
        return text
    return '"' + escaped.replace('"', '""') + '"'


def read_text(rest: str) -> str:
    """The free text that the rest of a line spells."""
    rest = rest.strip()
    if not _QUOTED.fullmatch(rest) and _marks_matter(straight := rest.translate(_STRAIGHT), rest):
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


def _marks_matter(straight: str, typed: str) -> bool:
    """Whether curly marks quote a text. Otherwise they are part of it, because a name such as “Ace” is written bare."""
    bare = _COMMENT.split(straight)[0]
    is_cut = bare != straight and bare.count('"') % 2 == 1
    is_escaped = _QUOTED.fullmatch(straight) and _ESCAPE.search(bare)
    return straight.startswith('"') and bool(typed.startswith('"') or is_cut or is_escaped)


def check_decoded(text: str) -> None:
    if UNDECODABLE in text:
        raise RecordError("this is not UTF-8 text: save the file as UTF-8")


def _unescape(found: re.Match[str]) -> str:
    if (code := int(found[1], 16)) > sys.maxunicode:
        raise RecordError(f"{found[0]} is not a character")
    return chr(code)
