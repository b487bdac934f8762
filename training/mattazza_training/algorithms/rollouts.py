"""The tables that one rank plays on, as tensors. The learner plays every seat that no opponent has."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_env import Batch, BatchEnv, Player, Views, load_player
from mattazza_env.engine.episodes import payoff_table
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.tables import facts_of, tables_from
from mattazza_env.envs.batch import NO_CARD
from mattazza_env.envs.match_loop import play_turns
from mattazza_env.players.player import ask
from mattazza_env.search.rollouts import rollout
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import joined
from mattazza_training.config import ActorCriticConfig, TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.forward import send

LEARNER, LEAGUE, FIRST_OPPONENT = range(3)
"""Who plays a seat. The other opponents follow the first, in the order of `against`."""

_WARM_UP_STEPS = 600
"""Longer than most matches, so that the tables start out at all stages of one."""
_MOST_REPLIES = 6
"""The cards between leading one trick and playing last to the next. A learner who is out would wait far longer."""


def seating(config: TrainConfig) -> Array:
    """Who plays each seat, [tables, 4]. Opponents' tables are spread evenly, so each set of rules gets its share.

    Among opponents the learner has seat 0, as `starts` expects. Beside self-play, and with no `starts`, it has each
    seat in turn: the critic would otherwise learn that seat 0 is the strong one, and misjudge the other tables.
    """
    seats = np.full((config.tables, 4), LEARNER)
    opponents, against = len(config.opponents), config.opponent_tables
    rotates = against < config.tables and config.starts is None
    for number in range(against):
        table = number * config.tables // against
        seats[table] = FIRST_OPPONENT + number % opponents
        seats[table, number // opponents % 4 if rotates else 0] = LEARNER
    self_play = np.flatnonzero((seats == LEARNER).all(1))
    for number, table in enumerate(self_play[: round(config.pool_share * len(self_play))]):
        seats[table, [0, 1 + number % 3]] = LEAGUE
    return seats


class Turn(NamedTuple):
    """The position at every table. The bookkeeping is in NumPy, so that it never waits for a GPU."""

    state: Tensor
    """[tables, STATE_SIZE], for a critic. It is on the host, and valid until the next step."""
    tables: Array
    """[decisions]: the tables at which the learner is to play."""
    seats: Array
    """[decisions]"""
    observation: Tensor
    """[decisions, OBSERVATION_SIZE]"""
    action_mask: Tensor
    """[decisions, 40]"""


class _Env(BatchEnv):
    def step_some(self, cards: Array, out: Batch) -> None:
        """A table waits if its card is `NO_CARD`. The other cards must be legal."""
        self._run(cards, out)


class Rollouts:
    """A `BatchEnv` for each set of rules, behind one set of buffers. Forced cards play themselves.

    The last `also_share` of the tables play under `also_rules`, and take no `starts`.
    """

    league: Callable[[Tensor, Tensor], Tensor]
    """The league snapshot's cards, from observations and masks. The trainer sets it and `rng` for each update."""

    def __init__(
        self,
        config: TrainConfig,
        opponents: Sequence[Player],
        device: torch.device,
        seed: int,
        starts: Array | None = None,
    ) -> None:
        self.rng = np.random.default_rng(derive_seed(seed, "warm-up"))
        self.before_step: Callable[[int], None] = lambda decisions: None
        """Called with the number of decisions that the learner and the league are about to play. It may raise."""
        # With a critic and no self-play, opponents reply within the learner's step. The critic would otherwise spend
        # three steps of four on their turns.
        replies = isinstance(config, ActorCriticConfig) and config.opponent_tables == config.tables
        self._replies, self.moves_per_step = (_MOST_REPLIES, 4) if replies else (0, 1)
        self._opponents, self._seating, self._device = opponents, seating(config), device
        self._tables, self._single_round = np.arange(config.tables), config.episode == "round"

        make_env = functools.partial(
            _Env, episode=config.episode, reward="dense", dtype=np.int8, state=True, skip_forced=True,
            threads=config.threads,
        )  # fmt: skip
        split = config.tables - config.also_tables
        env = make_env(split, rules=config.rules, seed=derive_seed(seed, "deals"), starts=starts)
        self._envs = [(slice(0, split), env)]
        if config.also_tables:
            env = make_env(config.also_tables, rules=config.also_rules, seed=derive_seed(seed, "other deals"))
            self._envs.append((slice(split, config.tables), env))

        # The engine writes straight into these tensors. Pinned, they go to a GPU without synchronising.
        columns = zip(*(env.buffers() for _, env in self._envs), strict=True)
        tensors = [torch.from_numpy(np.concatenate(column)) for column in columns]
        tensors = [tensor.pin_memory() if device.type == "cuda" else tensor for tensor in tensors]
        self._tensors = dict(zip(Batch._fields, tensors, strict=True))
        self._batch = Batch._make(tensor.numpy() for tensor in tensors)
        self._on_device: list[Tensor] = []
        """This step's observations and masks, once they have been sent."""
        self._warm_up()

    def _warm_up(self) -> None:
        """Put the tables out of phase with each other, and compile the kernels that learning will call."""
        for rows, env in self._envs:
            env.reset(out=self._buffers(rows))
        player = load_player("random")
        for _ in range(_WARM_UP_STEPS):
            self._step_envs(ask(player, *self._question(self._tables)))
        for opponent in self._opponents:  # this is no real move, so it gets a memory of its own
            ask(opponent, Views.of([self.views(self._tables[:1])[0].with_memory({})]), self._seeds(1))

    def turn(self) -> Turn:
        tables = np.flatnonzero(self._to_play() == LEARNER)
        return Turn(self._tensors["state"], tables, self._batch.seat[tables], *self._observe(tables))

    def step(self, cards: Tensor) -> tuple[Array, Array]:
        """Play the learner's cards and the other players'. Returns rewards [tables, 4] and round ends [tables].

        If the opponents' replies end several rounds at a table, only the first is rewarded: the learner had no part in
        the others.
        """
        to_play, actions = self._to_play(), self._opponents_cards()
        ours = np.flatnonzero(to_play == LEARNER)
        if len(league := np.flatnonzero(to_play == LEAGUE)):
            ours, cards = np.concatenate([ours, league]), torch.cat([cards, self.league(*self._observe(league))])
        self.before_step(len(ours))
        # The step's one synchronisation with a GPU. It also completes the copies out of the engine's buffers.
        actions[ours] = cards.cpu().numpy()
        if cards.is_cuda and not len(cards):  # copying an empty tensor does not synchronise
            torch.cuda.synchronize(self._device)
        for rows, env in self._envs:
            env.step(actions[rows], out=self._buffers(rows))
        self._on_device = []
        rewards, round_end = self._batch.rewards.copy(), self._batch.round_end.copy()
        for _ in range(self._replies):
            self._step_envs(self._opponents_cards())
            rewards += self._batch.rewards * ~round_end[:, None]
            round_end |= self._batch.round_end
        return rewards, round_end

    def roll_out(self, copies: Array, origins: Array, cards: Array, learner: Player, depth: int) -> tuple[Array, Array]:
        """Play `cards`, and then up to `depth` decisions, in `copies` of the tables numbered `origins`.

        Opponents keep their seats, without their memories, and `learner` plays the rest. Returns the rewards,
        [copies, 4], and the copies whose round is unfinished.
        """

        def choose(player: Player, views: Array) -> Array:
            if player is learner:
                self.before_step(len(views))
            return ask(player, Views(views), self._seeds(len(views)))

        self.before_step(len(copies))
        # As in the environment, a match's first reward is measured from 0, so that its rewards sum to its outcome.
        before = self._payoffs(copies, origins) * (self._single_round | (copies["round"] > 0))[:, None]
        policies = [functools.partial(choose, player) for player in (learner, *self._opponents)]
        unfinished = rollout(copies, cards, policies, np.maximum(self._seating[origins] - LEAGUE, 0), depth)
        rewards = (self._payoffs(copies, origins) - before).astype(np.float32)
        rewards[unfinished] = 0
        return rewards, unfinished

    def _payoffs(self, copies: Array, origins: Array) -> Array:
        """The shaping potential of each copy's scoreboard, [copies, 4]."""
        payoffs, game_points = np.empty((len(copies), 4)), copies["public"]["game_points"]
        for rows, env in self._envs:
            own, out_at = (rows.start <= origins) & (origins < rows.stop), env.rules.out_at
            scoreboards = np.ravel_multi_index(tuple(game_points[own].T), (out_at + 1,) * 4)
            payoffs[own] = payoff_table(out_at, self._single_round, True)[scoreboards]
        return payoffs

    def views(self, tables: Array) -> Views:
        """`tables` must be in rising order."""
        own = [(env, tables[(rows.start <= tables) & (tables < rows.stop)] - rows.start) for rows, env in self._envs]
        return joined([env.views(numbers) for env, numbers in own])

    def snapshot(self) -> Array:
        """A copy of the engine's tables."""
        return np.concatenate([env.snapshot() for _, env in self._envs]).view(TABLE)[:, 0]

    def state(self) -> dict[str, Tensor]:
        """What a run stores of its tables. It does not depend on the engine's memory layout."""
        return {name: torch.from_numpy(values) for name, values in facts_of(self.snapshot()).items()}

    def load(self, state: Mapping[str, Tensor]) -> None:
        for rows, env in self._envs:
            tables = tables_from({name: values.numpy()[rows] for name, values in state.items()}, env.rules)
            if tables is None:
                raise CheckpointError(f"the run's state is damaged: its tables break the rules '{env.rules}'")
            env.restore(tables[:, None].view(np.uint8), out=self._buffers(rows))
        self._on_device = []

    def _to_play(self) -> Array:
        who: Array = self._seating[self._tables, self._batch.seat]
        return who

    def _observe(self, tables: Array) -> list[Tensor]:
        if not self._on_device:
            self._on_device = [send(self._tensors[name], self._device) for name in ("observation", "action_mask")]
        index = send(tables, self._device)
        return [each.index_select(0, index) for each in self._on_device]

    def _opponents_cards(self) -> Array:
        cards = np.full(len(self._tables), NO_CARD)
        play_turns(self._opponents, self._to_play() - FIRST_OPPONENT, self._question, cards.__setitem__, once=True)
        return cards

    def _question(self, tables: Array) -> tuple[Views, Array]:
        return self.views(tables), self._seeds(len(tables))

    def _seeds(self, count: int) -> Array:
        return self.rng.integers(2**64, size=count, dtype=np.uint64)

    def _step_envs(self, cards: Array) -> None:
        for rows, env in self._envs:
            env.step_some(cards[rows], self._buffers(rows))

    def _buffers(self, rows: slice) -> Batch:
        return Batch._make(np.asarray(array)[rows] for array in self._batch)
