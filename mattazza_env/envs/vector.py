"""The native Gymnasium vector environment: the engine and the opponents run batched."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.envs.gymnasium import OUT_OF_STEPS, UNKNOWN_SEED, LearnerTables, MattazzaEnv, OpponentsLike
from mattazza_env.envs.initial_states import episode_is_over
from mattazza_env.envs.options import CheckedOptions, Observation, OptionKeywords
from mattazza_env.errors import OptionError
from mattazza_env.players.checks import check_actions
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import as_integer, check_choice, check_integer, listing
from mattazza_env.support.sizes import fitting
from mattazza_env.view import Views

_OWN_OPTIONS = ("opponents", "pool", "seat", "autoreset_mode", "max_episode_steps")
_BATCHED = ("action_masks", "state", "render")
_SHARED = ("rules", "render_mode", "metadata", "spec", "observation_space", "action_space", "state_space")
_ATTRIBUTES = (*_BATCHED, "view", "np_random", "np_random_seed", *_SHARED)
"""What `call` can reach of a table."""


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
        pool: Sequence[PlayerLike] | None = None,
        seat: int | str = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Unpack[OptionKeywords],
    ) -> None:
        self.num_envs = check_integer("num_envs", num_envs, 1)
        self.autoreset_mode = _check_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        unlimited = max_episode_steps is None or as_integer(max_episode_steps) == -1  # as `gymnasium.make` has it
        self._step_limit = None if unlimited else check_integer("max_episode_steps", max_episode_steps, 1)
        self._kept: dict[str, tuple[Any, ...]] = {}
        """What `set_attr` was given under names of the caller's own."""
        checked = CheckedOptions(options, _OWN_OPTIONS)
        self.render_mode = checked.render_mode
        self.single_observation_space = checked.observation_space()
        self.single_action_space = checked.action_space()
        self.single_state_space = checked.state_space()
        # The batched space holds two bounds and two flags for each entry, and a step gives the entry itself.
        each = TABLE.itemsize + checked.encoding.size * (3 * checked.episodes.dtype.itemsize + 2)
        with fitting(f"a vector environment with num_envs = {self.num_envs:,}", self.num_envs * each):
            self._steps = np.zeros(self.num_envs, np.int64)
            self._learners = LearnerTables(self.num_envs, checked, opponents, pool, seat)
            self.observation_space = batch_space(self.single_observation_space, self.num_envs)
            self.action_space = batch_space(self.single_action_space, self.num_envs)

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
            chosen = self._check_reset_mask(options.pop("reset_mask"))
        rows = np.flatnonzero(chosen)
        self._learners.reset(rows, [seeds[row] for row in rows.tolist()], options, self.np_random_seed or 0)
        self._steps[rows] = 0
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

    def _check_reset_mask(self, mask: object) -> Array:
        if not (isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.shape == (self.num_envs,)):
            raise OptionError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        return mask

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Play a card at every table. If this raises, no table has changed."""
        learners = self._learners
        numbers = check_actions(actions, self.num_envs, learners.options.encoding)
        playing, finished = np.flatnonzero(learners.ended == 0), np.flatnonzero(learners.ended)
        if len(finished) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise episode_is_over(f"table {finished[0]}: ")
        cards = learners.cards_of(playing, numbers[playing], name_table=True)
        with learners.all_or_nothing():
            learners.next_episodes(finished)
            rewards = learners.play(playing, cards)
            terminated, truncated = learners.ended & TERMINATED != 0, learners.ended & TRUNCATED != 0
            if self._step_limit:
                steps = self._steps + 1
                steps[finished] = 0
                learners.ended[steps >= self._step_limit] |= OUT_OF_STEPS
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
        self._learners.next_episodes(rows)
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
        return tuple(self._learners.render(self.render_mode, row) for row in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What a method of `MattazzaEnv` gives at each table, or an attribute. `reset` and `step` are the vector's."""
        learners, rows = self._learners, range(self.num_envs)
        if name in _BATCHED:
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "view":
            return tuple(learners.view(row) for row in rows)
        if name in ("np_random", "np_random_seed"):
            read = learners.seeding.generator if name == "np_random" else learners.seeding.seed
            return tuple(read(row, self.np_random_seed or 0) for row in rows)
        if name in _SHARED:
            return (getattr(self, f"single_{name}" if name.endswith("_space") else name),) * self.num_envs
        if name not in self._kept:
            raise AttributeError(f"a table has {listing([*_ATTRIBUTES, *self._kept])}, but not {name!r}")
        return tuple(value(*args, **kwargs) if callable(value) else value for value in self._kept[name])

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `np_random`, or an attribute of your own: to one value, or to a list or tuple with one for each table."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise OptionError(f"a list of values must have {self.num_envs}, one for each table, not {len(values)}")
        if name == "np_random":
            self._learners.seeding.assign(range(self.num_envs), values)
        elif name in (*_ATTRIBUTES, *_OWN_OPTIONS, *OptionKeywords.__annotations__):
            raise OptionError(f"cannot set {name!r}: give options when you make the environment, and seeds to reset()")
        else:
            self._kept[name] = values


def _check_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(check_choice("autoreset_mode", mode, [known.value for known in AutoresetMode]))


def _vector_infos(values: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium's form, in which `_key` says which tables have a value under `key`."""
    return values | {f"_{key}": present.copy() for key in values}
