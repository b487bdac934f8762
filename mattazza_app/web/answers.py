"""The JSON that the browser gets. It is built from positions and from what the human may see of a record."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

from mattazza_app.table.bots import HUMAN, Seats, changes
from mattazza_app.table.records import human_seat, last_round, own_seat
from mattazza_app.table.saves import SavedMatch, checked, next_rung, opponent_names, read_saves, tallies
from mattazza_app.table.table import Position, Table
from mattazza_app.table.words import Words, rules_text
from mattazza_app.web.lobby import UPLOAD_BYTES, Lobby, Opponents
from mattazza_env import deals
from mattazza_env.coach.results import plain
from mattazza_env.game import Round
from mattazza_env.record.model import Record
from mattazza_env.render.scene import Scene
from mattazza_env.rules import PRESETS, Rules
from mattazza_env.support.checks import check_integer, listing
from mattazza_env.support.names import printable, shorten, tell_apart
from mattazza_env.view import View

Json: TypeAlias = dict[str, Any]

_COMPASS = ("South", "West", "North", "East")
_LONGEST_NAME = 24
_CHECKED_SAVES = 30
"""So many saves of each list are checked card by card. Damage in an older one shows when it is opened."""


def lobby(lobby: Lobby, finished: int, opponent: str | None) -> Json:
    """Lists every unfinished match, and the latest `finished` ones, against one `opponent` if that is given."""
    opponents, (saves, damaged) = lobby.opponents, read_saves(lobby.folder)
    opponents.refresh()
    against, record = opponent_names(saves), tallies(saves)
    in_play = [save for save in saves if not (save.is_over or save.outcome)]
    ended = [save for save in saves if (save.is_over or save.outcome) and opponent in (None, against[save.id])]
    availability = functools.cache(lambda bots: _availability(bots, opponents))
    matches = [
        _saved_match(save) | availability(save.bots) | {"opponent": against[save.id]}
        for group in (in_play, ended[:finished])
        for save in (*checked(group[:_CHECKED_SAVES], damaged), *group[_CHECKED_SAVES:])
    ]
    players = []
    for level, (name, label) in enumerate(zip(opponents.listed, short_names(opponents.listed), strict=True), 1):
        rung = opponents.ladder.get(name)
        about = rung.about if rung else "Your own, from the command line."
        players.append({"name": name, "label": label, "about": about, "level": rung and level})
    return {
        "players": players,
        "default": [*opponents.extras, next_rung(record)][0],
        "suggested": next_rung(record),
        "record": [asdict(tally) for tally in record],
        "presets": {name: asdict(rules) for name, rules in PRESETS.items()},
        "matches": matches,
        "finished": sum(save.id not in damaged for save in ended),
        "damaged": [{"id": id, "reason": printable(reason)} for id, reason in damaged.items()],
        "upload_bytes": UPLOAD_BYTES,
    }


def _saved_match(save: SavedMatch) -> Json:
    return _rules(save.rules) | {
        "id": save.id,
        "played_at": save.played_at.isoformat(timespec="seconds"),
        "you": save.bots.index(None) if None in save.bots else None,
        "names": [printable(bot.name) if bot else HUMAN for bot in save.bots],
        "round": save.round,
        "game_points": save.game_points,
        "out_at": save.rules.out_at,
        "winners": save.winners if save.is_over else None,
        "outcome": save.outcome,
        "is_practice": save.is_practice,
    }


@functools.cache
def _rules(rules: Rules) -> Json:
    return {"rules": asdict(rules), "rules_text": rules_text(rules)}


def _availability(saved: Seats, opponents: Opponents, loaded: Seats | None = None) -> Json:
    """Whether a match's bots can play on this server. `players` would start another match against the same ones."""
    here = list(map(opponents.find, saved))
    names = [bot and printable(found.name if found else bot.spec) for bot, found in zip(saved, here, strict=True)]
    obstacle = None if loaded else opponents.obstacle(saved)
    return {"players": names, "obstacle": obstacle, "warnings": changes(saved, loaded or here)}


def table(table: Table, lobby: Lobby, steps: Iterable[Position] = ()) -> Json:
    """Call this inside `table.held()`."""
    return {
        **_match(table.id, table.record()),
        **_availability(table.bots, lobby.opponents, None if table.is_over else table.loaded_bots),
        "version": table.version,
        "is_practice": table.is_practice,
        "steps": [position(step) for step in steps],
        "position": position(table.position),
        "round_end": (end := table.round_end) and position(end),
        "your_turn": table.is_your_turn,
        "can_undo": table.can_undo,
        "can_skip": table.can_skip,
    }


def record(id: str, lobby: Lobby) -> Json:
    record, recorded, place = lobby.record(id), lobby.recorded_bots(id), lobby.place(id)
    lobby.opponents.refresh()
    practice = [_practice_note(recorded, lobby.practice_bots(recorded, seat)) for seat in range(4)]
    return _match(id, record) | {"file": place and place._asdict(), "pack": record.pack, "practice": practice}


def _practice_note(recorded: Seats, playing: Seats) -> str:
    names = listing(list(dict.fromkeys(printable(bot.name) for bot in playing if bot)))
    has_changed = changes(recorded, playing) and " These are not the players that the match had."
    return f"Practice against {names}.{has_changed or ''}"


def _match(id: str, record: Record) -> Json:
    you, near, names = human_seat(record), own_seat(record) or 0, short_names(record.players)
    labels = tell_apart(names, [HUMAN if seat == you else _COMPASS[(seat - near) % 4] for seat in range(4)])
    words = Words(labels, you, record.rules.out_at)
    return _rules(record.rules) | {
        "id": id,
        "you": you,
        "near": near,
        "names": names,
        "labels": labels,
        "first_round": record.first_round,
        "last_round": last_round(record),
        "rounds": [_round(round, words) for round in record.rounds],
        "known_seats": [0, 1, 2, 3] if record.seat is None else [record.seat],
        "result": _result(record, words) if record.is_over else None,
    }


def short_names(names: Sequence[str]) -> list[str]:
    """Names that fit a label. A narrow screen cuts off their ends, so long ones start near where they differ."""

    def short(name: str) -> str:
        starts = (os.path.commonprefix([name, other]) for other in names if other != name)  # noqa: RUF071
        shared = max(map(len, starts), default=0)
        if len(name) <= 12 or shared <= 6:
            return shorten(printable(name), _LONGEST_NAME, len)
        start = next((at for at in range(shared - 2, shared - 7, -1) if name[at - 1] in "-_/: "), shared - 4)
        return shorten(printable(f"…{name[start:]}"), _LONGEST_NAME, len)

    return list(map(short, names))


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
    round, near = record.all_rounds[number - record.first_round], own_seat(record) or 0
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
