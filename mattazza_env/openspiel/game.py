"""The game and its states, in OpenSpiel's terms."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from mattazza_env import deals
from mattazza_env.cards import PACK, Card
from mattazza_env.errors import IllegalMoveError
from mattazza_env.openspiel.observer import Observer, describe_hand, describe_past, describe_round
from mattazza_env.openspiel.position import RULES, Position, payoffs_at
from mattazza_env.openspiel.resampling import resample_history
from mattazza_env.support.checks import check_integer, check_seat
from mattazza_env.view import View, refusal

MOST_ROUNDS = 4 * (RULES.out_at - 1) + 2
"""Every round costs a game point: all four seats reach the brink, and then two go out."""

_DEFAULTS = {"rounds": MOST_ROUNDS, "game_points": "0 0 0 0", "dealer": -1}
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)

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
        self._start = Position.start(board, dealer, self._rounds)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(PACK),
            max_chance_outcomes=len(PACK),
            num_players=4,
            min_utility=-1.0,
            max_utility=1.0,
            max_game_length=len(PACK) * self._rounds,
        )
        super().__init__(GAME_TYPE, info, given)

    def new_initial_state(self) -> "MattazzaState":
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


class MattazzaState(pyspiel.State):  # type: ignore[misc]
    """Get one from `game.new_initial_state()`."""

    def __init__(self, game: MattazzaGame, position: Position) -> None:
        super().__init__(game)
        self._position = position

    def view(self, player: int) -> View:
        """What a seat may know of the current round, as Mattazza's own players take it."""
        return self._position.view(check_seat(player, "player"))

    def current_player(self) -> int:
        position = self._position
        if not position.rounds_left:
            return _TERMINAL
        return position.mover.turn if position.dealt is None else _CHANCE

    def is_terminal(self) -> bool:
        return not self._position.rounds_left

    def returns(self) -> list[float]:
        return payoffs_at(self._position.mover.game_points) if self.is_terminal() else [0.0] * 4

    def _legal_actions(self, player: int) -> tuple[int, ...]:
        return self._position.moves

    def chance_outcomes(self) -> list[tuple[int, float]]:
        moves = self._position.moves if self.current_player() == _CHANCE else ()
        return [(int(move), 1 / len(moves)) for move in moves]

    def _apply_action(self, action: int) -> None:
        position = self._position
        if action in position.moves:
            self._position = position.after(action)
        elif self.current_player() == _CHANCE:
            raise IllegalMoveError(f"{action} is not among the chance outcomes {list(map(int, position.moves))}")
        else:
            raise refusal(position.mover, Card(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return str(Card(action))
        return f"deal {Card(action)}" if self._position.has_dealer else f"dealer {action}"

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "MattazzaState":
        """A state that `player` cannot tell from this one. Every deal of this round that fits is equally likely."""
        rng = np.random.default_rng(int(sampler() * 2**53))
        state: MattazzaState = self.get_game().new_initial_state()
        for action in resample_history(self.history(), self._position, self.view(player), rng):
            state.apply_action(action)
        return state

    def __str__(self) -> str:
        position = self._position
        if not position.has_dealer:
            return f"game points {position.mover.game_points}"
        hands = "".join(f"\n{describe_hand(position.view(seat))}" for seat in range(4))
        return describe_past(position.past) + describe_round(position.mover) + hands
