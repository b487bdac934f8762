"""Asking a player for cards, without trusting its answer."""

from typing import TYPE_CHECKING

from mattazza_env.bots.faults import FAULTS, AnswerError, RowError, describe
from mattazza_env.bots.legality import first_illegal
from mattazza_env.cards import Card
from mattazza_env.engine.layout import Array
from mattazza_env.envs.actions import check_actions
from mattazza_env.errors import CardError, PlayerError
from mattazza_env.view import refusal
from mattazza_env.views import Views

if TYPE_CHECKING:
    from mattazza_env.bots.player import Player


def ask(player: "Player", views: Views, seeds: Array) -> Array:
    """A legal card for each view, as int64[views]. It must be each view's turn.

    Any fault of the player's becomes a `RowError`, which names the cause and the call that repeats it.
    """
    try:
        return _legal_answer(player, views, seeds)
    except PlayerError as error:
        fault = error if isinstance(error, RowError) else _find_row(player, views, seeds, error)
    row = fault.row
    raise RowError(
        f"{player.name} {fault}\nTo repeat it, with this position and seed: player.choose({views[row]!r}, {seeds[row]})"
    ).at(row) from fault.__cause__


def _legal_answer(player: "Player", views: Views, seeds: Array) -> Array:
    try:
        answer = player.choose_batch(views, seeds)
    except AnswerError as error:
        if error.views is not views:  # from an adapter that the player consulted
            raise PlayerError(str(error)) from error.__cause__
        raise
    except FAULTS as error:
        raise PlayerError(f"raised {describe(error)}") from error
    try:
        cards = check_actions(answer, len(views))
    except CardError as error:
        raise PlayerError(f"did not answer with a card for each view: {error}") from None
    if (row := first_illegal(views._array, cards)) >= 0:
        raise RowError(f"played an illegal card: {refusal(views[row], Card(cards[row]))}").at(row)
    return cards


def _find_row(player: "Player", views: Views, seeds: Array, error: PlayerError) -> RowError:
    """A whole batch failed, so ask for each view alone until one fails too."""
    row, note = 0, ""
    if len(views) > 1:
        for row in range(len(views)):
            try:
                _legal_answer(player, Views.of([views[row]]), seeds[row : row + 1])
            except PlayerError as alone:
                error = alone
                break
        else:
            row, note = 0, f"\nIt failed on a batch of {len(views)} views, but on none alone. The first is below."
    fault = RowError(f"{error}{note}").at(row)
    fault.__cause__ = error.__cause__
    return fault
