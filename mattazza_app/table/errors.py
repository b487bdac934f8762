"""The errors have moved to `mattazza_app.table`."""

from mattazza_app.table import NoSuchMatchError, SaveError, StaleError, TableError

__all__ = ["NoSuchMatchError", "SaveError", "StaleError", "TableError"]
