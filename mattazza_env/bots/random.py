"""The `random` bot."""

import numpy as np

from mattazza_env.engine.chance import draw, random_card
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.players.legality import check_batch
from mattazza_env.players.player import Player
from mattazza_env.view import Views


class RandomPlayer(Player):
    """Plays a uniformly random legal card."""

    name = "random"
    thread_safe = True
    batch_size = None

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, cards = check_batch(views, seeds), np.empty(len(views), np.int64)
        _choose(array, seeds, cards)
        return cards

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        check_batch(views, seeds)
        masks = views.action_masks()
        preferences: Array = masks / masks.sum(axis=1, keepdims=True)
        return preferences


@kernel
def _choose(views: Array, seeds: Array, cards: Array) -> None:
    for row in range(len(views)):
        cards[row] = random_card(legal_cards(views[row].public, views[row].hand), draw(seeds[row], 0))
