"""Fit the weights of the `heuristic` bot by playing it against itself, and print them.

    python scripts/tune_heuristic.py

Each generation plays matches with the current weights. At every decision it also plays each legal card to the end of
the round, and then moves the weights towards the cards that left the better chance of winning the match.
"""

import argparse
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from scipy.optimize import minimize

from mattazza_env import Rules
from mattazza_env.engine.episodes import scoreboard_index, win_chances
from mattazza_env.engine.intrinsics import copy_record, count
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import NO_LIMIT, close_round, match_is_over, score_round
from mattazza_env.engine.play import legal_now, play_card, round_is_over
from mattazza_env.engine.tables import new_tables
from mattazza_env.players.heuristic import WEIGHTS, Weights, card_cost, cheapest_card, size_up

CHANCES = win_chances(Rules().out_at).reshape(-1, 4)
SIZE = len(WEIGHTS)
ZEROS = (0.0,) * SIZE
PULL = 2e-5
"""Towards small weights, which settles those that matter little."""


@kernel
def finish_round(table: Any, weights: Weights) -> None:
    while not round_is_over(table.public):
        play_card(table, cheapest_card(table.public, table.hands[table.public.turn], weights))
    score_round(table.public)


@kernel
def collect(tables: Array, scratch: Array, weights: Weights, features: Array, values: Array, starts: Array) -> int:
    """A row of features and a value for each legal card of each decision. Returns the number of decisions."""
    decisions = rows = 0
    for table in tables:
        public = table.public
        while not match_is_over(public) and rows + 13 <= len(values):
            seat, legal = public.turn, legal_now(table)
            hand, first = table.hands[seat], rows
            cards = [card for card in range(40) if legal >> card & 1 and count(legal) > 1]
            for card in cards:
                copy_record(scratch[0], table)
                play_card(scratch[0], card)
                finish_round(scratch[0], weights)
                values[rows] = CHANCES[scoreboard_index(scratch[0].public), seat]
                rows += 1
            if rows > first and values[first:rows].min() < values[first:rows].max():
                values[first:rows] -= values[first:rows].mean()
                outlook = size_up(public, hand)
                for place, card in enumerate(cards):
                    for one in range(SIZE):  # a cost is linear in the weights
                        unit = Weights(*tuple_setitem(ZEROS, one, 1.0))
                        features[first + place, one] = card_cost(public, hand, outlook, card, unit)
                starts[decisions] = first
                decisions += 1
            else:
                rows = first
            play_card(table, cheapest_card(public, hand, weights))
            if round_is_over(public):
                close_round(table, NO_LIMIT)
    starts[decisions] = rows
    return decisions


@kernel
def regret(weights: Array, features: Array, values: Array, starts: Array) -> tuple[Any, Array]:
    """The value lost by choosing with a softmax over costs, and its gradient."""
    total, slopes = 0.0, np.empty(len(values), np.float32)
    costs = features @ weights.astype(np.float32)
    for decision in range(len(starts) - 1):
        rows = range(starts[decision], starts[decision + 1])
        least, odds, value = costs[rows.start : rows.stop].min(), 0.0, 0.0
        for row in rows:
            slopes[row] = np.exp(least - costs[row])
            odds += slopes[row]
            value += slopes[row] * values[row]
        for row in rows:
            slopes[row] *= (values[row] - value / odds) / odds
        total += value / odds
    scale = 100 / len(starts)
    return -total * scale + PULL * weights @ weights, (slopes @ features) * scale + 2 * PULL * weights


def improve(weights: Array, seed: int, rows: int) -> Array:
    features, values, starts = np.empty((rows, SIZE), np.float32), np.empty(rows), np.empty(rows, np.int64)
    tables = new_tables(Rules(), seed, np.arange(rows // 100))
    starts = starts[: collect(tables, tables[:1].copy(), Weights(*weights), features, values, starts) + 1]
    data = features[: starts[-1]], values[: starts[-1]], starts
    return np.asarray(minimize(regret, weights, data, "L-BFGS-B", jac=True, options={"maxiter": 40}).x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--generations", type=int, default=8)
    parser.add_argument("--rows", type=int, default=1_000_000, help="cards tried in each generation")
    parser.add_argument("--seed", type=int, default=1000, help="of the first generation; the others count up")
    arguments = parser.parse_args()
    weights = np.array(WEIGHTS)
    for generation in range(arguments.generations):
        # Half a step, because the opponents move too.
        weights = (weights + improve(weights, arguments.seed + generation, arguments.rows)) / 2
    for name, weight in zip(Weights._fields, weights, strict=True):
        print(f"{name}: float = {weight:.1f}")


if __name__ == "__main__":
    main()
