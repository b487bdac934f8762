"""Mattazza as an OpenSpiel game. Importing this registers it, for `pyspiel.load_game("mattazza")`.

The game has the default rules and runs on the engine. How it is modelled:
- Chance first picks the dealer (outcomes 0-3). Then it deals each round card by card (outcomes 0-39), anticlockwise
  from the dealer's right.
- A player is a seat, and an action is a card's number. A seat that is out stays a player and never moves.
- Returns come at the end: +1 for a winner, -1 for the rest. There can be a lone winner, so the game is general-sum.
- With the parameter `rounds`, play stops after that many rounds and pays 2p - 1, where p is the chance of winning
  from the scoreboard, as in the dense reward.
"""

from mattazza_env.errors import missing_extra

try:
    import pyspiel
except ModuleNotFoundError:
    raise missing_extra("openspiel", "OpenSpiel support") from None

from mattazza_env.openspiel.game import GAME_TYPE, MattazzaGame
from mattazza_env.openspiel.state import MattazzaState

__all__ = ["MattazzaGame", "MattazzaState"]

pyspiel.register_game(GAME_TYPE, MattazzaGame)
