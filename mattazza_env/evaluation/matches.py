"""Blocks of whole matches for evaluations, with any four players at each table."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import ROUND_END, close_round, scorers, way_lost
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.engine.scoreboards import read_scoreboards
from mattazza_env.engine.tables import new_tables, take_decisions
from mattazza_env.envs.match_loop import NOBODY, play_turns
from mattazza_env.errors import PlayerError
from mattazza_env.game import Game
from mattazza_env.players.checks import RowError
from mattazza_env.players.player import Memories, Player
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.support.checks import check_integer
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import Views

MOST_CARDS = 40 * MAX_ROUNDS


class OutOfTimeError(BaseException):
    """A deadline has passed. It is no `Exception`, so that it is never taken for the fault of a player."""


@kernel
def play_cards(
    tables: Array, rows: Array, cards: Array, players: Array, waiting: Array, earned: Array, plays: Array, log: Array
) -> None:
    """Play a legal card at each of `rows`, and go on to that table's next decision.

    `players[row, seat]` is each seat's player, and `waiting[row]` becomes the one to ask next. `earned[row, seat, way]`
    counts game points and `plays[row]` cards. `log[row]` gets those cards, unless it has no columns.
    """
    for place in range(len(rows)):
        row, card = rows[place], cards[place]
        table = tables[row]
        while True:
            if log.shape[1]:
                log[row, plays[row]] = card
            plays[row] += 1
            play_card(table, card)
            if round_is_over(table.public) and _count_and_close(table, earned, row) != ROUND_END:
                waiting[row] = NOBODY
                break
            legal = legal_now(table)
            if count(legal) > 1:
                waiting[row] = players[row, table.public.turn]
                break
            card = lowest(legal)


@inline
def _count_and_close(table: Table, earned: Array, row: int) -> int:
    seats, way = scorers(table.public), way_lost(table.public)
    for seat in range(4):
        earned[row, seat, way] += seats >> seat & 1
    return close_round(table, MAX_ROUNDS)


GROUPS_A_BLOCK = 128
"""The deals in a block, unless the players ask for another `batch_size`."""
MOST_TABLES = 65_536


@dataclass(frozen=True)
class Block:
    """Matches that are played as one batch. Match `row` has the deals of `Game(rules, seed, table=tables[row])`."""

    rules: Rules
    seed: int
    tables: range
    seating: Array
    """int64[matches, 4]: each seat's place in the list of players."""
    rotation: int
    """Tells apart the blocks that play the same deals, so that their players draw different random numbers."""
    keep_cards: bool = False
    rounds: int | None = None
    """Cuts the matches short after this many."""
    replace_illegal: bool = False
    """Whether an illegal or unreadable card is replaced by a random legal one, instead of raising."""
    deadline: float = math.inf
    """By `time.monotonic`, which all processes share. After it, playing the block raises `OutOfTimeError`."""


@dataclass(frozen=True)
class Outcomes:
    """How the matches of a block ended."""

    block: Block
    earned: Array
    """[matches, seat, way]: the game points that each seat got, by cause: `NO_TRICK` or `MOST_POINTS`."""
    cards: list[bytes]
    """Each match's cards in order of play, if the block keeps them."""
    replaced: Array
    """[players]: how many illegal cards of each player were replaced."""

    @property
    def truncated(self) -> Array:
        """bool[matches]: cut short at the limit of rounds. Nobody wins such a match."""
        return ~read_scoreboards(self.earned.sum(axis=2), self.block.rules).over & (self.block.rounds is None)

    @property
    def won(self) -> Array:
        """bool[matches, seat]. In a single round, a seat wins by getting no game point."""
        if self.block.rounds is not None:
            return np.asarray(self.earned.sum(axis=2) == 0)
        return read_scoreboards(self.earned.sum(axis=2), self.block.rules).won

    def game(self, row: int) -> Game:
        """A match as it ended, replayed from its cards."""
        game = Game(self.block.rules, self.block.seed, table=self.block.tables[row])
        for card in self.cards[row]:
            game.play(card)
        return game


def play_block(players: Sequence[Player], block: Block, check_in: Callable[[], None] = lambda: None) -> Outcomes:
    """Play the matches to their ends. `check_in` is called before each question, and may raise to stop them."""
    size = len(block.tables)
    tables = new_tables(block.rules, block.seed, np.array(block.tables))
    seating = np.array(block.seating, np.int64, order="C")
    waiting = seating[np.arange(size), tables["public"]["turn"]]
    earned, plays = np.zeros((size, 4, 2), np.int8), np.zeros(size, np.int64)
    replaced = np.zeros(len(players), np.int64)
    log = np.empty((size, MOST_CARDS if block.keep_cards else 0), np.uint8)
    memories = Memories()
    keys = np.array([derive_seed(block.seed, "players", table, block.rotation) for table in block.tables], np.uint64)

    def question(rows: Array) -> tuple[Views, Array]:
        check_in()
        if time.monotonic() > block.deadline:
            raise OutOfTimeError
        views, seeds = take_decisions(tables, rows, keys)
        return memories.attach(views, rows), seeds

    def play(rows: Array, cards: Array) -> None:
        play_cards(tables, rows, cards, seating, waiting, earned, plays, log)
        if block.rounds is not None:
            waiting[tables["round"] >= block.rounds] = NOBODY

    try:
        play_turns(players, waiting, question, play, replaced=replaced if block.replace_illegal else None)
    except RowError as fault:
        table, match = tables[fault.row], f"Game('{block.rules}', seed={block.seed}, table={block.tables[fault.row]})"
        where = f"It sat in seat {table['public']['turn']}, in round {table['round'] + 1} of {match}"
        raise PlayerError(f"{fault}\n{where}") from fault.__cause__
    kept = [log[row, : plays[row]].tobytes() for row in range(size) if block.keep_cards]
    return Outcomes(block, earned, kept, replaced)


def block_size(players: Iterable[Player]) -> int:
    """The matches in a block. It ignores the number of workers, so that the players' batches never depend on it."""
    sizes = [(player.name, player.batch_size) for player in players if player.batch_size is not None]
    checked = (check_integer(f"the batch_size of {name}", size, 1, MOST_TABLES) for name, size in sizes)
    return min(checked, default=GROUPS_A_BLOCK)


def _spans(groups: int, size: int, first: int | None, start: int) -> Iterator[range]:
    """Ranges of `size` deals. With `first`, they start at that size and double, for a caller that may stop early."""
    while start < groups:
        span = range(start, min(start + min(max(first or size, start), size), groups))
        start = span.stop
        yield span


def order_of_play(seat: int, rules: Rules) -> list[int]:
    """The four seats, starting from this one."""
    return [(seat + place * (1 if rules.direction == "clockwise" else -1)) % 4 for place in range(4)]


def duplicate_blocks(
    rules: Rules,
    seed: int,
    groups: int,
    replace_illegal: bool = False,
    size: int = GROUPS_A_BLOCK,
    *,
    first: int | None = None,
    measured: int = 1,
    opponents: int = 1,
    rounds: int | None = None,
    start: int = 0,
) -> list[Block]:
    """Blocks in which a player has one seat, the block's `rotation`, and its opponents have the others.

    The `measured` players come first in the list of players, and then one opponent, or three in order of play. All of
    them finish each span of deals before the next begins. No block holds a deal twice: a player that saw it from two
    seats in one batch could look at the other hand. The deals are numbered from `start` up to `groups`.
    """
    seatings = []
    for number, seat in np.ndindex(measured, 4):
        seating = np.empty((min(size, groups), 4), np.int64)
        seating[:, order_of_play(seat, rules)] = [number, *(measured + place % opponents for place in range(3))]
        seatings.append((seat, seating))
    return [
        Block(rules, seed, tables, seating[: len(tables)], seat, True, rounds, replace_illegal)
        for tables in _spans(groups, size, first, start)
        for seat, seating in seatings
    ]
