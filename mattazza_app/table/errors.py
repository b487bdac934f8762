"""What a table refuses. In each case the match stays as it was."""

from mattazza_env.errors import MattazzaError


class TableError(MattazzaError):
    """The table cannot do that now."""


class StaleError(TableError):
    """The match has moved on since the caller saw it: in another tab or process, or by a doubled click."""


class NoSuchMatchError(TableError):
    """No saved match has this id."""


class SaveError(TableError):
    """The data folder cannot be written to."""
