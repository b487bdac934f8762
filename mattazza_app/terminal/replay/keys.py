"""Stepping through a replay by keys."""

import contextlib
import re
import sys
from collections.abc import Iterator

import typer
from rich.console import Group
from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.terminal.replay.screens import FileReplay

_HELP = "n/p card, t/T trick, r/R round, m/M match, s start, e end, q quit; or the arrows"
# Letters, then what a terminal sends for arrows, page keys, Home and End: in its two ANSI modes, and on Windows.
_KEYS = {
    (1, "card"): ("n", " ", "\r", "\n", "", "\x1b[C", "\x1bOC", "\xe0M"),
    (-1, "card"): ("p", "\x7f", "\b", "\x1b[D", "\x1bOD", "\xe0K"),
    (1, "trick"): ("t", "\x1b[B", "\x1bOB", "\xe0P"),
    (-1, "trick"): ("T", "\x1b[A", "\x1bOA", "\xe0H"),
    (1, "round"): ("r", "\x1b[6~", "\xe0Q"),
    (-1, "round"): ("R", "\x1b[5~", "\xe0I"),
    (1, "match"): ("m",),
    (-1, "match"): ("M",),
    (1, "end"): ("e", "\x1b[F", "\x1bOF", "\xe0O"),
    (-1, "end"): ("s", "\x1b[H", "\x1bOH", "\xe0G"),
}
_MOVES = {key: move for move, keys in _KEYS.items() for key in keys}
_QUIT = ("q", "Q", "quit", "\x1b", "\x03", "\x04")
_ONE_KEY = re.compile(r"\x1b[\[O][0-9;]*.|\xe0.|.", re.DOTALL)


def at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty() and not out.is_dumb_terminal


def step_through(replay: FileReplay) -> None:
    """On a terminal each key acts at once, on a screen of its own. Otherwise each line of input is a key."""
    if at_a_terminal():
        with contextlib.suppress(EOFError, KeyboardInterrupt), out.screen() as screen:
            for _ in _steps(replay, _pressed_keys()):
                screen.update(Group(replay.screen(), Text(f"\n{_HELP}", "dim")))
        out.print(replay.screen(), soft_wrap=True)
        return
    out.print(_HELP.partition(";")[0], soft_wrap=True)
    for _ in _steps(replay, (line.strip() for line in sys.stdin or ())):
        out.print()
        out.print(replay.screen(), soft_wrap=True)


def _steps(replay: FileReplay, keys: Iterator[str]) -> Iterator[None]:
    """Pauses at the start, and after each key that moves."""
    yield
    for key in keys:
        if key in _QUIT:
            return
        if key in _MOVES:
            replay.move(*_MOVES[key])
            yield


def _pressed_keys() -> Iterator[str]:
    while pressed := typer.getchar():
        yield from _ONE_KEY.findall(pressed)  # a held key arrives several at a time
