"""Choosing a saved match at the terminal, and settling who plays in it."""

import functools
from collections.abc import Sequence

from mattazza_app.table.bots import Bot, changes
from mattazza_app.table.errors import NoSuchMatchError, TableError
from mattazza_app.table.saves import SavedMatch, Seats, list_saves, matches_folder
from mattazza_app.table.table import Loader, Table
from mattazza_app.table.words import rules_text
from mattazza_app.terminal.ink import pack_flag, say, say_command
from mattazza_app.terminal.prompt import ask, choose, complain, quoted
from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable


def seated(against: Sequence[str], seat: int) -> Seats:
    """The opponents of the human in `seat`."""
    if len(against) not in (1, 3):
        raise OptionError("give --against once, or three times: for left, across and right")
    by_place = [None, *([Bot.named(spec) for spec in against] * 3)[:3]]
    return tuple(by_place[(other - seat) % 4] for other in range(4))


def trusted(saved: Seats) -> Seats:
    """A saved match's bots as they are now, once the human agrees to any code to be run and any change of player."""
    bots = tuple(bot and bot.as_it_is_now() for bot in saved)
    code = list(dict.fromkeys(printable(bot.spec) for bot in bots if bot and bot.runs_code))
    doubts = changes(saved, bots) + [f"going on runs the code of {listing(code)}"] * bool(code)
    _warn(doubts)
    if doubts:
        say("Do you want to go on?")
        choose(["yes"])
    return bots


def reopen(which: str | None, against: Sequence[str], load: Loader) -> tuple[Table, Seats]:
    """A match with its bots loaded. If those of the last match cannot be, the human may choose another."""
    matches = _unfinished()
    if not matches:
        folder = printable(str(matches_folder()))
        raise NoSuchMatchError(f"there is no unfinished match in {folder}: start one with `mattazza play`")
    open_it = functools.partial(_open, matches=matches, against=against, load=load)
    if which is not None or against or len(matches) == 1:
        return open_it("1" if which is None else which)
    try:
        opened = open_it("1")
    except MattazzaError as error:
        complain(error)
        _list(matches)
        return ask("The number of another match, or quit", open_it)
    say_command(f"You have {len(matches)} unfinished matches. To see them: ", "mattazza play --list")
    return opened


def show_unfinished() -> None:
    if matches := _unfinished():
        _list(matches)
        say_command("To go on with one: ", f"mattazza play --match N{pack_flag()}")
    else:
        say("You have no unfinished match.")


def _unfinished() -> list[SavedMatch]:
    """The human's, the last played first. It says which files it could not open."""
    matches, damaged = list_saves()
    _warn([printable(save.reason) for save in damaged])
    return [saved for saved in matches if saved.save.seat is not None and not saved.save.record.is_over]


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        complain(TableError(warning))


def _list(matches: Sequence[SavedMatch]) -> None:
    for number, saved in enumerate(matches, 1):
        record = saved.save.record
        names = listing(list(dict.fromkeys(printable(bot.name) for bot in saved.save.bots if bot)))
        say((f"[{number}]", "cyan"), f" Against {names}, round {len(record.all_rounds)}. {rules_text(record.rules)}.")
        say(f"    Played on {saved.played_at:%Y-%m-%d at %H:%M}. Id {saved.id}", style="dim")


def _open(which: str, matches: Sequence[SavedMatch], against: Sequence[str], load: Loader) -> tuple[Table, Seats]:
    known = {key: saved for number, saved in enumerate(matches, 1) for key in (str(number), saved.id)}
    if (saved := known.get(which.strip().strip("[]").removesuffix(".txt"))) is None:
        numbers = f"a number from 1 to {len(matches)}" if len(matches) > 1 else "1"
        raise NoSuchMatchError(f"there is no unfinished match {quoted(which)}: give {numbers}, as --list numbers them")
    say(f"Resuming the match that you left on {saved.played_at:%Y-%m-%d at %H:%M}.")
    bots = seated(against, saved.save.bots.index(None)) if against else trusted(saved.save.bots)
    table = Table.reopen(saved.id, load, lambda _: bots)
    try:
        table.load_bots()
    except MattazzaError as error:
        if against:
            raise
        moved = f"If an opponent has moved, say where to: mattazza play --match {saved.id} --against SPEC"
        raise TableError(f"this match cannot go on: {error}.\n{moved}") from error
    _warn(changes(saved.save.bots, bots) if against else [])
    return table, bots
