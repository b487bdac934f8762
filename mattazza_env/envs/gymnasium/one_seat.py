"""Tables with one learner each and opponents in the other seats: what the two Gymnasium environments share."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mattazza_env.actions import action_refusal
from mattazza_env.engine.layout import TABLE, VIEW, Array
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.engine.tables import new_tables, take_views
from mattazza_env.envs import kernels
from mattazza_env.envs.gymnasium.opponents import Opponents, OpponentsLike
from mattazza_env.envs.gymnasium.seeding import Seeding
from mattazza_env.envs.kernels import FORFEITED, NO_CARD, RANDOM_SEAT
from mattazza_env.envs.options import CheckedOptions, Observation
from mattazza_env.envs.rendering import Frame, render_table
from mattazza_env.envs.starts import check_reset_options, not_dealt, start_episodes
from mattazza_env.errors import DealError, OptionError
from mattazza_env.players.memories import Memories
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import as_integer
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import View, Views

OUT_OF_STEPS = 16
"""A flag beside those of `ENDED`. As under `TimeLimit`, the last observation keeps its mask."""


class LearnerTables:
    """Between calls, each table waits for its learner's card or has ended its episode. `rows` lists tables."""

    def __init__(
        self,
        size: int,
        options: CheckedOptions,
        opponents: OpponentsLike,
        pool: Sequence[PlayerLike] | None,
        seat: object,
    ) -> None:
        self.options = options
        self._seat = _check_seat(seat)
        self._opponents = Opponents(opponents, pool, options.episodes.rules)
        self.all_rows = np.arange(size)
        self.seats = np.zeros(size, np.int64)
        self.ended = np.zeros(size, np.int64)
        """The flags of how each episode ended; 0 while it lasts."""
        self._tables = np.zeros(size, TABLE)
        self._player_keys = np.zeros(size, np.uint64)
        self._lineups = np.zeros((size, 4), np.int64)
        self._matches = np.zeros(size, np.int64)
        """The episodes that each table has begun. Unlike a table's own count, it goes on through a new seed."""
        self._memories = Memories()
        """The learners'."""
        self.seeding = Seeding()
        self._is_dealt = False

    @property
    def tables(self) -> Array:
        if not self._is_dealt:
            raise not_dealt()
        return self._tables

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If an opponent fails or the user interrupts, every table goes back to where it was.

        The opponents then start afresh, because they remember moves that did not stand.
        """
        arrays = (self._tables, self.seats, self.ended, self._player_keys, self._lineups, self._matches)
        saved = [array.tobytes() for array in arrays]
        assigned = self.seeding.assigned
        states = {each: each.bit_generator.state for each in set(assigned.values())} if assigned else {}
        try:
            yield
        except BaseException:
            for array, data in zip(arrays, saved, strict=True):
                array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)
            for generator, state in states.items():
                generator.bit_generator.state = state
            self._opponents.forget()
            raise

    def reset(self, rows: Array, seeds: Sequence[object], options: Mapping[str, Any] | None, first_seed: int) -> None:
        """Start `Game(rules, seed)` at each of `rows`, or the table's next episode where its seed is None.

        A table that has had neither seed nor generator takes `first_seed` plus its number.
        """
        rules = self.options.episodes.rules
        start = check_reset_options(options, rules)
        if start is not None and self._seat != RANDOM_SEAT:
            board = tuple(start["game_points"][0].tolist())
            if self._seat not in read_scoreboard(board, rules).standing:
                raise DealError(f"with game points {board} the learner, in seat {self._seat}, is already out")
        if not self._is_dealt and len(rows) < len(self.all_rows):
            raise OptionError("the first reset() must deal every table, so it takes no reset_mask")
        with self.all_or_nothing(), self.seeding.dealing(rows.tolist(), seeds, first_seed) as fresh:
            self._begin(rows, fresh, start)
        self._is_dealt = True

    def next_episodes(self, rows: Array) -> None:
        if len(rows):
            self._begin(rows, self.seeding.draw(rows.tolist()) if self.seeding.assigned else {}, None)

    def _begin(self, rows: Array, fresh: Mapping[int, int], start: Array | None) -> None:
        """`fresh` has the seeds of those rows that do not go on to their next episode."""
        self._tables["episode"][rows] += 1
        if fresh:
            seeds = np.array(list(fresh.values()), np.uint64)
            self._tables[list(fresh)] = new_tables(self.options.episodes.rules, seeds, np.zeros(len(fresh)))
            self._player_keys[list(fresh)] = [derive_seed(seed, "opponents") for seed in fresh.values()]
        start_episodes(self._tables, rows, start)
        self._matches[rows] += 1
        kernels.take_seats(
            self._tables, rows, self._player_keys, self._seat, self._opponents.candidates, self.seats, self._lineups
        )
        self.play(rows, np.full(len(rows), NO_CARD))  # the learner plays to the first trick, so this pays nothing

    def cards_of(self, rows: Array, actions: Array, name_table: bool) -> Array:
        """The card of each row's action. If any is illegal, this raises or warns, as `on_illegal` says."""
        encoding, cards = self.options.encoding, np.empty(len(rows), np.int64)
        if (place := kernels.read_actions(encoding)(self.tables, rows, actions, cards)) >= 0:
            reason = action_refusal(encoding, self.view(rows[place]), actions[place])
            self.options.report_illegal(f"table {rows[place]}: {reason}" if name_table else str(reason))
        return cards

    def play(self, rows: Array, cards: Array) -> Array:
        """Play the learners' cards, then the opponents' up to the learners' next turns. Returns [tables] rewards."""
        episodes, rewards = self.options.episodes, np.zeros((len(self.seats), 4))
        while True:
            rows, opponents = kernels.play_to_next_decision(
                self._tables, rows, cards, episodes.payoffs, episodes.single_round, self.seats, self._lineups,
                self.ended, rewards,
            )  # fmt: skip
            if not len(rows):
                return rewards[self.all_rows, self.seats]
            cards = self._opponents.choose(self._tables, rows, opponents, self._player_keys, self._matches)

    def observe(self, rows: Array | slice = slice(None)) -> Observation:
        """The learners' observations and masks, in new arrays."""
        options, encoding, tables = self.options, self.options.encoding, self.tables[rows]
        observations = np.empty((len(tables), encoding.size), options.episodes.dtype)
        masks = np.empty((len(tables), encoding.actions), options.mask_dtype)
        kernels.observe_learners(encoding)(tables, self.seats[rows], self.ended[rows], observations, masks)
        return {options.observation_key: observations, options.mask_key: masks}

    def infos(self) -> dict[str, Array]:
        rounds = self._tables["round"].astype(np.int64) + 1
        return {"seat": self.seats.copy(), "round": rounds, "forfeit": self.ended & FORFEITED != 0}

    def view(self, row: int) -> View:
        rows = np.array([row])
        return self._memories.attach(take_views(self.tables, rows, int(self.seats[row])), rows, self._matches[rows])[0]

    def views(self) -> Views:
        views = np.empty(len(self.seats), VIEW)
        for seat in range(4):
            rows = np.flatnonzero(self.seats == seat)
            views[rows] = take_views(self.tables, rows, seat)
        return self._memories.attach(views, self.all_rows, self._matches.copy())

    def render(self, mode: str | None, row: int) -> Frame:
        return render_table(mode, self.tables, row, int(self.seats[row]), self.options.face_up)


def _check_seat(seat: object) -> int:
    if isinstance(seat, str) and seat == "random":
        return RANDOM_SEAT
    number = as_integer(seat)
    if number is None or not 0 <= number < 4:
        raise OptionError(f"seat must be 0, 1, 2, 3 or 'random', not {seat!r}")
    return number
