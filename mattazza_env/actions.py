"""An encoding's actions back to the cards that they stand for."""

from typing import overload

import numpy as np

from mattazza_env.cards import PACK, Card
from mattazza_env.engine.layout import Array
from mattazza_env.errors import IllegalMoveError, OptionError
from mattazza_env.observation.encodings import SLOTS, Encoding, write_cards
from mattazza_env.observation.slots import EMPTY
from mattazza_env.view import View, Views, engine_array, refusal


@overload
def slot_cards(views: View) -> tuple[Card, ...]: ...
@overload
def slot_cards(views: Views) -> Array: ...
def slot_cards(views: View | Views) -> tuple[Card, ...] | Array:
    """The card in each slot of `encoding="slots"`.

    A `View` gives its legal cards in the slots' order. `Views` give int64[views, 13], with -1 for an empty slot.
    """
    if not isinstance(views, View | Views):
        raise OptionError(f"expected a View or Views, such as env.view() gives, not a {type(views).__name__}")
    array = engine_array(views)
    cards = cards_of(SLOTS, array, np.tile(np.arange(SLOTS.actions), (len(array), 1)))
    if isinstance(views, View):
        return tuple(PACK[card] for card in cards[cards != EMPTY])
    return np.where(cards == EMPTY, -1, cards)


def cards_of(encoding: Encoding, views: Array, actions: Array) -> Array:
    """The card, or EMPTY, for each of `actions`, which is int64[views, any number]."""
    cards = np.empty_like(actions)
    write_cards(encoding)(views, actions, cards)
    return cards


def action_refusal(encoding: Encoding, view: View, action: int) -> IllegalMoveError:
    """The error for an action that the view's mask leaves out, where it is that seat's turn."""
    card = cards_of(encoding, engine_array(view), np.array([[action]], np.int64)).item()
    if card != EMPTY:
        return refusal(view, PACK[card])
    last = len(view.legal_cards) - 1
    choices = f"a slot from 0 to {last}" if last else "slot 0"
    return IllegalMoveError(f"seat {view.seat} has no card in slot {action}: play {choices}")
