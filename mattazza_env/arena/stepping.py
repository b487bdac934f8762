"""The compiled step of the arena: a chosen card, then every forced card after it."""

from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import match_is_over, next_round, round_losers, score_round, standing, trickless
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.rules import MAX_ROUNDS

FINISHED = -1
"""In place of the player that a table waits for."""
NO_TRICK, MOST_POINTS = 0, 1
"""The ways to earn a game point."""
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
            if round_is_over(table.public) and not _close_round(table, earned, row):
                waiting[row] = FINISHED
                break
            legal = legal_now(table)
            if count(legal) > 1:
                waiting[row] = players[row, table.public.turn]
                break
            card = lowest(legal)


@inline
def _close_round(table: Table, earned: Array, row: int) -> bool:
    """Score the round, and say whether another was dealt."""
    public = table.public
    losers, way = round_losers(public) & standing(public), NO_TRICK if trickless(public) else MOST_POINTS
    for seat in range(4):
        earned[row, seat, way] += losers >> seat & 1
    score_round(public)
    if match_is_over(public) or table.round + 1 >= MAX_ROUNDS:
        return False
    next_round(table)
    return True
