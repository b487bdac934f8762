"""Arrays of tables: making, viewing, playing and storing them. `rows` always lists the tables to work on."""

from collections.abc import Mapping, Sequence

import numpy as np

from mattazza_env.engine.chance import draw, random_card
from mattazza_env.engine.intrinsics import copy_record, count
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import TABLE, VIEW, Array
from mattazza_env.engine.match import (
    NO_LIMIT,
    RANDOM_DEALER,
    TERMINATED,
    close_round,
    match_is_over,
    open_round,
    round_losers,
    start_match,
)
from mattazza_env.engine.play import legal_cards, legal_now, pack, play_card, round_is_over, show_card
from mattazza_env.rules import Rules

TURN = -1
"""In place of a seat: whichever seat is to play."""
ONLY_ROW = np.zeros(1, np.int64)
"""The `rows` of an array of one table."""


def new_tables(rules: Rules, seeds: int | Array, numbers: Array, episode: int = 0) -> Array:
    """A freshly dealt table for each of `numbers`. A shuffle depends on seed, number, episode and round alone."""
    tables = np.zeros(len(numbers), TABLE)
    set_rules(tables["public"], rules)
    tables["episode"] = episode
    _set_keys(tables, np.full(len(tables), seeds, np.uint64), np.array(numbers, np.int64))
    start_matches(tables, np.arange(len(tables)), np.zeros(4, np.int8), RANDOM_DEALER)
    return tables


def undealt_table(rules: Rules, game_points: Sequence[int], dealer: int) -> Array:
    """An array of one table at the start of a round, with empty hands."""
    tables = np.zeros(1, TABLE)
    set_rules(tables["public"], rules)
    start_matches(tables, ONLY_ROW, np.array(game_points, np.int8), dealer)
    tables["hands"] = 0
    return tables


def set_rules(publics: Array, rules: Rules) -> None:
    publics["step"] = 1 if rules.direction == "clockwise" else -1
    publics["out_at"] = rules.out_at
    publics["eliminated_leave"] = rules.eliminated_leave


def rules_of(public: np.void) -> Rules:
    return Rules(
        direction="clockwise" if public["step"] == 1 else "anticlockwise",
        out_at=int(public["out_at"]),
        eliminated_leave=bool(public["eliminated_leave"]),
    )


def take_views(tables: Array, rows: Array, seat: int = TURN) -> Array:
    views = np.empty(len(rows), VIEW)
    _fill_views(tables, rows, seat, views)
    return views


@kernel
def _set_keys(tables: Array, seeds: Array, numbers: Array) -> None:
    for row in range(len(tables)):
        tables[row].key = draw(draw(seeds[row], 0), numbers[row])


@kernel
def start_matches(tables: Array, rows: Array, game_points: Array, dealer: int) -> None:
    """Start each table's current episode afresh from a scoreboard (int8[4])."""
    for row in rows:
        start_match(tables[row], game_points, dealer)


@kernel
def _fill_views(tables: Array, rows: Array, seat: int, views: Array) -> None:
    for place in range(len(rows)):
        table, view = tables[rows[place]], views[place]
        view.seat = table.public.turn if seat == TURN else seat
        view.hand = table.hands[view.seat]
        copy_record(view.public, table.public)


def take_decisions(tables: Array, rows: Array, player_keys: Array) -> tuple[Array, Array]:
    """The view of each row's seat to play, and a seed from `player_keys` (uint64, by table) and the move's number."""
    views, seeds = np.empty(len(rows), VIEW), np.empty(len(rows), np.uint64)
    _fill_decisions(tables, rows, player_keys, views, seeds)
    return views, seeds


@kernel
def _fill_decisions(tables: Array, rows: Array, player_keys: Array, views: Array, seeds: Array) -> None:
    for place in range(len(rows)):
        table, view = tables[rows[place]], views[place]
        view.seat, view.hand = table.public.turn, table.hands[table.public.turn]
        copy_record(view.public, table.public)
        seeds[place] = draw(draw(player_keys[rows[place]], table.episode), 40 * table.round + table.public.plays)


@kernel
def legal_at(tables: Array, row: int) -> int:
    """The legal cards at one table; none once its match is over."""
    return legal_now(tables[row])


@kernel
def legal_in_view(views: Array, row: int) -> int:
    """The legal cards of one view; none if it is another seat's turn."""
    view = views[row]
    return legal_cards(view.public, view.hand) if view.seat == view.public.turn else 0


@kernel
def play_at(tables: Array, row: int, card: int) -> bool:
    """Play a legal card at one table, and say whether it was the round's last. `close_round_at` must follow if so."""
    play_card(tables[row], card)
    return round_is_over(tables[row].public)


@kernel
def close_round_at(tables: Array, row: int) -> int:
    """Score a finished round, deal the next unless the match is over, and return the round's losers."""
    losers = round_losers(tables[row].public)
    close_round(tables[row], NO_LIMIT)
    return losers


@kernel
def show_in_view(views: Array, row: int, card: int) -> None:
    show_card(views[row].public, card)


@kernel
def play_random_cards(tables: Array, key: int) -> None:
    """Play one uniformly random legal card at every table. A table whose match ends starts its next episode."""
    no_game_points = np.zeros(4, np.int8)
    stream = draw(key, 0)
    for row in range(len(tables)):
        table = tables[row]
        play_card(table, random_card(legal_now(table), draw(stream, row)))
        if round_is_over(table.public) and close_round(table, NO_LIMIT) & TERMINATED:
            table.episode += 1
            start_match(table, no_game_points, RANDOM_DEALER)


def facts_of(tables: Array) -> dict[str, Array]:
    """Tables as named integer arrays that do not depend on the memory layout, for storing.

    `dealt` holds the round's hands as bitboards, and `cards` the `plays` cards that have been played from them.
    """
    public = tables["public"]
    facts = {"dealt": tables["hands"] | public["played"], "key": tables["key"].astype(np.int64)}
    facts |= {name: tables[name].copy() for name in ("episode", "round")}
    return facts | {name: public[name].copy() for name in ("game_points", "dealer", "cards", "plays")}


def tables_from(facts: Mapping[str, Array], rules: Rules) -> Array | None:
    """The inverse of `facts_of`, or None if they break the rules. Kernels check nothing, so this replays each card."""
    limits = {"game_points": rules.out_at, "dealer": 3, "cards": 39, "plays": 39}
    if any(((facts[name] < 0) | (facts[name] > most)).any() for name, most in limits.items()):
        return None
    tables = np.zeros(len(facts["dealt"]), TABLE)
    set_rules(tables["public"], rules)
    tables["hands"], tables["key"] = facts["dealt"], facts["key"].astype(np.uint64)
    tables["episode"], tables["round"] = facts["episode"], facts["round"]
    tables["public"]["game_points"], tables["public"]["dealer"] = facts["game_points"], facts["dealer"]
    return tables if _replay(tables, facts["cards"], facts["plays"]) else None


@kernel
def _replay(tables: Array, cards: Array, plays: Array) -> bool:
    for row in range(len(tables)):
        table = tables[row]
        if match_is_over(table.public):
            return False
        open_round(table.public)
        dealt = 0
        for seat in range(4):
            dealt |= table.hands[seat]
            if count(table.hands[seat]) != (table.public.seated >> seat & 1) * (40 // table.public.players):
                return False
        if dealt != pack(table.public) or plays[row] >= count(dealt):
            return False
        for place in range(plays[row]):
            if not legal_now(table) >> cards[row, place] & 1:
                return False
            play_card(table, cards[row, place])
    return True
