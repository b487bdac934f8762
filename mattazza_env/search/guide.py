"""The player that a search builds on: how it plays, and what it thinks of an undecided round."""

from collections.abc import Callable

import numpy as np

from mattazza_env.engine.layout import VIEW, Array
from mattazza_env.players.player import Player, ask
from mattazza_env.view import Views

_WHOLE_VIEW = np.dtype((np.void, VIEW.itemsize))
_DOUBT = 0.3
"""A player that names only its card is taken to play any legal card this often."""


class Guide:
    """For a player that can only choose. One that knows more returns a subclass from a method `_guide()`."""

    foresee: Callable[[Array], Array] | None = None
    """From tables to [tables, 4]: how the rest of the round will change each seat's chance of winning."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def chances(self, views: Views, rng: np.random.Generator) -> Array:
        """[views, 40]: the chance that it plays each card."""
        masks = views.action_masks()
        chances: Array = _DOUBT * masks / masks.sum(axis=1, keepdims=True)
        cards = ask(self._player, views, rng.integers(2**64, size=len(views), dtype=np.uint64))
        chances[np.arange(len(views)), cards] += 1 - _DOUBT
        return chances

    def cards(self, views: Array, rng: np.random.Generator) -> Array:
        """Its likeliest card in each view. Guessed deals share many views, and it is asked about each once."""
        distinct, places = np.unique(views.view(_WHOLE_VIEW), return_inverse=True)
        cards: Array = self.chances(Views(distinct.view(VIEW)), rng).argmax(axis=1)[places]
        return cards


def guide_of(player: Player) -> Guide:
    return player._guide() if hasattr(player, "_guide") else Guide(player)  # noqa: SLF001
