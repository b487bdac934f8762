"""Before and after a match at the terminal: starting, resuming, the review and another match."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from mattazza_app.table.records import game_at
from mattazza_app.table.saves import Seats, bot_of
from mattazza_app.table.table import Table
from mattazza_app.table.words import rules_text
from mattazza_app.terminal.coaching import Coach
from mattazza_app.terminal.hints import load_with_spinner
from mattazza_app.terminal.ink import heading, pack_flag, say, say_command
from mattazza_app.terminal.play.resuming import reopen, seated, trusted
from mattazza_app.terminal.play.sitting import Sitting, explain
from mattazza_app.terminal.prompt import LEAVING, choose
from mattazza_app.terminal.review.report import offer_retry, show_review
from mattazza_app.terminal.seats import PLACES, around
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.specs.loading import installed_ladder
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import MAX_SEED


@dataclass(frozen=True)
class Setup:
    bots: Seats
    rules: Rules
    seed: int | None

    @classmethod
    def of(cls, against: Sequence[str], seat: int, rules: Rules, seed: int | None) -> "Setup":
        return cls(seated(against or [installed_ladder()[-1].name], seat), rules, seed)

    def next(self) -> "Setup":
        return self if self.seed is None else dataclasses.replace(self, seed=(self.seed + 1) % (MAX_SEED + 1))


class Lobby:
    def __init__(self, coach: str | None, pace: float) -> None:
        self._load = functools.cache(load_with_spinner)
        self._coach, self._pace = Coach(coach), pace

    def start(self, setup: Setup) -> None:
        table = self._deal(setup)
        heading("Mattazza")
        explain(setup.rules)
        self._play_matches(table, setup)

    def resume(self, which: str | None = None, against: Sequence[str] = ()) -> None:
        """An unfinished match, by default the one that was played last. `against` takes the place of its bots."""
        heading("Mattazza")
        try:
            table, bots = reopen(which, against, self._load)
        except LEAVING:
            return
        self._play_matches(table, Setup(bots, table.position.view.rules, None))

    def try_again(self, record: Record, seat: int, round: int, plays: int) -> None:
        """A new match from a position of a record, against its bots if it is a saved match."""
        game, usual = game_at(record, seat, round, plays), Setup.of((), seat, record.rules, None).bots
        saved = [None if each == seat else bot_of(record, each) for each in range(4)]
        heading("Trying again")
        try:
            bots = tuple(bot or other for bot, other in zip(trusted(tuple(saved)), usual, strict=True))
        except LEAVING:
            return
        self._play_matches(Table.take_over(game, bots, self._load), Setup(bots, record.rules, None))

    def _deal(self, setup: Setup) -> Table:
        return Table.start(setup.bots, self._load, rules=setup.rules, seed=setup.seed)

    def _play_matches(self, table: Table, setup: Setup) -> None:
        try:
            while True:
                _introduce(setup)
                Sitting(table, self._coach.hint, self._pace).play_to_the_end()
                _offer_review(table, self._coach)
                setup = setup.next()
                table = self._deal(setup)
                heading("A new match")
        except LEAVING:
            _say_goodbye(table)


def _introduce(setup: Setup) -> None:
    bots, rules = setup.bots, setup.rules
    names = [printable(bot.name) for seat in around(bots.index(None)) if (bot := bots[seat])]
    if len(set(names)) == 1:
        opponents = f"{listing(PLACES[1:])} are played by {names[0]}"
    else:
        opponents = listing([f"{place} is {name}" for place, name in zip(PLACES[1:], names, strict=True)])
    say()
    say(f"{opponents}.")
    say(f"{rules_text(rules)}. Play runs to the {'left' if rules.direction == 'clockwise' else 'right'}.")
    say("Type a card (7h, qc, as) or its [number]; or hint, undo, help or quit.")


def _offer_review(table: Table, coach: Coach) -> None:
    """Returns when the human wants another match."""
    say()
    say("You can review your play, or play again.")
    if choose(["review", "again"], "review") == "review":
        show_review(result := coach.review(table.record(), table.seat))
        offer_retry(result, [str(table.path)])
        say()
        choose(["again"])


def _say_goodbye(table: Table) -> None:
    say()
    say_command("The match is saved in ", printable(str(table.path)))
    if table.is_over:
        say_command("To see its review: ", f"mattazza review{pack_flag()}")
    else:
        say_command("To go on with it: ", f"mattazza play --resume{pack_flag()}")
