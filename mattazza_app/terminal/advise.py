"""`mattazza advise`: following a match at a real table as it is typed in."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.text import Text

from mattazza_app.terminal import board
from mattazza_app.terminal.board import PLACES, read_cards, read_place, typed
from mattazza_app.terminal.coach import Coach
from mattazza_app.terminal.console import LEAVING, Quit, complain, heading, read_line, say, spell_card
from mattazza_app.terminal.real_round import YOU, RealRound, record_of
from mattazza_env.cards import Card
from mattazza_env.coach.results import Hint
from mattazza_env.errors import CardError, MattazzaError, OptionError
from mattazza_env.support.files import claim_file, write_atomically
from mattazza_env.support.names import printable
from mattazza_env.view import View


class Recorder(contextlib.ExitStack):
    """Keeps a typed match in a file, which it locks against other commands until it is closed."""

    path: Path | None = None
    is_written = False
    _claimed: Path

    def use(self, path: Path, overwrite: bool = False) -> None:
        if path == self.path:
            return
        claim = contextlib.ExitStack()
        with _saving_to(path):
            self._claimed = claim.enter_context(claim_file(path, overwrite))
        self.close()
        self.push(claim)
        self.path, self.is_written = path, False

    def save(self, states: Sequence[RealRound]) -> None:
        if self.path is None or (record := record_of(states)) is None:
            return
        self.is_written = False
        with _saving_to(self.path):
            write_atomically(self._claimed, record.to_text().encode())
        self.is_written = True


@contextlib.contextmanager
def _saving_to(path: Path) -> Iterator[None]:
    """Report an OSError as one of our errors, so that a bad name or a full disk does not end a typed match."""
    try:
        yield
    except OSError as error:
        raise OptionError(f"cannot save {printable(str(path))}: {error.strerror or error}") from None


_SEVEN, _SIX = Card("7H"), Card("6H")


def _show_help() -> None:
    board.row("A card", board.how_to_type())
    if board.initials():
        board.row("", board.initials())
    board.row("Several cards", "on one line, in the order in which they were played")
    board.row("undo", "take back the last card or answer")
    wrong, right = typed(_SEVEN), typed(_SIX)
    board.row(f"fix {wrong} {right}", f"correct a card typed earlier: it was the {right}, not the {wrong}")
    board.row("show", "the scores, the trick and your hand")
    board.row("save FILE", "keep the match as a record, from its start and as it goes on")
    board.row("quit", "stop")


class Companion:
    """Asks for the round's next missing fact. It keeps every state of the match, so `undo` can reach the start."""

    def __init__(self, start: RealRound, coach: Coach, recorder: Recorder) -> None:
        self._states, self._coach, self._recorder = [start], coach, recorder

    def run(self) -> None:
        heading("Advice at a real table")
        say("The others are Left, Across and Right, as you see them.")
        _show_help()
        say()
        with contextlib.suppress(*LEAVING):
            while True:
                try:
                    self._recorder.save(self._states)
                except MattazzaError as error:  # the game at the table goes on, and the next card tries again
                    complain(error)
                self._step(self._states[-1])
        if self._recorder.is_written:
            say(f"The match is saved in {printable(str(self._recorder.path))}.")

    def _step(self, round: RealRound) -> None:
        if round.game_points is None:
            self._ask("Game points of you, left, across, right (Enter for 0 0 0 0)", round.with_game_points)
        elif round.hand is None:
            self._ask(f"Your {round.hand_size} cards", lambda line: round.with_hand(read_cards(line)))
        elif round.dealer is None:
            self._ask("Who leads: me, left, across or right", lambda line: round.with_leader(read_place(line)))
        elif round.is_over:
            self._end_round(round)
        else:
            self._ask_for_cards(round.view)

    def _ask(self, question: str, answer: Callable[[str], RealRound | None]) -> None:
        """Ask until the state has changed. `answer` returns the next state, unless it adds states itself."""
        depth = len(self._states)
        while len(self._states) == depth:
            line = read_line(question)
            try:
                if not self._obey(line) and (state := answer(line.lower())) is not None:
                    self._states.append(state)
            except MattazzaError as error:
                complain(error)

    def _obey(self, line: str) -> bool:
        """Carry out the line if it is a command, and return whether it was one."""
        round, word = self._states[-1], line.lower()
        if word == "q":
            raise Quit
        if word in ("undo", "u"):
            self._undo()
        elif word.split()[:1] == ["fix"]:
            self._fix(word.removeprefix("fix"))
        elif word.split()[:1] == ["save"]:
            self._save(line[len("save") :].strip().strip("\"'"))
        elif word in ("help", "?"):
            _show_help()
        elif word in ("show", "hint"):
            if round.hand is None or round.dealer is None:
                raise OptionError("there is nothing to show yet")
            board.show_position(round.view)
        else:
            return False
        return True

    def _save(self, name: str) -> None:
        if not name and self._recorder.path is None:
            raise OptionError("name a file, as in save match.txt")
        if record_of(self._states) is None:
            raise OptionError("there is nothing to save yet: give your cards and who leads")
        if name:
            self._recorder.use(Path(name))
        self._recorder.save(self._states)
        say(f"Saved in {printable(str(self._recorder.path))}, where each card from now on goes too.")

    def _fix(self, line: str) -> None:
        if len(cards := read_cards(line)) != 2:
            raise CardError(
                f"give the card that you typed, then the right one, as in fix {typed(_SEVEN)} {typed(_SIX)}"
            )
        self._states.append(self._states[-1].with_swap(*cards))
        say(f"It was {spell_card(cards[1])}, not {spell_card(cards[0])}.")

    def _undo(self) -> None:
        if len(self._states) == 1:
            raise OptionError("there is nothing to undo")
        undone = self._states.pop()
        # A new round starts by itself, so undoing it also undoes the last card of the previous one.
        if len(undone.plays) < len(self._states[-1].plays) and len(self._states) > 1:
            undone = self._states.pop()
        cards = undone.plays[len(self._states[-1].plays) :]
        say(f"Took back {spell_card(cards[0]) if cards else 'that answer'}.")

    def _ask_for_cards(self, view: View) -> None:
        if view.turn != YOU:
            verb = "plays" if view.trick else "leads"
            self._ask(f"Trick {len(view.tricks) + 1}: {PLACES[view.turn]} {verb}", self._play)
            return
        heading(f"Your turn, {board.progress(view)}")
        board.show_trick(view)
        board.show_hand(view)
        hint = self._coach.hint(view)
        self._coach.show_hint(view, hint, with_chances=True)
        self._ask(f"You play (Enter for {spell_card(hint.best)})", lambda line: self._play(line or typed(hint.best)))

    def _play(self, line: str) -> None:
        """Play all the cards of a line, or none if one is refused."""
        states = self._states[-1:]
        if not (cards := read_cards(line)):
            raise CardError(f"type the card that was played, such as {typed(_SEVEN)}")
        for card in cards:
            try:
                states.append(states[-1].with_card(card))
            except MattazzaError as error:
                raise type(error)(f"{error}{'. None of that line was played' * (len(cards) > 1)}") from None
        self._states += states[1:]
        for view in (state.view for state in states[1:]):
            if not view.trick:
                plays = Text(", ").join(board.play_text(play, YOU) for play in view.tricks[-1])
                say(plays, " ", (board.trick_outcome(view), "bold"))

    def _end_round(self, round: RealRound) -> None:
        playback = round.playback()
        board.show_round_end(playback.finished_round(), round.view)
        if playback.scoreboard.over:
            say(board.words_for(round.view).result(playback.scoreboard.winners), style="bold")
        if (following := round.next_round()) is not None:
            heading("Next round")
            self._states.append(following)
        elif len(self._states) == 1:
            raise Quit
        else:
            self._ask("save FILE, undo or quit (Enter)", _leave)


def _leave(line: str) -> None:
    if line:
        raise OptionError("the match is over for you: type save and a file's name, undo or quit")
    raise Quit


def show_advice(view: View, hint: Hint, coach: Coach) -> None:
    heading(f"Your turn, {board.progress(view)}")
    board.show_position(view)
    say()
    coach.show_hint(view, hint, with_chances=True)
