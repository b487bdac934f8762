"""The errors that bad input raises. Each message names the cause, and the command line prints it as it is."""

import re
import sysconfig
import traceback
from pathlib import Path

FAULTS = (Exception, SystemExit)
"""What a user's code can raise. Code that calls `sys.exit` must not end a run as if all were well."""
_NOT_THE_USERS = (str(Path(__file__).parent), "<", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""What a terminal obeys or cannot be sent, other than tabs and line ends."""
_LONG_VALUE = re.compile(r"""(?<!\w)(?:'[^']{200,}'|"[^"]{200,}")(?!\w)|\[[^][]{200,}]|\S{250,}""")
_MOST_LINES, _LONGEST_LINE = 40, 800
_TO_BE_COPIED = "To repeat it"


def describe(error: BaseException) -> str:
    """The error with the last line of the user's code that led to it: "KeyError: 3 (bot.py, line 7)"."""
    kind = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename:
        return f"{kind}: {error.msg} ({error.filename}, line {error.lineno})"
    text = f"{kind}: {error}" if str(error) else kind
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
    theirs = theirs or [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS[:2])]
    return f"{text} ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else text


def spell_controls(text: str) -> str:
    """Text that is safe to send to a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def fit_message(message: str) -> str:
    """A message with its control characters spelled out and its long values cut, whatever went into it."""
    lines = message.split("\n")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : 1 - _MOST_LINES // 2] = ["…"]
    return "\n".join(map(_fit_line, lines))


def _fit_line(line: str) -> str:
    line = spell_controls(_cut(line, 10 * _LONGEST_LINE)).replace("\t", " ")
    if line.startswith(_TO_BE_COPIED):
        return line
    return _cut(_LONG_VALUE.sub(lambda found: _cut(found[0], 80), line), _LONGEST_LINE)


def _cut(text: str, length: int) -> str:
    """In the middle, because a path ends with its name, and a message with what would be right."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


class MattazzaError(Exception):
    """The base of every error that this project raises on purpose. `args` has the message uncut."""

    def __str__(self) -> str:
        return fit_message(super().__str__())


class OptionError(MattazzaError, ValueError):
    """An argument, option or config value is unknown, of the wrong type or out of range."""


class CardError(MattazzaError, ValueError):
    """A value does not name a card."""


class DealError(MattazzaError, ValueError):
    """A deal, scoreboard or position cannot arise under the rules."""


class IllegalMoveError(MattazzaError, ValueError):
    """A card may not be played now. The game is unchanged."""


class PlayerSpecError(MattazzaError, ValueError):
    """A player spec names no player that can be loaded."""


class PlayerError(MattazzaError):
    """A player raised, or answered with something other than a legal card."""


class RecordError(MattazzaError, ValueError):
    """A match record is unreadable or illegal. The message gives the line."""


class MissingExtraError(MattazzaError, ImportError):
    """A feature needs an optional dependency. The message gives the install command."""


def missing_extra(extra: str, feature: str) -> MissingExtraError:
    install = f'pip install ".[{extra}]"'
    return MissingExtraError(f"{feature} needs the {extra} extra: run `{install}` in the Mattazza checkout")
