"""Uniformly random play to the end of the round, as an evaluator for OpenSpiel's searches."""

import numpy as np

from mattazza_env.engine.chance import draw, random_card
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.compiling.memory import copy_record
from mattazza_env.engine.episodes import scoreboard_index
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import score_round
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.openspiel.node import PAYOFFS
from mattazza_env.openspiel.state import MattazzaState, node_of

PLAYOUTS = 32
"""For each leaf. Together they take less time than one step down the tree does in Python."""


class RandomPlayouts:
    """For states in which a card is to be played."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def evaluate(self, state: MattazzaState) -> list[float]:
        """Each seat's mean payoff."""
        node, means = node_of(state), np.zeros(4)
        _play_out(node.table(), node.table(), int(self._rng.random() * 2**53), PAYOFFS, means)
        payoffs: list[float] = means.tolist()
        return payoffs

    def prior(self, state: MattazzaState) -> list[tuple[int, float]]:
        cards = node_of(state).moves
        return [(card, 1 / len(cards)) for card in cards]


@kernel
def _play_out(start: Array, scratch: Array, key: int, payoffs: Array, means: Array) -> None:
    table = scratch[0]
    for playout in range(PLAYOUTS):
        copy_record(table, start[0])
        while not round_is_over(table.public):
            play_card(table, random_card(legal_now(table), draw(key, 40 * playout + table.public.plays)))
        score_round(table.public)
        for seat in range(4):
            means[seat] += payoffs[scoreboard_index(table.public), seat] / PLAYOUTS
