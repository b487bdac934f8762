"""Playing a recorded round back through the engine. Hands may be unknown, and an impossible card gets its reason."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mattazza_env import deals
from mattazza_env.cards import FRENCH, ITALIAN, Card, Pack, from_bitboard, italian_names, spell_as_typed, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import next_dealer, round_losers, score_round
from mattazza_env.engine.play import legal_now, play_card, suit_of, unplayed
from mattazza_env.engine.scoreboards import Scoreboard, read_scoreboard
from mattazza_env.errors import DealError, IllegalMoveError, MattazzaError, RecordError
from mattazza_env.game import OpenRound, Round, finished_round, plays_of
from mattazza_env.rules import Rules
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable, shorten
from mattazza_env.view import View, view_at

_LONGEST_NAME = 30


@dataclass
class Wording:
    """What errors call the cards and the seats."""

    pack: Pack = FRENCH
    names: dict[int, str] = field(default_factory=dict)
    typed: list[str] = field(default_factory=list)
    """The hands and tricks read so far. Errors spell cards as these do."""

    def card(self, card: Card) -> str:
        return spell_as_typed(card, self.typed, self.pack)

    def suit(self, suit: int) -> str:
        return (ITALIAN if any(map(italian_names, self.typed)) else self.pack).suit_names[suit]

    def seat(self, seat: int) -> str:
        """A player's name, if the record has one, and the seat's number."""
        name = shorten(printable(self.names.get(seat, "")), _LONGEST_NAME, len)
        return f"{name} (seat {seat})" if name else f"seat {seat}"


class Playback:
    """A round being played back. It starts with every hand unknown."""

    def __init__(self, rules: Rules, game_points: Iterable[int], dealer: int, wording: Wording | None = None) -> None:
        self.rules, self.wording = rules, wording or Wording()
        self.trick_lines: list[int] = []
        self.hand_lines: dict[int, int] = {}
        """Where a file gave the tricks and each seat's hand, for errors to refer to."""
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
        """Both are set when the round's last card is played."""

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
        """The view's hand is empty if the record does not give it."""
        return view_at(self.tables, seat)

    def show_hand(self, seat: int, cards: Sequence[Card]) -> None:
        """Set what a seat holds now. If its hand is known already, check that the two agree."""
        hand = to_bitboard(cards)
        if hand.bit_count() != len(cards):
            twice = self.wording.card(max(cards, key=cards.count))
            raise DealError(f"there is only one of each card, but {twice} came more than once")
        self._check_hand_size(seat, len(cards))
        if self.known >> seat & 1:
            if hand != to_bitboard(self.hands[seat]):
                held, see = listing([*map(self.wording.card, self.hands[seat])]) or "no cards", self._see(hand=seat)
                raise DealError(f"{self.wording.seat(seat)} holds {held} at this point{see}")
        elif impossible := _take_hand(self.tables, seat, hand):
            raise self._cannot_hold(seat, from_bitboard(impossible)[0])
        self.known |= 1 << seat

    def _check_hand_size(self, seat: int, size: int) -> None:
        if seat not in self.seated:
            if size:
                raise DealError(f"{self.wording.seat(seat)} is out and gets no cards, not {size}")
        elif self.cards_played:
            if size != (held := self.view().hand_sizes[seat]):
                raise DealError(f"{self.wording.seat(seat)} holds {held} cards after these tricks, not {size}")
        elif size != (dealt := deals.hand_size(len(self.seated))):
            hint = "; a hand without the cards that it played goes below the tricks" if size < dealt else ""
            raise DealError(f"{self.wording.seat(seat)} must be dealt {dealt} cards, not {size}{hint}")

    def play(self, cards: Sequence[Card]) -> tuple[int, int, int]:
        """Play some cards, and return the turn before and after, and the points taken. The last card scores a round."""
        played, first_seat, next_seat, points = _play_cards(self.tables, self.known, bytes(cards))
        self.cards_played += played
        if played and self.is_over:
            self._losers, self.next_dealer = _finish_round(self.tables)
        if played < len(cards):
            card = cards[played]
            raise self._cannot_play(card) if self.known >> next_seat & 1 else self._cannot_hold(next_seat, card)
        return first_seat, next_seat, points

    def _cannot_play(self, card: Card) -> MattazzaError:
        """The error for an illegal card from a known hand."""
        view, spell = self.view(), self.wording.card
        if self.is_over or any(played == card for _, played in view.plays):
            return self._cannot_hold(view.seat, card)
        who, see = self.wording.seat(view.seat), self._see(hand=view.seat)
        choices = listing([spell(legal) for legal in view.legal_cards], "or")
        if card not in view.hand:
            return IllegalMoveError(f"{who} does not hold {spell(card)}: play {choices}{see}")
        suit = self.wording.suit(view.trick[0][1].suit)
        return IllegalMoveError(f"{who} must follow {suit}: play {choices}, not {spell(card)}{see}")

    def _cannot_hold(self, seat: int, card: Card) -> MattazzaError:
        plays, size, who, spelled = self.view().plays, len(self.seated), self.wording.seat, self.wording.card(card)
        if self.is_over:
            return IllegalMoveError(f"{spelled} cannot be played: the round is over")
        for place, (player, played) in enumerate(plays):
            if played == card:
                trick = place // size
                return DealError(f"{who(player)} already played {spelled}, in trick {trick + 1}{self._see(trick)}")
        for holder, hand in enumerate(self.hands):
            if card in hand:
                see = self._see(hand=holder)
                return DealError(f"{who(seat)} cannot have {spelled}: it is in the hand of {who(holder)}{see}")
        for place, (player, played) in enumerate(plays):
            if player == seat and plays[place - place % size][1].suit == card.suit != played.suit:
                so, see = "so" if self.wording.names.get(seat) else "so it", self._see(place // size)
                suit = self.wording.suit(card.suit)
                return DealError(f"{who(seat)} did not follow {suit}, {so} cannot have {spelled}{see}")
        return DealError(f"three players play without {spelled}")

    def _see(self, trick: int = -1, hand: int = -1) -> str:
        """A reference to the other line of a contradiction: that of a trick, counting from 0, or of a hand."""
        line = self.trick_lines[trick] if 0 <= trick < len(self.trick_lines) else self.hand_lines.get(hand)
        return f" (see line {line})" if line else ""

    def finished_round(self) -> Round:
        return finished_round(self._public, self._losers, self.game_points_before, self.scores("game_points"))

    def open_round(self) -> OpenRound:
        """The round so far. It raises unless some deal of the unknown hands fits the play."""
        known = [seat for seat in range(4) if self.known >> seat & 1]
        plays, board = plays_of(self._public), self.game_points_before
        hands = deals.as_dealt(self.hands, plays)
        if set(known) >= set(self.seated):
            return OpenRound(self.dealer, hands, plays, board)
        known = [seat for seat in known if seat in self.seated] or known
        if len(known) != 1:
            has = f"it has those of {listing([*map(self.wording.seat, known)])}" if known else "it has no Hand line"
            raise RecordError(
                f"the record stops in the middle of a round, so it needs the hand of one seat or of all, but {has}: "
                "below the tricks, write Hand, the seat's number and the cards that it still holds"
            )
        cards = [card for _, card in plays]
        try:
            View.from_position(
                known[0], self.hands[known[0]], dealer=self.dealer, plays=cards, game_points=board, rules=self.rules
            )
        except DealError:
            raise DealError(
                "the other players cannot hold the cards that are left, given the suits that each has failed to follow"
            ) from None
        return OpenRound(self.dealer, hide_all_but(known[0], hands), plays, board)


def hide_all_but(seat: int, hands: Sequence[tuple[Card, ...] | None]) -> tuple[tuple[Card, ...] | None, ...]:
    return tuple(hand if holder == seat else None for holder, hand in enumerate(hands))


@inline
def _could_hold(table: Table, seat: int) -> int:
    cards = unplayed(table.public) & ~(table.hands[0] | table.hands[1] | table.hands[2] | table.hands[3])
    for suit in range(4):
        if table.public.voids[seat] >> suit & 1:
            cards &= ~suit_of(10 * suit)
    return int(cards)


@inline
def may_play(table: Table, known: int, card: int) -> bool:
    """Whether a card is legal. A hand that is not in `known` is empty, and gets the card if it could hold it."""
    seat = table.public.turn
    if not known >> seat & 1:
        table.hands[seat] = _could_hold(table, seat) & (1 << card)
    return bool(legal_now(table) >> card & 1)


@kernel
def _take_hand(tables: Array, seat: int, hand: int) -> int:
    """Give an unknown hand its cards, unless the seat cannot hold them all. Returns those that it cannot hold."""
    impossible = hand & ~_could_hold(tables[0], seat)
    if not impossible:
        tables[0].hands[seat] = hand
    return impossible


@kernel
def _play_cards(tables: Array, known: int, cards: bytes) -> tuple[int, int, int, int]:
    """Play up to the first illegal card. Returns the cards played, the turn before and after, and the points taken."""
    table = tables[0]
    points, first, played = table.public.penalty_points, table.public.turn, 0
    before = points[0] + points[1] + points[2] + points[3]
    while played < len(cards) and may_play(table, known, cards[played]):
        play_card(table, cards[played])
        played += 1
    return played, first, table.public.turn, points[0] + points[1] + points[2] + points[3] - before


@kernel
def _finish_round(tables: Array) -> tuple[int, int]:
    """Score the round, and return its losers and the next dealer. The table stays as it finished."""
    public = tables[0].public
    losers = round_losers(public)
    score_round(public)
    return losers, next_dealer(public)
