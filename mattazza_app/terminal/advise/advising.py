"""From the options of `mattazza advise` to a position and its ranking."""

from mattazza_app.table.records import last_round, own_seat
from mattazza_app.terminal.advise.real_table import YOU, RealRound
from mattazza_app.terminal.board import progress, show_position
from mattazza_app.terminal.cards import read_cards
from mattazza_app.terminal.hints import show_hint
from mattazza_app.terminal.ink import heading, say
from mattazza_app.terminal.seats import PLACES, read_place
from mattazza_env.coach.results import Hint
from mattazza_env.errors import DealError, OptionError, RecordError
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.view import View


def typed_round(
    rules: str | None, game_points: str | None, hand: str | None, played: str | None, leader: str | None
) -> RealRound:
    """As much of a round as the options tell."""
    round, first = RealRound(Rules.parse(rules)), None if leader is None else read_place(leader)
    if game_points is not None or hand is not None:
        round = round.with_game_points(game_points or "")
    if hand is not None:
        return round.with_position(read_cards(hand), read_cards(played or ""), first)
    return round if first is None else round.with_leader(first)


def your_turn(round: RealRound) -> View:
    view = round.view
    if round.is_over:
        raise DealError("the round is over: every card has been played")
    if view.turn != YOU:
        raise DealError(
            f"it is {PLACES[view.turn]}'s turn, not yours: add the missing cards to --played, or use --follow"
        )
    return view


def show_advice(view: View, hint: Hint) -> None:
    heading(f"Your turn, {progress(view)}")
    show_position(view)
    say()
    show_hint(hint)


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
