"""What `mattazza replay` shows: a match frame by frame, or the list of a file's matches."""

from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.table.records import last_round, match_text, numbered_matches, pick_match
from mattazza_env.cards import pack_named
from mattazza_env.deals import seated
from mattazza_env.errors import MattazzaError, RecordError
from mattazza_env.record.model import Record
from mattazza_env.render.scene import result, verdict
from mattazza_env.render.text import render_text
from mattazza_env.rounds import Round
from mattazza_env.support.checks import check_integer
from mattazza_env.support.names import printable


class _Frame(NamedTuple):
    round: int
    plays: int
    between_tricks: bool


class Replay:
    """A record, and a place in it."""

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
        colour = out.color_system is not None and out.encoding.startswith("utf")
        view = record.view(seat, round=number, plays=plays)
        table = render_text(view, hands, record.players, colour, pack=self._pack)
        lines = [f"Round {number}. {table}"]
        if isinstance(played := self._rounds[number], Round) and plays == len(played.plays):
            lines.append(verdict(played))
        if self.at_the_end:
            lines.append(f"End: {_outcome(record)}.")
        return Text.from_ansi("\n".join(lines))


class FileReplay:
    """The replay of one match of a file. A match that cannot be shown leaves its error, and the way to the others."""

    def __init__(self, file: Path, match: int, seat: int | None, round: int | None, pack: str | None) -> None:
        self._file, self._match, self._seat, self._pack = file, match, seat, pack
        self._replay: Replay | None = Replay(pick_match(file, match), seat, round, pack)
        self._fault = ""

    def move(self, step: int, unit: str) -> None:
        """As a `Replay` does, or by a "match"."""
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
    """Each deal and each finished trick, from the replay's place on."""
    out.print(replay.screen(), soft_wrap=True)
    while not replay.at_the_end:
        replay.move(1, "trick")
        out.print()
        out.print(replay.screen(), soft_wrap=True)


def print_matches(file: Path) -> None:
    """All of them, and then the error of the first that is bad."""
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
