"""Trying several cards in copies of the same tables, so that the luck of the deal cancels between them."""

from typing import NamedTuple

import numpy as np

from mattazza_env.engine.episodes import advance
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_now
from mattazza_env.observation.cards import STATE_SIZE, write_states
from mattazza_env.search.rollouts import are_equivalent as alike

UNTRIED = -1


class Tables(NamedTuple):
    """Copies of the engine's tables, with what their rounds pay."""

    tables: Array
    payoffs: Array
    """The payoff tables of all their rules, end to end."""
    first_payoff: Array
    """[tables]: where each one's begins."""
    single_round: bool

    def take(self, rows: Array) -> "Tables":
        return self._replace(tables=self.tables.take(rows), first_payoff=self.first_payoff[rows])


class Playouts:
    """One for each card that is `wanted`, bool[rows, 40], at each of `rows`. Each lasts until its round ends.

    Cards that do the same share a playout, and a row that has no two different cards gets none.
    """

    def __init__(self, tables: Tables, rows: Array, wanted: Array) -> None:
        self.places = np.full(wanted.shape, UNTRIED)
        """[rows, 40]: the playout of each card."""
        origins, cards = _branch(tables.tables, rows, wanted, self.places)
        self.origins: Array = origins
        """[playouts]: the table that each is a copy of."""
        self._copies = tables.take(origins)
        self.tables = self._copies.tables
        self.rewards, self.round_end = np.zeros((len(cards), 4), np.float32), np.zeros(len(cards), np.bool_)
        self.play(np.arange(len(cards)), cards)

    def open(self) -> Array:
        return np.flatnonzero(~self.round_end)

    def play(self, playouts: Array, cards: Array) -> None:
        """A card in each of these, and then the forced ones."""
        _play(*self._copies, playouts, cards, self.rewards, self.round_end)

    def states(self, playouts: Array) -> Array:
        write_states(self.tables.take(playouts), states := np.empty((len(playouts), STATE_SIZE), np.int8))
        return states


@kernel
def _branch(tables: Array, rows: Array, wanted: Array, places: Array) -> tuple[Array, Array]:
    origins, cards, made = np.empty(wanted.sum(), np.int64), np.empty(wanted.sum(), np.int64), 0
    for place in range(len(rows)):
        table, first = tables[rows[place]], made
        legal = legal_now(table)
        while legal:
            card, legal = lowest(legal), legal & legal - 1
            if wanted[place, card]:
                if made == first or not alike(table.public, cards[made - 1], card):
                    origins[made], cards[made], made = rows[place], card, made + 1
                places[place, card] = made - 1
        if made == first + 1:
            places[place], made = UNTRIED, first
    return origins[:made], cards[:made]


@kernel
def _play(
    tables: Array, payoffs: Array, first_payoff: Array, single_round: bool, rows: Array, cards: Array, rewards: Array,
    round_end: Array,
) -> None:  # fmt: skip
    for place in range(len(rows)):
        row, card = rows[place], cards[place]
        while True:
            round_end[row] = advance(tables[row], card, payoffs[first_payoff[row] :], single_round, rewards[row]) != 0
            if round_end[row] or count(legal_now(tables[row])) > 1:
                break
            card = lowest(legal_now(tables[row]))
