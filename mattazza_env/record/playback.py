"""One recorded round at a table, with the reason for anything that cannot have happened."""

from collections.abc import Iterable, Sequence

from mattazza_env import deals
from mattazza_env.cards import SUIT_NAMES, Card, from_bitboard, spell, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.scoreboards import Scoreboard, read_scoreboard
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError
from mattazza_env.record import kernels
from mattazza_env.rounds import OpenRound, Round, finished_round, plays_of
from mattazza_env.rules import Rules
from mattazza_env.view import View, refusal, view_at


class Playback:
    """A round being played back. It starts with every hand unknown."""

    def __init__(self, rules: Rules, game_points: Iterable[int], dealer: int) -> None:
        self.rules = rules
        self.game_points_before = board = deals.check_game_points(game_points, rules)
        self.dealer = deals.check_dealer(dealer, board, rules)
        self.seated = deals.seated(board, rules)
        self.cards_played = 0
        self.known = 0
        """A bit for each seat whose hand is known."""
        self.tables = tables.undealt_table(rules, board, self.dealer)
        self._public = self.tables["public"][0]
        self._cards_dealt = len(deals.pack(len(self.seated)))
        self._losers = self.next_dealer = 0
        """After a finished round that did not end the match."""

    @classmethod
    def dealt(cls, rules: Rules, round: Round | OpenRound) -> "Playback":
        """The start of a round, with the hands that the record knows."""
        playback = cls(rules, round.game_points_before, round.dealer)
        for seat, hand in zip(range(4), round.hands, strict=True):
            if hand is not None:
                playback.show_hand(seat, hand)
        return playback

    @property
    def is_over(self) -> bool:
        return self.cards_played == self._cards_dealt

    @property
    def turn(self) -> int:
        return int(self._public["turn"])

    @property
    def scoreboard(self) -> Scoreboard:
        return read_scoreboard(self.scores("game_points"), self.rules)

    @property
    def hands(self) -> tuple[tuple[Card, ...], ...]:
        """What each seat is known to hold now."""
        return tuple(map(from_bitboard, self.tables["hands"][0].tolist()))

    def scores(self, name: str) -> tuple[int, ...]:
        """The "game_points", "penalty_points" or "tricks_won" of each seat."""
        return tuple(self._public[name].tolist())

    def view(self, seat: int = tables.TURN) -> View:
        """Its hand is empty unless it is known."""
        return view_at(self.tables, seat)

    def show_hand(self, seat: int, cards: Sequence[Card]) -> None:
        """Learn, or check, what a seat holds now."""
        hand = to_bitboard(cards)
        if hand.bit_count() != len(cards):
            deals.check_distinct(cards, len(self.seated))
        self._check_hand_size(seat, len(cards))
        if self.known >> seat & 1:
            if hand != to_bitboard(self.hands[seat]):
                raise DealError(f"seat {seat} holds {spell(self.hands[seat])} at this point")
        elif impossible := kernels.take_hand(self.tables, seat, hand):
            raise self._cannot_hold(seat, from_bitboard(impossible)[0])
        self.known |= 1 << seat

    def _check_hand_size(self, seat: int, size: int) -> None:
        if seat not in self.seated:
            if size:
                raise DealError(f"seat {seat} is out and gets no cards, not {size}")
        elif self.cards_played:
            if size != (held := self.view().hand_sizes[seat]):
                raise DealError(f"seat {seat} holds {held} cards after these tricks, not {size}")
        elif size != (dealt := deals.hand_size(len(self.seated))):
            hint = "; a hand without the cards that it played goes below the tricks" if size < dealt else ""
            raise DealError(f"seat {seat} must be dealt {dealt} cards, not {size}{hint}")

    def play(self, cards: Sequence[Card]) -> tuple[int, int, int]:
        """Play some cards, and return the turn before and after, and the points taken. The last card scores a round."""
        played, first_seat, next_seat, points = kernels.play_cards(self.tables, self.known, bytes(cards))
        self.cards_played += played
        if played and self.is_over:
            self._losers, self.next_dealer = kernels.finish_round(self.tables)
        if played < len(cards):
            card = cards[played]
            raise refusal(self.view(), card) if self.known >> next_seat & 1 else self._cannot_hold(next_seat, card)
        return first_seat, next_seat, points

    def _cannot_hold(self, seat: int, card: Card) -> MattazzaError:
        view = self.view()
        if self.is_over:
            return IllegalMoveError(f"{card} cannot be played: the round is over")
        for place, (player, played) in enumerate(view.plays):
            if played == card:
                return DealError(f"seat {player} already played {card}, in trick {place // len(self.seated) + 1}")
        for holder, hand in enumerate(self.hands):
            if card in hand:
                return DealError(f"seat {seat} cannot have {card}: it is in the hand of seat {holder}")
        if card.suit in view.voids[seat]:
            return DealError(f"seat {seat} did not follow {SUIT_NAMES[card.suit]}, so it cannot have {card}")
        return DealError(f"three players play without {card}")

    def finished_round(self) -> Round:
        return finished_round(self._public, self._losers, self.game_points_before, self.scores("game_points"))

    def open_round(self) -> OpenRound:
        """The round so far, once it is sure that the unknown hands can be filled."""
        known = [seat for seat in range(4) if self.known >> seat & 1]
        hands = tuple(map(from_bitboard, (self.tables["hands"][0] | self._public["played"]).tolist()))
        plays, board = plays_of(self._public), self.game_points_before
        if set(known) >= set(self.seated):
            return OpenRound(self.dealer, hands, plays, board)
        known = [seat for seat in known if seat in self.seated] or known
        if len(known) != 1:
            raise DealError(f"a round that stops early needs the hand of one seat or of all, not of {len(known)}")
        cards = [card for _, card in plays]
        View.from_position(
            known[0], self.hands[known[0]], dealer=self.dealer, plays=cards, game_points=board, rules=self.rules
        )
        return OpenRound(self.dealer, only(known[0], hands), plays, board)


def only(seat: int, hands: Sequence[tuple[Card, ...] | None]) -> tuple[tuple[Card, ...] | None, ...]:
    return tuple(hand if holder == seat else None for holder, hand in enumerate(hands))
