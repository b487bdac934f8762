"""The JSON that the browser gets. It is made from positions and from records that are fit to show, never a game."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TypeAlias

from mattazza_app.table.bots import changes
from mattazza_app.table.records import human_seat, last_round, own_seat
from mattazza_app.table.saves import HUMAN, SavedMatch, Seats, list_saves
from mattazza_app.table.table import Position, Table
from mattazza_app.table.words import Words, rules_text
from mattazza_app.web.ladder import Ladder
from mattazza_app.web.lobby import Lobby
from mattazza_app.web.uploads import UPLOAD_BYTES
from mattazza_env import deals
from mattazza_env.coach.results import plain
from mattazza_env.record.model import Record
from mattazza_env.render.scene import Scene
from mattazza_env.rounds import Round
from mattazza_env.rules import PRESETS
from mattazza_env.support.checks import check_integer
from mattazza_env.support.names import printable, shorten, tell_apart
from mattazza_env.view import View

Json: TypeAlias = dict[str, Any]

_COMPASS = ("South", "West", "North", "East")
_LONGEST_NAME = 24
_FINISHED_LISTED = 30


class Seating:
    """Whose side a record is seen from, and what its seats are called."""

    def __init__(self, record: Record) -> None:
        self.you = human_seat(record)
        self.near = own_seat(record) or 0
        self.names = [shorten(printable(name), _LONGEST_NAME, len) for name in record.players]
        compass = [HUMAN if seat == self.you else _COMPASS[(seat - self.near) % 4] for seat in range(4)]
        self.labels = tell_apart(self.names, compass)
        self.words = Words(self.labels, self.you, record.rules.out_at)


def lobby(lobby: Lobby) -> Json:
    matches, damaged = list_saves(lobby.folder, _FINISHED_LISTED)
    return {
        "players": [asdict(opponent) for opponent in lobby.ladder.opponents.values()],
        "default": lobby.ladder.default,
        "presets": {name: asdict(rules) for name, rules in PRESETS.items()},
        "matches": [_saved_match(match, lobby.ladder) for match in matches],
        "damaged": [{"id": save.id, "reason": printable(save.reason)} for save in damaged],
        "upload_bytes": UPLOAD_BYTES,
    }


def _saved_match(saved: SavedMatch, ladder: Ladder) -> Json:
    record = saved.save.record
    seating = Seating(record)
    return _opponents(saved.save.bots, ladder) | {
        "id": saved.id,
        "played_at": saved.played_at.isoformat(timespec="seconds"),
        "you": seating.you,
        "names": seating.names,
        "round": len(record.all_rounds),
        "game_points": record.game_points,
        "out_at": record.rules.out_at,
        "rules": asdict(record.rules),
        "rules_text": rules_text(record.rules),
        "winners": record.winners if record.is_over else None,
    }


def _opponents(saved: Seats, ladder: Ladder) -> Json:
    """How a match's bots stand with this server. `players` would start another match against the same ones."""
    here = [bot and ladder.find(bot) for bot in saved]
    names = [bot and printable(found.name if found else bot.spec) for bot, found in zip(saved, here, strict=True)]
    return {"players": names, "obstacle": ladder.obstacle(saved), "warnings": changes(saved, here)}


def table(table: Table, ladder: Ladder, steps: Iterable[Position] = ()) -> Json:
    """The caller holds the table."""
    return {
        **match(table.id, table.record()),
        **_opponents(table.bots, ladder),
        "version": table.version,
        "steps": [position(step) for step in steps],
        "position": position(table.position),
        "round_end": (end := table.round_end) and position(end),
        "your_turn": table.is_your_turn,
        "can_undo": table.can_undo,
        "can_skip": table.can_skip,
    }


def match(id: str, record: Record) -> Json:
    seating = Seating(record)
    return {
        "id": id,
        "rules": asdict(record.rules),
        "rules_text": rules_text(record.rules),
        "you": seating.you,
        "near": seating.near,
        "names": seating.names,
        "labels": seating.labels,
        "first_round": record.first_round,
        "last_round": last_round(record),
        "rounds": [_round(round, seating.words) for round in record.rounds],
        "known_seats": [0, 1, 2, 3] if record.seat is None else [record.seat],
        "result": _result(record, seating.words) if record.is_over else None,
    }


def _round(round: Round, words: Words) -> Json:
    scores = {name: getattr(round, name) for name in ("penalty_points", "tricks_won", "game_points", "losers")}
    seated = [seat for seat, hand in enumerate(round.hands) if hand]
    return scores | {"seated": seated, "verdict": words.verdict(round)}


def _result(record: Record, words: Words) -> Json:
    seed = None if record.seed is None else str(record.seed)  # JavaScript would round a number this big
    return {"winners": record.winners, "text": words.result(record.winners), "seed": seed}


def replay(record: Record, number: int) -> list[Json]:
    """A round before each card and after the last, with every hand that the record has."""
    check_integer("round", number, record.first_round, last_round(record))
    round, near = record.all_rounds[number - record.first_round], Seating(record).near
    positions = []
    for plays in range(len(round.plays) + 1):
        finished = round if isinstance(round, Round) and plays == len(round.plays) else None
        view, hands = record.view(near, round=number, plays=plays), record.hands(round=number, plays=plays)
        positions.append(position(Position(number, view, hands, finished)))
    return positions


def position(position: Position) -> Json:
    view, scene = position.view, Scene.of(position.view, position.hands, None)
    return {
        "round": position.round,
        "round_is_over": position.finished is not None,
        "tricks": deals.hand_size(len(view.seated)),
        "dealer": view.dealer,
        "turn": scene.turn,
        "seated": view.seated,
        "hands": plain(scene.hands),
        "hand_sizes": view.hand_sizes,
        "legal_cards": plain(view.legal_cards),
        "trick": plain(view.trick),
        "last_trick": _last_trick(view),
        "penalty_points": view.penalty_points,
        "tricks_won": view.tricks_won,
        "game_points": view.game_points,
    }


def _last_trick(view: View) -> Json | None:
    if not (tricks := view.tricks):
        return None
    return {"plays": plain(tricks[-1]), "taker": view.trick[0][0] if view.trick else view.turn}
