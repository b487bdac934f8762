"""Rendering a table in an environment's render mode."""

import contextlib
import os
import sys
import warnings
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from mattazza_env.cards import from_bitboard
from mattazza_env.engine.layout import Array
from mattazza_env.engine.tables import take_views
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.cards import STATE_PARTS, STATE_SIZE, bounds, write_states
from mattazza_env.observation.encodings import check_encoding
from mattazza_env.options import EpisodeOptions
from mattazza_env.rules import RulesLike
from mattazza_env.support.checks import check_choice, check_flag
from mattazza_env.view import View

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2

Frame: TypeAlias = str | Array | None


def view_at(tables: Array, row: int, seat: int) -> View:
    return View(take_views(tables, np.array([row]), seat).tobytes())


def render_table(mode: str | None, tables: Array, row: int, seat: int, face_up: bool) -> Frame:
    """The table from one seat. Unless it is `face_up`, the renderer is given that seat's view alone."""
    if mode is None:
        warnings.warn(f"render() draws nothing without a render_mode: pass one of {RENDER_MODES}", stacklevel=3)
        return None
    view = view_at(tables, row, seat)
    hands = tuple(map(from_bitboard, tables["hands"][row].tolist())) if face_up else None
    if mode == "rgb_array":
        from mattazza_env.render.picture import render_rgb

        return render_rgb(view, hands)

    from mattazza_env.render.text import render_text

    if mode == "ansi":
        return render_text(view, hands)
    print(render_text(view, hands, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")), end="\n\n")
    return None


Observation = dict[str, Array]


class OptionKeywords(TypedDict, total=False):
    """The options as a caller passes them to any PettingZoo or Gymnasium environment: unchecked, and all optional."""

    rules: RulesLike
    episode: str
    """Either "match" (the default) or "round"."""
    reward: str
    """Either "outcome" (the default) or "dense"."""
    on_illegal: str
    """Either "forfeit" (the default) or "raise"."""
    dtype: DTypeLike
    """Of observations and states: float32 (the default) or int8."""
    mask_dtype: DTypeLike
    """Of action masks: int8 (the default), which the spaces' `sample` takes, or bool."""
    observation_keys: Sequence[str]
    """The names of the observation and of the mask; by default ("observation", "action_mask")."""
    render_mode: str | None
    """None (the default), "ansi", "human" or "rgb_array"."""
    face_up: bool
    """Whether a render shows every hand. By default it shows one seat's."""
    encoding: str
    """Of observations and actions: "cards" (the default) or "slots"."""


class CheckedOptions:
    """The keywords, checked and with their defaults filled in.

    `others` names the environment's own arguments, for the message about an unknown one.
    """

    def __init__(self, keywords: OptionKeywords, others: Collection[str] = ()) -> None:
        for name in keywords:
            check_choice("an option of the environment", name, [*others, *OptionKeywords.__annotations__])
        self.episodes = EpisodeOptions.check(
            keywords.get("rules"),
            keywords.get("episode", "match"),
            keywords.get("reward", "outcome"),
            keywords.get("dtype", np.float32),
        )
        self._raises = (
            check_choice("on_illegal", keywords.get("on_illegal", "forfeit"), ("forfeit", "raise")) == "raise"
        )
        self.observation_key, self.mask_key = _check_keys(
            keywords.get("observation_keys", ("observation", "action_mask"))
        )
        self.mask_dtype = _check_mask_dtype(keywords.get("mask_dtype", np.int8))
        mode = keywords.get("render_mode")
        self.render_mode = None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self.face_up = check_flag("face_up", keywords.get("face_up", False))
        self.encoding = check_encoding(keywords.get("encoding", "cards"))
        self._warning: str | None = None

    def observation_space(self) -> spaces.Dict:
        mask = spaces.Box(0, 1, (self.encoding.actions,), self.mask_dtype)
        observation = self._box(self.encoding.bounds(self.episodes.dtype))
        return spaces.Dict({self.observation_key: observation, self.mask_key: mask})

    def action_space(self) -> "spaces.Discrete[np.int64]":
        return spaces.Discrete(self.encoding.actions)

    def state_space(self) -> spaces.Box:
        return self._box(bounds(STATE_PARTS))

    def _box(self, limits: Array) -> spaces.Box:
        dtype: Any = self.episodes.dtype
        low, high = limits.astype(dtype)
        return spaces.Box(low, high, dtype=dtype)

    def states(self, tables: Array) -> Array:
        states = np.empty((len(tables), STATE_SIZE), self.episodes.dtype)
        write_states(tables, states)
        return states

    def report_illegal(self, reason: str) -> None:
        """Raise, or warn of a forfeit. Call it before anything changes.

        The warning's text never changes, so that Python shows it once to a learner that ignores the mask.
        """
        if self._raises:
            raise IllegalMoveError(reason)
        self._warning = self._warning or (
            f"an illegal card forfeits the episode; choose among the cards in the action mask (the first: {reason})"
        )
        warnings.warn(self._warning, stacklevel=4)


def _check_mask_dtype(dtype: DTypeLike) -> Any:
    with contextlib.suppress(TypeError, ValueError):
        if np.dtype(dtype) in (np.int8, np.bool_):
            return np.dtype(dtype)
    raise OptionError(f"mask_dtype must be int8 or bool, not {dtype!r}")


def _check_keys(keys: object) -> tuple[str, str]:
    match keys:
        case (str(observation), str(mask)) if observation != mask:
            return observation, mask
    raise OptionError(f"observation_keys must be two different names, such as ('obs', 'mask'), not {keys!r}")
