"""Writing cards and sentences, and asking for lines, on a terminal or over a pipe."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich.text import Text

from mattazza_app.output.console import err, out
from mattazza_env.cards import FRENCH, Card, Pack, pack_named
from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.render.text import SUIT_COLOURS
from mattazza_env.specs.identity import LoadedPlayer
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable, shorten

T = TypeVar("T")

_pack = FRENCH


def use_pack(name: str) -> None:
    """From now on, cards are written and read as this pack has them."""
    global _pack
    _pack = pack_named(name)


def pack() -> Pack:
    return _pack


def pack_flag() -> str:
    """The option that makes a suggested command use the same pack."""
    return "" if pack() is FRENCH else f" --pack {pack().name}"


def spell_card(card: Card) -> str:
    """With its suit's symbol on a terminal. A pipe gets the letters that are typed."""
    return pack().symbol(card) if out.is_terminal else pack().spell(card)


def card_text(card: Card, style: str = "bold") -> Text:
    return Text.assemble((spell_card(card), f"{style} {SUIT_COLOURS[pack()][card.suit]}".rstrip()))


def hand_text(cards: Iterable[Card], style: str = "bold") -> Text:
    """Sorted cards, with a gap between suits."""
    suits = itertools.groupby(cards, key=lambda card: card.suit)
    return Text("  ").join(Text(" ").join(card_text(card, style) for card in suit) for _, suit in suits)


def say(*parts: str | Text | tuple[str, str], style: str = "") -> None:
    """One paragraph. A pipe gets it on one line, so that paths and sentences can be searched for."""
    out.print(Text.assemble(*parts, style=style), soft_wrap=not out.is_terminal)


def say_command(introduction: str, command: str) -> None:
    """Never broken across lines, so that it can be copied."""
    out.print(Text.assemble(introduction, (command, "bold")), soft_wrap=True)


def heading(title: str, note: str = "") -> None:
    line, note = "─" if out.is_terminal else "-", f" {note}".rstrip()
    room = min(out.width, 79) - len(title) - len(note) - 4
    say()
    say((f"{line * 2} ", "dim"), (title, "bold"), (f" {line * room}", "dim"), note if room >= 0 else "")


def load_with_spinner(spec: str) -> LoadedPlayer:
    with err.status(Text(f"Loading {printable(spec)}"), spinner="line"):
        return LoadedPlayer.load(spec)


class Quit(Exception):
    """The user typed `quit`, or the input ended."""


LEAVING = (Quit, KeyboardInterrupt)

with contextlib.suppress(ImportError):
    import readline  # noqa: F401 - gives `input` its arrow keys, which Windows has without it


def read_line(question: str) -> str:
    """A line, without the spaces around it."""
    try:
        line = input(f"{question}> ").strip()
    except (EOFError, KeyboardInterrupt):
        say()
        raise Quit from None
    if not sys.stdin.isatty():  # a terminal has shown the line already
        say(printable(line[:200]))
    if line.lower() in ("quit", "exit"):
        raise Quit
    return line


def ask(question: str, read: Callable[[str], T]) -> T:
    """Ask until `read` accepts a line. It refuses one by raising a `MattazzaError`."""
    while True:
        line = read_line(question).lower()
        try:
            return read(line)
        except MattazzaError as error:
            complain(error)


def choose(words: Sequence[str], default: str | None = None) -> str:
    """Ask for one of `words`. The start of a word is enough."""

    def read(line: str) -> str:
        chosen = next((word for word in (*words, "quit") if word.startswith(line)), None) if line else default
        if chosen is None:
            raise OptionError(f"type {listing([*words, 'quit'], 'or')}")
        if chosen == "quit":
            raise Quit
        return chosen

    shown = [f"{word} (Enter)" if word == default else word for word in words]
    return ask(listing([*shown, "quit"], "or"), read)


def complain(error: MattazzaError | str) -> None:
    message = str(error)
    say(f"{message[:1].upper()}{message[1:]}.", style="yellow")


def quoted(typed: str) -> str:
    return f"'{printable(shorten(typed, 30, len).replace('…', '...'))}'"
