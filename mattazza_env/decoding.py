"""The inverses of the encodings: from an observation to its view, and from an action to its card."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from mattazza_env.cards import PACK, Card
from mattazza_env.engine import tables
from mattazza_env.engine.layout import Array
from mattazza_env.errors import DealError, IllegalMoveError, OptionError
from mattazza_env.observation.cards import OBSERVATION_PARTS, OBSERVATION_SIZE, split_observation
from mattazza_env.observation.encodings import ENCODINGS, SLOTS, Encoding, write_cards
from mattazza_env.observation.slots import EMPTY
from mattazza_env.rules import Rules
from mattazza_env.support.checks import check_seat
from mattazza_env.view import View, Views, encode_observation, engine_array, refusal

_Parts = dict[str, Array]
_SHAPES = [(encoding.size,) for encoding in ENCODINGS.values()]


def decode_observation(observation: Any, seat: int = 0) -> View:
    """The view that an observation encodes, with the observer in `seat`.

    Takes an array, a tensor, a list, or an environment's dict of observation and mask. Raises `OptionError` if the
    shape or the numbers are wrong, and `DealError` if no position has this observation.
    """
    seat, parts = check_seat(seat), _checked_parts(observation)
    try:
        view = _rebuild(parts, seat)
        for name, encoded in split_observation(encode_observation(view)).items():
            if not np.array_equal(encoded, parts[name]):
                raise DealError(f"its part '{name}' disagrees with the cards that were played")
    except (DealError, OptionError) as error:
        raise DealError(f"no position has this observation: {error}") from None
    return view


def _checked_parts(observation: Any) -> _Parts:
    if isinstance(observation, Mapping):  # the keys can be renamed, so go by shape
        shaped = (value for value in observation.values() if getattr(value, "shape", None) in _SHAPES)
        observation = next(shaped, observation.get("observation"))
    if hasattr(observation, "detach"):
        observation = observation.detach().cpu().float()
    array = np.asarray(observation)
    if array.shape == (SLOTS.size,):
        raise OptionError(
            "an observation of the encoding 'slots' holds too little to be decoded: take the environment's view, or "
            "use the default encoding"
        )
    if array.dtype.kind not in "iuf" or array.shape != (OBSERVATION_SIZE,):
        got = f"shape {array.shape}" if array.dtype.kind in "iuf" else f"this {type(observation).__name__}"
        raise OptionError(f"an observation is one row of {OBSERVATION_SIZE} numbers, not {got}")
    parts = split_observation(array)
    for part in OBSERVATION_PARTS:
        if not np.isin(parts[part.name], range(part.high + 1)).all():
            raise OptionError(f"the observation's part '{part.name}' must hold whole numbers from 0 to {part.high}")
    return {name: values.astype(np.int64) for name, values in parts.items()}


def _rebuild(parts: _Parts, seat: int) -> View:
    anticlockwise = parts["anticlockwise"].item()
    rules = Rules(
        "anticlockwise" if anticlockwise else "clockwise",
        parts["out_at"].item(),
        bool(parts["eliminated_leave"].item()),
    )
    rows = (np.arange(4) - seat) * (-1 if anticlockwise else 1) % 4  # by seat: its row in a part
    game_points = rules.out_at - parts["game_points_left"][rows]
    played, hand = (parts["played"] | parts["trick"])[rows], _cards(parts["hand"])

    # An episode's last observation has the scoreboard after its round, which may no longer say who was dealt in.
    scored = played.sum() + parts["removed"].sum() == 40
    board = np.where(parts["seated"][rows], 0, rules.out_at) if scored else game_points
    setting: dict[str, Any] = {"dealer": parts["dealer"][rows].argmax(), "game_points": board.tolist(), "rules": rules}
    start = View.from_position(seat, hand + _cards(played[seat]), **setting)
    plays = _plays_in_order(start, played, parts["trick_number"])
    array = engine_array(View.from_position(seat, hand, plays=plays, **setting))
    if (game_points < board).any():
        raise DealError("its part 'game_points_left' disagrees with 'out_at' or 'seated'")
    array["public"]["game_points"] = game_points
    return View(array.tobytes())


def _cards(flags: Array) -> list[Card]:
    return [PACK[number] for number in np.flatnonzero(flags)]


def _plays_in_order(start: View, played: Array, trick_numbers: Array) -> list[Card]:
    """The cards of `played` (by seat) in order of play. The engine is replayed to tell whose turn each was."""
    cards = {(seat, trick_numbers[card]): card for seat in range(4) for card in _cards(played[seat])}
    array, plays = engine_array(start), []
    public = array["public"][0]
    while public["plays"] < 40 and (card := cards.get((public["turn"], public["tricks_done"] + 1))):
        plays.append(card)
        tables.show_in_view(array, 0, int(card))
    if len(plays) != played.sum():
        raise DealError("its parts 'played', 'trick' and 'trick_number' give no order of play")
    return plays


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
