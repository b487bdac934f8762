"""The table that the browser and the terminal share: who sits where, the bots' replies, undo and saving."""

from mattazza_env.errors import MattazzaError


class TableError(MattazzaError):
    """The table cannot do that now. After this error or any of its subclasses, the match is unchanged."""


class StaleError(TableError):
    """The match has moved on since the caller saw it: in another tab or process, or by a doubled click."""


class NoSuchMatchError(TableError):
    """No saved match has this id."""


class SaveError(TableError):
    """The data folder cannot be written to."""
