"""The trainer's vector environment: one rank's tables, as tensors. The learner has all seats but the opponents'."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mattazza_env import Batch, BatchEnv, Player, Views, load_player
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.tables import facts_of, tables_from
from mattazza_env.envs.batch import NO_CARD
from mattazza_env.envs.match_loop import play_turns
from mattazza_env.players.asking import ask
from mattazza_env.search.rollouts import rollout
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import joined
from mattazza_training.config import ActorCriticConfig, TrainConfig
from mattazza_training.errors import CheckpointError
from mattazza_training.policy.forward import to_device

LEARNER, LEAGUE, FIRST_OPPONENT = range(3)
"""Who plays a seat. Opponent i of `against` is FIRST_OPPONENT + i."""

_WARM_UP_STEPS = 600
"""Longer than most matches, so that the tables start out at all stages of one."""
_MOST_REPLIES = 6
"""The most cards that opponents can play between two turns of the learner.

The cap stops a table whose learner is out from stalling the step.
"""


def seating(config: TrainConfig) -> Array:
    """Who plays each seat, [tables, 4]. Opponents' tables are spread evenly, so each set of rules gets its share.

    Among opponents the learner has seat 0, as `starts` expects. If other tables are self-play and there are no
    `starts`, its seat rotates across the opponents' tables: the critic would otherwise learn that seat 0 is the strong
    one, and misjudge the self-play tables.
    """
    seats = np.full((config.tables, 4), LEARNER)
    opponents, against = len(config.opponents), config.opponent_tables
    rotates = against < config.tables and config.starts is None
    for number in range(against):
        table = number * config.tables // against
        seats[table] = FIRST_OPPONENT + number % opponents
        seats[table, number // opponents % 4 if rotates else 0] = LEARNER
    self_play = np.flatnonzero((seats == LEARNER).all(1))
    for number, table in enumerate(self_play[: config.league_tables]):
        seats[table, [0, 1 + number % 3]] = LEAGUE
    return seats


class Observations(NamedTuple):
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


class _ShapedEnv(BatchEnv):
    def step_some(self, cards: Array, out: Batch) -> None:
        """A table waits if its card is `NO_CARD`. The other cards must be legal."""
        self._run(cards, out)

    def potentials(self, tables: Array) -> Array:
        """The shaping potential of each table's scoreboard, [tables, 4]."""
        sizes = (self.rules.out_at + 1,) * 4
        potentials: Array = self._options.payoffs[np.ravel_multi_index(tuple(tables["public"]["game_points"].T), sizes)]
        return potentials

    def _run(self, actions: Array, batch: Batch) -> Batch:
        """Every round pays the change in the potential, even the first round after a start.

        `BatchEnv` pays that round the whole potential, so that rewards sum to the outcome. But no input tells a start
        from the same scoreboard reached by play, so a value function would have two targets for one position.
        """
        if self._starts is None or self._options.single_round:
            return super()._run(actions, batch)
        tables = self._dealt()
        unpaid = self.potentials(tables) * (tables["round"] == 0)[:, None]
        super()._run(actions, batch)
        batch.rewards[batch.round_end] -= unpaid[batch.round_end]
        return batch


class TrainingEnv:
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
        self.decisions = 0
        """The learner's, since the tables were made."""
        self.before_step: Callable[[int], None] = lambda decisions: None
        """Called with the number of decisions that the learner and the league are about to play.

        The benchmark uses it to count decisions, and raises from it to enforce its budget.
        """
        # With a critic and no self-play, opponents reply within the learner's step. The critic would otherwise spend
        # three steps of four on their turns.
        replies = isinstance(config, ActorCriticConfig) and config.opponent_tables == config.tables
        self._replies, self.moves_per_step = (_MOST_REPLIES, 4) if replies else (0, 1)
        self._opponents, self._seating, self._device = opponents, seating(config), device
        self._tables = np.arange(config.tables)

        make_env = functools.partial(
            _ShapedEnv, episode=config.episode, reward="dense", dtype=np.int8, state=True, skip_forced=True,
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
            self._step_envs(ask(player, *self._views_and_seeds(self._tables)))
        for opponent in self._opponents:  # this is no real move, so it gets a memory of its own
            ask(opponent, Views.of([self.views(self._tables[:1])[0].with_memory({})]), self._seeds(1))

    def observe(self) -> Observations:
        tables = np.flatnonzero(self._to_play() == LEARNER)
        return Observations(self._tensors["state"], tables, self._batch.seat[tables], *self._policy_inputs(tables))

    def step(self, cards: Tensor) -> tuple[Array, Array]:
        """Play the learner's cards and the other players'. Returns rewards [tables, 4] and round ends [tables].

        If the opponents' replies end several rounds at a table, only the first is rewarded: the learner had no part in
        the others.
        """
        to_play, actions = self._to_play(), self._opponents_cards()
        network_tables = np.flatnonzero(to_play == LEARNER)
        self.decisions += len(network_tables)
        if len(league := np.flatnonzero(to_play == LEAGUE)):
            network_tables = np.concatenate([network_tables, league])
            cards = torch.cat([cards, self.league(*self._policy_inputs(league))])
        self.before_step(len(network_tables))
        # The step's one synchronisation with a GPU. It also completes the copies out of the engine's buffers.
        actions[network_tables] = cards.cpu().numpy()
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

    def simulate(self, copies: Array, origins: Array, cards: Array, learner: Player, depth: int) -> tuple[Array, Array]:
        """Play `cards`, and then up to `depth` decisions, in `copies` of the tables numbered `origins`.

        Opponents keep their seats, without their memories, and `learner` plays the rest. Returns the rewards,
        [copies, 4], and the copies whose round is unfinished.
        """

        def choose(player: Player, views: Array) -> Array:
            if player is learner:
                self.before_step(len(views))
            return ask(player, Views(views), self._seeds(len(views)))

        self.before_step(len(copies))
        before = self._potentials(copies, origins)
        policies = [functools.partial(choose, player) for player in (learner, *self._opponents)]
        # 0 is the learner, who also plays the league's seats.
        policy_index = np.maximum(self._seating[origins] - LEAGUE, 0)
        unfinished = rollout(copies, cards, policies, policy_index, depth)
        rewards = (self._potentials(copies, origins) - before).astype(np.float32)
        rewards[unfinished] = 0
        return rewards, unfinished

    def _potentials(self, copies: Array, origins: Array) -> Array:
        """The shaping potential of each copy's scoreboard, [copies, 4]."""
        potentials = np.empty((len(copies), 4))
        for rows, env in self._envs:
            own = np.flatnonzero((rows.start <= origins) & (origins < rows.stop))
            potentials[own] = env.potentials(copies.take(own))
        return potentials

    def views(self, tables: Array) -> Views:
        """`tables` must be in rising order."""
        own = [(env, tables[(rows.start <= tables) & (tables < rows.stop)] - rows.start) for rows, env in self._envs]
        return joined([env.views(numbers) for env, numbers in own])

    def copy_tables(self) -> Array:
        """A copy of the engine's tables."""
        return np.concatenate([env.snapshot() for _, env in self._envs]).view(TABLE)[:, 0]

    def state(self) -> dict[str, Tensor]:
        """What a run stores of its tables. It does not depend on the engine's memory layout."""
        return {name: torch.from_numpy(values) for name, values in facts_of(self.copy_tables()).items()}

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

    def _policy_inputs(self, tables: Array) -> list[Tensor]:
        if not self._on_device:
            self._on_device = [to_device(self._tensors[name], self._device) for name in ("observation", "action_mask")]
        index = to_device(tables, self._device)
        return [each.index_select(0, index) for each in self._on_device]

    def _opponents_cards(self) -> Array:
        cards = np.full(len(self._tables), NO_CARD)
        opponent_index = self._to_play() - FIRST_OPPONENT
        play_turns(self._opponents, opponent_index, self._views_and_seeds, cards.__setitem__, once=True)
        return cards

    def _views_and_seeds(self, tables: Array) -> tuple[Views, Array]:
        return self.views(tables), self._seeds(len(tables))

    def _seeds(self, count: int) -> Array:
        return self.rng.integers(2**64, size=count, dtype=np.uint64)

    def _step_envs(self, cards: Array) -> None:
        for rows, env in self._envs:
            env.step_some(cards[rows], self._buffers(rows))

    def _buffers(self, rows: slice) -> Batch:
        return Batch._make(np.asarray(array)[rows] for array in self._batch)
