"""The rules between rounds: game points, going out, passing the deal and dealing."""

from mattazza_env.engine.chance import Key, below, draw
from mattazza_env.engine.intrinsics import count
from mattazza_env.engine.jit import inline
from mattazza_env.engine.layout import ALL_SEATS, Array, Public, Table

_RIGHT = -1
RANDOM_DEALER = -1
ROUND_END, TERMINATED, TRUNCATED = 1, 2, 4
"""The event flags that playing a card returns."""
NO_TRICK, MOST_POINTS = 0, 1
"""The ways to lose a round."""
NO_LIMIT = 2**31
"""A `most_rounds` that no match reaches."""


@inline
def standing(public: Public) -> int:
    """The seats that are not out."""
    seats = 0
    for seat in range(4):
        seats |= (public.game_points[seat] < public.out_at) << seat
    return seats


@inline
def match_is_over(public: Public) -> bool:
    """When at most two are standing, they win."""
    return count(standing(public)) <= 2


@inline
def trickless(public: Public) -> int:
    """The seats that were dealt in and have taken no trick."""
    seats = 0
    for seat in range(4):
        seats |= (public.tricks_won[seat] == 0) << seat
    return int(seats & public.seated)


@inline
def round_losers(public: Public) -> int:
    """The seats that lose a finished round: those with no trick, or else with most penalty points."""
    seats = trickless(public)
    if seats == 0:
        points = public.penalty_points
        most = max(points[0], points[1], points[2], points[3])
        for seat in range(4):
            seats |= (points[seat] == most) << seat
    return seats


@inline
def way_lost(public: Public) -> int:
    return NO_TRICK if trickless(public) else MOST_POINTS


@inline
def scorers(public: Public) -> int:
    """The losers who get their game point. Those stop at the limit, which matters when seats that are out play on."""
    return round_losers(public) & standing(public)


@inline
def score_round(public: Public) -> None:
    seats = scorers(public)
    for seat in range(4):
        public.game_points[seat] += seats >> seat & 1


@inline
def at_the_table(public: Public) -> int:
    """The seats that the next deal gives cards."""
    return standing(public) if public.eliminated_leave else ALL_SEATS


@inline
def _neighbour(seats: int, seat: int, step: int) -> int:
    """The first of `seats` that one meets going round from `seat`. At most one seat is ever empty."""
    other = (seat + step) & 3
    return other if seats >> other & 1 else (other + step) & 3


@inline
def open_round(public: Public) -> None:
    """Clear the table for a round, given the dealer and the scoreboard."""
    seated = at_the_table(public)
    public.seated, public.players = seated, count(seated)
    for seat in range(4):
        public.played[seat] = public.penalty_points[seat] = public.tricks_won[seat] = public.voids[seat] = 0
        public.next_seat[seat] = _neighbour(seated, seat, public.step)
    for place in range(40):
        public.cards[place] = public.seats[place] = public.trick_number[place] = 0
    public.trick = public.led = public.plays = public.trick_size = public.tricks_done = 0
    public.turn = public.leader = public.taker = _neighbour(seated, public.dealer, _RIGHT)


@inline
def _episode_key(table: Table) -> Key:
    return draw(table.key, table.episode)


@inline
def _deal(table: Table) -> None:
    """Give each card to a seat with a chance in proportion to the room left in its hand, which is a fair shuffle."""
    public = table.public
    key = draw(_episode_key(table), table.round + 1)
    size = 10 if public.players == 4 else 13
    # The room in the hands of seat 0, of seats 0-1 and of seats 0-2, and the cards that those groups get.
    room0 = size * count(public.seated & 1)
    room1 = size * count(public.seated & 3)
    room2 = size * count(public.seated & 7)
    cards0 = cards1 = cards2 = cards3 = 0
    for card in range(4 - public.players, 40):  # three players skip card 0, the 4 of clubs
        place = below(draw(key, card), 40 - card)
        to0, to1, to2 = int(place < room0), int(place < room1), int(place < room2)
        room0, room1, room2 = room0 - to0, room1 - to1, room2 - to2
        cards0 |= to0 << card
        cards1 |= to1 << card
        cards2 |= to2 << card
        cards3 |= 1 << card
    table.hands[0] = cards0
    table.hands[1] = cards1 ^ cards0
    table.hands[2] = cards2 ^ cards1
    table.hands[3] = cards3 ^ cards2


@inline
def start_match(table: Table, game_points: Array, dealer: int) -> None:
    """Deal the first round of the table's episode from a scoreboard."""
    public = table.public
    for seat in range(4):
        public.game_points[seat] = game_points[seat]
    if dealer == RANDOM_DEALER:
        seats = at_the_table(public)
        dealer = _neighbour(seats, 3, 1)
        for _ in range(below(draw(_episode_key(table), 0), count(seats))):
            dealer = _neighbour(seats, dealer, 1)
    public.dealer = dealer
    table.round = 0
    open_round(public)
    _deal(table)


@inline
def next_dealer(public: Public) -> int:
    """After scoring a round that did not end the match: the deal passes to the right."""
    return _neighbour(at_the_table(public), public.dealer, _RIGHT)


@inline
def close_round(table: Table, most_rounds: int) -> int:
    """Score a finished round, deal the next, and return the flags for it.

    If the match is over, or is cut short for having had `most_rounds`, the table stays as it finished.
    """
    public = table.public
    score_round(public)
    if match_is_over(public):
        return ROUND_END | TERMINATED
    if table.round + 1 >= most_rounds:
        return ROUND_END | TRUNCATED
    public.dealer = next_dealer(public)
    table.round += 1
    open_round(public)
    _deal(table)
    return ROUND_END
