"""Where commands print. Markup and emoji codes are off, so that names and paths from users stay text."""

import io
import sys
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from mattazza_env.errors import spell_controls


class _Console(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        """Only Rich itself may steer the terminal: control characters in any text are spelled out."""
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(spell_controls(segment.text), segment.style)


out = _Console(markup=False, emoji=False, highlight=False)
err = _Console(markup=False, emoji=False, highlight=False, stderr=True)


def tolerate_any_encoding() -> None:
    """Letters that a terminal or a pipe lacks, and bytes that are not text, must not stop a command."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
