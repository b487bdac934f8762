"""Finding a match, a seat and a decision in records, and setting up practice from there."""

from collections.abc import Iterator
from pathlib import Path

from mattazza_app.table import NoSuchMatchError, TableError
from mattazza_app.table.bots import HUMAN, Bot, Seats
from mattazza_app.table.saves import SaveFile, saved_matches
from mattazza_env.errors import OptionError, RecordError
from mattazza_env.game import Game, OpenRound
from mattazza_env.record.files import RecordText, split_records
from mattazza_env.record.model import Record
from mattazza_env.search.determinization import guess_hands
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import check_seed, derive_seed
from mattazza_env.view import View

STAND_IN = "heuristic"
"""Plays a seat of a practice match for which the record names no known player."""


def last_played() -> Path:
    """The saved match in which the human last played a card."""
    for saved in saved_matches():
        if any(seat == saved.save.seat for seat, _ in saved.save.record.all_rounds[0].plays):
            return SaveFile.named(saved.id).path
    raise NoSuchMatchError("you have not played a match yet: give a record, or start one with `mattazza play`")


def numbered_matches(file: Path, at_least: int = 1) -> Iterator[tuple[int, RecordText]]:
    """A file's matches, counting from 1. They are not parsed yet, so that a bad one does not block the others."""
    count = 0
    for count, text in enumerate(split_records(file), 1):
        yield count, text
    if count < at_least:
        holds = f"{count:,} match{'es' * (count > 1)}, so there is no match {at_least:,}" if count else "no match"
        raise RecordError(f"{printable(str(file))} holds {holds}")


def match_text(file: Path, wanted: int) -> RecordText:
    return next(text for number, text in numbered_matches(file, wanted) if number == wanted)


def pick_match(file: Path, wanted: int) -> Record:
    return match_text(file, wanted).read()


def human_seat(record: Record) -> int | None:
    return record.players.index(HUMAN) if record.players.count(HUMAN) == 1 else None


def own_seat(record: Record) -> int | None:
    """The record's main seat, if it has one: the only known hand, the human's, or the one an evaluation measured."""
    measured = {str(seat): seat for seat in range(4)}.get(record.tags.get("measured", ""))
    return next((seat for seat in (record.seat, human_seat(record), measured) if seat is not None), None)


def last_round(record: Record) -> int:
    return record.first_round + len(record.all_rounds) - 1


def decision_in(record: Record, seat: int | None, round: int | None, trick: int | None) -> View:
    """A seat's turn in a trick; by default, the turn at which the record stops."""
    seat = own_seat(record) if seat is None else seat
    last = last_round(record)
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


def game_at(record: Record, seat: int, round: int, plays: int, seed: int | None = None) -> Game:
    """The match after so many plays of a round, for `seat` to play on. Later deals are new; hidden hands, guessed."""
    view, seed = record.view(seat, round=round, plays=plays), check_seed(seed)
    if not view.hand:
        raise TableError(f"seat {seat} has no card left to play at that point of round {round}")
    held = record.hands(round=round, plays=plays) or guess_hands(view, derive_seed(seed, "hands"))
    dealt = tuple(tuple(sorted((*held[each], *(card for by, card in view.plays if by == each)))) for each in range(4))
    return Record(
        rules=record.rules,
        rounds=record.rounds[: round - record.first_round],
        open_round=OpenRound(view.dealer, dealt, view.plays, view.game_points),
        seed=seed,
    ).to_game()


def practice_bots(known: Seats, seat: int, stand_in: Bot) -> Seats:
    """The opponents of a human in `seat`. A seat with no `known` bot gets the one that the human replaces, if any."""
    return tuple(None if each == seat else bot or known[seat] or stand_in for each, bot in enumerate(known))
