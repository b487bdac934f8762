"""One match at the terminal."""

import time
from collections.abc import Callable

from mattazza_app.output.console import out
from mattazza_app.table.errors import SaveError, StaleError, TableError
from mattazza_app.table.table import Position, Table
from mattazza_app.terminal import board
from mattazza_app.terminal.cards import how_to_type, initials, of_rank, read_choice, typed
from mattazza_app.terminal.hints import show_hint
from mattazza_app.terminal.ink import card_text, heading, pack, say, spell_card
from mattazza_app.terminal.prompt import Quit, ask, choose, complain
from mattazza_app.terminal.seats import words_for
from mattazza_env.cards import PACK, Card
from mattazza_env.coach.results import Hint
from mattazza_env.errors import MattazzaError
from mattazza_env.rules import Rules
from mattazza_env.view import View

_WORDS = {"h": "hint", "u": "undo", "?": "help"} | {word: word for word in ("hint", "undo", "help", "cards", "skip")}


def explain(rules: Rules) -> None:
    say("Follow suit if you can. The highest card of the suit led takes the trick.")
    say("High to low: ", (pack().high_to_low, "bold"), ". There are no trumps.")
    if initials():
        say(f"The letters are {initials()}.")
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
    explain(rules)
    say()
    board.row("A card", how_to_type())
    board.row("A number", f"the card above that [number]: 3 is not a three, but {typed(Card('3H'))} is")
    board.row("Enter", "your only legal card")
    board.row("hint", "rank your legal cards")
    board.row("cards", "show the cards that the others still hold between them")
    board.row("undo", "take back your last choice")
    board.row("quit", "stop; the match is saved")


class Sitting:
    """Shows a table's moves, and asks the human for theirs. `pace` is the seconds between cards."""

    def __init__(self, table: Table, hint: Callable[[View], Hint], pace: float) -> None:
        self._table, self._hint = table, hint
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
        elif word == "undo":
            self._undo()
        return word == stay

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
        namesakes = of_rank(line, view.legal_cards)
        if line == "q" and not namesakes:
            raise Quit
        if line in _WORDS:
            return self._check_word(_WORDS[line])
        card = read_choice(line, view)
        if len(namesakes) == 1 and card not in namesakes and not self._warned_of_numbers:
            self._warned_of_numbers = True
            meant = namesakes[0]
            say(
                f"[{line}] is ",
                card_text(card),
                ". If you meant ",
                card_text(meant),
                f", undo and type {typed(meant)}.",
            )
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
            show_hint(self._hint(view))
        except MattazzaError as error:  # a match is not given up for want of a hint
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
        """Each finished trick, card by card. An open one is left for the human's turn to show."""
        for position in positions:
            if not position.view.trick:
                self._show_trick(position.view)
            if position.finished:
                board.show_round_end(position.finished, position.view)
                time.sleep(3 * self._pace)

    def _show_trick(self, view: View) -> None:
        """Only the cards after the human's are news, and come at the pace."""
        seats = [seat for seat, _ in view.tricks[-1]]
        known = seats.index(view.seat) if view.seat in seats else -1
        for place, play in enumerate(view.tricks[-1]):
            time.sleep(self._pace * (place > known))
            out.print(", " * (place > 0), board.play_text(play, view.seat), sep="", end="", soft_wrap=True)
        say(" ", (board.trick_outcome(view), "bold"))
        time.sleep(2 * self._pace)
