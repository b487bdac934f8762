"""The `starts` of `BatchEnv`: from scoreboards, games, records and record files to an array of START."""

import os
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import Card
from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_now, play_card
from mattazza_env.engine.tables import ONLY_ROW, new_tables
from mattazza_env.envs.starts import one_start, set_up
from mattazza_env.errors import DealError, MattazzaError, OptionError
from mattazza_env.game import Game
from mattazza_env.record.files import read_records
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.view import View

_Text: TypeAlias = str | os.PathLike[str]
StartsLike: TypeAlias = _Text | Iterable[Sequence[int] | Array | Game | Record | tuple[Record, int, int] | _Text] | None

_SCOREBOARDS = re.compile(r"[0-9\s,-]*")
_SCOREBOARD = re.compile(r"[0-9]{1,9}(-[0-9]{1,9}){3}")
_KINDS = "a scoreboard of four game points, a Game, a Record, a (record, round, plays) or a record file's path"


def check_starts(starts: StartsLike, rules: Rules, skip_forced: bool) -> Array | None:
    """With `skip_forced`, each position comes back at its next decision."""
    if starts is None:
        return None
    starts = _without_array(starts)
    if isinstance(starts, str | os.PathLike):
        items: dict[str, object] = {"starts": starts}
    elif isinstance(starts, Iterable) and not isinstance(starts, Mapping | Set | bytes):
        items = {f"starts[{place}]": item for place, item in enumerate(starts)}
    else:
        raise OptionError(f"starts must be text, a path or a list, such as [game], not {reprlib.repr(starts)}")
    if not items:
        raise OptionError(f"starts is empty: each item is {_KINDS}")
    found = []
    for name, item in items.items():
        try:
            found.append(_read(_without_array(item), rules))
            if skip_forced and not _skip_forced_cards(found[-1], _spare_table(rules)).all():
                raise DealError("every card left in the round is forced, so skip_forced leaves no decision in it")
        except MattazzaError as error:
            raise type(error)(f"{name}: {error}") from None
    return np.concatenate(found)


def _without_array(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _read(item: Any, rules: Rules) -> Array:
    match item:
        case str() if _SCOREBOARDS.fullmatch(item):
            return np.concatenate([_read_scoreboard(text.strip(), rules) for text in item.split(",")])
        case str() | os.PathLike():
            return _read_file(item, rules)
        case Game():
            _check_rules(item, rules)
            if item.is_over:
                raise DealError("the match is over: undo() takes a game back to a decision")
            return _position(item.view(), item.hands)
        case Record():
            return _where_it_stops(item, rules)
        case (Record() as record, round, plays):
            _check_rules(record, rules)
            return _position(record.view(round=round, plays=plays), record.hands(round=round, plays=plays))
        case (Record(), *_):
            pass
        case Sequence():
            return one_start(deals.check_game_points(item, rules))
    raise OptionError(f"a start is {_KINDS}, not {reprlib.repr(item)}")


def _read_scoreboard(text: str, rules: Rules) -> Array:
    if not _SCOREBOARD.fullmatch(text):
        raise OptionError(f"write each scoreboard as four game points, as in '4-4-0-0,3-3-3-3', not as {text!r}")
    return one_start(deals.check_game_points([int(points) for points in text.split("-")], rules))


def _read_file(path: _Text, rules: Rules) -> Array:
    """A finished match stands for all its decisions, and an unfinished one for the position where it stops."""
    found = []
    for number, record in enumerate(read_records(path), 1):
        try:
            found.append(_every_decision(record, rules) if record.is_over else _where_it_stops(record, rules))
        except MattazzaError as error:
            raise type(error)(f"{os.fspath(path)}, match {number}: {error}") from None
    if not found:
        raise OptionError(f"{os.fspath(path)} holds no record")
    return np.concatenate(found)


def _every_decision(record: Record, rules: Rules) -> Array:
    _check_rules(record, rules)
    rounds = [
        one_start(round.game_points_before, round.dealer, round.hands, [card for _, card in round.plays])
        for round in record.rounds
    ]
    lengths = [len(round.plays) for round in record.rounds]
    starts = np.repeat(np.concatenate(rounds), lengths)
    starts["plays"] = np.concatenate([np.arange(length) for length in lengths])
    _skip_forced_cards(skipped := starts.copy(), _spare_table(rules))
    decisions: Array = starts[skipped["plays"] == starts["plays"]]
    return decisions


def _where_it_stops(record: Record, rules: Rules) -> Array:
    _check_rules(record, rules)
    if record.is_over:
        raise DealError(
            "the match is over: give (record, round, plays) for one of its positions, or the path of its file for "
            "all its decisions"
        )
    if record.open_round is None:
        return one_start(record.game_points, record.to_game().dealer)
    return _position(record.view(), record.hands())


def _position(view: View, hands: Sequence[Sequence[Card]] | None) -> Array:
    """`hands` are what the seats hold now."""
    if hands is None:
        raise DealError(f"a start needs every hand, but the record has only that of seat {view.seat} in this round")
    if not any(hands):
        raise DealError(f"the round is over after {len(view.plays)} plays: give fewer, or the next round with 0")
    dealt = [[*hand, *(card for by, card in view.plays if by == seat)] for seat, hand in enumerate(hands)]
    return one_start(view.game_points, view.dealer, dealt, [card for _, card in view.plays])


def _check_rules(match: Game | Record, rules: Rules) -> None:
    if match.rules != rules:
        raise OptionError(f"the match has the rules '{match.rules}', but the environment has '{rules}'")


def _spare_table(rules: Rules) -> Array:
    return new_tables(rules, 0, ONLY_ROW)


@kernel
def _skip_forced_cards(starts: Array, spare: Array) -> Array:
    """Add to each start the cards that are forced from there, and say which starts then stand at a decision."""
    table, decides = spare[0], np.empty(len(starts), np.bool_)
    for row in range(len(starts)):
        start = starts[row]
        set_up(table, start)
        while count(legal_now(table)) == 1:
            start.cards[start.plays] = card = lowest(legal_now(table))
            start.plays += 1
            play_card(table, card)
        decides[row] = legal_now(table) != 0
    return decides
