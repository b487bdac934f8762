"""A round at a real table, checked fact by fact as it is typed in. The person typing is seat 0."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from mattazza_app.terminal import board
from mattazza_app.terminal.board import PLACES, read_cards, read_place
from mattazza_app.terminal.console import pack, spell_card
from mattazza_env import deals
from mattazza_env.cards import Card
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError
from mattazza_env.record.model import Record
from mattazza_env.record.playback import Playback, Wording
from mattazza_env.rules import Rules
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
        except MattazzaError as error:  # the leader is still a guess, so the seat in the message may be wrong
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
