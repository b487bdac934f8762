"""Standard input and output, whatever their encoding."""

import io
import sys


def tolerate_any_encoding() -> None:
    """Letters that a terminal or a pipe lacks, and bytes that are not text, must not stop a command."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
