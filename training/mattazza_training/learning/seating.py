"""Who has each seat at a rank's tables."""

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_training.config import TrainConfig, opponents_of, tables_against

LEARNER, PAST_SELF, FIRST_OPPONENT = range(3)
"""The other opponents follow the first, in the order of `against`."""


def seating(config: TrainConfig) -> Array:
    """[tables, 4]. Opponents take tables in turn, spread evenly so that each set of rules gets its share of them.

    Among opponents the learner has seat 0, as `starts` expects. Beside self-play, and with no `starts`, it has each
    seat in turn: the critic would otherwise learn that seat 0 is the strong one, and misjudge the other tables.
    """
    seats = np.full((config.tables, 4), LEARNER)
    opponents, against = len(opponents_of(config)), tables_against(config)
    moves_round = against < config.tables and config.starts is None
    for number in range(against):
        table = number * config.tables // against
        seats[table] = FIRST_OPPONENT + number % opponents
        seats[table, number // opponents % 4 if moves_round else 0] = LEARNER
    self_play = np.flatnonzero((seats == LEARNER).all(1))
    for number, table in enumerate(self_play[: round(config.pool_share * len(self_play))]):
        seats[table, [0, 1 + number % 3]] = PAST_SELF
    return seats
