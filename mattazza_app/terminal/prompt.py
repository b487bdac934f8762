"""Asking for lines of input."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from mattazza_app.output.console import out
from mattazza_app.terminal.ink import say
from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable, shorten

T = TypeVar("T")


class Quit(Exception):
    """The user typed `quit`, or the input ended."""


LEAVING = (Quit, KeyboardInterrupt)


def read_line(question: str) -> str:
    """A line in lower case, without the spaces around it."""
    return read_as_typed(question).lower()


def read_as_typed(question: str) -> str:
    prompt = f"{question}> "
    try:
        line = _from_terminal(prompt) if sys.stdin and sys.stdin.isatty() and out.is_terminal else _from_pipe(prompt)
    except (EOFError, KeyboardInterrupt):
        say()
        raise Quit from None
    line = line.strip()
    if line.lower() in ("quit", "exit"):
        raise Quit
    return line


def _from_terminal(prompt: str) -> str:
    with contextlib.suppress(ImportError):  # it gives `input` its arrow keys, and Windows has them without it
        importlib.import_module("readline")
    return input(prompt)


def _from_pipe(prompt: str) -> str:
    out.print(prompt, end="", soft_wrap=True)
    line = sys.stdin.readline() if sys.stdin else ""
    if not line:
        raise EOFError
    if not sys.stdin.isatty():
        say(printable(line.strip()[:200]))
    return line


def ask(question: str, read: Callable[[str], T]) -> T:
    """Ask until `read` accepts a line. It refuses one by raising a `MattazzaError`."""
    while True:
        line = read_line(question)
        try:
            return read(line)
        except MattazzaError as error:
            complain(error)


def choose(words: Sequence[str], default: str | None = None) -> str:
    """One of some words, which their first letters stand for."""

    def read(line: str) -> str:
        chosen = next((word for word in (*words, "quit") if word.startswith(line)), None) if line else default
        if chosen is None:
            raise OptionError(f"type {listing([*words, 'quit'], 'or')}")
        if chosen == "quit":
            raise Quit
        return chosen

    shown = [f"{word} (Enter)" if word == default else word for word in words]
    return ask(listing([*shown, "quit"], "or"), read)


def complain(error: MattazzaError) -> None:
    message = str(error)
    say(f"{message[:1].upper()}{message[1:]}.", style="yellow")


def quoted(typed: str) -> str:
    return f"'{printable(shorten(typed, 30, len).replace('…', '...'))}'"
