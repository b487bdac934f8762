"""Saying what went wrong in somebody else's code, and where."""

import sysconfig
import traceback
from collections.abc import Sequence
from pathlib import Path

from mattazza_env.errors import PlayerError

FAULTS = (Exception, SystemExit)
"""What a bot can raise. One that calls `sys.exit` must not end a run as if all were well."""

_NOT_THE_USERS = (str(Path(__file__).parent.parent), "<", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


class RowError(PlayerError):
    """A player's fault at one view of a batch."""

    row: int = 0

    def at(self, row: int) -> "RowError":
        self.row = row
        return self


class AnswerError(RowError):
    """Raised by an adapter that asks view by view, and so knows the row. The message follows the player's name."""

    def __init__(self, message: str, views: object = None) -> None:
        super().__init__(message)
        self.views = views


class UnreadableError(AnswerError):
    """An answer that is no card. `cards` are the answers so far, with None for such, so that nobody is asked twice."""

    def __init__(self, message: str, views: object = None, cards: Sequence[int | None] = (None,)) -> None:
        super().__init__(message, views)
        self.cards, self.row = cards, cards.index(None)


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
