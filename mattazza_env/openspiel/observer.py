"""What a player knows, as OpenSpiel's strings and tensors. It is all made from views."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyspiel

from mattazza_env.errors import OptionError
from mattazza_env.observation.cards import OBSERVATION_SIZE, split_observation
from mattazza_env.openspiel.state import MattazzaState, describe_hand, describe_past, describe_round, node_of
from mattazza_env.view import View, Views, engine_array


@functools.lru_cache(maxsize=256)  # a search asks for the same ones many times
def _describe_view(view: View) -> str:
    return f"{describe_round(view)}\n{describe_hand(view)}"


class Observer:
    """An observation covers the current round. With perfect recall it covers the finished ones too."""

    def __init__(self, kind: Any, parameters: Mapping[str, Any] | None, most_rounds: int) -> None:
        if parameters or (
            kind and not (kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER)
        ):
            raise OptionError("Mattazza's observers show one player's cards and all that is public, with no parameters")
        self._recall = bool(kind and kind.perfect_recall)
        if self._recall:
            self.tensor = np.zeros(4 + most_rounds * OBSERVATION_SIZE, np.float32)
            self.dict = {"seat": self.tensor[:4], "rounds": self.tensor[4:].reshape(most_rounds, OBSERVATION_SIZE)}
        else:
            self.tensor = np.zeros(OBSERVATION_SIZE, np.float32)
            self.dict = split_observation(self.tensor)

    def set_from(self, state: MattazzaState, player: int) -> None:
        node = node_of(state)
        views = [state.view(player)]
        self.tensor.fill(0)
        if self._recall:
            self.dict["seat"][player] = 1
            views += [_view_of_end(end, player) for end in reversed(node.past)]
        if node.has_dealer:
            rows = self.dict["rounds"] if self._recall else self.tensor[None]
            # Once play is over there is no current round, only finished ones.
            shown = views[self._recall and not node.rounds_left :]
            rows[: len(shown)] = Views.of(shown).observations()

    def string_from(self, state: MattazzaState, player: int) -> str:
        node = node_of(state)
        view = state.view(player)
        if not node.has_dealer:
            return f"game points {view.game_points}\nseat {player}"
        return (describe_past(node.past) if self._recall else "") + _describe_view(view)


def _view_of_end(end: View, seat: int) -> View:
    """Every hand is empty at the end of a round, so the views differ in their seat alone."""
    array = engine_array(end)
    array["seat"] = seat
    return View(array.tobytes())
