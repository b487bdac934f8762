"""The compiled step of the arena: a chosen card, then every forced card after it."""

from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import ROUND_END, close_round, scorers, way_lost
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.rules import MAX_ROUNDS

FINISHED = -1
"""In place of the player that a table waits for."""
MOST_CARDS = 40 * MAX_ROUNDS


@kernel
def play_cards(
    tables: Array, rows: Array, cards: Array, players: Array, waiting: Array, earned: Array, plays: Array, log: Array
) -> None:
    """Play a legal card at each of `rows`, and go on to that table's next decision.

    `players[row, seat]` numbers the players, and `waiting[row]` becomes the one to ask next. `earned[row, seat, way]`
    counts game points and `plays[row]` cards. `log[row]` gets those cards, unless it has no columns.
    """
    for place in range(len(rows)):
        row, card = rows[place], cards[place]
        table = tables[row]
        while True:
            if log.shape[1]:
                log[row, plays[row]] = card
            plays[row] += 1
            play_card(table, card)
            if round_is_over(table.public) and _count_and_close(table, earned, row) != ROUND_END:
                waiting[row] = FINISHED
                break
            legal = legal_now(table)
            if count(legal) > 1:
                waiting[row] = players[row, table.public.turn]
                break
            card = lowest(legal)


@inline
def _count_and_close(table: Table, earned: Array, row: int) -> int:
    seats, way = scorers(table.public), way_lost(table.public)
    for seat in range(4):
        earned[row, seat, way] += seats >> seat & 1
    return close_round(table, MAX_ROUNDS)
