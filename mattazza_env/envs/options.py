"""What the PettingZoo and Gymnasium environments share: their options, spaces, rendering and errors."""

import os
import sys
import warnings
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from mattazza_env.cards import from_bitboard
from mattazza_env.engine.episodes import EpisodeOptions
from mattazza_env.engine.jit import inline
from mattazza_env.engine.layout import ALL_CARDS, Array, Table
from mattazza_env.engine.match import TERMINATED, TRUNCATED
from mattazza_env.engine.play import legal_now
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.cards import STATE_PARTS, STATE_SIZE, bounds, check_dtype, write_states
from mattazza_env.observation.encodings import check_encoding
from mattazza_env.rules import RulesLike
from mattazza_env.support.checks import check_choice, check_flag
from mattazza_env.view import view_at

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}

FORFEITED = 8
"""A flag beside TERMINATED and TRUNCATED, for an episode that an illegal card ended. It comes with TERMINATED."""
ENDED = TERMINATED | TRUNCATED | FORFEITED

Frame: TypeAlias = str | Array | None
Observation: TypeAlias = dict[str, Array]


class OptionKeywords(TypedDict, total=False):
    """The keyword arguments that every environment takes. docs/environments.md describes them."""

    rules: RulesLike
    episode: str
    reward: str
    on_illegal: str
    dtype: DTypeLike
    mask_dtype: DTypeLike
    observation_keys: Sequence[str]
    render_mode: str | None
    face_up: bool
    encoding: str


class CheckedOptions:
    """The keywords, checked and with their defaults filled in.

    `others` names the environment's own arguments, for the message about an unknown one.
    """

    def __init__(self, keywords: OptionKeywords, others: Collection[str] = ()) -> None:
        for name in keywords:
            check_choice("an option of the environment", name, [*others, *OptionKeywords.__annotations__])
        self.episodes = EpisodeOptions.check(
            keywords.get("rules"), keywords.get("episode", "match"), keywords.get("reward", "outcome")
        )
        self.dtype: Any = check_dtype(keywords.get("dtype", np.float32))
        self._on_illegal = check_choice("on_illegal", keywords.get("on_illegal", "forfeit"), ("forfeit", "raise"))
        match keywords.get("observation_keys", ("observation", "action_mask")):
            case (str(observation), str(mask)) if observation != mask:
                self.observation_key, self.mask_key = observation, mask
            case keys:
                raise OptionError(f"observation_keys must be two different names, like ('obs', 'mask'), not {keys!r}")
        self.mask_dtype: Any = check_dtype(keywords.get("mask_dtype", np.int8), "mask_dtype", ("int8", "bool"))
        mode = keywords.get("render_mode")
        self.render_mode = None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self.face_up = check_flag("face_up", keywords.get("face_up", False))
        self.encoding = check_encoding(keywords.get("encoding", "cards"))
        self._warning: str | None = None

    def observation_space(self) -> spaces.Dict:
        mask = spaces.Box(0, 1, (self.encoding.actions,), self.mask_dtype)
        observation = self._box(self.encoding.bounds(self.dtype))
        return spaces.Dict({self.observation_key: observation, self.mask_key: mask})

    def action_space(self) -> "spaces.Discrete[np.int64]":
        return spaces.Discrete(self.encoding.actions)

    def state_space(self) -> spaces.Box:
        return self._box(bounds(STATE_PARTS))

    def _box(self, limits: Array) -> spaces.Box:
        low, high = limits.astype(self.dtype)
        return spaces.Box(low, high, dtype=self.dtype)

    def states(self, tables: Array) -> Array:
        states = np.empty((len(tables), STATE_SIZE), self.dtype)
        write_states(tables, states)
        return states

    def report_illegal(self, reason: str) -> None:
        """Raise, or warn of a forfeit. Call it before anything changes.

        The warning's text never changes, so that Python shows it once to a learner that ignores the mask.
        """
        if self._on_illegal == "raise":
            raise IllegalMoveError(reason)
        self._warning = self._warning or (
            f"an illegal card forfeits the episode; choose among the cards in the action mask (the first: {reason})"
        )
        warnings.warn(self._warning, stacklevel=4)


def render_table(mode: str | None, table: Array, seat: int, face_up: bool) -> Frame:
    """Draw an array of one table as a seat sees it, or with every hand if it is `face_up`."""
    if mode is None:
        warnings.warn(f"render() draws nothing without a render_mode: pass one of {RENDER_MODES}", stacklevel=3)
        return None
    from mattazza_env.render.picture import render_rgb  # these load Pillow and Rich
    from mattazza_env.render.text import render_text

    view = view_at(table, seat)
    hands = tuple(map(from_bitboard, table["hands"][0].tolist())) if face_up else None
    if mode != "human":
        return render_rgb(view, hands) if mode == "rgb_array" else render_text(view, hands)
    print(render_text(view, hands, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")), end="\n\n")
    return None


@inline
def masked_in(table: Table, seat: int, ended: int) -> int:
    """The cards in a seat's action mask. Out of turn that is all of them, since libraries cannot sample from zeros."""
    return legal_now(table) if seat == table.public.turn and not ended else ALL_CARDS


def not_dealt() -> OptionError:
    return OptionError("no cards are dealt yet: call reset() first")


def episode_is_over(where: str = "") -> IllegalMoveError:
    return IllegalMoveError(f"{where}the episode is over: call reset()")
