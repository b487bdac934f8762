"""Each table's `np_random` and `np_random_seed`, and the deals that follow from them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import gymnasium
import numpy as np

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.layout import TABLE, VIEW, Array
from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.engine.tables import decision_seeds, new_tables, take_views
from mattazza_env.envs import kernels
from mattazza_env.envs.initial_states import check_reset_options, episode_is_over, not_dealt, start_episodes
from mattazza_env.envs.kernels import FORFEITED, NO_CARD, RANDOM_SEAT
from mattazza_env.envs.options import (
    RENDER_FPS,
    RENDER_MODES,
    CheckedOptions,
    Frame,
    Observation,
    OptionKeywords,
    render_table,
)
from mattazza_env.errors import DealError, OptionError
from mattazza_env.players.player import Memories, ask
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.support.checks import as_integer, check_integer
from mattazza_env.support.seeds import derive_seed, fold_seed
from mattazza_env.view import View, Views

UNKNOWN_SEED = -1
"""Gymnasium's `np_random_seed` for a generator that was assigned."""


class Seeding:
    """A seed fixes all of a table's episodes. A generator that was assigned gives a new seed for each."""

    def __init__(self) -> None:
        self.seeds: dict[int, int] = {}
        self.assigned: dict[int, np.random.Generator] = {}
        self._made: dict[int, np.random.Generator] = {}

    def assign(self, rows: Sequence[int], generators: Sequence[object]) -> None:
        self.assigned |= dict(zip(rows, map(_check_generator, generators), strict=True))

    def seed(self, row: int, first: int) -> int:
        """`first` is the seed of table 0, for the tables that were given none."""
        return UNKNOWN_SEED if row in self.assigned else self.seeds.get(row, first + row)

    def generator(self, row: int, first: int) -> np.random.Generator:
        if row not in self.assigned and row not in self._made:
            self._made[row] = np.random.default_rng(self.seed(row, first))
        return self.assigned.get(row) or self._made[row]

    @contextlib.contextmanager
    def dealing(self, rows: Sequence[int], seeds: Sequence[object], first: int) -> Iterator[dict[int, int]]:
        """The engine's seed for each of `rows` that starts anew. Nothing is taken in unless the block succeeds."""
        given = {
            row: first + row if seed is None else check_integer("seed", seed, 0)
            for row, seed in zip(rows, seeds, strict=True)
            if seed is not None or (row not in self.seeds and row not in self.assigned)
        }
        yield self.draw([row for row in rows if row not in given]) | {row: fold_seed(given[row]) for row in given}
        self.seeds |= given
        for row in given:
            self.assigned.pop(row, None)
            self._made.pop(row, None)

    def draw(self, rows: Sequence[int]) -> dict[int, int]:
        """The engine's seed for the next episode of those `rows` that have a generator."""
        drawn = {row: self.assigned[row].integers(2**63) for row in rows if row in self.assigned}
        return {row: derive_seed(int(number), "generator") for row, number in drawn.items()}


def _check_generator(generator: Any) -> np.random.Generator:
    if isinstance(generator, np.random.Generator | np.random.RandomState):
        with contextlib.suppress(TypeError):  # NumPy before 2.2 cannot wrap a RandomState
            return np.random.default_rng(generator)
    raise OptionError(f"np_random must be a Generator, as np.random.default_rng gives, not {generator!r}")


OpponentsLike: TypeAlias = PlayerLike | Sequence[PlayerLike] | None


class Opponents:
    """The distinct players, each loaded once, and the places where each may sit."""

    def __init__(self, opponents: OpponentsLike, pool: Sequence[PlayerLike] | None, rules: Rules) -> None:
        places = _specs_by_place(opponents, pool)
        specs: list[PlayerLike] = []
        for spec in (spec for place in places for spec in place):
            if spec not in specs:
                specs.append(spec)
        self.candidates = np.array([[specs.index(spec) for spec in place] for place in places], np.int64)
        """[3, choices]: the players, by number, from which each place after the learner's is filled."""
        self._players = [load_player(spec) for spec in specs]
        for player in self._players:
            player.notice_rules(rules)
        self._memories = Memories()

    def forget(self) -> None:
        self._memories = Memories()

    def choose(self, tables: Array, rows: Array, numbers: Array, player_keys: Array, matches: Array) -> Array:
        """A legal card for each of `rows`, from the player whose number it has. Each player is asked once.

        `matches` counts the episodes that each table has begun.
        """
        if len(self._players) == 1:
            return self._ask(0, tables, rows, player_keys, matches)
        cards = np.empty(len(rows), np.int64)
        for number in np.flatnonzero(np.bincount(numbers)):
            theirs = numbers == number
            cards[theirs] = self._ask(int(number), tables, rows[theirs], player_keys, matches)
        return cards

    def _ask(self, number: int, tables: Array, rows: Array, player_keys: Array, matches: Array) -> Array:
        seeds = np.empty(len(rows), np.uint64)
        decision_seeds(tables, rows, player_keys, seeds)
        return ask(self._players[number], self._memories.attach(take_views(tables, rows), rows, matches[rows]), seeds)


def _specs_by_place(opponents: OpponentsLike, pool: Sequence[PlayerLike] | None) -> list[Sequence[PlayerLike]]:
    if pool is not None:
        if opponents is not None:
            raise OptionError("give opponents or a pool, not both")
        if isinstance(pool, str) or not isinstance(pool, Sequence) or not pool:
            raise OptionError(f"pool must be a list of one or more players, not {pool!r}")
        return [pool] * 3
    if isinstance(opponents, str) or not isinstance(opponents, Sequence):
        return [["heuristic" if opponents is None else opponents]] * 3
    if len(opponents) != 3:
        raise OptionError(
            f"opponents must be one player or a list of three, not of {len(opponents)}; to draw from a list, use pool"
        )
    return [[spec] for spec in opponents]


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


class MattazzaEnv(gymnasium.Env[Any, Any]):
    """Each step plays the learner's card, then the opponents' up to its next turn. Going out ends its episode.

    `opponents` is one player spec (by default "heuristic") or a list of three, in order of play after the learner.
    With `pool` instead, each of those seats draws a player from the list for each episode. `seat` is 0 to 3, or
    "random" for a new one each episode. The other options are those of `MattazzaAECEnv`.
    """

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        opponents: OpponentsLike = None,
        *,
        pool: Sequence[PlayerLike] | None = None,
        seat: int | str = 0,
        **options: Unpack[OptionKeywords],
    ) -> None:
        checked = CheckedOptions(options, ("opponents", "pool", "seat"))
        self._learner = LearnerTables(1, checked, opponents, pool, seat)
        self.render_mode = checked.render_mode
        self.observation_space = checked.observation_space()
        self.action_space = checked.action_space()
        self.state_space = checked.state_space()

    @property
    def rules(self) -> Rules:
        return self._learner.options.episodes.rules

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start `Game(rules, seed)`, or without a seed the next episode, and play up to the learner's first turn.

        `options` may give this episode's `hands`, `dealer` and `game_points`.
        """
        if seed is None and self.np_random_seed == UNKNOWN_SEED:
            self._learner.seeding.assign([0], [self.np_random])
        self._learner.reset(self._learner.all_rows, [seed], options, self.np_random_seed)
        super().reset(seed=as_integer(seed))
        return self._show()

    def step(self, action: object) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        learner = self._learner
        if learner.ended[0]:
            raise episode_is_over()
        actions = np.array([learner.options.encoding.check_action(action)])
        cards = learner.cards_of(learner.all_rows, actions, name_table=False)
        with learner.all_or_nothing():
            reward = learner.play(learner.all_rows, cards).item()
        observation, info = self._show()
        ended = learner.ended.item()
        return observation, reward, bool(ended & TERMINATED), bool(ended & TRUNCATED), info

    def _show(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = {key: batch[0] for key, batch in self._learner.observe().items()}
        return observation, {key: batch.item() for key, batch in self._learner.infos().items()}

    def action_masks(self) -> Array:
        """The action mask of the last observation. sb3-contrib's MaskablePPO calls this."""
        mask: Array = self._learner.observe()[self._learner.options.mask_key][0]
        return mask

    def view(self) -> View:
        """What the learner may know, with its `memory` for the episode, as a `Player` takes it."""
        return self._learner.view(0)

    def state(self) -> Array:
        """The table with every hand in it, for a critic."""
        state: Array = self._learner.options.states(self._learner.tables)[0]
        return state

    def render(self) -> Any:
        """The table from the learner's seat. The other hands show only with `face_up=True`."""
        return self._learner.render(self.render_mode, 0)
