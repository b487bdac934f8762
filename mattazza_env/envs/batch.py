"""`BatchEnv`: many tables for self-play, stepped by one kernel that may run on several threads."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.episodes import EpisodeOptions, advance
from mattazza_env.engine.intrinsics import count, fetch_and_add, lowest, prefetch
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.play import legal_now, turn
from mattazza_env.engine.tables import facts_of, new_tables, tables_from, take_views
from mattazza_env.envs.initial_states import StartsLike, check_starts, start_episode, start_episodes
from mattazza_env.envs.options import not_dealt
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.cards import STATE_SIZE, check_dtype, write_state
from mattazza_env.observation.encodings import Encoding, check_encoding, for_each_encoding
from mattazza_env.players.checks import check_actions
from mattazza_env.players.player import Memories
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_flag, check_integer
from mattazza_env.support.seeds import fold_seed
from mattazza_env.view import Views

MAX_TABLES = 2**20
"""In a `BatchEnv` or a vector environment. That many float32 observations take 2 GB."""
NO_CARD = -1
"""In place of an action, for a table that is only to be observed."""

_ROWS_AHEAD = 4
"""Far enough for a prefetched row to arrive before it is written."""
_MIN_ROWS_PER_THREAD = 1024
"""Below this, waking a thread takes longer than the work."""
_CHUNK = 128
_NEXT, _STOP, _SLICE_WIDTH = 0, 1, 16
"""Each thread's slice of the tables is a row of int64: its next table, its end, and padding to fill cache lines."""


@functools.cache
def _slices(rows: int, threads: int) -> Array:
    slices, bounds = np.zeros((threads, _SLICE_WIDTH), np.int64), np.arange(threads + 1) * rows // threads
    slices[:, _NEXT], slices[:, _STOP] = bounds[:-1], bounds[1:]
    return slices


@functools.cache
def _executor(process: int, thread: int) -> ThreadPoolExecutor:
    """One for each thread, so that a slice stays in the same core's cache. A forked process needs its own.

    Numba's `parallel=True` is no alternative, because it kills forked children.
    """
    return ThreadPoolExecutor(1, f"mattazza-{thread}")


@inline
def _take_rows(slices: Array, thread: int) -> tuple[int, int]:
    """Claim a chunk of rows from the thread's own slice, or else steal one. The range is empty when none are left."""
    for offset in range(len(slices)):
        part = slices[(thread + offset) % len(slices)]
        start = fetch_and_add(part, _CHUNK)
        if start < part[_STOP]:
            return start, min(start + _CHUNK, part[_STOP])
    return 0, 0


@kernel
def first_illegal(legal: Array, actions: Array) -> int:
    for row in range(len(actions)):
        if not legal[row] >> actions[row] & 1:
            return row
    return -1


@for_each_encoding
def step_tables(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask, card_of = encoding.write_observation, encoding.write_mask, encoding.card_of

    def compiled(
        tables: Array, slices: Array, thread: int, actions: Array, payoffs: Array, single_round: bool,
        skip_forced: bool, starts: Array | None, legal: Array, seat: Array, observation: Array, action_mask: Array,
        rewards: Array, round_end: Array, match_end: Array, truncated: Array, state: Array | None,
    ) -> None:  # fmt: skip
        start, stop = _take_rows(slices, thread)
        while start < stop:
            for row in range(start, stop):
                prefetch(observation, row + _ROWS_AHEAD)
                prefetch(tables, row + _ROWS_AHEAD)
                table, card, events = tables[row], actions[row], 0
                if card != NO_CARD:
                    card = card_of(table.public, turn(table.public), table.hands[turn(table.public)], card)
                for other in range(4):
                    rewards[row, other] = 0
                # The first card of a round or an episode is never forced, so a step ends at most one round.
                while card != NO_CARD:
                    events = advance(table, card, payoffs, single_round, rewards[row])
                    card = lowest(legal_now(table)) if skip_forced and count(legal_now(table)) == 1 else NO_CARD
                if events & (TERMINATED | TRUNCATED):
                    table.episode += 1
                    start_episode(table, starts)
                round_end[row] = events & ROUND_END
                match_end[row] = events & (TERMINATED | TRUNCATED)
                truncated[row] = events & TRUNCATED
                seat[row] = mover = turn(table.public)
                legal[row] = write_mask(legal_now(table), action_mask[row])
                write_observation(table.public, mover, table.hands[mover], observation[row])
                if state is not None:
                    write_state(table, state[row])
            start, stop = _take_rows(slices, thread)

    return compiled


class Batch(NamedTuple):
    """What a step gives, with a row for each table. `torch.from_numpy` wraps any field without a copy."""

    seat: Array
    """int64[tables]: the seat to play."""
    observation: Array
    """[tables, OBSERVATION_SIZE], as that seat sees the table. Another encoding has its own size."""
    action_mask: Array
    """int8[tables, 40]: 1 for each legal card. With slots, int8[tables, 13]."""
    rewards: Array
    """float32[tables, 4]: the step's rewards, by seat number."""
    round_end: Array
    """bool[tables]: the step finished a round."""
    match_end: Array
    """bool[tables]: the step finished the episode. The first three fields already show the table's next one."""
    truncated: Array
    """bool[tables]: the episode finished only because it reached the limit of rounds."""
    state: Array | None
    """[tables, STATE_SIZE], with every hand in it; None unless the environment has `state=True`."""


class BatchEnv:
    """A batch of tables for self-play loops. Each step plays one card at every table, for whichever seat is to play.

    A table whose episode ends starts its next in the same step. With `skip_forced`, the environment plays every card
    that is the only legal one, so that each row is a decision. Results do not depend on `num_tables` or `threads`.

    With `starts`, every episode begins from one drawn from that list. An item is a scoreboard of four game points, a
    `Game`, a `Record`, a `(record, round, plays)`, an `Endgame` or a record file's path; docs/environments.md
    describes each.
    """

    def __init__(
        self,
        num_tables: int,
        *,
        rules: RulesLike = None,
        episode: str = "match",
        reward: str = "outcome",
        dtype: DTypeLike = np.float32,
        state: bool = False,
        skip_forced: bool = False,
        threads: int = 1,
        seed: int | None = None,
        encoding: str = "cards",
        starts: StartsLike = None,
    ) -> None:
        self._size = size = check_integer("num_tables", num_tables, 1, MAX_TABLES)
        self._options = options = EpisodeOptions.check(rules, episode, reward)
        dtype = check_dtype(dtype)
        self._skip_forced = check_flag("skip_forced", skip_forced)
        self._threads = min(check_integer("threads", threads, 1, 1024), max(size // _MIN_ROWS_PER_THREAD, 1))
        self._encoding = check_encoding(encoding)
        self._layout: list[tuple[tuple[int, ...], np.dtype[Any]] | None] = [
            ((size,), np.dtype(np.int64)),
            ((size, self._encoding.size), dtype),
            ((size, self._encoding.actions), np.dtype(np.int8)),
            ((size, 4), np.dtype(np.float32)),
            *[((size,), np.dtype(np.bool_))] * 3,
            ((size, STATE_SIZE), dtype) if check_flag("state", state) else None,
        ]
        self._seed = fold_seed(seed)
        self._starts = check_starts(starts, options.rules, self._skip_forced)
        self._tables: Array | None = None
        self._memories = Memories()
        self._legal = np.zeros(size, np.int64)
        """Each table's legal actions, as bits."""

    @property
    def num_tables(self) -> int:
        return self._size

    @property
    def rules(self) -> Rules:
        return self._options.rules

    def buffers(self) -> Batch:
        """Arrays to pass as `out`. Any others with the same shapes and types will do, such as pinned tensors' own."""
        return Batch._make(np.zeros(*field) if field else None for field in self._layout)

    def reset(self, seed: int | None = None, *, out: Batch | None = None) -> Batch:
        """Start a new episode at every table. Without a seed, the tables go on to their next episodes."""
        batch = self._checked(out)
        if seed is not None or self._tables is None:
            self._seed = self._seed if seed is None else fold_seed(seed)
            self._tables = new_tables(self.rules, self._seed, np.arange(self._size))
            self._memories = Memories()
        else:
            self._tables["episode"] += 1
        start_episodes(self._tables, np.arange(self._size), self._starts)
        return self._run(np.full(self._size, NO_CARD), batch)

    def step(self, actions: Any, *, out: Batch | None = None) -> Batch:
        """Play a card at every table. If any is refused, no table changes.

        The result is the caller's to keep. Passing an earlier one as `out` refills it instead, which is faster.
        """
        self._dealt()
        numbers, batch = check_actions(actions, self._size, self._encoding), self._checked(out)
        if (row := first_illegal(self._legal, numbers)) >= 0:
            raise IllegalMoveError(f"table {row}: {action_refusal(self._encoding, self.views([row])[0], numbers[row])}")
        return self._run(numbers, batch)

    def views(self, tables: Sequence[int] | Array | None = None) -> Views:
        """The view of the seat to play, at all tables or at those numbered, for `Player.choose_batch`.

        Each has that seat's `memory` for the episode, so give a player only the views of the seats that it plays.
        """
        rows = np.arange(self._size) if tables is None else np.asarray(tables)
        if rows.ndim != 1 or (
            rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= self._size)
        ):
            raise OptionError(f"tables must be a list of table numbers from 0 to {self._size - 1}")
        dealt, rows = self._dealt(), rows.astype(np.int64)
        return self._memories.attach(take_views(dealt, rows), rows, dealt["episode"][rows])

    def snapshot(self) -> Array:
        """Every table, with its hidden cards and future deals, as uint8[tables, bytes] for `restore`."""
        return self._dealt().view(np.uint8).reshape(self._size, TABLE.itemsize).copy()

    def restore(self, snapshot: Array, *, out: Batch | None = None) -> Batch:
        """Go back to a snapshot of an environment with the same size and rules. The rewards and flags are zero.

        A snapshot does not hold `starts`: the episodes to come repeat if this environment has the same. Nor does it
        hold what players remember: every memory starts empty.
        """
        batch = self._checked(out)
        shape = (self._size, TABLE.itemsize)
        if not isinstance(snapshot, np.ndarray) or snapshot.dtype != np.uint8 or snapshot.shape != shape:
            raise OptionError(f"a snapshot of {self._size} tables is a uint8 array of shape {shape}")
        tables = tables_from(facts_of(np.frombuffer(snapshot.tobytes(), TABLE)), self.rules)
        if tables is None or tables.tobytes() != snapshot.tobytes():
            raise OptionError(f"the snapshot is damaged, or was not taken under the rules '{self.rules}'")
        self._tables = tables
        self._memories = Memories()
        return self._run(np.full(self._size, NO_CARD), batch)

    def _dealt(self) -> Array:
        if self._tables is None:
            raise not_dealt()
        return self._tables

    def _checked(self, out: Batch | None) -> Batch:
        if out is None:
            return Batch._make(np.empty(*field) if field else None for field in self._layout)
        if not isinstance(out, Batch):
            raise OptionError(f"out must be a Batch, such as buffers() gives, not a {type(out).__name__}")
        for name, array, field in zip(Batch._fields, out, self._layout, strict=True):
            if field is None:
                if array is not None:
                    raise OptionError("out.state must be None, unless the environment has state=True")
            elif not (type(array) is np.ndarray and (array.shape, array.dtype) == field and array.flags.carray):
                raise OptionError(f"out.{name} must be a writable, contiguous {field[1]} array of shape {field[0]}")
        return out

    def _run(self, actions: Array, batch: Batch) -> Batch:
        """Step without checks. A table whose action is `NO_CARD` stays as it is."""
        tables, options, step = self._dealt(), self._options, step_tables(self._encoding)
        slices = _slices(self._size, self._threads).copy()
        rest = actions, options.payoffs, options.single_round, self._skip_forced, self._starts, self._legal, *batch
        helpers = [_executor(os.getpid(), n).submit(step, tables, slices, n, *rest) for n in range(1, self._threads)]
        step(tables, slices, 0, *rest)
        for helper in helpers:
            helper.result()
        return batch

    def __repr__(self) -> str:
        return f"<BatchEnv of {self._size:,} tables, rules {self.rules}>"
