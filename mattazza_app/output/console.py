"""Where commands print. Markup and emoji codes are off, so that names and paths from users stay text."""

import io
import sys

from rich.console import Console

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def tolerate_any_encoding() -> None:
    """Letters that a terminal or a pipe lacks, and bytes that are not text, must not stop a command."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
