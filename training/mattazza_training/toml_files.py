"""TOML files that people write: training configs and benchmark suites."""

import contextlib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import webencodings

from mattazza_env.errors import OptionError

_MOST_BYTES = 1 << 20


@contextlib.contextmanager
def reading_toml(path: str | os.PathLike[str], kind: str) -> Iterator[dict[str, Any]]:
    """The file's keys, to be checked in the block. Any fault, there too, is an `OptionError` that names the file."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise OptionError(f"a {kind} is at most 1 MB")
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
        yield tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise OptionError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except UnicodeError:
        raise OptionError(f"{path}: save the {kind} as UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"{path}: it is not valid TOML: {error}") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path}: {error}") from None
