"""The compiled steps of the PettingZoo and Gymnasium environments."""

from collections.abc import Callable

import numpy as np

from mattazza_env.engine.chance import Key, below, draw
from mattazza_env.engine.episodes import advance, forfeit
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ALL_CARDS, Array, Table
from mattazza_env.engine.match import TERMINATED, TRUNCATED, standing
from mattazza_env.engine.play import legal_now
from mattazza_env.observation.encodings import Encoding, for_each_encoding
from mattazza_env.rules import MAX_ROUNDS

FORFEITED = 8
"""A flag beside those of `engine.episodes`. It always comes with TERMINATED."""
ENDED = TERMINATED | TRUNCATED | FORFEITED
TURN_SHIFT = 4
REFUSED = -1
NO_CARD = -1
RANDOM_SEAT = -1
_SEATING = 40 * MAX_ROUNDS
"""The first counter of an episode's stream that no decision's seed uses."""


@inline
def _offered(table: Table, seat: int, ended: int) -> int:
    """A seat that is not to play gets a mask of ones: libraries cannot sample from zeros, and it hides every hand."""
    return legal_now(table) if seat == table.public.turn and not ended else ALL_CARDS


@for_each_encoding
def observe_seat(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask = encoding.write_observation, encoding.write_mask

    def compiled(tables: Array, seat: int, ended: int, observation: Array, mask: Array) -> None:
        write_observation(tables[0].public, seat, tables[0].hands[seat], observation)
        write_mask(_offered(tables[0], seat, ended), mask)

    return compiled


@for_each_encoding
def observe_learners(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask = encoding.write_observation, encoding.write_mask

    def compiled(tables: Array, seats: Array, ended: Array, observations: Array, masks: Array) -> None:
        for row in range(len(tables)):
            table, seat = tables[row], seats[row]
            write_observation(table.public, seat, table.hands[seat], observations[row])
            write_mask(_offered(table, seat, ended[row] & ENDED), masks[row])

    return compiled


@for_each_encoding
def try_action(encoding: Encoding) -> Callable[..., int]:
    """Play at the only table, and return the flags plus the next seat, shifted; or change nothing and say REFUSED.

    It also observes for that seat, because entering a second kernel would cost more than the work.
    """
    write_observation, write_mask, card_of = encoding.write_observation, encoding.write_mask, encoding.card_of

    def compiled(
        tables: Array, action: int, payoffs: Array, single_round: bool, rewards: Array, observation: Array, mask: Array
    ) -> int:
        table, public = tables[0], tables[0].public
        card = card_of(public, public.turn, table.hands[public.turn], action)
        if not legal_now(table) >> card & 1:
            return REFUSED
        events = advance(table, card, payoffs, single_round, rewards)
        write_observation(public, public.turn, table.hands[public.turn], observation)
        write_mask(_offered(table, public.turn, events & ENDED), mask)
        return int(events | public.turn << TURN_SHIFT)

    return compiled


@kernel
def forfeit_table(tables: Array, payoffs: Array, single_round: bool, rewards: Array) -> None:
    forfeit(tables[0], payoffs, single_round, rewards)


@for_each_encoding
def read_actions(encoding: Encoding) -> Callable[..., int]:
    """Fill in the card of each row's action, and return the place in `rows` of the first illegal one, or -1."""
    card_of = encoding.card_of

    def compiled(tables: Array, rows: Array, actions: Array, cards: Array) -> int:
        first = -1
        for place in range(len(rows)):
            table, seat = tables[rows[place]], tables[rows[place]].public.turn
            cards[place] = card_of(table.public, seat, table.hands[seat], actions[place])
            if first < 0 and not legal_now(table) >> cards[place] & 1:
                first = place
        return first

    return compiled


@inline
def _random_seat(seats: int, bits: Key) -> int:
    for _ in range(below(bits, count(seats))):
        seats &= seats - 1
    return lowest(seats)


@kernel
def take_seats(
    tables: Array, rows: Array, player_keys: Array, seat: int, candidates: Array, seats: Array, lineups: Array
) -> None:
    """Seat each row's learner, then one of `candidates[place]` in each of the three places that play after it."""
    for row in rows:
        table = tables[row]
        key = draw(player_keys[row], table.episode)
        seats[row] = _random_seat(standing(table.public), draw(key, _SEATING)) if seat == RANDOM_SEAT else seat
        for place in range(3):
            drawn = below(draw(key, _SEATING + 1 + place), candidates.shape[1])
            lineups[row, (seats[row] + (place + 1) * table.public.step) & 3] = candidates[place, drawn]


@inline
def _next_forced_card(table: Table, seat: int) -> int:
    """The card of an opponent that has no choice."""
    legal = legal_now(table)
    return lowest(legal) if table.public.turn != seat and count(legal) == 1 else NO_CARD


@kernel
def play_to_next_decision(
    tables: Array, rows: Array, cards: Array, payoffs: Array, single_round: bool, seats: Array, lineups: Array,
    ended: Array, rewards: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Play each row's card, if any, and then the opponents' forced cards. An illegal card forfeits.

    Returns the rows where an opponent must now decide, and which opponent that is.
    """
    waiting, opponents = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    found = 0
    for place in range(len(rows)):
        row, card = rows[place], cards[place]
        table, seat, events = tables[row], seats[row], 0
        if card == NO_CARD:
            card = _next_forced_card(table, seat)
        elif not legal_now(table) >> card & 1:
            forfeit(table, payoffs, single_round, rewards[row])
            events = TERMINATED | FORFEITED
        while card != NO_CARD and not events & ENDED:
            events = advance(table, card, payoffs, single_round, rewards[row])
            if table.public.game_points[seat] == table.public.out_at:
                events = TERMINATED
            card = _next_forced_card(table, seat)
        ended[row] = events & ENDED
        if not ended[row] and table.public.turn != seat:
            waiting[found], opponents[found] = row, lineups[row, table.public.turn]
            found += 1
    return waiting[:found], opponents[:found]
