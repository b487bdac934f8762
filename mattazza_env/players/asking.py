"""Calling a player and checking its answer. Any fault of the player's becomes a `PlayerError` that names the cause."""

import contextlib
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from mattazza_env.cards import Card, action_number
from mattazza_env.engine.layout import Array
from mattazza_env.errors import FAULTS, CardError, PlayerError, describe
from mattazza_env.players.checks import (
    AnswerError,
    RowError,
    UnreadableError,
    as_array,
    check_actions,
    first_bad_preference,
    first_illegal,
)
from mattazza_env.support.seeds import derive_seed
from mattazza_env.view import Views, engine_array, refusal


class _Player(Protocol):
    """The part of `Player` that is used here. That class imports this module, so it cannot be imported."""

    name: str

    def choose_batch(self, views: Views, seeds: Array) -> Array: ...

    def analyse_batch(self, views: Views, seeds: Array) -> Array: ...


def ask(player: _Player, views: Views, seeds: Array, replaced: Array | None = None) -> Array:
    """A legal card for each view, as int64[views]. It must be each view's turn.

    Any fault of the player's becomes a `RowError`, which names the cause and the call that repeats it. But given
    `replaced`, bool[views], an illegal or unreadable card is marked there, and the row's seed picks a legal one.
    """
    try:
        return _legal_answer(player, views, seeds, replaced)
    except PlayerError as error:
        fault = error if isinstance(error, RowError) else _find_row(player, views, seeds, replaced, error)
    row = fault.row
    repeat = f"To repeat it, with this position and seed: player.choose({views[row]!r}, {seeds[row]})"
    if views[row].memory:
        repeat += "\nThat call starts with an empty memory, so it may not repeat a fault that comes of remembering."
    raise RowError(f"{player.name} {fault}\n{repeat}").at(row) from fault.__cause__


def _answer(player: _Player, views: Views, seeds: Array) -> Any:
    try:
        return player.choose_batch(views, seeds)
    except AnswerError as error:
        if error.views is not views:  # from an adapter that the player consulted
            raise PlayerError(str(error)) from error.__cause__
        raise
    except FAULTS as error:
        raise PlayerError(f"raised {describe(error)}") from error


def _legal_answer(player: _Player, views: Views, seeds: Array, replaced: Array | None) -> Array:
    answer = (
        _answer(player, views, seeds) if replaced is None else _answer_with_replacements(player, views, seeds, replaced)
    )
    try:
        cards = check_actions(answer, len(views))
    except CardError as error:
        raise PlayerError(f"did not answer with a card for each view: {error}") from None
    if (row := first_illegal(engine_array(views), cards)) >= 0:
        raise RowError(f"played an illegal card: {refusal(views[row], Card(cards[row]))}").at(row)
    return cards


def _answer_with_replacements(player: _Player, views: Views, seeds: Array, replaced: Array) -> Any:
    """The answer, with a legal card in place of each bad one. An answer of the wrong shape is returned unchanged."""
    answers: list[Any] = []
    while (start := len(answers)) < len(views):
        try:
            answer = _answer(player, views[start:], seeds[start:])
        except UnreadableError as error:
            answers += error.cards
            continue
        except RowError as error:
            raise error.at(start + error.row) from error.__cause__
        rest = answer.tolist() if hasattr(answer, "tolist") else answer
        if not isinstance(rest, list | tuple) or len(rest) != len(views) - start or getattr(answer, "ndim", 1) > 1:
            return answer
        answers += rest
    for row, legal in enumerate(map(np.flatnonzero, views.action_masks())):
        with contextlib.suppress(CardError):
            if (card := action_number(answers[row])) in legal:
                answers[row] = card
                continue
        answers[row], replaced[row] = legal[derive_seed(int(seeds[row]), "replacement") % len(legal)], True
    return answers


def _find_row(player: _Player, views: Views, seeds: Array, replaced: Array | None, error: PlayerError) -> RowError:
    """Find the view at which a batch failed, by asking for each alone. Empty memories keep the real ones untouched."""
    row, note = 0, ""
    if len(views) > 1:
        for row in range(len(views)):
            try:
                _legal_answer(player, Views.of([views[row].with_memory({})]), seeds[row : row + 1], replaced)
            except PlayerError as alone:
                error = alone
                break
        else:
            row, note = 0, f"\nIt failed on a batch of {len(views)} views, but on none alone. The first is below."
    fault = RowError(f"{error}{note}").at(row)
    fault.__cause__ = error.__cause__
    return fault


def ask_preferences(player: _Player, views: Views, seeds: Array) -> Array:
    """[views, 40]: `analyse_batch`, checked to be from 0 to 1 for each legal card. The other entries are unchecked."""
    answer = call_checked(what := f"analyse_batch of {player.name}", player.analyse_batch, views, seeds)
    preferences = as_floats(what, answer, (len(views), 40))
    if (row := first_bad_preference(engine_array(views), preferences)) >= 0:
        call = f"player.analyse_batch(Views.of([{views[row]!r}]), np.uint64([{seeds[row]}]))"
        raise PlayerError(
            f"{player.name} did not give a preference from 0 to 1 for each legal card\n"
            f"To repeat it, with this position and seed: {call}"
        )
    return preferences


def call_checked(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function of a player's. `what` names it in the error."""
    try:
        return function(*arguments)
    except PlayerError:
        raise
    except FAULTS as error:
        raise PlayerError(f"{what} raised {describe(error)}") from error


def as_floats(what: str, answer: Any, shape: tuple[int, int]) -> Array:
    array = as_array(answer)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise PlayerError(
            f"{what} must give an array of numbers of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)
