"""For Stable-Baselines3: a `VecEnv` over the batched engine, and the suit network as a policy for MaskablePPO."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from torch import Tensor, nn

from mattazza_env import OBSERVATION_SIZE, MattazzaVectorEnv, OptionError
from mattazza_env.engine.layout import Array
from mattazza_env.envs.gymnasium import OpponentsLike
from mattazza_env.envs.options import Observation
from mattazza_env.errors import missing_extra
from mattazza_env.observation.cards import OBSERVATION_PARTS, split_observation, upper_bounds
from mattazza_env.support.checks import listing
from mattazza_training.config import DEFAULT_BLOCKS, DEFAULT_WIDTH
from mattazza_training.policy.features import TABLE_FEATURES
from mattazza_training.policy.networks import SuitNetwork

try:
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    raise missing_extra("sb3", "mattazza_training.sb3") from error

_Indices: TypeAlias = int | Iterable[int] | None
_BATCHED_METHODS = ("action_masks", "state", "render")
_OPTIMIZER_OPTIONS = ("optimizer_class", "optimizer_kwargs")

__all__ = ["MattazzaPolicy", "MattazzaVecEnv"]


class MattazzaVecEnv(VecEnv):  # type: ignore[misc]
    """`num_envs` copies of `MattazzaEnv`, with its options. It equals a `DummyVecEnv` of them step for step.

    SB3 refuses Gymnasium's vector environments. Wrap this one in `VecMonitor` for SB3 to log the returns.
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
        for info, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        return observations, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        """[num_envs, 40]: 1 for each legal card. With slots, [num_envs, 13]."""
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
    """The same `VecEnv` over another kind of vector environment, such as a benchmark task's."""

    def __init__(self, make: Callable[..., MattazzaVectorEnv], num_envs: int, /, **options: Any) -> None:
        self._start(make, num_envs, options)


class MattazzaPolicy(MaskableActorCriticPolicy):  # type: ignore[misc]
    """A `SuitNetwork`, with a value head on its trunk, as a policy for sb3-contrib's MaskablePPO.

    Its `policy_kwargs` are `width` and `blocks`, and SB3's `optimizer_class` and `optimizer_kwargs`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Callable[[float], float],
        *,
        width: int = DEFAULT_WIDTH,
        blocks: int = DEFAULT_BLOCKS,
        **optimizer: Any,
    ) -> None:
        if unknown := sorted(optimizer.keys() - _OPTIMIZER_OPTIONS):
            known = listing(["width", "blocks", *_OPTIMIZER_OPTIONS])
            raise OptionError(f"MattazzaPolicy's policy_kwargs are {known}, not {listing(unknown, 'or')}")
        key = _observation_key(observation_space, action_space)
        self._size = {"width": width, "blocks": blocks}
        extractor = {"features_extractor_class": _Observations, "features_extractor_kwargs": {"key": key}}
        super().__init__(observation_space, action_space, lr_schedule, **extractor, **optimizer)

    @property
    def network(self) -> SuitNetwork:
        """Observations [..., 491] to a score for each card, [..., 40], with no mask applied."""
        network: SuitNetwork = self.mlp_extractor.network
        return network

    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        """SB3's own would put a linear layer after the scores, which would tell the suits apart."""
        self.mlp_extractor = _ScoresAndValues(**self._size)
        self.action_net, self.value_net = nn.Identity(), nn.Identity()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        known = super()._get_constructor_parameters()
        names = ("observation_space", "action_space", "lr_schedule", *_OPTIMIZER_OPTIONS)
        return {name: known[name] for name in names} | self._size


def _observation_key(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> str | None:
    """The observation's key in a Dict space, whatever it is called; None for a bare Box."""
    parts = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {None: observation_space}
    keys = [key for key, part in parts.items() if isinstance(part, spaces.Box) and part.shape == (OBSERVATION_SIZE,)]
    if len(keys) != 1 or action_space != spaces.Discrete(40):
        shapes = listing([str(part.shape) for part in parts.values()])
        raise OptionError(
            f"MattazzaPolicy needs Mattazza's default encoding: one observation of shape ({OBSERVATION_SIZE},) and the "
            f"actions Discrete(40), not {shapes} and {action_space}. For other spaces, use one of SB3's own policies"
        )
    return keys[0]


class _Observations(BaseFeaturesExtractor):  # type: ignore[misc]
    def __init__(self, space: spaces.Space[Any], key: str | None) -> None:
        super().__init__(space, OBSERVATION_SIZE)
        self._key = key
        self.register_buffer("_highest", torch.tensor(upper_bounds(OBSERVATION_PARTS)), persistent=False)

    def forward(self, observations: Any) -> Any:
        rows = observations if self._key is None else observations[self._key]
        has_values = not (rows.is_meta or torch.compiler.is_compiling())
        if has_values and not _are_observations(rows, self._highest):
            raise OptionError(
                "MattazzaPolicy computes its features from the observation's own whole numbers, and a wrapper has "
                "changed them. Give VecNormalize norm_obs=False, and remove any other wrapper that scales, "
                "normalises or adds noise to observations"
            )
        return rows


def _are_observations(rows: Tensor, highest: Tensor) -> bool:
    """Whether every entry is a whole number within its bounds, and every row has its seats and one turn."""
    in_range = (rows == rows.round()) & (rows >= 0) & (rows <= highest)
    parts = split_observation(rows)
    return bool(in_range.all() & (parts["seated"].sum(-1) >= 3).all() & (parts["turn"].sum(-1) == 1).all())


class _ScoresAndValues(nn.Module):
    """Observations [batch, 491] to scores [batch, 40] and values [batch, 1], in the place of SB3's `MlpExtractor`."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.network = SuitNetwork(width, blocks)
        self.value = nn.Sequential(nn.Linear(width + TABLE_FEATURES, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        cards, suits, table = self.network.features(observations)
        encoded = self.network.trunk(suits, table)
        return self.network.head(encoded, cards), self.value(torch.cat([encoded.mean(-2), table], -1))

    def forward_actor(self, observations: Tensor) -> Tensor:
        scores: Tensor = self.network(observations)
        return scores

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]
