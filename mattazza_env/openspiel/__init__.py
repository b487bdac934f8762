"""Mattazza as an OpenSpiel game. Importing this registers it, for `pyspiel.load_game("mattazza")`.

It has the default rules and runs on the engine. docs/libraries.md says how chance, returns and observers are modelled.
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
