"""The default encoding, "cards": the observation, the action mask and the centralised critic's state.

Seats are relative. Row 0 of a part is the observer, and rows 1-3 follow in the direction of play, counting a seat
that has left. Every entry is an integer from 0 to 35, and so exact in int8 and float32 alike.
"""

import contextlib
import itertools
import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.engine.intrinsics import copy_40, spread, spread_16
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ALL_CARDS, Array, Public, Table
from mattazza_env.engine.play import legal_cards, pack
from mattazza_env.errors import OptionError

OBSERVATION_VERSION = 1

ArrayOrTensor = TypeVar("ArrayOrTensor", bound=Any)


@dataclass(frozen=True)
class Part:
    """A named slice of the observation or the state."""

    name: str
    shape: tuple[int, ...]
    high: int
    """The largest value."""
    meaning: str
    low: int = 0
    """The smallest value."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


OBSERVATION_PARTS = (
    Part("hand", (40,), 1, "The observer's cards"),
    Part("trick", (4, 40), 1, "Each seat's card in the open trick"),
    Part("played", (4, 40), 1, "Each seat's cards in this round's finished tricks"),
    Part("trick_number", (40,), 13, "The trick that each card was played to, from 1; 0 if it is unplayed"),
    Part("removed", (40,), 1, "The card that three players play without"),
    Part("voids", (4, 4), 1, "The suits that each seat has failed to follow"),
    Part("led_suit", (4,), 1, "The suit to follow; none between tricks"),
    Part("penalty_points", (4,), 35, "Each seat's penalty points this round"),
    Part("tricks_won", (4,), 13, "Each seat's tricks this round"),
    Part("game_points_left", (4,), 10, "The game points that would put each seat out; 0 if it is out"),
    Part("seated", (4,), 1, "The seats that were dealt in"),
    Part("dealer", (4,), 1, "The dealer"),
    Part("leader", (4,), 1, "The seat that leads, or led, the open trick"),
    Part("turn", (4,), 1, "The seat to play"),
    Part("anticlockwise", (1,), 1, "The direction of play"),
    Part("eliminated_leave", (1,), 1, "Whether a seat that is out leaves the table"),
    Part("out_at", (1,), 10, "The game points that put a seat out"),
)
STATE_PARTS = (
    *OBSERVATION_PARTS,
    Part("other_hands", (3, 40), 1, "The hands of rows 1-3"),
    Part("seat", (4,), 1, "The number of the seat in row 0, which is the seat to play"),
)
OBSERVATION_SIZE = sum(part.size for part in OBSERVATION_PARTS)
STATE_SIZE = sum(part.size for part in STATE_PARTS)

_STARTS = tuple(itertools.accumulate((part.size for part in STATE_PARTS[:-1]), initial=0))
(
    _HAND, _TRICK, _PLAYED, _TRICK_NUMBER, _REMOVED, _VOIDS, _LED_SUIT, _PENALTY_POINTS, _TRICKS_WON, _GAME_POINTS_LEFT,
    _SEATED, _DEALER, _LEADER, _TURN, _ANTICLOCKWISE, _ELIMINATED_LEAVE, _OUT_AT, _OTHER_HANDS, _SEAT,
) = _STARTS  # fmt: skip


def check_dtype(dtype: DTypeLike, name: str = "dtype", choices: tuple[str, str] = ("float32", "int8")) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if dtype is not None and np.dtype(dtype) in map(np.dtype, choices):
            return np.dtype(dtype)
    raise OptionError(f"{name} must be {' or '.join(choices)}, not {dtype!r}")


def bounds(parts: tuple[Part, ...]) -> Array:
    """int64[2, entries]: the lowest values, then the highest."""
    return np.repeat([[part.low for part in parts], [part.high for part in parts]], [part.size for part in parts], 1)


def upper_bounds(parts: tuple[Part, ...]) -> Array:
    highest: Array = bounds(parts)[1]
    return highest


def split_observation(observation: ArrayOrTensor) -> dict[str, ArrayOrTensor]:
    """The named parts of an observation or a state, without copying. Takes arrays and tensors, and batches of them."""
    shape = tuple(getattr(observation, "shape", ()))
    if not shape or shape[-1] not in (OBSERVATION_SIZE, STATE_SIZE):
        got = f"shape {shape}" if hasattr(observation, "shape") else f"a {type(observation).__name__}"
        raise OptionError(
            f"expected {OBSERVATION_SIZE} entries for an observation or {STATE_SIZE} for a state, got {got}"
        )
    return split_into(STATE_PARTS if shape[-1] == STATE_SIZE else OBSERVATION_PARTS, observation)


def split_into(parts: tuple[Part, ...], rows: ArrayOrTensor) -> dict[str, ArrayOrTensor]:
    stops = itertools.accumulate(part.size for part in parts)
    return {
        part.name: rows[..., stop - part.size : stop].reshape(*rows.shape[:-1], *part.shape)
        for part, stop in zip(parts, stops, strict=True)
    }


@inline
def write_observation(public: Public, seat: int, hand: int, out: Array) -> None:
    step, trick, out_at, seated = public.step, public.trick, public.out_at, public.seated
    spread(out, _HAND, hand)
    voids = marks = 0
    for row in range(4):
        other = (seat + row * step) & 3
        played = public.played[other]
        spread(out, _TRICK + 40 * row, played & trick)
        spread(out, _PLAYED + 40 * row, played & ~trick)
        out[_PENALTY_POINTS + row] = public.penalty_points[other]
        out[_TRICKS_WON + row] = public.tricks_won[other]
        out[_GAME_POINTS_LEFT + row] = out_at - public.game_points[other]
        voids |= public.voids[other] << 4 * row
        marks |= (seated >> other & 1) << row
    # Four bits for each of the parts "seated", "dealer", "leader" and "turn", which lie side by side.
    marks |= 1 << 4 + ((public.dealer - seat) * step & 3)
    marks |= 1 << 8 + ((public.leader - seat) * step & 3)
    marks |= 1 << 12 + ((public.turn - seat) * step & 3)
    spread_16(out, _SEATED, marks)
    spread_16(out, _VOIDS, voids)
    spread(out, _REMOVED, ALL_CARDS ^ pack(public))
    led = public.led
    for suit in range(4):
        out[_LED_SUIT + suit] = led >> 10 * suit & 1
    copy_40(out, _TRICK_NUMBER, public.trick_number)
    out[_ANTICLOCKWISE] = step < 0
    out[_ELIMINATED_LEAVE] = public.eliminated_leave
    out[_OUT_AT] = out_at


@inline
def write_state(table: Table, out: Array) -> None:
    """The one encoding that reads hidden cards."""
    seat = table.public.turn
    write_observation(table.public, seat, table.hands[seat], out)
    for row in range(1, 4):
        spread(out, _OTHER_HANDS + 40 * (row - 1), table.hands[(seat + row * table.public.step) & 3])
    for other in range(4):
        out[_SEAT + other] = other == seat


@kernel
def write_observations(views: Array, out: Array) -> None:
    for row in range(len(views)):
        write_observation(views[row].public, views[row].seat, views[row].hand, out[row])


@kernel
def write_masks(views: Array, out: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        spread(out[row], 0, legal_cards(view.public, view.hand) if view.seat == view.public.turn else 0)


@kernel
def write_states(tables: Array, out: Array) -> None:
    for row in range(len(tables)):
        write_state(tables[row], out[row])
