"""The two encodings of observations and actions, "cards" and "slots", behind one interface."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mattazza_env.cards import Card
from mattazza_env.engine.intrinsics import spread
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array, Public
from mattazza_env.errors import CardError
from mattazza_env.observation import cards, slots
from mattazza_env.observation.cards import ArrayOrTensor, Part
from mattazza_env.support.checks import as_integer, check_choice

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, slots=True)
class Encoding:
    """An observation and its actions. The last three functions are inlined into `for_each_encoding` kernels."""

    name: str
    parts: tuple[Part, ...]
    size: int
    int8_scale: int
    """What an int8 observation's entries are multiplied by, to make them whole."""
    actions: int
    action_is: str
    """What an action is, for error messages."""
    actions_are_cards: bool
    write_observations: Callable[[Array, Array], None]
    """`(views, out)`"""
    write_masks: Callable[[Array, Array], None]
    """`(views, out)`"""
    write_observation: Callable[[Public, int, int, Array], None]
    """`(public, seat, hand, out)`"""
    write_mask: Callable[[int, Array], int]
    """`(cards, out)` marks the actions that stand for these legal cards, and returns them as bits."""
    card_of: Callable[[Public, int, int, int], int]
    """`(public, seat, hand, action)` gives the card, which may be illegal, or `slots.EMPTY`."""

    def bounds(self, dtype: np.dtype[Any]) -> Array:
        return cards.bounds(self.parts) * (self.int8_scale if dtype == np.int8 else 1)

    def check_action(self, action: object, where: str = "") -> int:
        """One action as a plain int. A `Card` is an int too, but is refused where the action is a slot."""
        if type(action) is int and 0 <= action < self.actions:
            return action
        number = as_integer(action)
        if number is None or not 0 <= number < self.actions or (not self.actions_are_cards and type(action) is Card):
            raise CardError(
                f"{where}{action!r} is not {self.action_is}: that is an integer from 0 to {self.actions - 1}"
            )
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return check_encoding, (self.name,)


@inline
def _write_card_mask(cards: int, out: Array) -> int:
    spread(out, 0, cards)
    return cards


@inline
def _same_card(public: Public, seat: int, hand: int, action: int) -> int:
    return action


CARDS = Encoding(
    "cards",
    cards.OBSERVATION_PARTS,
    size=cards.OBSERVATION_SIZE,
    int8_scale=1,
    actions=40,
    action_is="a card's number",
    actions_are_cards=True,
    write_observations=cards.write_observations,
    write_masks=cards.write_masks,
    write_observation=cards.write_observation,
    write_mask=_write_card_mask,
    card_of=_same_card,
)
SLOTS = Encoding(
    "slots",
    slots.SLOT_PARTS,
    size=slots.SIZE,
    int8_scale=slots.STEPS,
    actions=slots.SLOTS,
    action_is="a slot's number",
    actions_are_cards=False,
    write_observations=slots.write_observations,
    write_masks=slots.write_masks,
    write_observation=slots.write_observation,
    write_mask=slots.write_mask,
    card_of=slots.card_of,
)
ENCODINGS = {encoding.name: encoding for encoding in (CARDS, SLOTS)}


def check_encoding(name: str) -> Encoding:
    return ENCODINGS[check_choice("encoding", name, ENCODINGS)]


def for_each_encoding(make: Callable[[Encoding], F]) -> Callable[[Encoding], F]:
    """Turn the function that `make(encoding)` defines into a kernel, so that each encoding compiles into its own.

    Numba cannot read an object's attributes: `make` must take the encoding's functions into variables.
    """

    @functools.cache
    def kernel_for(encoding: Encoding) -> F:
        function = make(encoding)
        function.__qualname__ = f"{make.__name__}_{encoding.name}"  # cached kernels link by name
        return kernel(function)

    return kernel_for


@for_each_encoding
def write_cards(encoding: Encoding) -> Callable[..., None]:
    card_of = encoding.card_of

    def compiled(views: Array, actions: Array, out: Array) -> None:
        """`actions` and `out` are int64[views, any number]."""
        for row in range(len(views)):
            for place in range(actions.shape[1]):
                out[row, place] = card_of(views[row].public, views[row].seat, views[row].hand, actions[row, place])

    return compiled


def split_observation(observation: ArrayOrTensor) -> dict[str, ArrayOrTensor]:
    """The named parts of an observation or a state, without copying. Takes arrays and tensors, and batches of them."""
    if getattr(observation, "shape", ())[-1:] == (SLOTS.size,):
        return cards.split_into(SLOTS.parts, observation)
    return cards.split_observation(observation)
