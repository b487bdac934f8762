"""TOML files that people write: training configs and benchmark suites."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import webencodings

from mattazza_env.errors import OptionError
from mattazza_env.support.files import user_path

_MOST_BYTES = 1 << 20
# To TOML a word processor's line end is a letter, so a comment would swallow the next line. Strings keep theirs.
_LINE_ENDS = re.compile(
    r"""(#[^\n\r\v\f\x85\u2028\u2029]*|"(?:\\.|[^"\\\n\r])*+"|'[^'\n\r]*+')|\r\n|[\r\v\f\x85\u2028\u2029]"""
)
_LOOKALIKES = {
    "“”„«»\u2018\u2019": 'straight quotation marks, "',
    "\u2013\u2014\u2212": "a plain minus sign, -",
    "\xa0\u202f\u200b\ufeff": "a plain space",
}


@contextlib.contextmanager
def reading_toml(path: str | os.PathLike[str], kind: str) -> Iterator[dict[str, Any]]:
    """The file's keys, to be checked in the block. Any fault, there too, is an `OptionError` that names the file."""
    try:
        with user_path(path).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise OptionError(f"a {kind} is at most 1 MB")
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
        yield _parse(_LINE_ENDS.sub(lambda found: found[1] or "\n", text))
    except OSError as error:
        raise OptionError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except UnicodeError:
        raise OptionError(f"{path}: save the {kind} as UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line ([0-9]+)", str(error))
        line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
        fixes = [
            f"; in place of {mark!r}, type {plain}"
            for marks, plain in _LOOKALIKES.items()
            for mark in marks
            if mark in line.partition("#")[0]
        ]
        raise OptionError(f"it is not valid TOML: {error}, in {line.strip()!r}{''.join(fixes[:1])}") from None
