"""The tables behind both Gymnasium environments. At each, one learner plays against three opponents."""

import contextlib
import copy
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mattazza_env.decoding import action_refusal
from mattazza_env.engine.chance import below, draw, random_card
from mattazza_env.engine.episodes import advance, forfeit
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import TABLE, VIEW, Array, Table
from mattazza_env.engine.match import TERMINATED, standing
from mattazza_env.engine.play import legal_now
from mattazza_env.engine.tables import new_tables, take_decisions, take_views
from mattazza_env.envs.batch import NO_CARD
from mattazza_env.envs.initial_states import check_reset_options, start_episodes
from mattazza_env.envs.match_loop import NOBODY, play_turns
from mattazza_env.envs.options import ENDED, FORFEITED, CheckedOptions, Observation, masked_in, not_dealt
from mattazza_env.errors import DealError, OptionError
from mattazza_env.observation.encodings import Encoding, for_each_encoding
from mattazza_env.players.player import Memories
from mattazza_env.rules import MAX_ROUNDS, Rules
from mattazza_env.specs.loading import PlayerLike, load_player
from mattazza_env.specs.plugins import pickle_with_code
from mattazza_env.support.checks import as_integer, check_integer
from mattazza_env.support.seeds import derive_seed, fold_seed
from mattazza_env.view import View, Views

OpponentsLike: TypeAlias = PlayerLike | Sequence[PlayerLike] | None
Pool: TypeAlias = Sequence[PlayerLike] | None

UNKNOWN_SEED = -1
"""Gymnasium's `np_random_seed` for a generator that was assigned."""
_RANDOM_SEAT = -1
_SEATING = 40 * MAX_ROUNDS
"""The first random counter for an episode's seating. The lower ones seed the opponents' decisions."""


class Opponents:
    """The distinct opponents, each loaded once, with their memories. Later edits to their files change nothing."""

    def __init__(self, opponents: OpponentsLike, pool: Pool, rules: Rules) -> None:
        places = _specs_by_place(opponents, pool)
        listed = [spec for place in places for spec in place]
        specs = [spec for index, spec in enumerate(listed) if listed.index(spec) == index]
        self.candidates = np.array([[specs.index(spec) for spec in place] for place in places], np.int64)
        """[3, choices]: the indices in `players` from which each of the three seats after the learner's is filled."""
        self.players = [load_player(spec) for spec in specs]
        for player in self.players:
            player.notice_rules(rules)
        self.memories = Memories()

    def __getstate__(self) -> bytes:
        """A plain pickle would name a plug-in's functions, and so load whatever code their file has by then."""
        return pickle_with_code(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Opponents":
        """A copy shares the loaded code, so it needs no pickle."""
        twin = object.__new__(Opponents)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _specs_by_place(opponents: OpponentsLike, pool: Pool) -> list[Sequence[PlayerLike]]:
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


class LearnerTables:
    """Between calls, each table waits for its learner's card or has ended its episode. `rows` lists tables."""

    def __init__(self, size: int, options: CheckedOptions, opponents: OpponentsLike, pool: Pool, seat: object) -> None:
        is_random = isinstance(seat, str) and seat == "random"
        if not is_random and as_integer(seat) not in range(4):
            raise OptionError(f"seat must be 0, 1, 2, 3 or 'random', not {seat!r}")
        self._seat = _RANDOM_SEAT if is_random else check_integer("seat", seat, 0)
        self.options = options
        self._opponents = Opponents(opponents, pool, options.episodes.rules)
        self.all_rows = np.arange(size)
        self.seats = np.zeros(size, np.int64)
        """Each learner's seat."""
        self.ended = np.zeros(size, np.int64)
        """The flags that say how each episode ended; 0 while it lasts."""
        self.seeds: dict[int, int] = {}
        """Each table's `np_random_seed`, which fixes all its episodes. It is empty until the first reset."""
        self.generators: dict[int, np.random.Generator] = {}
        """Each `np_random` that the user has assigned. It gives its table a new seed for every episode."""
        self._tables = np.zeros(size, TABLE)
        self._player_keys = np.zeros(size, np.uint64)
        self._lineups = np.zeros((size, 4), np.int64)
        """[table, seat]: the opponent's index."""
        self._matches = np.zeros(size, np.int64)
        """The episodes that each table has begun, under any seed. A new one clears the players' memories."""
        self._memories = Memories()
        self._nobody_waits = np.full(size, NOBODY)

    @property
    def tables(self) -> Array:
        if not self.seeds:
            raise not_dealt()
        return self._tables

    def assign_generators(self, generators: Sequence[Any]) -> None:
        for generator in generators:
            if not isinstance(generator, np.random.Generator | np.random.RandomState):
                raise OptionError(f"np_random must be a Generator, as np.random.default_rng gives, not {generator!r}")
        self.generators = dict(enumerate(map(np.random.default_rng, generators)))

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If an opponent fails or the user interrupts, every table goes back to where it was.

        The opponents' memories are then cleared, because they hold moves that were taken back.
        """
        arrays = (self._tables, self.seats, self.ended, self._player_keys, self._lineups, self._matches)
        saved = [array.tobytes() for array in arrays]
        states = {each: each.bit_generator.state for each in set(self.generators.values())} if self.generators else {}
        try:
            yield
        except BaseException:
            for array, data in zip(arrays, saved, strict=True):
                array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)
            for generator, state in states.items():
                generator.bit_generator.state = state
            self._opponents.memories = Memories()
            raise

    def reset(self, seeds: Mapping[int, object], options: Mapping[str, Any] | None, first_seed: int) -> None:
        """Start `Game(rules, seed)` at each table in `seeds`, or the table's next episode where its seed is None.

        A table that has had neither seed nor generator takes `first_seed` plus its number.
        """
        rules = self.options.episodes.rules
        start = check_reset_options(options, rules)
        if start is not None and self._seat != _RANDOM_SEAT:
            board = tuple(start["game_points"][0].tolist())
            if board[self._seat] == rules.out_at:
                raise DealError(f"with game points {board} the learner, in seat {self._seat}, is already out")
        if not self.seeds and len(seeds) < len(self.all_rows):
            raise OptionError("the first reset() must deal every table, so it takes no reset_mask")
        given = {
            row: first_seed + row if seed is None else check_integer("seed", seed, 0)
            for row, seed in seeds.items()
            if seed is not None or (row not in self.seeds and row not in self.generators)
        }
        with self.all_or_nothing():
            self.deal(rows := np.array(list(seeds), np.int64), given, start)
            self.play(rows, np.full(len(rows), NO_CARD))
        self.seeds = dict.fromkeys(seeds, UNKNOWN_SEED) | self.seeds | given
        self.generators = {row: each for row, each in self.generators.items() if row not in given}

    def deal(self, rows: Array, seeds: Mapping[int, int] | None = None, start: Array | None = None) -> None:
        """Deal each row's next episode, or the first of a new seed: its entry in `seeds`, or its generator's.

        Call `play` with NO_CARD next, to reach the learner's first turn. No reward comes before that turn.
        """
        if not len(rows):
            return
        fresh = {row: fold_seed(seed) for row, seed in (seeds or {}).items()}
        for row in rows.tolist() if self.generators else ():
            if row in self.generators and row not in fresh:
                fresh[row] = derive_seed(int(self.generators[row].integers(2**63)), "generator")
        self._tables["episode"][rows] += 1
        if fresh:
            numbers = np.array(list(fresh.values()), np.uint64)
            self._tables[list(fresh)] = new_tables(self.options.episodes.rules, numbers, np.zeros(len(fresh)))
            self._player_keys[list(fresh)] = [derive_seed(seed, "opponents") for seed in fresh.values()]
        start_episodes(self._tables, rows, start)
        self._matches[rows] += 1
        candidates = self._opponents.candidates
        _take_seats(self._tables, rows, self._player_keys, self._seat, candidates, self.seats, self._lineups)

    def cards_of(self, rows: Array, actions: Array, name_table: bool) -> Array:
        """The card of each row's action. If any is illegal, this raises or warns, as `on_illegal` says."""
        encoding, cards = self.options.encoding, np.empty(len(rows), np.int64)
        if (place := _read_actions(encoding)(self.tables, rows, actions, cards)) >= 0:
            reason = action_refusal(encoding, self.view(rows[place]), actions[place])
            self.options.report_illegal(f"table {rows[place]}: {reason}" if name_table else str(reason))
        return cards

    def play(self, rows: Array, cards: Array) -> Array:
        """Play the learners' cards, then the opponents' until each learner's turn. Returns rewards[table, seat]."""
        tables, episodes, opponents = self._tables, self.options.episodes, self._opponents
        waiting, rewards = self._nobody_waits.copy(), np.zeros((len(tables), 4))

        def question(rows: Array) -> tuple[Views, Array]:
            views, seeds = take_decisions(tables, rows, self._player_keys)
            return opponents.memories.attach(views, rows, self._matches[rows]), seeds

        def play(rows: Array, cards: Array) -> None:
            _play_to_next_decision(
                tables, rows, cards, episodes.payoffs, episodes.single_round, self.seats, self._lineups, self.ended,
                rewards, waiting,
            )  # fmt: skip

        play(rows, cards)
        play_turns(opponents.players, waiting, question, play)
        return rewards

    def observe(self, rows: Array | slice = slice(None)) -> Observation:
        """The learners' observations and masks, in new arrays."""
        options, encoding, tables = self.options, self.options.encoding, self.tables[rows]
        observations = np.empty((len(tables), encoding.size), options.dtype)
        masks = np.empty((len(tables), encoding.actions), options.mask_dtype)
        _observe_learners(encoding)(tables, self.seats[rows], self.ended[rows], observations, masks)
        return {options.observation_key: observations, options.mask_key: masks}

    def infos(self) -> dict[str, Array]:
        rounds = self._tables["round"].astype(np.int64) + 1
        return {"seat": self.seats.copy(), "round": rounds, "forfeit": self.ended & FORFEITED != 0}

    def info(self, row: int) -> dict[str, Any]:
        """One row of `infos`, as Python values."""
        seat, round, ended = self.seats.item(row), self._tables["round"].item(row) + 1, self.ended.item(row)
        return {"seat": seat, "round": round, "forfeit": ended & FORFEITED != 0}

    def view(self, row: int) -> View:
        rows = np.array([row])
        return self._memories.attach(take_views(self.tables, rows, int(self.seats[row])), rows, self._matches[rows])[0]

    def views(self) -> Views:
        views = np.empty(len(self.seats), VIEW)
        for seat in range(4):
            rows = np.flatnonzero(self.seats == seat)
            views[rows] = take_views(self.tables, rows, seat)
        return self._memories.attach(views, self.all_rows, self._matches.copy())


@for_each_encoding
def _observe_learners(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask = encoding.write_observation, encoding.write_mask

    def compiled(tables: Array, seats: Array, ended: Array, observations: Array, masks: Array) -> None:
        for row in range(len(tables)):
            table, seat = tables[row], seats[row]
            write_observation(table.public, seat, table.hands[seat], observations[row])
            write_mask(masked_in(table, seat, ended[row] & ENDED), masks[row])

    return compiled


@for_each_encoding
def _read_actions(encoding: Encoding) -> Callable[..., int]:
    """Fill in the card of each row's action, and return the place in `rows` of the first illegal one, or -1."""
    card_of = encoding.card_of

    def compiled(tables: Array, rows: Array, actions: Array, cards: Array) -> int:
        first = -1
        for place in range(len(rows)):
            table, seat = tables[rows[place]], tables[rows[place]].public.turn
            cards[place] = card_of(table.public, seat, table.hands[seat], actions[place])
            if first < 0 and not legal_now(table) >> cards[place] & 1:
                first = place
        return first

    return compiled


@kernel
def _take_seats(
    tables: Array, rows: Array, player_keys: Array, seat: int, candidates: Array, seats: Array, lineups: Array
) -> None:
    """Seat each row's learner, then one of `candidates[place]` in each of the three places that play after it."""
    for row in rows:
        table = tables[row]
        key = draw(player_keys[row], table.episode)
        seats[row] = random_card(standing(table.public), draw(key, _SEATING)) if seat == _RANDOM_SEAT else seat
        for place in range(3):
            drawn = below(draw(key, _SEATING + 1 + place), candidates.shape[1])
            lineups[row, (seats[row] + (place + 1) * table.public.step) & 3] = candidates[place, drawn]


@inline
def _next_forced_card(table: Table, seat: int) -> int:
    """The only legal card of the opponent to play; NO_CARD if it has a choice, or if the learner is to play."""
    legal = legal_now(table)
    return lowest(legal) if table.public.turn != seat and count(legal) == 1 else NO_CARD


@kernel
def _play_to_next_decision(
    tables: Array, rows: Array, cards: Array, payoffs: Array, single_round: bool, seats: Array, lineups: Array,
    ended: Array, rewards: Array, waiting: Array,
) -> None:  # fmt: skip
    """Play each row's card, if any, then the opponents' forced cards, and update `waiting`. Illegal cards forfeit."""
    for place in range(len(rows)):
        row, card = rows[place], cards[place]
        table, seat, events = tables[row], seats[row], 0
        if card == NO_CARD:
            card = _next_forced_card(table, seat)
        elif not legal_now(table) >> card & 1:
            forfeit(table, payoffs, single_round, rewards[row])
            events = TERMINATED | FORFEITED
        while card != NO_CARD and not events & ENDED:
            events = advance(table, card, payoffs, single_round, rewards[row])
            if table.public.game_points[seat] == table.public.out_at:
                events = TERMINATED
            card = _next_forced_card(table, seat)
        ended[row] = events & ENDED
        waiting[row] = NOBODY if ended[row] or table.public.turn == seat else lineups[row, table.public.turn]
