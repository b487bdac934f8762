"""Player specs: the text that names a player in every command and function."""

from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias

from mattazza_env.bots.player import Player
from mattazza_env.bots.random import RandomPlayer

PlayerLike: TypeAlias = str | PathLike[str] | Player | Callable[..., Any]


def load_player(spec: PlayerLike) -> Player:
    return spec if isinstance(spec, Player) else {"random": RandomPlayer}[str(spec)]()
