"""`mattazza play`: matches against bots, with the player's record and saved matches."""

import functools
import itertools
import shlex
import time
from collections.abc import Callable, Sequence

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.table import NoSuchMatchError, SaveError, StaleError, TableError
from mattazza_app.table.bots import Bot, Seats, changes, distinct_names
from mattazza_app.table.records import game_at, human_seat
from mattazza_app.table.saves import SavedMatch, bot_of, checked, matches_folder, next_rung, read_saves, tallies
from mattazza_app.table.table import Position, Table
from mattazza_app.table.words import rules_text
from mattazza_app.terminal import board
from mattazza_app.terminal.board import PLACES, typed, words_for
from mattazza_app.terminal.coach import Coach
from mattazza_app.terminal.console import (
    LEAVING,
    Quit,
    ask,
    card_text,
    choose,
    complain,
    heading,
    load_with_spinner,
    pack,
    pack_flag,
    quoted,
    say,
    say_command,
    spell_card,
)
from mattazza_env.cards import PACK, Card
from mattazza_env.coach.advice import default_coach
from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable
from mattazza_env.support.seeds import MAX_SEED, check_seed
from mattazza_env.view import View

_WORDS = {"h": "hint", "u": "undo", "?": "help"} | {word: word for word in ("hint", "undo", "help", "cards", "skip")}


def _explain(rules: Rules) -> None:
    say("Follow suit if you can. The highest card of the suit led takes the trick.")
    say("High to low: ", (pack().high_to_low, "bold"), ". There are no trumps.")
    if board.initials():
        say(f"The letters are {board.initials()}.")
    ace, ranks = pack().rank_names[7], pack().ranks
    say(f"Penalty points: {ace} 3; each 3, 2, {ranks[6]}, {ranks[5]} and {ranks[4]} 1; the last trick 3.")
    say("Whoever takes no trick in a round gets a game point, which is bad.")
    say("If everybody took one, whoever has the most penalty points gets it, and so do all who tie.")
    say(f"With {rules.out_at} game point{'s' * (rules.out_at > 1)} you are out. The last two standing win.")
    if rules.eliminated_leave:
        say(f"Whoever is out leaves, and three play with 13 cards each, without {spell_card(PACK[0])}.")
    else:
        say("Whoever is out plays on until the match is over.")


def _show_help(rules: Rules) -> None:
    _explain(rules)
    say()
    board.row("A card", board.how_to_type())
    board.row("A number", f"the card above that [number]: 3 is not a three, but {typed(Card('3H'))} is")
    board.row("Enter", "your only legal card")
    board.row("hint", "the best card, and why")
    board.row("cards", "show the cards that the others still hold between them")
    board.row("undo", "take back your last choice")
    board.row("quit", "stop; the match is saved")


class Sitting:
    """Shows a table's moves, and asks the human for theirs. `pace` is the seconds between cards."""

    def __init__(self, table: Table, coach: Coach, pace: float) -> None:
        self._table, self._coach = table, coach
        self._pace = pace if out.is_terminal else 0
        self._announced: int | None = None
        self._warned_of_numbers = False

    def play_to_the_end(self) -> None:
        table = self._table
        if (end := table.round_end) and end.finished:
            board.show_round_end(end.finished, end.view)
        while not table.is_over:
            try:
                self._step()
            except StaleError as error:
                complain(error)
                with table.held():
                    self._announced = None
            except SaveError as error:
                complain(error)
                choose(["retry"], "retry")
        view = table.position.view
        say(words_for(view).result(table.winners), style="bold green" if view.seat in table.winners else "bold")

    def _step(self) -> None:
        table, position = self._table, self._table.position
        if position.round != self._announced:
            if not table.can_skip or self._stays(position.view):
                self._announce(position)
        elif table.is_your_turn:
            self._take_turn(position)
        else:
            self._show(table.advance())

    def _stays(self, view: View) -> bool:
        """Whether a human who is out wants this round shown."""
        stay = "play" if view.seat in view.seated else "watch"
        say()
        say(f"You are out, but the match goes on. You can {stay} this round, or skip to the end.")
        word = choose([stay, "skip", *["undo"] * self._table.can_undo], stay)
        if word == "skip":
            self._skip()
        elif word == "undo" and self._agrees_to_undo(view):
            self._undo()
        return word == stay

    def _agrees_to_undo(self, view: View) -> bool:
        """Ask first if undoing would discard rounds that the human has watched since going out."""
        if not (watched := sum(not round.hands[view.seat] for round in self._table.rounds)):
            return True
        say(f"Undo goes back to your last card, and discards the {watched} round{'s' * (watched > 1)} since. Go back?")
        return choose(["yes", "no"], "no") == "yes"

    def _announce(self, position: Position) -> None:
        view, self._announced = position.view, position.round
        removed = f" Three play, without {spell_card(PACK[0])}." if len(view.seated) == 3 else ""
        say()
        say((f"Round {position.round}. ", "bold"), words_for(view).say([view.dealer], "deals.", "deal."), removed)

    def _take_turn(self, position: Position) -> None:
        view = position.view
        heading(f"Round {position.round}, {board.progress(view)}", f"high to low: {pack().high_to_low}")
        board.show_scores(view)
        board.show_trick(view)
        board.show_menu(view)
        forced = f" (Enter for {spell_card(view.legal_cards[0])})" if len(view.legal_cards) == 1 else ""
        while not self._obey(ask(f"Your card{forced}", lambda line: self._read(line, view)), view):
            pass

    def _read(self, line: str, view: View) -> Card | str:
        namesakes = board.of_rank(line, view.legal_cards)
        if line == "q" and not namesakes:
            raise Quit
        if line in _WORDS:
            return self._check_word(_WORDS[line])
        card = board.read_choice(line, view)
        if len(namesakes) == 1 and card not in namesakes and not self._warned_of_numbers:
            self._warned_of_numbers = True
            meant = Text.assemble(card_text(namesakes[0]), f", undo and type {typed(namesakes[0])}.")
            say(f"[{line}] is ", card_text(card), ". If you meant ", meant)
        return card

    def _check_word(self, word: str) -> str:
        if word == "undo" and not self._table.can_undo:
            raise TableError("there is nothing to undo: you have not chosen a card yet")
        if word == "skip" and not self._table.can_skip:
            raise TableError("you can skip to the end only once you are out")
        return word

    def _obey(self, answer: Card | str, view: View) -> bool:
        """Returns whether the match has changed."""
        match answer:
            case Card():
                self._show(self._table.play(answer))
            case "undo":
                self._undo()
            case "skip":
                self._skip()
            case "hint":
                self._show_hint(view)
            case "cards":
                board.show_unseen(view)
            case _:
                _show_help(view.rules)
        return answer not in ("hint", "cards", "help")

    def _show_hint(self, view: View) -> None:
        try:
            self._coach.show_hint(view, self._coach.hint(view))
        except MattazzaError as error:  # a faulty coach must not end the match
            say(f"There is no hint: {error}", style="yellow")

    def _undo(self) -> None:
        left = self._table.position.round
        self._table.undo()
        self._announced = self._table.position.round
        reopened = f" Round {self._announced} is open again, and its score is taken back." * (self._announced < left)
        say(f"Back to your last choice.{reopened}")

    def _skip(self) -> None:
        table, seen = self._table, len(self._table.rounds)
        table.skip_to_end()
        view = table.position.view
        for number, round in enumerate(table.rounds[seen:], seen + 1):
            say(f"Round {number}: {words_for(view).verdict(round)}")
        say()
        board.show_scores(view)

    def _show(self, positions: list[Position]) -> None:
        """Show each finished trick, card by card. An open trick is shown at the human's turn."""
        for position in positions:
            if not position.view.trick:
                self._show_trick(position.view)
            if position.finished:
                board.show_round_end(position.finished, position.view)
                time.sleep(3 * self._pace)

    def _show_trick(self, view: View) -> None:
        """The human has seen the cards up to their own, so only later ones come with a pause."""
        seats = [seat for seat, _ in view.tricks[-1]]
        known = seats.index(view.seat) if view.seat in seats else -1
        for place, play in enumerate(view.tricks[-1]):
            time.sleep(self._pace * (place > known))
            out.print(", " * (place > 0), board.play_text(play, view.seat), sep="", end="", soft_wrap=True)
        say(" ", (board.trick_outcome(view), "bold"))
        time.sleep(2 * self._pace)


class Lobby:
    """Starts or resumes a match, and after it offers the review and another."""

    def __init__(self, coach: Coach, pace: float) -> None:
        self._load, self._coach, self._pace = functools.cache(load_with_spinner), coach, pace

    def start(self, against: Sequence[str], seat: int, rules: Rules, seed: int | None) -> None:
        """Without `against`, each match is against the rung of the ladder that the player's record suggests."""
        seeds = (None if seed is None else (check_seed(seed) + number) % (MAX_SEED + 1) for number in itertools.count())

        def deal() -> Table:
            return Table.start(_seat(against or [_suggested()], seat), self._load, rules=rules, seed=next(seeds))

        table = deal()
        heading("Mattazza")
        _explain(rules)
        _show_record()
        self._play(table, deal)

    def resume(self, which: str | None, against: Sequence[str]) -> None:
        """An unfinished match, by default the last played. If that cannot go on, the player may pick another."""
        heading("Mattazza")
        if not (matches := _unfinished()):
            folder = printable(str(matches_folder()))
            raise NoSuchMatchError(f"there is no unfinished match in {folder}: start one with `mattazza play`")
        reopen = functools.partial(self._reopen, matches, against)
        try:
            table = reopen(which or "1")
        except MattazzaError as error:
            if which or against or len(matches) == 1:
                raise
            complain(error)
            _list(matches)
            table = ask("The number of another match, or quit", reopen)
        if len(matches) > 1 and not which:
            say_command(f"You have {len(matches)} unfinished matches. To see them: ", "mattazza play --list")
        self._play(table)

    def _reopen(self, matches: Sequence[SavedMatch], against: Sequence[str], which: str) -> Table:
        known = {key: saved for number, saved in enumerate(matches, 1) for key in (str(number), saved.id)}
        if (saved := known.get(which.strip().strip("[]").removesuffix(".txt"))) is None:
            numbers = f"a number from 1 to {len(matches)}" if len(matches) > 1 else "1"
            raise NoSuchMatchError(f"there is no unfinished match {quoted(which)}: give {numbers}, as --list has them")
        say(f"Resuming the match that you played on {saved.played_at:%Y-%m-%d at %H:%M}.")
        bots = self._cast(saved.bots, against, f"mattazza play --match {saved.id}")
        return Table.reopen(saved.id, self._load, lambda _: bots)

    def try_again(self, record: Record, seat: int, round: int, plays: int, against: Sequence[str]) -> None:
        """A practice match from a position of a record, against the record's opponents as far as they are known."""
        game, known = game_at(record, seat, round, plays), [bot_of(record, each) for each in range(4)]
        if (human := human_seat(record)) is not None:
            known[human] = known[seat]  # the bot whose cards you take has yours
        heading("Trying again")
        unknown = [board.label(each, seat) for each in board.around(seat)[1:] if not known[each]]
        stand_in = Bot.named(_suggested())
        if unknown and not against:
            complain(f"the record names no known player for {listing(unknown)}, so {stand_in.name} stands in")
            say("To choose the opponents, add --against SPEC.")
        saved = tuple(None if each == seat else known[each] or stand_in for each in range(4))
        bots = _seat(against, seat) if against else self._cast(saved, (), "this command with")
        self._play(Table.take_over(game, bots, self._load))

    def _cast(self, saved: Seats, against: Sequence[str], command: str) -> Seats:
        """Load the bots for a saved match. Unless they are named in `against`, ask before running code or a change."""
        seat = saved.index(None)
        bots = _seat(against, seat) if against else tuple(bot and bot.as_it_is_now() for bot in saved)
        code = list(dict.fromkeys(printable(bot.spec) for bot in bots if bot and bot.runs_code and not against))
        for doubt in (doubts := changes(saved, bots) + [f"going on runs the code of {listing(code)}"] * bool(code)):
            complain(doubt)
        if doubts and not against:
            say("Do you want to go on?")
            choose(["yes"])
        specs = [bot.spec for each in board.around(seat) if (bot := bots[each])]
        try:
            for spec in specs:
                self._load(spec)
        except MattazzaError as error:
            if against:
                raise
            flags = " ".join(
                f"--against {shlex.quote(spec)}" for spec in (specs[:1] if len(set(specs)) == 1 else specs)
            )
            advice = f"If an opponent has moved, correct its place in {command} {printable(flags)}"
            raise TableError(f"this match cannot go on: {error}.\n{advice}") from error
        return bots

    def _play(self, table: Table, deal: Callable[[], Table] | None = None) -> None:
        """Match after match until the player leaves. Without `deal`, the next has the same opponents and rules."""
        try:
            while True:
                _introduce(table)
                Sitting(table, self._coach, self._pace).play_to_the_end()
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
            self._coach.show_review(result := self._coach.review(table.record(), table.seat, default_coach()))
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


def _suggested() -> str:
    return next_rung(tallies(read_saves()[0]))


def _show_record() -> None:
    if record := tallies(read_saves()[0]):
        say()
        for place, tally in enumerate(record):
            board.row(
                "" if place else "Your record",
                f"{tally.won} won, {tally.lost} lost against {printable(tally.opponent)}",
            )
        board.row("Suggested next", (next_rung(record), "bold"), ", the default of mattazza play")


def show_saved() -> None:
    """`mattazza play --list`"""
    if matches := _unfinished():
        _list(matches)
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


def _list(matches: Sequence[SavedMatch]) -> None:
    for number, saved in enumerate(matches, 1):
        record, names = saved.save.record, listing(dict.fromkeys(_opponents(saved.bots)))
        state = " Practice." * saved.is_practice + " Lost: you are out." * (saved.outcome == "lost")
        say(
            (f"[{number}]", "cyan"),
            f" Against {names}, round {len(record.all_rounds)}. {rules_text(record.rules)}.{state}",
        )
        say(f"    Played on {saved.played_at:%Y-%m-%d at %H:%M}. Id {saved.id}", style="dim")
