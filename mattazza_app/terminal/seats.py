"""Seats as people at a table know them: by where they sit."""

from mattazza_app.table.words import Words
from mattazza_app.terminal.prompt import quoted
from mattazza_env.errors import OptionError
from mattazza_env.view import View

PLACES = ("You", "Left", "Across", "Right")
"""Clockwise, as seats are numbered."""
_WORDS = {"me": 0, "i": 0, "you": 0, "left": 1, "across": 2, "opposite": 2, "right": 3}


def label(seat: int, you: int) -> str:
    return PLACES[(seat - you) % 4]


def around(you: int) -> list[int]:
    """The seats in the order of `PLACES`."""
    return [(you + place) % 4 for place in range(4)]


def words_for(view: View) -> Words:
    return Words([label(seat, view.seat) for seat in range(4)], view.seat, view.rules.out_at)


def read_place(typed: str) -> int:
    """The index in `PLACES` that a word, or the start of one, stands for."""
    start = typed.strip().lower()
    for word, place in _WORDS.items():
        if start and word.startswith(start):
            return place
    raise OptionError(f"{quoted(typed)} is not a place at the table: say me, left, across or right")
