"""One match in the terminal: showing the bots' cards and asking for the human's."""

import time

from rich.text import Text

from mattazza_app.output.console import out
from mattazza_app.table import SaveError, StaleError, TableError
from mattazza_app.table.table import Position, Table
from mattazza_app.terminal import board
from mattazza_app.terminal.board import typed, words_for
from mattazza_app.terminal.coach import Coach
from mattazza_app.terminal.console import (
    Quit,
    ask,
    card_text,
    choose,
    complain,
    heading,
    pack,
    say,
    spell_card,
)
from mattazza_env.cards import PACK, Card
from mattazza_env.errors import MattazzaError
from mattazza_env.rules import Rules
from mattazza_env.view import View

_WORDS = {"h": "hint", "u": "undo", "?": "help"} | {word: word for word in ("hint", "undo", "help", "cards", "skip")}


def explain_rules(rules: Rules) -> None:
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
    explain_rules(rules)
    say()
    board.row("A card", board.how_to_type())
    board.row("A number", f"the card above that [number]: 3 is not a three, but {typed(Card('3H'))} is")
    board.row("Enter", "your only legal card")
    board.row("hint", "the best card, and why")
    board.row("cards", "show the cards that the others still hold between them")
    board.row("undo", "take back your last choice")
    board.row("quit", "stop; the match is saved")


class MatchScreen:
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
            except TableError as error:  # an undo or a skip that is not possible now
                complain(error)
        view = table.position.view
        say(words_for(view).result(table.winners), style="bold green" if view.seat in table.winners else "bold")

    def _step(self) -> None:
        table, position = self._table, self._table.position
        if position.round != self._announced:
            if not table.can_skip or self._wants_to_see_round(position.view):
                self._announce(position)
        elif table.is_your_turn:
            self._take_turn(position)
        else:
            self._show(table.advance())

    def _wants_to_see_round(self, view: View) -> bool:
        """Ask a human who is out whether to go through this round, skip to the end or undo."""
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
            return _WORDS[line]
        card = board.read_choice(line, view)
        if len(namesakes) == 1 and card not in namesakes and not self._warned_of_numbers:
            self._warned_of_numbers = True
            meant = Text.assemble(card_text(namesakes[0]), f", undo and type {typed(namesakes[0])}.")
            say(f"[{line}] is ", card_text(card), ". If you meant ", meant)
        return card

    def _obey(self, answer: Card | str, view: View) -> bool:
        """Carry out a card or a command, and return whether the match has changed."""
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
