"""The OpenSpiel game and its observers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyspiel

from mattazza_env import deals
from mattazza_env.cards import PACK
from mattazza_env.errors import OptionError
from mattazza_env.observation.cards import OBSERVATION_SIZE, split_observation
from mattazza_env.openspiel.state import (
    RULES,
    MattazzaState,
    Node,
    describe_hand,
    describe_past,
    describe_round,
    node_of,
)
from mattazza_env.support.checks import check_integer
from mattazza_env.view import View, Views, engine_array

MOST_ROUNDS = 4 * (RULES.out_at - 1) + 2
"""Every round costs a game point: at worst all four seats get to one short of out, and then two go out."""

_DEFAULTS = {"rounds": MOST_ROUNDS, "game_points": "0 0 0 0", "dealer": -1}

GAME_TYPE = pyspiel.GameType(
    short_name="mattazza",
    long_name="Mattazza",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.GENERAL_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=4,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class MattazzaGame(pyspiel.Game):  # type: ignore[misc]
    """The parameters are `rounds`, `game_points` (as in "4 0 2 3") and `dealer` (-1 leaves it to chance)."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        given: dict[str, Any] = _DEFAULTS | dict(params or {})
        self._rounds = check_integer("rounds", given["rounds"], 1, MOST_ROUNDS)
        words: list[Any] = [int(word) if word.isdecimal() else word for word in str(given["game_points"]).split()]
        board = deals.check_game_points(words, RULES)
        dealer = None if given["dealer"] == -1 else deals.check_dealer(given["dealer"], board, RULES)
        self._start = Node.start(board, dealer, self._rounds)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(PACK),
            max_chance_outcomes=len(PACK),
            num_players=4,
            min_utility=-1.0,
            max_utility=1.0,
            max_game_length=len(PACK) * self._rounds,
        )
        super().__init__(GAME_TYPE, info, given)

    def new_initial_state(self) -> MattazzaState:
        return MattazzaState(self, self._start)

    def max_chance_nodes_in_history(self) -> int:
        return 1 + len(PACK) * self._rounds

    def make_py_observer(self, iig_obs_type: Any = None, params: Mapping[str, Any] | None = None) -> "Observer":
        if isinstance(iig_obs_type, Mapping):  # OpenSpiel passes only the parameters when it has no type to ask for
            iig_obs_type, params = None, iig_obs_type
        return Observer(iig_obs_type, params, self._rounds)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickling restores only the C++ half of a game."""
        return MattazzaGame, (self.get_parameters(),)


class Observer:
    """What a player knows. An observation covers the current round, and with perfect recall the finished ones too.

    Only the usual kind, with the public state and one player's hand, has a tensor. The others have strings.
    """

    def __init__(self, kind: Any, parameters: Mapping[str, Any] | None, most_rounds: int) -> None:
        kind = kind or pyspiel.IIGObservationType(perfect_recall=False)
        if parameters or (kind.perfect_recall and not kind.public_info):
            raise OptionError("Mattazza's observers take no parameters, and need public_info for perfect recall")
        self._recall, self._public, self._private = kind.perfect_recall, kind.public_info, kind.private_info
        self.tensor: Any = None
        self.dict: dict[str, Any] = {}
        if not self._public or self._private != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return
        if self._recall:
            self.tensor = np.zeros(4 + most_rounds * OBSERVATION_SIZE, np.float32)
            self.dict = {"seat": self.tensor[:4], "rounds": self.tensor[4:].reshape(most_rounds, OBSERVATION_SIZE)}
        else:
            self.tensor = np.zeros(OBSERVATION_SIZE, np.float32)
            self.dict = split_observation(self.tensor)

    def set_from(self, state: MattazzaState, player: int) -> None:
        if self.tensor is None:
            return
        node, views = node_of(state), [state.view(player)]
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
        node, kinds = node_of(state), pyspiel.PrivateInfoType
        seats = {kinds.NONE: [], kinds.SINGLE_PLAYER: [player], kinds.ALL_PLAYERS: [0, 1, 2, 3]}[self._private]
        if node.has_dealer:
            public, private = describe_round(node.mover), [describe_hand(state.view(seat)) for seat in seats]
        else:
            public, private = f"game points {node.mover.game_points}", [f"seat {seat}" for seat in seats]
        return (describe_past(node.past) if self._recall else "") + "\n".join([public] * self._public + private)


def _view_of_end(end: View, seat: int) -> View:
    """Every hand is empty at the end of a round, so the views differ in their seat alone."""
    array = engine_array(end)
    array["seat"] = seat
    return View(array.tobytes())
