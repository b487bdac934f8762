"""`mattazza advise`: following a match at a real table as it is typed in. The person typing is seat 0."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from rich.text import Text

from mattazza_app.table.records import last_round, own_seat
from mattazza_app.terminal import board
from mattazza_app.terminal.board import PLACES, read_cards, read_place, typed
from mattazza_app.terminal.coach import Coach
from mattazza_app.terminal.console import LEAVING, Quit, complain, heading, pack, read_line, say, spell_card
from mattazza_env import deals
from mattazza_env.cards import Card
from mattazza_env.coach.results import Hint
from mattazza_env.errors import CardError, DealError, IllegalMoveError, MattazzaError, OptionError, RecordError
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback, Wording
from mattazza_env.rules import Rules
from mattazza_env.support.files import claim_file, write_atomically
from mattazza_env.support.names import printable
from mattazza_env.view import View

YOU = 0


@dataclass(frozen=True)
class RealRound:
    """A round as far as it is typed, with None for what is unknown. Each `with_` method checks and adds a fact."""

    rules: Rules
    game_points: tuple[int, ...] | None = None
    hand: tuple[Card, ...] | None = None
    """As dealt."""
    dealer: int | None = None
    plays: tuple[Card, ...] = ()

    @property
    def _board(self) -> tuple[int, ...]:
        return self.game_points or (0, 0, 0, 0)

    @property
    def seated(self) -> tuple[int, ...]:
        return deals.seated(self._board, self.rules)

    @property
    def hand_size(self) -> int:
        return deals.hand_size(len(self.seated))

    @property
    def is_over(self) -> bool:
        return len(self.plays) == len(deals.pack(len(self.seated)))

    def with_game_points(self, typed: str) -> "RealRound":
        """From four numbers in the order of `PLACES`. No text means the start of a match."""
        words = typed.replace(",", " ").split() or ["0"] * 4
        words = [str(self.rules.out_at) if word.lower() == "out" else word for word in words]
        if len(words) != 4 or not all(
            re.fullmatch("[0-9]{1,2}", word) and int(word) <= self.rules.out_at for word in words
        ):
            raise DealError(f"give four game points from 0 to {self.rules.out_at}: yours, then left, across and right")
        round = dataclasses.replace(self, game_points=deals.check_game_points(map(int, words), self.rules))
        if YOU not in round.seated:
            raise DealError(f"with {self.rules.out_at} game points you are out: yours come first, then left's")
        return round

    def with_hand(self, cards: Sequence[Card]) -> "RealRound":
        deals.check_distinct(cards, len(self.seated), pack())
        if len(cards) != self.hand_size:
            three = len(self.seated) == 4 and len(cards) == deals.hand_size(3)
            note = f"; if three are playing, the one who is out has {self.rules.out_at} game points" if three else ""
            raise DealError(f"a hand is dealt {self.hand_size} cards, but you gave {len(cards)}{note}")
        return dataclasses.replace(self, hand=tuple(sorted(cards)))

    def with_leader(self, leader: int) -> "RealRound":
        """`leader` led the round's first trick."""
        for dealer in self.seated:
            if Playback(self.rules, self._board, dealer).turn == leader:
                return dataclasses.replace(self, dealer=dealer)
        raise DealError(f"{PLACES[leader]} is out, and cannot lead")

    def with_card(self, card: Card) -> "RealRound":
        view = self.view
        if self.is_over:
            raise IllegalMoveError(f"{spell_card(card)} cannot be played: the round is over")
        (board.check_own_card if view.turn == YOU else _check_others_card)(card, view)
        round = dataclasses.replace(self, plays=(*self.plays, card))
        try:
            round.playback().open_round()
        except DealError:
            raise DealError(
                f"{PLACES[view.turn]} cannot have played {spell_card(card)}: "
                "the cards that are left would not fit the suits that each player has failed to follow"
            ) from None
        return round

    def with_swap(self, wrong: Card, right: Card) -> "RealRound":
        """The round as if each of two cards had been typed for the other."""
        if wrong not in (*(self.hand or ()), *self.plays):
            raise DealError(f"you have not typed {spell_card(wrong)} in this round")
        other = {wrong: right, right: wrong}
        round = dataclasses.replace(self, plays=()).with_hand([other.get(card, card) for card in self.hand or ()])
        for card in self.plays:
            round = round.with_card(other.get(card, card))
        return round

    def with_position(self, hand: Sequence[Card], plays: Sequence[Card], leader: int | None) -> "RealRound":
        """From the hand as dealt or as it is now. Without `leader`, it is whoever makes it your turn after `plays`."""
        rounds = [self.with_leader(seat) for seat in (self.seated if leader is None else [leader])]
        views = {round: round.public_view(plays) for round in rounds}
        round = next((round for round in rounds if views[round].turn == YOU), rounds[0])
        own = [card for seat, card in views[round].plays if seat == YOU]
        dealt = [*hand, *(card for card in own if card not in hand)]
        if own and len(dealt) != self.hand_size:
            left = self.hand_size - len(own)
            played = " ".join(map(spell_card, own))
            raise DealError(
                f"by these tricks you played {played}, so you hold {left} other cards, not {len(dealt) - len(own)}"
            )
        round = round.with_hand(dealt)
        for card in plays:
            round = round.with_card(card)
        return round

    def public_view(self, plays: Sequence[Card]) -> View:
        deals.check_distinct(plays, len(self.seated), pack())
        playback = Playback(self.rules, self._board, self.dealer or 0, Wording(pack()))
        try:
            playback.play(plays)
        except MattazzaError as error:  # who sits where is not settled yet
            raise DealError(re.sub(r"seat \d", "a player", str(error))) from None
        return playback.view(YOU)

    def playback(self) -> Playback:
        playback = Playback(self.rules, self._board, self.dealer or 0)
        playback.show_hand(YOU, self.hand or ())
        playback.play(self.plays)
        return playback

    @property
    def view(self) -> View:
        return self.playback().view(YOU)

    def next_round(self) -> "RealRound | None":
        """After the last card. None if the match is over, or you have left it."""
        playback = self.playback()
        if playback.scoreboard.over or YOU not in playback.scoreboard.seated:
            return None
        return RealRound(self.rules, playback.scores("game_points"), dealer=playback.next_dealer)


def _check_others_card(card: Card, view: View) -> None:
    board.check_unplayed(card, view)
    deals.check_distinct([card], len(view.seated), pack())
    player = PLACES[view.turn]
    if card in view.hand:
        raise DealError(f"{spell_card(card)} is in your hand, but it is {player}'s turn")
    if card.suit in view.voids[view.turn]:
        suit = pack().suit_names[card.suit]
        raise DealError(f"{player} did not follow {suit} earlier, so cannot have {spell_card(card)}")


def record_of(states: Sequence[RealRound]) -> Record | None:
    """The match that went through these states; None until a round has its hand and its leader."""
    last = states[-1]
    # A `fix` after a round's last card ends that round again, and only the last of those endings counts.
    ends = [list(run)[-1] for is_over, run in groupby(states, lambda state: state.is_over) if is_over]
    rounds = tuple(state.playback().finished_round() for state in ends)
    is_open = last.hand is not None and last.dealer is not None and not last.is_over
    if not rounds and not is_open:
        return None
    open_round = last.playback().open_round() if is_open else None
    return Record(rules=last.rules, rounds=rounds, open_round=open_round, players=PLACES, pack=pack().name)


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
    """A bad name or a full disk must not end a match that was typed in."""
    if "\0" in str(path):
        raise OptionError(f"{printable(str(path))} is not a file's name")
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
        """Returns whether the line was a command."""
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
        # The user did not start the new round, so undo the last card of the previous one.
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


def typed_round(
    rules: str | None, game_points: str | None, hand: str | None, played: str | None, leader: str | None
) -> RealRound:
    """The round as far as the command's options give it."""
    round, first = RealRound(Rules.parse(rules)), None if leader is None else read_place(leader)
    if game_points is not None or hand is not None:
        round = round.with_game_points(game_points or "")
    if hand is not None:
        return round.with_position(read_cards(hand), read_cards(played or ""), first)
    return round if first is None else round.with_leader(first)


def your_turn(round: RealRound) -> View:
    view = round.view
    if round.is_over:
        raise DealError("the round is over: every card has been played")
    if view.turn != YOU:
        raise DealError(
            f"it is {PLACES[view.turn]}'s turn, not yours: add the missing cards to --played, or use --follow"
        )
    return view


def show_advice(view: View, hint: Hint, coach: Coach) -> None:
    heading(f"Your turn, {board.progress(view)}")
    board.show_position(view)
    say()
    coach.show_hint(view, hint, with_chances=True)


def decision_in(record: Record, seat: int | None, round: int | None, trick: int | None) -> View:
    """A seat's turn in a trick; by default, the turn at which the record stops."""
    seat = own_seat(record) if seat is None else seat
    last = last_round(record)
    if round is None and trick is None:
        if record.open_round is None:
            raise RecordError("the record stops with nobody to play: pick a decision with --round and --trick")
        if not (view := record.view(seat)).legal_cards:
            raise RecordError(f"the record stops at the turn of seat {view.turn}, not of seat {view.seat}")
        return view
    if seat is None:
        raise OptionError("say whose decision it is, with --seat")
    wanted = (round or last, seat, trick or 1)
    turns = [(number, view) for number, view, _ in record.moves()]
    if record.open_round is not None and (view := record.view()).legal_cards:
        turns.append((last, view))
    for number, view in turns:
        if (number, view.seat, len(view.tricks) + 1) == wanted:
            return view
    raise RecordError("in round {}, the record has no turn of seat {} in trick {}".format(*wanted))
