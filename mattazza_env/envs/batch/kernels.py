"""The compiled steps of `BatchEnv`."""

import numpy as np

from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.compiling.memory import prefetch, spread
from mattazza_env.engine.compiling.threads import take_rows
from mattazza_env.engine.episodes import advance
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import RANDOM_DEALER, ROUND_END, TERMINATED, TRUNCATED, start_match
from mattazza_env.engine.play import legal_now, turn
from mattazza_env.envs.kernels import NO_CARD
from mattazza_env.observation.v1 import write_observation, write_state

_ROWS_AHEAD = 4
"""Far enough for a prefetched row to arrive before it is written."""


@kernel
def first_illegal(legal: Array, cards: Array) -> int:
    for row in range(len(cards)):
        if not legal[row] >> cards[row] & 1:
            return row
    return -1


@kernel
def step_tables(
    tables: Array, slices: Array, thread: int, cards: Array, payoffs: Array, single_round: bool, skip_forced: bool,
    legal: Array, seat: Array, observation: Array, action_mask: Array, rewards: Array, round_end: Array,
    match_end: Array, truncated: Array, state: Array | None,
) -> None:  # fmt: skip
    no_game_points = np.zeros(4, np.int8)
    start, stop = take_rows(slices, thread)
    while start < stop:
        for row in range(start, stop):
            prefetch(observation, row + _ROWS_AHEAD)
            prefetch(tables, row + _ROWS_AHEAD)
            table, card, events = tables[row], cards[row], 0
            for other in range(4):
                rewards[row, other] = 0
            # A round's first card is never forced, so one step ends at most one round.
            while card != NO_CARD:
                events = advance(table, card, payoffs, single_round, rewards[row])
                card = lowest(legal_now(table)) if skip_forced and count(legal_now(table)) == 1 else NO_CARD
            if events & (TERMINATED | TRUNCATED):
                table.episode += 1
                start_match(table, no_game_points, RANDOM_DEALER)
            round_end[row] = events & ROUND_END
            match_end[row] = events & (TERMINATED | TRUNCATED)
            truncated[row] = events & TRUNCATED
            mover, choices = turn(table.public), legal_now(table)
            seat[row], legal[row] = mover, choices
            spread(action_mask[row], 0, choices)
            write_observation(table.public, mover, table.hands[mover], observation[row])
            if state is not None:
                write_state(table, state[row])
        start, stop = take_rows(slices, thread)
