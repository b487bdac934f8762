"""Writing cards and sentences on any terminal, or into a pipe."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from rich.text import Text

from mattazza_app.output.console import err, out
from mattazza_env.cards import FRENCH, Card, Pack, pack_named
from mattazza_env.render.text import SUIT_COLOURS

_packs = [FRENCH]


@contextlib.contextmanager
def using_pack(name: str) -> Iterator[None]:
    """Within this, the terminal writes and reads cards as this pack does."""
    _packs.append(pack_named(name))
    try:
        yield
    finally:
        _packs.pop()


def pack() -> Pack:
    return _packs[-1]


def pack_flag() -> str:
    """For a command that is to go on in the same pack."""
    return "" if pack() is FRENCH else f" --pack {pack().name}"


def sign(symbol: str, plain: str) -> str:
    """Pipes, and terminals that lack UTF-8, get ASCII."""
    return symbol if out.is_terminal and out.encoding.startswith("utf") else plain


def spell_card(card: Card) -> str:
    return sign(pack().symbol(card), pack().spell(card))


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
    line, note = sign("─", "-"), f" {note}".rstrip()
    room = min(out.width, 79) - len(title) - len(note) - 4
    say()
    say((f"{line * 2} ", "dim"), (title, "bold"), (f" {line * room}", "dim"), note if room >= 0 else "")


def waiting(message: str) -> contextlib.AbstractContextManager[object]:
    """A spinner that leaves no trace."""
    return err.status(Text(message), spinner="line") if err.is_interactive else contextlib.nullcontext()
