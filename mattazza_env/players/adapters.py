"""Players made from plain functions."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.cards import Card
from mattazza_env.decoding import action_refusal, cards_of
from mattazza_env.engine.layout import Array
from mattazza_env.errors import FAULTS, CardError, PlayerSpecError, describe
from mattazza_env.observation.cards import check_dtype
from mattazza_env.observation.encodings import check_encoding
from mattazza_env.observation.slots import EMPTY
from mattazza_env.players.checks import AnswerError, UnreadableError, as_array
from mattazza_env.players.player import Player
from mattazza_env.support.checks import check_flag
from mattazza_env.view import View, Views, engine_array

_ODD_128_BITS = 0x9E3779B97F4A7C15F39CC0605CEDC835


class FunctionPlayer(Player):
    """Plays `function(view, rng)`, which returns a card, its text or its number."""

    def __init__(self, function: Callable[[View, np.random.Generator], Any], name: str | None = None) -> None:
        self.name = name or _name_of(function)
        self._function = _check_callable(function, self.name, "view", "rng")

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        # Setting a generator's state takes a tenth of the time of making one, which is longer than most bots think.
        bits = np.random.PCG64(seeds[:1])
        rng, state = np.random.Generator(bits), bits.state
        state["state"]["inc"] = _ODD_128_BITS

        def call(view: View, seed: int) -> Any:
            state["state"]["state"] = seed * _ODD_128_BITS % 2**128
            bits.state = state
            return self._function(view, rng)

        return _one_by_one(call, zip(views, seeds.tolist(), strict=True), views)


class ObservationPlayer(Player):
    """Plays `policy(observation, mask)`, which returns an action: the bridge from any RL library to a player.

    The arguments are the arrays that the environments give. With `batched`, each has a row for every table, and the
    policy returns an action for each. A policy that samples uses its own generator, so only a greedy one repeats.
    Give it the `dtype` and the `encoding` that the policy was trained with.

    With `memory=True` it is `policy(observation, mask, memory)`, where a recurrent policy keeps its hidden state: see
    `View.memory`. If it is `batched`, it gets a tuple with a memory for each row.
    """

    def __init__(
        self,
        policy: Callable[..., Any],
        *,
        name: str | None = None,
        batched: bool = False,
        dtype: DTypeLike = np.float32,
        encoding: str = "cards",
        memory: bool = False,
    ) -> None:
        self.name = name or _name_of(policy)
        self._remembers = check_flag("memory", memory)
        parameters = ("observation", "mask", "memory") if self._remembers else ("observation", "mask")
        self._policy = _check_callable(policy, self.name, *parameters)
        self._batched = check_flag("batched", batched)
        self._dtype = check_dtype(dtype)
        self._encoding = check_encoding(encoding)

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        encoding = self._encoding
        observations = views.observations(self._dtype, encoding=encoding.name)
        masks = views.action_masks(encoding=encoding.name)
        read = _card if encoding.actions_are_cards else functools.partial(self._card_of_action, views)
        arguments = (observations, masks, views.memories) if self._remembers else (observations, masks)
        if not self._batched:
            return _one_by_one(self._policy, zip(*arguments, strict=True), views, read)
        actions = as_array(self._policy(*arguments))
        if encoding.actions_are_cards or actions.shape != (len(views),):  # whoever asked checks these
            return actions
        if actions.dtype.kind in "iu" and ((actions >= 0) & (actions < encoding.actions)).all():
            cards = cards_of(encoding, engine_array(views), actions[:, None].astype(np.int64))[:, 0]
            if (cards != EMPTY).all():
                return cards
        return _read_all(actions.tolist(), views, read)

    def _card_of_action(self, views: Views, answer: object, row: int) -> int:
        try:
            action = self._encoding.check_action(answer)
        except CardError as error:
            raise CardError(f"answered with no action: {error}") from None
        card: int = cards_of(self._encoding, engine_array(views[row]), np.array([[action]], np.int64)).item()
        if card == EMPTY:
            raise CardError(f"chose an illegal action: {action_refusal(self._encoding, views[row], action)}")
        return card


def _name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _check_callable(function: Callable[..., Any], name: str, *parameters: str) -> Callable[..., Any]:
    wanted = f"{name} must be a function of ({', '.join(parameters)})"
    if not callable(function):
        raise PlayerSpecError(f"{wanted}, not {reprlib.repr(function)}")
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some compiled functions don't say
        return function
    try:
        signature.bind(*parameters)
    except TypeError:
        raise PlayerSpecError(f"{wanted}, but it takes ({', '.join(signature.parameters)})") from None
    return function


def _card(answer: Any, row: int) -> int:
    try:
        return answer if type(answer) is Card else Card(answer)
    except CardError:
        raise CardError(
            f'answered {reprlib.repr(answer)}, which is not a Card, a text such as "AS" or a number from 0 to 39'
        ) from None


def _read_all(answers: list[Any], views: Views, read: Callable[[Any, int], int]) -> Array:
    """Read every answer, even after a bad one, so that a policy with memory is not asked again for the rest."""
    cards: list[int | None] = []
    reasons = []
    for row, answer in enumerate(answers):
        try:
            cards.append(read(answer, row))
        except CardError as error:
            cards.append(None)
            reasons.append(str(error))
    if reasons:
        raise UnreadableError(reasons[0], views, cards)
    return np.array(cards, np.int64)


def _one_by_one(
    call: Callable[..., Any],
    arguments: Iterable[tuple[Any, ...]],
    views: Views,
    read: Callable[[Any, int], int] = _card,
) -> Array:
    """`read(answer, row)` gives a card, or raises a `CardError` whose message can follow the player's name."""
    cards: list[int] = []
    for row, each in enumerate(arguments):
        try:
            answer = call(*each)
        except FAULTS as error:
            raise AnswerError(f"raised {describe(error)}", views).at(row) from error
        try:
            cards.append(read(answer, row))
        except CardError as error:
            raise UnreadableError(str(error), views, [*cards, None]) from None
    return np.array(cards, np.int64)
