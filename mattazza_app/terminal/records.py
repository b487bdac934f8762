"""Finding a match, a seat and a decision in records."""

from pathlib import Path

from mattazza_app.table.errors import NoSuchMatchError
from mattazza_app.table.saves import SaveFile, saved_matches
from mattazza_app.table.table import HUMAN
from mattazza_env.errors import OptionError, RecordError
from mattazza_env.record.model import Record
from mattazza_env.view import View


def last_played() -> Path:
    """The saved match in which the human last played a card."""
    for saved in saved_matches():
        if any(seat == saved.save.seat for seat, _ in saved.save.record.all_rounds[0].plays):
            return SaveFile.named(saved.id).path
    raise NoSuchMatchError("you have not played a match yet: give a record, or start one with `mattazza play`")


def own_seat(record: Record) -> int | None:
    """The seat whose record this is, if it tells."""
    if record.seat is None and record.players.count(HUMAN) == 1:
        return record.players.index(HUMAN)
    return record.seat


def decision_in(record: Record, seat: int | None, round: int | None, trick: int | None) -> View:
    """A seat's turn in a trick; by default, the turn at which the record stops."""
    seat = own_seat(record) if seat is None else seat
    last = record.first_round + len(record.all_rounds) - 1
    if round is None and trick is None:
        if record.open_round is None:
            raise RecordError("the record stops with nobody to play: pick a decision with --round and --trick")
        if not (view := record.view(seat)).legal_cards:
            raise RecordError(f"the record stops at the turn of seat {view.turn}, not of seat {view.seat}")
        return view
    if seat is None:
        raise OptionError("say whose decision it is, with --seat")
    wanted = (round or last, seat, trick or 1)
    turns = [(number, view) for number, view, _ in record.moves()]
    if record.open_round is not None and (view := record.view()).legal_cards:
        turns.append((last, view))
    for number, view in turns:
        if (number, view.seat, len(view.tricks) + 1) == wanted:
            return view
    raise RecordError("in round {}, the record has no turn of seat {} in trick {}".format(*wanted))
