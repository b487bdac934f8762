"""`sample:SPEC`: a player that samples each card from another player's probabilities."""

from collections.abc import Callable, Sequence

import numpy as np

from mattazza_env.engine.chance import draw
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.errors import PlayerError
from mattazza_env.players.asking import ask_preferences
from mattazza_env.players.player import Player
from mattazza_env.rules import Rules
from mattazza_env.view import Views

_STREAM = 0x5A
"""Which random number of a decision's seed picks the card. The wrapped player may use the first few."""


class SamplingPlayer(Player):
    stochastic = True

    def __init__(self, player: Player, name: str) -> None:
        self._player, self.name = player, name
        self.thread_safe, self.batch_size = player.thread_safe, player.batch_size

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        return sample_cards(probabilities(self._player, views, seeds), seeds)

    def analyse_batch(self, views: Views, seeds: Array) -> Array:
        return probabilities(self._player, views, seeds)

    def search_critic(self) -> Callable[[Array], Array] | None:
        return self._player.search_critic()

    def search_models(self) -> Sequence[Player]:
        return self._player.search_models()

    def caveat(self, rules: Rules) -> str | None:
        return self._player.caveat(rules)

    def notice_rules(self, rules: Rules) -> None:
        self._player.notice_rules(rules)


def probabilities(player: Player, views: Views, seeds: Array) -> Array:
    """[views, 40]: the player's preferences, normalised over the legal cards."""
    probs: Array = np.where(views.action_masks(), ask_preferences(player, views, seeds), 0).astype(np.float64)
    if not (totals := probs.sum(axis=1, keepdims=True)).all():
        raise PlayerError(f"analyse_batch of {player.name} did not give any legal card a preference above 0")
    probs /= totals
    return probs


@kernel
def sample_cards(probs: Array, seeds: Array) -> Array:
    """A card for each row of float64 [rows, 40], drawn by that row's seed alone."""
    cards = np.zeros(len(probs), np.int64)
    for row in range(len(probs)):
        rest = (draw(seeds[row], _STREAM) >> np.uint64(11)) / 2.0**53
        for card in range(40):
            if probs[row, card] > 0 and rest >= 0:
                cards[row], rest = card, rest - probs[row, card]
    return cards
