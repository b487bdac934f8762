"""`Game`, a match with every hand in it, and the rounds that it has played."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import PACK, Card, CardLike, from_bitboard, spell, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.layout import MAX_EPISODE, MAX_TABLE, TABLE
from mattazza_env.engine.scoreboards import read_scoreboard
from mattazza_env.errors import DealError, IllegalMoveError
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_integer, check_seat
from mattazza_env.support.seeds import check_seed
from mattazza_env.view import Play, View, check_could_hold, check_held, check_view, refusal, view_at

# Shared pairs make a record a third of the size in memory.
_PLAYS = {(seat, int(card)): (seat, card) for seat in range(4) for card in PACK}


@dataclass(frozen=True)
class Round:
    """A finished round. Tuples of four are by seat."""

    dealer: int
    hands: tuple[tuple[Card, ...], ...]
    """As dealt."""
    plays: tuple[Play, ...]
    penalty_points: tuple[int, ...]
    tricks_won: tuple[int, ...]
    losers: tuple[int, ...]
    """The seats that took no trick, or else the most penalty points."""
    game_points_before: tuple[int, ...]
    game_points: tuple[int, ...]
    """The scoreboard after the round."""


@dataclass(frozen=True)
class OpenRound:
    """A round that is dealt but not finished. Tuples of four are by seat."""

    dealer: int
    hands: tuple[tuple[Card, ...] | None, ...]
    """As dealt. Either all are known, or one is and the rest are None."""
    plays: tuple[Play, ...]
    game_points_before: tuple[int, ...]


def finished_round(end: np.void, losers: int, before: tuple[int, ...], after: tuple[int, ...]) -> Round:
    """`end` is the public state after the round's last card, and `losers` a set of seats as bits."""
    return Round(
        dealer=int(end["dealer"]),
        hands=tuple(map(from_bitboard, end["played"].tolist())),
        plays=plays_of(end),
        penalty_points=tuple(end["penalty_points"].tolist()),
        tricks_won=tuple(end["tricks_won"].tolist()),
        losers=tuple(seat for seat in range(4) if losers >> seat & 1),
        game_points_before=before,
        game_points=after,
    )


def plays_of(public: np.void) -> tuple[Play, ...]:
    seats, cards = (public[name][: public["plays"]].tolist() for name in ("seats", "cards"))
    return tuple(map(_PLAYS.__getitem__, zip(seats, cards, strict=True)))


class Game:
    """A match with every hand in it. Give players `game.view(seat)`, never the game.

    Every shuffle follows from `seed`, which is random if left out. `table` and `episode` pick the match that a
    `BatchEnv` or an evaluation with this seed plays at that table, in that episode.
    """

    def __init__(self, rules: RulesLike = None, seed: int | None = None, *, table: int = 0, episode: int = 0) -> None:
        self._rules = Rules.parse(rules)
        self._seed = check_seed(seed)
        self._table_number = check_integer("table", table, 0, MAX_TABLE)
        self._episode = check_integer("episode", episode, 0, MAX_EPISODE)
        self._tables = tables.new_tables(self._rules, self._seed, np.array([self._table_number]), self._episode)
        self._undo_stack: list[bytes] = []
        self._rounds: list[Round] = []
        self._given_deals: dict[tuple[int, tuple[int, ...]], list[int]] = {}

    @classmethod
    def from_deal(
        cls,
        hands: deals.Hands,
        dealer: int = 0,
        game_points: Iterable[int] = (0, 0, 0, 0),
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        table: int = 0,
        episode: int = 0,
    ) -> "Game":
        """A match that starts from a given deal and scoreboard. `seed` shuffles the later rounds."""
        game = cls(rules, seed, table=table, episode=episode)
        board = deals.check_game_points(game_points, game.rules)
        dealer = deals.check_dealer(dealer, board, game.rules)
        tables.start_matches(game._tables, tables.ONLY_ROW, np.array(board, np.int8), dealer)
        game.redeal(hands)
        return game

    @classmethod
    def from_view(cls, view: View, hands: deals.Hands, seed: int | None = None) -> "Game":
        """A match at a view's position, in which the seats now hold `hands`, such as `guess_hands(view)` gives.

        The view's round is its first, and `undo` goes back to that round's deal. `seed` shuffles the later rounds.
        """
        check_view(view)
        if not any(view.hand_sizes):
            raise DealError("the view's round is over: give a view with cards still to play")
        held = check_held(view, hands)
        for seat, hand in enumerate(held):
            for card in hand:
                check_could_hold(view, seat, card)
        game = cls.from_deal(deals.as_dealt(held, view.plays), view.dealer, view.game_points, view.rules, seed)
        for _, card in view.plays:
            game.play(card)
        return game

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def table(self) -> int:
        return self._table_number

    @property
    def episode(self) -> int:
        return self._episode

    @property
    def _public(self) -> np.void:
        public: np.void = self._tables[0]["public"]
        return public

    @property
    def turn(self) -> int:
        """The seat to play; once the match is over, the seat that took the last trick."""
        return int(self._public["turn"])

    @property
    def dealer(self) -> int:
        return int(self._public["dealer"])

    @property
    def hands(self) -> tuple[tuple[Card, ...], ...]:
        """What each seat holds now."""
        return tuple(from_bitboard(hand) for hand in self._tables[0]["hands"].tolist())

    @property
    def legal_cards(self) -> tuple[Card, ...]:
        return from_bitboard(tables.legal_at(self._tables, 0))

    @property
    def game_points(self) -> tuple[int, ...]:
        return tuple(self._public["game_points"].tolist())

    @property
    def standing(self) -> tuple[int, ...]:
        """The seats that are not out."""
        return read_scoreboard(self.game_points, self._rules).standing

    @property
    def is_over(self) -> bool:
        return not tables.legal_at(self._tables, 0)

    @property
    def winners(self) -> tuple[int, ...]:
        """Empty until the match is over."""
        return read_scoreboard(self.game_points, self._rules).winners

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The finished rounds."""
        return tuple(self._rounds)

    def view(self, seat: int | None = None) -> View:
        """What a seat may know; by default the seat to play."""
        return view_at(self._tables, tables.TURN if seat is None else check_seat(seat))

    def play(self, card: CardLike) -> None:
        """Play a card for the seat whose turn it is. The last card of a round scores it and deals the next."""
        card = Card(card)
        if not tables.legal_at(self._tables, 0) >> card & 1:
            raise refusal(self.view(), card)
        self._undo_stack.append(self._tables.tobytes())
        if tables.play_at(self._tables, 0, int(card)):
            self._close_round()

    def _close_round(self) -> None:
        end, before = self._public.copy(), self.game_points
        losers = tables.close_round_at(self._tables, 0)
        self._rounds.append(finished_round(end, losers, before, self.game_points))
        if not self.is_over and (hands := self._given_deals.get(self._deal_key())):
            self._tables["hands"] = hands

    def _deal_key(self) -> tuple[int, tuple[int, ...]]:
        """After an undo, a deal from `redeal` is used again only in the same round, with the same seats dealt in."""
        return len(self._rounds), deals.seated(self.game_points, self._rules)

    def redeal(self, hands: deals.Hands) -> None:
        """Replace this round's deal, before its first card. It is used again if `undo` leads back to this round."""
        if self._public["plays"]:
            raise DealError(
                "the match is over" if self.is_over else "a deal can only be replaced before its first card"
            )
        bitboards = [to_bitboard(hand) for hand in deals.check_hands(hands, self.game_points, self._rules)]
        self._tables["hands"] = self._given_deals[self._deal_key()] = bitboards

    def undo(self) -> None:
        """Take back the last card, across the end of a round too."""
        if not self._undo_stack:
            raise IllegalMoveError("there is nothing to undo: no card has been played")
        self._tables = np.frombuffer(bytearray(self._undo_stack.pop()), TABLE)
        del self._rounds[int(self._tables[0]["round"]) :]

    def copy(self) -> "Game":
        """An independent game with the same history and the same future deals."""
        twin = object.__new__(type(self))
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    __copy__ = copy

    def _repr_svg_(self) -> str:
        """Notebooks draw the table, with every hand face up."""
        from mattazza_env.render.svg import render_svg  # loads Pillow, which a game seldom needs

        return render_svg(self.view(), hands=self.hands)

    def __repr__(self) -> str:
        if self.is_over:
            return (
                f"<Game over after {len(self._rounds)} rounds: game points {self.game_points}, winners {self.winners}>"
            )
        trick = spell(card for _, card in self.view().trick)
        action = f"play to {trick}" if trick else "lead"
        return f"<Game in round {len(self._rounds) + 1}: game points {self.game_points}, seat {self.turn} to {action}>"
