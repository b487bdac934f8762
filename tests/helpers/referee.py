"""A plain-Python referee, written from the rules alone, against which the engine is checked.

It shares no code with the package. Cards are text such as "AS", and it never shuffles: it is handed each deal.
"""

from fractions import Fraction
from functools import cache

SEATS = range(4)
RANKS = "4567JQKA23"  # low to high
PACK = [rank + suit for suit in "CDHS" for rank in RANKS]  # a card's place here is its action
POINTS = {"A": 3, "3": 1, "2": 1, "K": 1, "Q": 1, "J": 1}
LAST_TRICK_POINTS = 3


class Referee:
    def __init__(self, dealer, game_points=(0, 0, 0, 0), direction="clockwise", out_at=5, eliminated_leave=True):
        self.step = 1 if direction == "clockwise" else -1
        self.out_at = out_at
        self.eliminated_leave = eliminated_leave
        self.dealer = dealer
        self.game_points = list(game_points)
        self.rounds = []  # the penalty points and tricks of each finished round
        self.turn = None  # None while a deal is awaited, and once the match is over

    @property
    def standing(self):
        return [seat for seat in SEATS if self.game_points[seat] < self.out_at]

    @property
    def seated(self):
        return self.standing if self.eliminated_leave else list(SEATS)

    @property
    def is_over(self):
        return len(self.standing) <= 2

    @property
    def winners(self):
        return self.standing if self.is_over else []

    @property
    def pack(self):
        return [card for card in PACK if card != "4C" or len(self.seated) == 4]

    @property
    def legal_cards(self):
        if self.turn is None:
            return []
        hand = self.hands[self.turn]
        following = [card for card in hand if self.trick and card[1] == self.trick[0][1][1]]
        return following or list(hand)

    def neighbour(self, seat, step):
        """The next seated player: to the right for a step of -1, to the left for +1."""
        return next(other for n in (1, 2, 3) if (other := (seat + n * step) % 4) in self.seated)

    def deal(self, hands):
        assert self.turn is None and not self.is_over
        assert sorted(card for hand in hands for card in hand) == sorted(self.pack)
        size = len(self.pack) // len(self.seated)
        assert [len(hand) for hand in hands] == [size if seat in self.seated else 0 for seat in SEATS]
        self.hands = [sorted(hand, key=PACK.index) for hand in hands]
        self.trick, self.plays = [], []
        self.penalty_points, self.tricks_won = [0] * 4, [0] * 4
        self.voids = [set() for _ in SEATS]  # the suits that each seat has failed to follow
        self.turn = self.neighbour(self.dealer, -1)

    def play(self, card):
        assert card in self.legal_cards
        self.hands[self.turn].remove(card)
        self.trick.append((self.turn, card))
        self.plays.append((self.turn, card))
        led = self.trick[0][1][1]
        if card[1] != led:
            self.voids[self.turn].add(led)
        if len(self.trick) < len(self.seated):
            self.turn = self.neighbour(self.turn, self.step)
            return
        self.turn, _ = max((play for play in self.trick if play[1][1] == led), key=lambda play: RANKS.index(play[1][0]))
        self.tricks_won[self.turn] += 1
        self.penalty_points[self.turn] += sum(POINTS.get(card[0], 0) for _, card in self.trick)
        self.trick = []
        if not any(self.hands):
            self.penalty_points[self.turn] += LAST_TRICK_POINTS
            self.score()

    def score(self):
        trickless = [seat for seat in self.seated if self.tricks_won[seat] == 0]
        most = [seat for seat in self.seated if self.penalty_points[seat] == max(self.penalty_points)]
        self.penalised = trickless or most
        for seat in self.penalised:
            self.game_points[seat] = min(self.game_points[seat] + 1, self.out_at)
        self.rounds.append((tuple(self.penalty_points), tuple(self.tricks_won)))
        self.turn = None
        if not self.is_over:
            self.dealer = self.neighbour(self.dealer, -1)


@cache
def win_chance(game_points, out_at, seat):
    """The seat's chance of winning if each round cost one random standing player a game point."""
    standing = [other for other in SEATS if game_points[other] < out_at]
    if len(standing) <= 2 or seat not in standing:
        return Fraction(seat in standing)
    boards = [tuple(points + (other == loser) for other, points in enumerate(game_points)) for loser in standing]
    return sum(win_chance(board, out_at, seat) for board in boards) / len(standing)
