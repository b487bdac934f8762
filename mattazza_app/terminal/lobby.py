"""What comes before and after a match in the terminal: choosing opponents, saved matches and the player's record."""

import functools
import itertools
import shlex
from collections.abc import Callable, Sequence

from mattazza_app.table import NoSuchMatchError, TableError
from mattazza_app.table.bots import Bot, Seats, changes, distinct_names
from mattazza_app.table.records import STAND_IN, game_at, human_seat, practice_bots
from mattazza_app.table.saves import (
    SavedMatch,
    bot_of,
    checked,
    matches_folder,
    next_rung,
    opponent_names,
    read_saves,
    tallies,
)
from mattazza_app.table.table import Table
from mattazza_app.table.words import rules_text
from mattazza_app.terminal import board
from mattazza_app.terminal.board import PLACES, typed
from mattazza_app.terminal.coach import Coach
from mattazza_app.terminal.console import (
    LEAVING,
    choose,
    complain,
    heading,
    load_with_spinner,
    pack_flag,
    quoted,
    say,
    say_command,
)
from mattazza_app.terminal.play import MatchScreen, explain_rules
from mattazza_env.cards import Card
from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable


class Lobby:
    """Starts or resumes a match. After it, offers a review and another match."""

    def __init__(self, coach: Coach, pace: float) -> None:
        self._load, self._coach, self._pace = functools.cache(load_with_spinner), coach, pace

    def start(self, against: Sequence[str], seat: int, rules: Rules, seed: int | None) -> None:
        """Without `against`, each match is against the rung of the ladder that the player's record suggests."""
        seeds = itertools.repeat(None) if seed is None else itertools.count(seed)

        def deal() -> Table:
            specs = against or [next_rung(tallies(read_saves()[0]))]
            return Table.start(_seat(specs, seat), self._load, rules=rules, seed=next(seeds))

        table = deal()
        heading("Mattazza")
        explain_rules(rules)
        _show_record()
        self._play(table, deal)

    def resume(self, which: str | None, against: Sequence[str]) -> None:
        """The unfinished match with this number or id, by default the last played."""
        heading("Mattazza")
        if not (matches := _unfinished()):
            folder = printable(str(matches_folder()))
            raise NoSuchMatchError(f"there is no unfinished match in {folder}: start one with `mattazza play`")
        if len(matches) > 1 and not which:
            say_command(f"You have {len(matches)} unfinished matches. To see them: ", "mattazza play --list")
        known = {key: saved for number, saved in enumerate(matches, 1) for key in (str(number), saved.id)}
        if (saved := known.get((which := which or "1").removesuffix(".txt"))) is None:
            raise NoSuchMatchError(f"there is no unfinished match {quoted(which)}: `mattazza play --list` numbers them")
        say(f"Resuming the match that you played on {saved.played_at:%Y-%m-%d at %H:%M}.")
        bots = self._load_saved_bots(saved.bots, against, f"mattazza play --match {saved.id}")
        self._play(Table.reopen(saved.id, self._load, lambda _: bots))

    def try_again(self, record: Record, seat: int, round: int, plays: int, against: Sequence[str]) -> None:
        """A practice match from a position of a record, against the record's opponents as far as they are known."""
        game, known = game_at(record, seat, round, plays), tuple(bot_of(record, each) for each in range(4))
        heading("Trying again")
        saved = practice_bots(known, seat, Bot.named(STAND_IN))
        unknown = [each for each in board.around(seat)[1:] if not known[each] and each != human_seat(record)]
        if unknown and not against:
            places = listing([board.label(each, seat) for each in unknown])
            complain(f"the record names no known player for {places}. To choose who stands in, add --against SPEC")
        bots = _seat(against, seat) if against else self._load_saved_bots(saved, (), "this command with")
        self._play(Table.take_over(game, bots, self._load))

    def _load_saved_bots(self, saved: Seats, against: Sequence[str], command: str) -> Seats:
        """Load a saved match's bots. Ask before running code or seating a changed bot, unless `against` names them."""
        seat = saved.index(None)
        bots = _seat(against, seat) if against else tuple(bot and bot.as_it_is_now() for bot in saved)
        code = list(dict.fromkeys(printable(bot.spec) for bot in bots if bot and bot.runs_code and not against))
        warnings = changes(saved, bots)
        if code:
            warnings.append(f"going on runs the code of {listing(code)}")
        for warning in warnings:
            complain(warning)
        if warnings and not against:
            say("Do you want to go on?")
            choose(["yes"])
        specs = [bot.spec for each in board.around(seat) if (bot := bots[each])]
        try:
            for spec in specs:
                self._load(spec)
        except MattazzaError as error:
            if against:
                raise
            distinct = specs[:1] if len(set(specs)) == 1 else specs
            flags = " ".join(f"--against {shlex.quote(spec)}" for spec in distinct)
            advice = f"If an opponent has moved, correct its path in {command} {printable(flags)}"
            raise TableError(f"this match cannot go on: {error}.\n{advice}") from error
        return bots

    def _play(self, table: Table, deal: Callable[[], Table] | None = None) -> None:
        """Match after match until the player leaves. Without `deal`, the next has the same opponents and rules."""
        try:
            while True:
                _introduce(table)
                MatchScreen(table, self._coach, self._pace).play_to_the_end()
                _show_record()
                self._offer_review(table)
                table = deal() if deal else Table.start(table.load_bots(), self._load, rules=table.position.view.rules)
                heading("A new match")
        except LEAVING:
            say()
            say_command("The match is saved in ", printable(str(table.path)))
            if table.is_over or table.can_skip:
                words = shlex.join(["mattazza", "review", *self._coach.options])
                say_command("To see its review: ", f"{printable(words)}{pack_flag()}")
            if not table.is_over:
                aim = "You are out, so you lost it. To see its end" if table.can_skip else "To go on with it"
                say_command(f"{aim}: ", f"mattazza play --resume{pack_flag()}")

    def _offer_review(self, table: Table) -> None:
        """Returns when the player wants another match."""
        say()
        say("You can review your play, or play again.")
        if choose(["review", "again"], "review") == "review":
            self._coach.show_review(result := self._coach.review(table.record(), table.seat))
            self._coach.offer_retry(result, [str(table.path)])
            say()
            choose(["again"])


def _seat(against: Sequence[str], seat: int) -> Seats:
    """The opponents, by seat, of a human in `seat`."""
    if len(against) not in (1, 3):
        raise OptionError("give --against once, or three times: for left, across and right")
    by_place = [None, *([Bot.named(spec) for spec in against] * 3)[:3]]
    return tuple(by_place[(other - seat) % 4] for other in range(4))


def _opponents(bots: Seats) -> list[str]:
    """The names of Left, Across and Right."""
    names = distinct_names(filter(None, bots))
    return [printable(names[bot.spec]) for seat in board.around(bots.index(None)) if (bot := bots[seat])]


def _introduce(table: Table) -> None:
    names, rules = _opponents(table.load_bots()), table.position.view.rules
    say()
    if len(set(names)) == 1:
        say(f"{listing(PLACES[1:])} are played by {names[0]}.")
    else:
        say(listing([f"{place} is {name}" for place, name in zip(PLACES[1:], names, strict=True)]), ".")
    if table.is_practice:
        say("This match is practice: it does not count in your record.")
    say(f"{rules_text(rules)}. Play runs to the {'left' if rules.direction == 'clockwise' else 'right'}.")
    example = ", ".join(typed(Card(card)) for card in ("7H", "QC", "AS"))
    say(f"Type a card ({example}) or its [number]; or hint, undo, help or quit.")


def _show_record() -> None:
    if record := tallies(read_saves()[0]):
        say()
        for place, tally in enumerate(record):
            board.row("" if place else "Your record", f"{tally.won} won, {tally.lost} lost against {tally.opponent}")
        board.row("Suggested next", (next_rung(record), "bold"), ", the default of mattazza play")


def show_saved() -> None:
    """`mattazza play --list`. Finished matches come first, oldest first, so that the latest ones stay on screen."""
    finished = [saved for saved in reversed(read_saves()[0]) if saved.is_over and saved.outcome]
    against = opponent_names(finished)
    for saved in finished:
        result = f"{'Practice, ' * saved.is_practice}{saved.outcome}".capitalize()
        say(f"{saved.played_at:%Y-%m-%d %H:%M}  {result} against {against[saved.id]}. ", (f"Id {saved.id}", "dim"))
    if finished:
        path = shlex.quote(str(matches_folder() / "ID.txt"))
        say_command("To review one: ", f"mattazza review {printable(path)}{pack_flag()}")
        say()
    if matches := _unfinished():
        for number, saved in enumerate(matches, 1):
            _show_unfinished(number, saved)
        say_command("To go on with one: ", f"mattazza play --match N{pack_flag()}")
    else:
        say("You have no unfinished match.")
    _show_record()


def _unfinished() -> list[SavedMatch]:
    """The player's unfinished matches, the last played first. It names each file that it cannot open."""
    matches, damaged = read_saves()
    unfinished = list(checked((saved for saved in matches if None in saved.bots and not saved.is_over), damaged))
    for reason in damaged.values():
        complain(printable(reason))
    return unfinished


def _show_unfinished(number: int, saved: SavedMatch) -> None:
    names = listing(dict.fromkeys(_opponents(saved.bots)))
    state = " Practice." * saved.is_practice + " Lost: you are out." * (saved.outcome == "lost")
    say((f"[{number}]", "cyan"), f" Against {names}, round {saved.round}. {rules_text(saved.rules)}.{state}")
    say(f"    Played on {saved.played_at:%Y-%m-%d at %H:%M}. Id {saved.id}", style="dim")
