"""The compiled steps of `BatchEnv`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.episodes import advance
from mattazza_env.engine.intrinsics import count, lowest, prefetch
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.play import legal_now, turn
from mattazza_env.engine.storing import facts_of, tables_from
from mattazza_env.engine.tables import new_tables, take_views
from mattazza_env.engine.threads import run_shared, take_rows
from mattazza_env.envs.initial_states import StartsLike, check_starts, not_dealt, start_episode, start_episodes
from mattazza_env.envs.kernels import NO_CARD
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.cards import STATE_SIZE, write_state
from mattazza_env.observation.encodings import Encoding, check_encoding, for_each_encoding
from mattazza_env.options import EpisodeOptions
from mattazza_env.players.checks import check_actions
from mattazza_env.players.player import Memories
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_flag, check_integer
from mattazza_env.support.seeds import fold_seed
from mattazza_env.support.sizes import check_fits
from mattazza_env.view import Views

_ROWS_AHEAD = 4
"""Far enough for a prefetched row to arrive before it is written."""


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
        start, stop = take_rows(slices, thread)
        while start < stop:
            for row in range(start, stop):
                prefetch(observation, row + _ROWS_AHEAD)
                prefetch(tables, row + _ROWS_AHEAD)
                table, card, events = tables[row], actions[row], 0
                if card != NO_CARD:
                    card = card_of(table.public, turn(table.public), table.hands[turn(table.public)], card)
                for other in range(4):
                    rewards[row, other] = 0
                # Neither a round's first card nor a start's is forced, so one step ends at most one round.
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
            start, stop = take_rows(slices, thread)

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
    """float32[tables, 4]: what the step paid, by seat number."""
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

    With `starts`, every episode begins from one drawn from that list. An item is a scoreboard of four game points,
    which gets a fresh deal; a `Game` or a `Record`, where it stands; or `(record, round, plays)`, as `Record.view`
    counts them. Text, as an item or in place of the list, is scoreboards such as "4-4-0-0,3-3-3-3", or the path of a
    record file: that gives every decision of its finished matches, and the position where each other one stops.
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
        self._size = size = check_integer("num_tables", num_tables, 1)
        self._options = options = EpisodeOptions.check(rules, episode, reward, dtype)
        self._skip_forced = check_flag("skip_forced", skip_forced)
        self._threads = check_integer("threads", threads, 1, 1024)
        self._encoding = check_encoding(encoding)
        self._layout: list[tuple[tuple[int, ...], np.dtype[Any]] | None] = [
            ((size,), np.dtype(np.int64)),
            ((size, self._encoding.size), options.dtype),
            ((size, self._encoding.actions), np.dtype(np.int8)),
            ((size, 4), np.dtype(np.float32)),
            *[((size,), np.dtype(np.bool_))] * 3,
            ((size, STATE_SIZE), options.dtype) if check_flag("state", state) else None,
        ]
        batch_bytes = sum(math.prod(field[0]) * field[1].itemsize for field in self._layout if field)
        check_fits(f"a BatchEnv with num_tables = {size:,}", size * TABLE.itemsize + batch_bytes)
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
        """Every table, hidden cards and deals to come included, as uint8[tables, bytes] for `restore`."""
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
        tables, options, step = self._dealt(), self._options, step_tables(self._encoding)

        def work(slices: Array, thread: int) -> None:
            step(
                tables, slices, thread, actions, options.payoffs, options.single_round, self._skip_forced, self._starts,
                self._legal, *batch,
            )  # fmt: skip

        run_shared(work, self._size, self._threads)
        return batch

    def __repr__(self) -> str:
        return f"<BatchEnv of {self._size:,} tables, rules {self.rules}>"
