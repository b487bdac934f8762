"""A Stable-Baselines3 `VecEnv` over the batched engine. SB3 refuses Gymnasium's vector environments."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium.vector import AutoresetMode

from mattazza_env import MattazzaVectorEnv, OptionError
from mattazza_env.engine.layout import Array
from mattazza_env.envs.gymnasium.opponents import OpponentsLike
from mattazza_env.envs.options import Observation
from mattazza_env.errors import missing_extra

try:
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    raise missing_extra("sb3", "MattazzaVecEnv") from error

_Indices: TypeAlias = int | Iterable[int] | None
_BATCHED_METHODS = ("action_masks", "state", "render")

__all__ = ["MattazzaVecEnv"]


class MattazzaVecEnv(VecEnv):  # type: ignore[misc]
    """`num_envs` copies of `MattazzaEnv`, with its options. It equals a `DummyVecEnv` of them step for step.

    Wrap it in `VecMonitor` for SB3 to log the returns.
    """

    def __init__(self, num_envs: int, opponents: OpponentsLike = None, **options: Any) -> None:
        self._start(MattazzaVectorEnv, num_envs, {"opponents": opponents, **options})

    def _start(self, make: Callable[..., MattazzaVectorEnv], num_envs: int, options: dict[str, Any]) -> None:
        if "autoreset_mode" in options:
            raise OptionError("MattazzaVecEnv takes no autoreset_mode: SB3 always resets in the same step")
        self._env = env = make(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        self._actions: Any = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata["render_fps"] = env.metadata["render_fps"]

    def reset(self) -> Observation:
        """Use, and then forget, what `seed` and `set_options` were given."""
        options = self._options[0]
        if any(repr(other) != repr(options) for other in self._options):
            raise OptionError("the tables of MattazzaVecEnv are reset together: give set_options one dict for all")
        observations, infos = self._env.reset(seed=self._seeds, options=options)
        self.reset_infos = _by_table(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observation, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, batched = self._env.step(self._actions)
        done, infos = terminated | truncated, _by_table(batched)
        if done.any():
            finals = _by_table(batched["final_info"])
            for row in np.flatnonzero(done):
                self.reset_infos[row] = infos[row]
                infos[row] = finals[row] | {"terminal_observation": batched["final_obs"][row]}
        for info, cut_short in zip(infos, truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        return observations, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        """[num_envs, 40]: 1 for each legal card."""
        return self._env.action_masks()

    def env_method(self, method_name: str, *arguments: Any, indices: _Indices = None, **keywords: Any) -> list[Any]:
        if method_name not in _BATCHED_METHODS:
            raise AttributeError(f"the tables' methods are {', '.join(_BATCHED_METHODS)}, not {method_name!r}")
        results = getattr(self._env, method_name)(*arguments, **keywords)
        return [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: _Indices = None) -> list[Any]:
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self._env, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: _Indices = None) -> None:
        raise OptionError(f"cannot set {attr_name!r}: the tables of MattazzaVecEnv keep the options that it was given")

    def env_is_wrapped(self, wrapper_class: type, indices: _Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def close(self) -> None:
        self._env.close()


def _by_table(infos: dict[str, Any]) -> list[dict[str, Any]]:
    rows = zip(infos["seat"].tolist(), infos["round"].tolist(), infos["forfeit"].tolist(), strict=True)
    return [{"seat": seat, "round": number, "forfeit": forfeit} for seat, number, forfeit in rows]


class VecEnvOver(MattazzaVecEnv):
    """Over another kind of vector environment, such as a benchmark task's."""

    def __init__(self, make: Callable[..., MattazzaVectorEnv], num_envs: int, /, **options: Any) -> None:
        self._start(make, num_envs, options)
