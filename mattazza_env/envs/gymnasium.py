"""The Gymnasium environments, single and vector: one seat against three opponents."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.envs import options as common
from mattazza_env.envs.batch import MAX_TABLES, NO_CARD
from mattazza_env.envs.learner_tables import UNKNOWN_SEED, LearnerTables, Pool
from mattazza_env.envs.learner_tables import OpponentsLike as OpponentsLike
from mattazza_env.envs.options import CheckedOptions, Observation, OptionKeywords, episode_is_over
from mattazza_env.errors import OptionError
from mattazza_env.players.checks import check_actions
from mattazza_env.rules import Rules
from mattazza_env.support.checks import as_integer, check_choice, check_integer, listing
from mattazza_env.view import View, Views

_OUT_OF_STEPS = 16
"""The `ended` flag for the step limit. It is not in `ENDED`, so the last mask stays, as in `TimeLimit`."""
_OWN_OPTIONS = ("opponents", "pool", "seat", "autoreset_mode", "max_episode_steps")
_BATCHED = ("action_masks", "state", "render")
_SHARED = ("rules", "render_mode", "metadata", "spec", "observation_space", "action_space", "state_space")
_ATTRIBUTES = (*_BATCHED, "view", "np_random", "np_random_seed", *_SHARED)
"""The attributes of a single environment that the vector environment's `call` offers."""


class MattazzaEnv(gymnasium.Env[Any, Any]):
    """Each step plays the learner's card, then the opponents' up to its next turn. Going out ends its episode.

    `opponents` is one player spec (by default "heuristic") or a list of three, in order of play after the learner.
    With `pool` instead, each of those seats draws a player from the list for each episode. `seat` is 0 to 3, or
    "random" for a new one each episode. The other options are those of `MattazzaAECEnv`.
    """

    metadata: dict[str, Any] = common.RENDER_METADATA.copy()

    def __init__(
        self,
        opponents: OpponentsLike = None,
        *,
        pool: Pool = None,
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
            self._learner.assign_generators([self.np_random])
        self._learner.reset({0: seed}, options, self.np_random_seed)
        super().reset(seed=as_integer(seed))
        return self._show()

    def step(self, action: object) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        learner = self._learner
        if learner.ended[0]:
            raise episode_is_over()
        actions = np.array([learner.options.encoding.check_action(action)])
        cards = learner.cards_of(learner.all_rows, actions, name_table=False)
        with learner.all_or_nothing():
            reward = learner.play(learner.all_rows, cards).item(learner.seats.item())
        observation, info = self._show()
        ended = learner.ended.item()
        return observation, reward, bool(ended & TERMINATED), bool(ended & TRUNCATED), info

    def _show(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        (observation_key, observations), (mask_key, masks) = self._learner.observe().items()
        return {observation_key: observations[0], mask_key: masks[0]}, self._learner.info(0)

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
        return _render(self._learner, self.render_mode, 0)


class MattazzaVectorEnv(VectorEnv[Observation, Any, Array]):
    """`num_envs` copies of `MattazzaEnv`, with its options. It equals a `SyncVectorEnv` of them step for step.

    `autoreset_mode` is an `AutoresetMode` or its value: "NextStep", "SameStep" or "Disabled".
    `max_episode_steps` truncates each episode as Gymnasium's `TimeLimit` does.
    """

    metadata: dict[str, Any] = MattazzaEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        opponents: OpponentsLike = None,
        *,
        pool: Pool = None,
        seat: int | str = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Unpack[OptionKeywords],
    ) -> None:
        self.num_envs = check_integer("num_envs", num_envs, 1, MAX_TABLES)
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self.autoreset_mode = AutoresetMode(check_choice("autoreset_mode", mode, [one.value for one in AutoresetMode]))
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        unlimited = max_episode_steps is None or as_integer(max_episode_steps) == -1  # -1 as in `gymnasium.make`
        self._step_limit = None if unlimited else check_integer("max_episode_steps", max_episode_steps, 1)
        self._user_attributes: dict[str, tuple[Any, ...]] = {}
        """What `set_attr` was given under the caller's own names."""
        checked = CheckedOptions(options, _OWN_OPTIONS)
        self.render_mode = checked.render_mode
        self.single_observation_space = checked.observation_space()
        self.single_action_space = checked.action_space()
        self.single_state_space = checked.state_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._learners = LearnerTables(self.num_envs, checked, opponents, pool, seat)
        self._rngs: dict[int, np.random.Generator] = {}
        """The `np_random` of each table that has been asked for one. It has no effect on the deals."""

    @property
    def rules(self) -> Rules:
        return self._learners.options.episodes.rules

    @property
    def np_random(self) -> np.random.Generator:
        """Once one is assigned, every table draws its deals from it, until a reset with a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self.set_attr("np_random", [value] * self.num_envs)
        self._np_random, self._np_random_seed = value, UNKNOWN_SEED

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset table i with `seed + i`, or with its entry in a list of seeds.

        `options` are those of `MattazzaEnv.reset`, plus `reset_mask`: a bool array of the tables to reset.
        """
        seeds, chosen = self._seeds(seed), np.ones(self.num_envs, np.bool_)
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = options.pop("reset_mask")
            if not (isinstance(chosen, np.ndarray) and chosen.dtype == np.bool_ and chosen.shape == (self.num_envs,)):
                raise OptionError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        rows = np.flatnonzero(chosen).tolist()
        self._learners.reset({row: seeds[row] for row in rows}, options, self.np_random_seed or 0)
        self._steps[rows] = 0
        self._rngs = {row: rng for row, rng in self._rngs.items() if seeds[row] is None or not chosen[row]}
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        return self._show(chosen)

    def _seeds(self, seed: object) -> Sequence[Any]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim == 1):
            if len(seed) != self.num_envs:
                raise OptionError(f"a list of seeds must have {self.num_envs}, one for each table, not {len(seed)}")
            return [None if each is None else check_integer("seed", each, 0) for each in seed]
        first = check_integer("seed", seed, 0)
        return range(first, first + self.num_envs)

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Play a card at every table. If this raises, no table has changed."""
        learners = self._learners
        numbers = check_actions(actions, self.num_envs, learners.options.encoding)
        playing, finished = np.flatnonzero(learners.ended == 0), np.flatnonzero(learners.ended)
        if len(finished) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise episode_is_over(f"table {finished[0]}: ")
        cards = np.full(self.num_envs, NO_CARD)
        cards[playing] = learners.cards_of(playing, numbers[playing], name_table=True)
        with learners.all_or_nothing():
            learners.deal(finished)
            rewards = learners.play(learners.all_rows, cards)[learners.all_rows, learners.seats]
            terminated, truncated = learners.ended & TERMINATED != 0, learners.ended & TRUNCATED != 0
            if self._step_limit:
                steps = self._steps + 1
                steps[finished] = 0
                learners.ended[steps >= self._step_limit] |= _OUT_OF_STEPS
                truncated |= steps >= self._step_limit
            finals = self._restart(terminated | truncated) if self.autoreset_mode == AutoresetMode.SAME_STEP else {}
        if self._step_limit:
            self._steps = steps * ~(terminated | truncated)
        observations, infos = self._show(np.ones(self.num_envs, np.bool_))
        return observations, rewards, terminated, truncated, infos | finals

    def _restart(self, done: Array) -> dict[str, Any]:
        """Start the next episode where one is `done`, and return the infos that tell how it ended."""
        rows = np.flatnonzero(done)
        if not len(rows):
            return {}
        (observation_key, observations), (mask_key, masks) = self._learners.observe(rows).items()
        final = np.full(self.num_envs, None, object)
        final[rows] = [{observation_key: one, mask_key: mask} for one, mask in zip(observations, masks, strict=True)]
        infos = _vector_infos({"final_obs": final, "final_info": self._infos(done)}, done)
        self._learners.deal(rows)
        self._learners.play(rows, np.full(len(rows), NO_CARD))
        return infos

    def _show(self, present: Array) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._learners.observe(), self._infos(present)

    def _infos(self, present: Array) -> dict[str, Any]:
        return _vector_infos({key: values * present for key, values in self._learners.infos().items()}, present)

    def action_masks(self) -> Array:
        """[num_envs, actions]: 1 for each legal action; all ones at a table whose episode is over."""
        return self._learners.observe()[self._learners.options.mask_key]

    def views(self) -> Views:
        """What each learner may know, with its `memory` for the episode, as `Player.choose_batch` takes it."""
        return self._learners.views()

    def state(self) -> Array:
        """[num_envs, STATE_SIZE]: the tables with every hand in them, for a critic."""
        return self._learners.options.states(self._learners.tables)

    def render(self) -> Any:
        """A tuple with a frame for each table."""
        return tuple(_render(self._learners, self.render_mode, row) for row in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What a method of `MattazzaEnv` gives at each table, or an attribute. `reset` and `step` are the vector's."""
        learners, rows = self._learners, range(self.num_envs)
        if name in _BATCHED:
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "view":
            return tuple(learners.view(row) for row in rows)
        if name == "np_random_seed":
            seeds = learners.seeds | dict.fromkeys(learners.generators, UNKNOWN_SEED)
            return tuple(seeds.get(row, (self.np_random_seed or 0) + row) for row in rows)
        if name == "np_random":
            known = enumerate(self.call("np_random_seed"))
            self._rngs = {row: np.random.default_rng(seed) for row, seed in known if seed != UNKNOWN_SEED} | self._rngs
            return tuple(learners.generators.get(row) or self._rngs[row] for row in rows)
        if name in _SHARED:
            return (getattr(self, f"single_{name}" if name.endswith("_space") else name),) * self.num_envs
        if name not in self._user_attributes:
            raise AttributeError(f"a table has {listing([*_ATTRIBUTES, *self._user_attributes])}, but not {name!r}")
        return tuple(value(*args, **kwargs) if callable(value) else value for value in self._user_attributes[name])

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `np_random`, or an attribute of your own: to one value, or to a list or tuple with one for each table."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise OptionError(f"a list of values must have {self.num_envs}, one for each table, not {len(values)}")
        if name == "np_random":
            self._learners.assign_generators(values)
        elif name in (*_ATTRIBUTES, *_OWN_OPTIONS, *OptionKeywords.__annotations__):
            raise OptionError(f"cannot set {name!r}: give options when you make the environment, and seeds to reset()")
        else:
            self._user_attributes[name] = values


def _render(learners: LearnerTables, mode: str | None, row: int) -> common.Frame:
    return common.render_table(mode, learners.tables[row : row + 1], int(learners.seats[row]), learners.options.face_up)


def _vector_infos(values: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium's form, in which `_key` says which tables have a value under `key`."""
    return values | {f"_{key}": present.copy() for key in values}
