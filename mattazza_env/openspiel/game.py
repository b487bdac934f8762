"""The game, in OpenSpiel's terms."""

from collections.abc import Mapping
from typing import Any

import pyspiel

from mattazza_env import deals
from mattazza_env.cards import PACK
from mattazza_env.openspiel.node import RULES, Node
from mattazza_env.openspiel.observer import Observer
from mattazza_env.openspiel.state import MattazzaState
from mattazza_env.support.checks import check_integer

MOST_ROUNDS = 4 * (RULES.out_at - 1) + 2
"""Every round costs a game point: all four seats reach the brink, and then two go out."""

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

    def make_py_observer(self, iig_obs_type: Any = None, params: Mapping[str, Any] | None = None) -> Observer:
        if isinstance(iig_obs_type, Mapping):  # OpenSpiel passes only the parameters when it has no type to ask for
            iig_obs_type, params = None, iig_obs_type
        return Observer(iig_obs_type, params, self._rounds)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickling restores only the C++ half of a game."""
        return MattazzaGame, (self.get_parameters(),)
