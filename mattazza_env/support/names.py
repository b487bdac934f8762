"""Players' names, which may hold anything, made fit to show."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from mattazza_env.errors import OptionError

Names: TypeAlias = Sequence[str | None] | None
"""Four names by seat. None or "" leaves a seat unnamed."""


def check_names(names: Names, argument: str = "names") -> tuple[str, ...]:
    if names is None:
        return ("",) * 4
    given = tuple(names) if isinstance(names, list | tuple) else ()
    if len(given) != 4 or not all(isinstance(name, str | None) for name in given):
        raise OptionError(f"{argument} must be a list of four names, by seat, not {names!r}")
    return tuple(name or "" for name in given)


def tell_apart(names: Sequence[str], places: Sequence[str]) -> list[str]:
    """Different labels for the seats: a seat's place, such as "West", stands for a name that is missing or repeated."""
    labels = [name or place for name, place in zip(names, places, strict=True)]
    for _ in places:  # a place may itself be somebody's name
        labels = [place if labels.count(label) > 1 else label for label, place in zip(labels, places, strict=True)]
    return labels


def printable(text: str) -> str:
    """Text on one line, with control codes and invisible characters spelled out as Python does."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def shorten(text: str, room: float, measure: Callable[[str], float]) -> str:
    """Text that fits, cut in the middle because paths differ at their ends."""
    # No label has room for 60 letters, and marks that have no width would otherwise pile up without limit.
    if len(text) <= 60 and measure(text) <= room:
        return text
    cuts = (f"{text[: (kept + 1) // 2]}…{text[len(text) - kept // 2 :]}" for kept in range(min(len(text), 60), 0, -1))
    return next((cut for cut in cuts if measure(cut) <= room), "…")
