"""The compiled steps of `BatchEnv`."""

from collections.abc import Callable

from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.compiling.memory import prefetch
from mattazza_env.engine.compiling.threads import take_rows
from mattazza_env.engine.episodes import advance
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import ROUND_END, TERMINATED, TRUNCATED
from mattazza_env.engine.play import legal_now, turn
from mattazza_env.envs.kernels import NO_CARD
from mattazza_env.envs.starts import start_episode
from mattazza_env.observation.encodings import Encoding, for_each_encoding
from mattazza_env.observation.v1 import write_state

_ROWS_AHEAD = 4
"""Far enough for a prefetched row to arrive before it is written."""


@kernel
def first_illegal(legal: Array, actions: Array) -> int:
    for row in range(len(actions)):
        if not legal[row] >> actions[row] & 1:
            return row
    return -1


@for_each_encoding
def step_tables(encoding: Encoding) -> Callable[..., None]:
    write_observation, write_mask, card_of = encoding.write_observation, encoding.write_mask, encoding.card_of

    def compiled(
        tables: Array, slices: Array, thread: int, actions: Array, payoffs: Array, single_round: bool,
        skip_forced: bool, starts: Array | None, legal: Array, seat: Array, observation: Array, action_mask: Array,
        rewards: Array, round_end: Array, match_end: Array, truncated: Array, state: Array | None,
    ) -> None:  # fmt: skip
        start, stop = take_rows(slices, thread)
        while start < stop:
            for row in range(start, stop):
                prefetch(observation, row + _ROWS_AHEAD)
                prefetch(tables, row + _ROWS_AHEAD)
                table, card, events = tables[row], actions[row], 0
                if card != NO_CARD:
                    card = card_of(table.public, turn(table.public), table.hands[turn(table.public)], card)
                for other in range(4):
                    rewards[row, other] = 0
                # Neither a round's first card nor a start's is forced, so one step ends at most one round.
                while card != NO_CARD:
                    events = advance(table, card, payoffs, single_round, rewards[row])
                    card = lowest(legal_now(table)) if skip_forced and count(legal_now(table)) == 1 else NO_CARD
                if events & (TERMINATED | TRUNCATED):
                    table.episode += 1
                    start_episode(table, starts)
                round_end[row] = events & ROUND_END
                match_end[row] = events & (TERMINATED | TRUNCATED)
                truncated[row] = events & TRUNCATED
                seat[row] = mover = turn(table.public)
                legal[row] = write_mask(legal_now(table), action_mask[row])
                write_observation(table.public, mover, table.hands[mover], observation[row])
                if state is not None:
                    write_state(table, state[row])
            start, stop = take_rows(slices, thread)

    return compiled
