"""Records as arrays, for offline learning."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env.engine.episodes import EpisodeOptions, advance
from mattazza_env.engine.intrinsics import count, spread
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_now
from mattazza_env.errors import RecordError
from mattazza_env.observation.cards import OBSERVATION_SIZE, check_dtype, write_observation
from mattazza_env.record.files import each_record, read_records
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback, may_play
from mattazza_env.support.checks import check_choice, check_flag


class RecordArrays(NamedTuple):
    """A row for each card, in the order of play. `np.savez(path, **arrays._asdict())` saves them."""

    observation: Array
    """[rows, OBSERVATION_SIZE], as the seat saw the table before it played."""
    action_mask: Array
    """int8[rows, 40]: 1 for each legal card."""
    action: Array
    """int64[rows]: the card played."""
    returns: Array
    """float32[rows]: the seat's undiscounted return from this card to the end of the episode."""
    reward: Array
    """float32[rows]: the seat's reward from this card until its next row, or the end of the episode."""
    last: Array
    """bool[rows]: this is the seat's last row of the episode."""
    seat: Array
    """int64[rows]"""
    match: Array
    """int64[rows]: the record's place among those given, from 0. Skipped ones count."""
    round: Array
    """int64[rows]: the round's index in `record.all_rounds`."""


def records_to_arrays(
    records: str | os.PathLike[str] | Record | Iterable[Record],
    *,
    reward: str = "outcome",
    episode: str = "match",
    unfinished: str = "raise",
    skip_forced: bool = False,
    dtype: DTypeLike = np.int8,
) -> RecordArrays:
    """The observations, actions and rewards of recorded matches, which are given as records or as a path.

    An episode that its record does not finish has no return. `unfinished` says what to do: "raise", "skip" its rows,
    or "keep" them with NaN returns. `skip_forced` leaves out each card that was the only legal one.
    """
    single_round, dtype = EpisodeOptions.check(None, episode, reward).single_round, check_dtype(dtype)
    check_choice("unfinished", unfinished, ("raise", "skip", "keep"))
    fewest_choices = 2 if check_flag("skip_forced", skip_forced) else 1
    given = read_records(records) if isinstance(records, str | os.PathLike) else each_record(records)
    matches = [(record, _rounds_wanted(record, index, single_round, unfinished)) for index, record in enumerate(given)]

    size = sum(len(round.plays) for record, rounds in matches for round in record.all_rounds[:rounds])
    kinds = np.int64, np.float32, np.float32, np.bool_, np.int64, np.int64, np.int64
    columns = (np.empty(size, kind) for kind in kinds)
    arrays, row = RecordArrays(np.empty((size, OBSERVATION_SIZE), dtype), np.empty((size, 40), np.int8), *columns), 0
    for index, (record, rounds) in enumerate(matches):
        if rounds:
            options = EpisodeOptions.check(record.rules, episode, reward)
            rows = _encode_match(record, rounds, options, fewest_choices, _rows(arrays, row, size))
            arrays.match[row : row + rows] = index
            row += rows
    return _rows(arrays, 0, row)


def _is_finished(record: Record, single_round: bool) -> bool:
    return record.open_round is None if single_round else record.is_over


def _rounds_wanted(record: Record, index: int, single_round: bool, unfinished: str) -> int:
    # A round that is only dealt has no rows, so nothing in it lacks a return.
    only_dealt = single_round and record.open_round is not None and not record.open_round.plays
    if unfinished == "keep" or only_dealt or _is_finished(record, single_round):
        return len(record.all_rounds)
    if unfinished == "skip":
        return len(record.rounds) if single_round else 0
    raise RecordError(
        f"match {index} (counting from 0) stops {'in mid-round' if single_round else 'before its end'}, so its returns "
        'are unknown: pass unfinished="skip" to leave out such rows, or "keep" to have them with NaN returns'
    )


def _rows(arrays: RecordArrays, start: int, stop: int) -> RecordArrays:
    return RecordArrays._make(array[start:stop] for array in arrays)


def _encode_match(record: Record, rounds: int, options: EpisodeOptions, fewest_choices: int, out: RecordArrays) -> int:
    """Fill the first rows of `out`, and return how many."""
    rewards, row = np.zeros((rounds, 4)), 0
    for index, round in enumerate(record.all_rounds[:rounds]):
        playback, start = Playback.dealt(record.rules, round), row
        row = _encode_cards(
            playback.tables, playback.known, bytes([card for _, card in round.plays]), fewest_choices, options.payoffs,
            options.single_round, index == 0, rewards[index], row,
            out.observation, out.action_mask, out.action, out.seat,
        )  # fmt: skip
        if row < 0:
            raise RecordError(f"round {record.first_round + index} of {record!r} has an illegal card")
        out.round[start:row] = index
    _fill_returns(record, rewards, options.single_round, _rows(out, 0, row))
    return row


@kernel
def _encode_cards(
    tables: Array, known: int, cards: bytes, fewest_choices: int, payoffs: Array, single_round: bool, first_round: bool,
    rewards: Array, row: int, observations: Array, masks: Array, actions: Array, seats: Array,
) -> int:  # fmt: skip
    """Play a round, adding to `rewards` and writing each known seat's plays from `row` on.

    Returns the next free row, or -1 for an illegal card.
    """
    table = tables[0]
    table.round = 0 if first_round else 1
    for card in cards:
        seat = table.public.turn
        if not may_play(table, known, card):
            return -1
        if known >> seat & 1 and count(legal_now(table)) >= fewest_choices:
            write_observation(table.public, seat, table.hands[seat], observations[row])
            spread(masks[row], 0, legal_now(table))
            actions[row], seats[row] = card, seat
            row += 1
        advance(table, card, payoffs, single_round, rewards)
    return row


def _fill_returns(record: Record, rewards: Array, single_round: bool, out: RecordArrays) -> None:
    """`rewards` is [rounds, 4]: each seat's reward at the end of each round."""
    to_go = rewards if single_round else rewards[::-1].cumsum(axis=0)[::-1]
    for seat in range(4):
        rows = np.flatnonzero(out.seat == seat)
        returns, rounds = to_go[out.round[rows], seat], out.round[rows]
        last = np.ones(len(rows), np.bool_)
        last[:-1] = single_round & (rounds[:-1] != rounds[1:])
        out.returns[rows], out.last[rows] = returns, last
        out.reward[rows] = returns - np.where(last, 0, np.roll(returns, -1))
    if not _is_finished(record, single_round):
        unknown = out.round >= (len(record.rounds) if single_round else 0)
        out.returns[unknown] = out.reward[unknown & out.last] = np.nan
