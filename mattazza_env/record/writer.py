"""Records as text."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mattazza_env.cards import spell
from mattazza_env.errors import OptionError
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback
from mattazza_env.record.syntax import FIRST_LINE, spell_text
from mattazza_env.rounds import OpenRound, Round
from mattazza_env.rules import Rules
from mattazza_env.support.files import replacing


def write_records(path: str | os.PathLike[str], records: Record | Iterable[Record]) -> int:
    """Write records one by one, and return how many. The file is replaced only once all are written."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"the first argument must be the path to write to, not a {type(path).__name__}")
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise OptionError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OptionError(f"cannot write {path}: it is not a file")
    written = 0
    with replacing(target) as file:
        for record in each_record(records):
            file.write(b"\n" * (written > 0) + record.to_text().encode())
            written += 1
    return written


def each_record(records: Record | Iterable[Record]) -> Iterator[Record]:
    for record in records if isinstance(records, Iterable) else [records]:
        if not isinstance(record, Record):
            raise OptionError(f"expected a Record, such as Record.from_game(game) gives, not a {type(record).__name__}")
        yield record


def record_lines(record: Record) -> Iterator[str]:
    yield FIRST_LINE
    yield f"Rules: {record.rules}"
    yield from (f"Player {seat}: {spell_text(name)}" for seat, name in enumerate(record.players) if name)
    yield from (f"Tag {name}: {spell_text(value)}" for name, value in record.tags.items())
    if record.seed is not None:
        yield f"Seed: {record.seed}"
    if record.table:
        yield f"Table: {record.table}"
    if record.episode:
        yield f"Episode: {record.episode}"
    yield f"Game points: {spell_numbers(record.all_rounds[0].game_points_before)}"
    for number, round in enumerate(record.all_rounds, record.first_round):
        yield f"\nRound {number}"
        yield from _round_lines(round, record.rules)
    if record.is_over:
        yield f"\nWinners: {spell_numbers(record.winners)}"


def _round_lines(round: Round | OpenRound, rules: Rules) -> Iterator[str]:
    yield f"Dealer: {round.dealer}"
    for seat, hand in enumerate(round.hands):
        # The empty hand of a seat that has left is worth a line only to say whose view this is.
        if hand or (hand is not None and None in round.hands):
            yield f"Hand {seat}: {spell(hand) or 'none'}"
    playback = Playback(rules, round.game_points_before, round.dealer)
    cards, size = [card for _, card in round.plays], len(playback.seated)
    for number, start in enumerate(range(0, len(cards), size), 1):
        trick = cards[start : start + size]
        leader, taker, points = playback.play(trick)
        taken = f", seat {taker} takes {points}" if len(trick) == size else ""
        yield f"{f'Trick {number}:':9} seat {leader} leads {spell(trick)}{taken}"
    if isinstance(round, Round):
        yield f"Tricks won: {spell_numbers(round.tricks_won)}"
        yield f"Penalty points: {spell_numbers(round.penalty_points)}"
        yield f"Game points: {spell_numbers(round.game_points)}"


def spell_numbers(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers)) or "none"
