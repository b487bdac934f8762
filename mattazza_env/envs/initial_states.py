"""Initial states of episodes: the `options` of `reset`, and the `starts` of a `BatchEnv`."""

import os
import re
import reprlib
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import Card, to_bitboard
from mattazza_env.engine.chance import Key, below, draw, random_card
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import RANDOM_DEALER, start_match
from mattazza_env.engine.play import legal_now, play_card, turn, unplayed
from mattazza_env.engine.tables import ONLY_ROW, new_tables
from mattazza_env.errors import DealError, MattazzaError, OptionError
from mattazza_env.game import Game
from mattazza_env.record.files import read_records
from mattazza_env.record.model import Record
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.support.checks import listing
from mattazza_env.view import View

START = np.dtype(
    [
        ("hands", np.int64, 4),  # as dealt; all empty for a shuffle, and only the played cards for an endgame
        ("cards", np.int8, 40),  # in order of play
        ("game_points", np.int8, 4),
        ("dealer", np.int8),  # or RANDOM_DEALER
        ("plays", np.int8),  # how many of the cards are played already; never all of a round
    ],
    align=True,
)
"""Kernels take a list of starts as an array of these, or as None for a new match."""

_NAMES = ("hands", "dealer", "game_points")
_NO_GAME_POINTS = np.zeros(4, np.int8)
_WHICH_START, _WHICH_DEAL = MAX_ROUNDS + 1, MAX_ROUNDS + 2
"""The random counters for an episode's start and an endgame's deal. The lower ones are for its dealer and rounds."""


@runtime_checkable
class _Endgame(Protocol):
    """The part of `Endgame` that is used here. That class imports this module, so it cannot be imported."""

    @property
    def rules(self) -> Rules: ...

    def as_start(self) -> Array: ...


def one_start(
    game_points: Sequence[int],
    dealer: int = RANDOM_DEALER,
    hands: Iterable[Iterable[Card]] | None = None,
    cards: Sequence[Card] = (),
) -> Array:
    """START[1], from values that are checked already."""
    start = np.zeros(1, START)
    start["game_points"], start["dealer"], start["plays"] = game_points, dealer, len(cards)
    start["cards"][0, : len(cards)] = cards
    if hands is not None:
        start["hands"] = [to_bitboard(hand) for hand in hands]
    return start


def check_reset_options(options: Mapping[str, Any] | None, rules: Rules) -> Array | None:
    """The start that the `options` of `reset` ask for."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise OptionError(f"options must be a dict with any of {listing(_NAMES)}, not {options!r}")
    # Not an error: wrappers pass their own options through, and PettingZoo's API test passes junk.
    if unknown := [repr(name) for name in options if name not in _NAMES]:
        warnings.warn(f"reset() ignores {listing(unknown)}: its options are {listing(_NAMES)}", stacklevel=4)
    hands, dealer, game_points = map(options.get, _NAMES)
    board = (0, 0, 0, 0) if game_points is None else deals.check_game_points(game_points, rules)
    if dealer is None and hands is not None:
        dealer = deals.seated(board, rules)[0]
    return one_start(
        board,
        RANDOM_DEALER if dealer is None else deals.check_dealer(dealer, board, rules),
        None if hands is None else deals.check_hands(hands, board, rules),
    )


@inline
def set_up(table: Table, start: Any) -> None:
    """The round of a start counts as the episode's first, so that the rewards from there sum to the outcome."""
    start_match(table, start.game_points, start.dealer)
    if start.hands[0] | start.hands[1]:  # at most one seat has left
        for seat in range(4):
            table.hands[seat] = start.hands[seat]
    for place in range(start.plays):
        play_card(table, start.cards[place])
    if not table.hands[turn(table.public)]:
        key, attempt = draw(draw(table.key, table.episode), _WHICH_DEAL), 0
        while not _deal_unplayed(table, draw(key, attempt)):  # rejection sampling, so the deals that fit are uniform
            attempt += 1


@inline
def _deal_unplayed(table: Table, key: Key) -> bool:
    """Shuffle the unplayed cards into equal hands. Gives up as soon as a seat gets a suit in which it is void."""
    public = table.public
    cards = unplayed(public)
    size = count(cards) // public.players
    for seat in range(4):
        table.hands[seat] = 0
        for _ in range(size * (public.seated >> seat & 1)):
            card = random_card(cards, draw(key, count(cards)))
            if public.voids[seat] >> card // 10 & 1:
                return False
            cards ^= 1 << card
            table.hands[seat] |= 1 << card
    return True


@inline
def start_episode(table: Table, starts: Array | None) -> None:
    """Start the table's current episode from one of `starts`, drawn by its key and that episode alone."""
    if starts is None:
        start_match(table, _NO_GAME_POINTS, RANDOM_DEALER)
    else:
        set_up(table, starts[below(draw(draw(table.key, table.episode), _WHICH_START), len(starts))])


@kernel
def start_episodes(tables: Array, rows: Array, starts: Array | None) -> None:
    for row in rows:
        start_episode(tables[row], starts)


_Text: TypeAlias = str | os.PathLike[str]
_Start: TypeAlias = Sequence[int] | Array | Game | Record | tuple[Record, int, int] | _Endgame | _Text
StartsLike: TypeAlias = _Text | Iterable[_Start] | None

_SCOREBOARDS = re.compile(r"[0-9\s,-]*")
_SCOREBOARD = re.compile(r"[0-9]{1,9}(-[0-9]{1,9}){3}")
_KINDS = "a scoreboard of four game points, a Game, a Record, a (record, round, plays), an Endgame or a file's path"


def check_starts(starts: StartsLike, rules: Rules, skip_forced: bool) -> Array | None:
    """`starts` as a START array. With `skip_forced`, each position is advanced to its next decision."""
    if starts is None or (isinstance(starts, np.ndarray) and starts.dtype == START):  # checked already
        return starts
    starts = starts.tolist() if isinstance(starts, np.ndarray) else starts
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
            found.append(_read(item, rules))
            if skip_forced and not _skip_forced_cards(found[-1], new_tables(rules, 0, ONLY_ROW)).all():
                raise DealError("every card left in the round is forced, so skip_forced leaves no decision in it")
        except MattazzaError as error:
            raise type(error)(f"{name}: {error}") from None
    return np.concatenate(found)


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
        case _Endgame():
            _check_rules(item, rules)
            return item.as_start()
        case np.ndarray():
            return _read(item.tolist(), rules)
        case Sequence() if not any(isinstance(part, Record) for part in item):
            return one_start(deals.check_game_points(item, rules))
    raise OptionError(f"a start is {_KINDS}, not {reprlib.repr(item)}")


def _read_scoreboard(text: str, rules: Rules) -> Array:
    if not _SCOREBOARD.fullmatch(text):
        raise OptionError(f"write each scoreboard as four game points, as in '4-4-0-0,3-3-3-3', not as {text!r}")
    return one_start(deals.check_game_points([int(points) for points in text.split("-")], rules))


def _read_file(path: _Text, rules: Rules) -> Array:
    """Every decision of the file's finished matches, and the last position of each unfinished one."""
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
    _skip_forced_cards(skipped := starts.copy(), new_tables(rules, 0, ONLY_ROW))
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
    return one_start(view.game_points, view.dealer, deals.as_dealt(hands, view.plays), [card for _, card in view.plays])


def _check_rules(match: Game | Record | _Endgame, rules: Rules) -> None:
    if match.rules != rules:
        raise OptionError(f"the match has the rules '{match.rules}', but the environment has '{rules}'")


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
