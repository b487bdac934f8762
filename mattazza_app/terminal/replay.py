"""`mattazza replay`: a recorded match card by card, or the list of a file's matches."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import typer
from rich.console import Group
from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.table.records import last_round, match_text, numbered_matches, pick_match
from mattazza_app.table.words import Words
from mattazza_env.cards import pack_named
from mattazza_env.deals import seated
from mattazza_env.errors import MattazzaError, RecordError
from mattazza_env.game import Round
from mattazza_env.record.model import Record
from mattazza_env.render.scene import result
from mattazza_env.render.text import render_text
from mattazza_env.support.checks import check_integer
from mattazza_env.support.names import printable


class _Frame(NamedTuple):
    round: int
    plays: int
    between_tricks: bool


class Replay:
    """A record, and the current position in it."""

    def __init__(self, record: Record, seat: int | None, round: int | None, pack: str | None = None) -> None:
        self._record, self._seat, self._pack = record, seat, pack_named(pack or record.pack).name
        self._rounds = dict(enumerate(record.all_rounds, record.first_round))
        self._frames = [
            _Frame(number, plays, plays % len(seated(played.game_points_before, record.rules)) == 0)
            for number, played in self._rounds.items()
            for plays in range(len(played.plays) + 1)
        ]
        if seat is not None:
            record.view(seat)  # refuses, before anything is shown, a seat whose hand the record lacks
        first = record.first_round
        if round is not None:
            first = check_integer("--round", round, first, last_round(record))
        self._place = self._frames.index(_Frame(first, 0, True))

    @property
    def at_the_end(self) -> bool:
        return self._place == len(self._frames) - 1

    def move(self, step: int, unit: str) -> None:
        """Go on (1) or back (-1) to the next "card", "trick", "round" or "end"."""
        while 0 <= self._place + step < len(self._frames):
            self._place += step
            here = self._frames[self._place]
            if {"card": True, "trick": here.between_tricks, "round": here.plays == 0, "end": False}[unit]:
                return

    def screen(self) -> Text:
        record, (number, plays, _) = self._record, self._frames[self._place]
        # The record of one seat is shown from that seat throughout.
        seat = record.seat if self._seat is None else self._seat
        hands = record.hands(round=number, plays=plays) if seat is None else None
        view = record.view(seat, round=number, plays=plays)
        table = render_text(view, hands, record.players, out.is_terminal, pack=self._pack)
        lines = [f"Round {number}. {table}"]
        if isinstance(played := self._rounds[number], Round) and plays == len(played.plays):
            lines.append(Words([f"Seat {each}" for each in range(4)], None, record.rules.out_at).verdict(played))
        if self.at_the_end:
            lines.append(f"End: {_outcome(record)}.")
        return Text.from_ansi("\n".join(lines))


class FileReplay:
    """A replay that can move between a file's matches. For a match that cannot be read, it shows the error."""

    def __init__(self, file: Path, match: int, seat: int | None, round: int | None, pack: str | None) -> None:
        self._file, self._match, self._seat, self._pack = file, match, seat, pack
        self._replay: Replay | None = Replay(pick_match(file, match), seat, round, pack)
        self._fault = ""

    def move(self, step: int, unit: str) -> None:
        """Like `Replay.move`, with the extra unit "match"."""
        if unit == "match":
            if self._match + step >= 1:
                self._open(self._match + step)
        elif self._replay:
            self._replay.move(step, unit)
            self._fault = ""

    def _open(self, match: int) -> None:
        try:
            text = match_text(self._file, match)
            self._match, self._replay, self._fault = match, None, ""
            self._replay = Replay(text.read(), self._seat, None, self._pack)
        except MattazzaError as error:
            self._fault = str(error)

    def screen(self) -> Text:
        table = self._replay.screen() if self._replay else "It cannot be shown."
        return Text.assemble(f"Match {self._match}. ", table, (f"\n{self._fault}" if self._fault else "", "red"))


def print_through(replay: Replay) -> None:
    """Print each deal and each finished trick, from the current position on."""
    out.print(replay.screen(), soft_wrap=True)
    while not replay.at_the_end:
        replay.move(1, "trick")
        out.print()
        out.print(replay.screen(), soft_wrap=True)


def print_matches(file: Path) -> None:
    """List every match, then raise the error of the first that cannot be read."""
    faults = []
    for number, text in numbered_matches(file):
        try:
            record = text.read()
        except RecordError as error:
            faults.append(error)
            out.print(f"Match {number}: {error}", style="red", soft_wrap=True)
            continue
        players = ", ".join(printable(name) or f"seat {seat}" for seat, name in enumerate(record.players))
        out.print(f"Match {number}: {players}; {_outcome(record)}", soft_wrap=True)
    if faults:
        raise faults[0]


def _outcome(record: Record) -> str:
    if record.is_over:
        return f"{result(record.winners)} in round {last_round(record)}"
    return f"the record stops {'after' if record.open_round is None else 'in'} round {last_round(record)}"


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
    return sys.stdin.isatty() and out.is_interactive


def step_through(replay: FileReplay) -> None:
    """On a terminal each key acts at once, on a screen of its own. Otherwise each line of input is a key."""
    if at_a_terminal():
        with contextlib.suppress(EOFError, KeyboardInterrupt), out.screen() as screen:
            for _ in _steps(replay, _pressed_keys()):
                screen.update(Group(replay.screen(), Text(f"\n{_HELP}", "dim")))
        out.print(replay.screen(), soft_wrap=True)
        return
    out.print(_HELP.partition(";")[0], soft_wrap=True)
    for _ in _steps(replay, (line.strip() for line in sys.stdin)):
        out.print()
        out.print(replay.screen(), soft_wrap=True)


def _steps(replay: FileReplay, keys: Iterator[str]) -> Iterator[None]:
    """Yields whenever the screen must be drawn: at the start, and after each key that moves."""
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
