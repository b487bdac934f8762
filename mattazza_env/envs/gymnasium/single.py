"""The Gymnasium environment: one learner against three players."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.envs.gymnasium.one_seat import LearnerTables
from mattazza_env.envs.gymnasium.opponents import OpponentsLike
from mattazza_env.envs.gymnasium.seeding import UNKNOWN_SEED
from mattazza_env.envs.options import CheckedOptions, Observation, OptionKeywords
from mattazza_env.envs.rendering import RENDER_FPS, RENDER_MODES
from mattazza_env.envs.starts import episode_is_over
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import PlayerLike
from mattazza_env.support.checks import as_integer
from mattazza_env.view import View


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
