"""The compiled steps of a search. `view` is always an array of one VIEW."""

import numpy as np

from mattazza_env.engine.chance import Key, draw
from mattazza_env.engine.episodes import scoreboard_index
from mattazza_env.engine.intrinsics import copy_record, count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import score_round
from mattazza_env.engine.play import legal_cards, legal_now, play_card
from mattazza_env.search.determinization import count_deals, new_ways, nth_deal, random_deal_number
from mattazza_env.search.finishing import alike, is_decided

OPEN = -1
"""In place of a scoreboard's index: the round is still undecided."""


@kernel
def guess_deals(view: Array, key: Key, hands: Array) -> int:
    """Fill `hands` [deals, 4] uniformly, and return how many deals fit the view. If all have room, it lists them."""
    ways = new_ways()
    total = count_deals(view[0], ways)
    for row in range(min(len(hands), total)):
        number = row if total <= len(hands) else random_deal_number(total, draw(key, row))
        nth_deal(view[0], ways, number, hands[row])
    return total


@kernel
def kinds_of_card(view: Array) -> Array:
    """By card: the lowest legal card that does the same as it; -1 if it is not legal."""
    kinds = np.full(40, -1)
    legal, previous = legal_cards(view[0].public, view[0].hand), -1
    while legal:
        card = lowest(legal)
        legal &= legal - 1
        kinds[card] = kinds[previous] if previous >= 0 and alike(view[0].public, previous, card) else card
        previous = card
    return kinds


@kernel
def lay_tables(view: Array, hands: Array, tables: Array) -> None:
    for row in range(len(tables)):
        copy_record(tables[row].public, view[0].public)
        for seat in range(4):
            tables[row].hands[seat] = hands[row, seat]


@kernel
def play_on(tables: Array, rows: Array, cards: Array, scoreboards: Array) -> None:
    """Play a card at each of `rows`, then the forced ones. Where the round is decided, note the scoreboard it gives."""
    for place in range(len(rows)):
        table, card = tables[rows[place]], cards[place]
        while True:
            play_card(table, card)
            if is_decided(table.public):
                score_round(table.public)
                scoreboards[rows[place]] = scoreboard_index(table.public)
                break
            if count(legal_now(table)) > 1:
                break
            card = lowest(legal_now(table))
