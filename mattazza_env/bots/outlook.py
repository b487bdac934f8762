"""What `heuristic` notices about a round and about each of its cards, before it weighs anything."""

from typing import NamedTuple

from mattazza_env.bots.odds import holding_chance, void_chance
from mattazza_env.engine.compiling.intrinsics import count
from mattazza_env.engine.compiling.jit import inline
from mattazza_env.engine.layout import ACES, LAST_TRICK_POINTS, Public
from mattazza_env.engine.play import penalty_points, suit_of, unplayed

SAFE_MARGIN = 16
"""The risk of ending with the most penalty points fades as the worst-off opponent gets this far ahead."""
LEAST_RISK = 0.15
"""But this much remains while there are points enough to catch it."""


class Outlook(NamedTuple):
    """The round, from the seat to play. A set of seats has bit 4 * seat, which lines up with `voids`."""

    unseen: int
    """The cards in the other hands."""
    voids: int
    """Bit 4 * seat + suit."""
    opponents: int
    followers: int
    """The opponents who have still to play to this trick."""
    trickless: int
    """The opponents who have no trick."""
    late: float
    """From 0 in the first trick to 1 in the last with a choice."""
    risk: float
    """Of ending with the most penalty points: 1 if we have the most now, 0 if we never can."""
    needs_trick: bool
    has_no_winner: bool
    """We need a trick, and don't hold the top card of any suit that others have."""
    taker_needs_trick: bool
    """We have our trick, and the seat that is winning this one has none."""
    taker_is_worst: bool
    """With this trick, that seat has the most penalty points of our opponents."""
    taker_near_out: float
    """Its game points, as a share of those that put it out; 0 if it is out already."""


class Prospect(NamedTuple):
    """One legal card."""

    takes: float
    """The chance that it takes this trick."""
    danger: float
    """The chance that it would take a trick to which every opponent played after it."""
    height: float
    """The share of the suit's unseen cards that it beats."""
    live: bool
    """Others still hold its suit."""
    guards: int
    """Our lower cards of the suit."""
    length: int
    """All our cards of the suit."""
    discards: float
    """How many of the followers can be expected to throw another suit."""
    ace_threats: int
    """The followers who might drop the suit's ace under it."""
    under_ace: bool
    """It is led, and below an ace that an opponent holds."""
    contested: bool
    """It is on top for now, and a follower with no trick may overtake it."""


@inline
def size_up(public: Public, hand: int) -> Outlook:
    me, taker, left = public.turn, public.taker, unplayed(public)
    unseen = left & ~hand
    voids = opponents = followers = trickless = most = winners = 0
    for seat in range(4):
        opponent = (public.seated >> seat & 1) & (seat != me)
        voids |= public.voids[seat] << 4 * seat
        opponents |= opponent << 4 * seat
        followers |= (opponent & (public.played[seat] & public.trick == 0)) << 4 * seat
        trickless |= (opponent & (public.tricks_won[seat] == 0)) << 4 * seat
        most = max(most, opponent * public.penalty_points[seat])
    for suit in range(4):
        theirs = unseen & suit_of(10 * suit)
        winners += (hand & suit_of(10 * suit) > theirs) & (theirs != 0)
    margin = most - public.penalty_points[me]
    in_reach = margin <= penalty_points(left | public.trick) + LAST_TRICK_POINTS
    needs_trick, following = public.tricks_won[me] == 0, public.trick_size > 0
    return Outlook(
        unseen=unseen,
        voids=voids,
        opponents=opponents,
        followers=followers,
        trickless=trickless,
        late=public.tricks_done / (public.tricks_done + count(hand) - 2),
        risk=in_reach * min(max(1 - margin / SAFE_MARGIN, LEAST_RISK), 1.0),
        needs_trick=needs_trick,
        has_no_winner=needs_trick & (winners == 0),
        taker_needs_trick=following & (not needs_trick) & (public.tricks_won[taker] == 0),
        taker_is_worst=following & (public.penalty_points[taker] + penalty_points(public.trick) >= most),
        taker_near_out=(following & (public.game_points[taker] < public.out_at))
        * public.game_points[taker]
        / public.out_at,
    )


@inline
def look_at(public: Public, hand: int, outlook: Outlook, card: int) -> Prospect:
    bit, suit = 1 << card, suit_of(card)
    theirs = outlook.unseen & suit
    lower, higher = count(theirs & (bit - 1)), count(theirs & -bit)
    holding = outlook.opponents & ~(outlook.voids >> card // 10)
    chasing = holding & outlook.followers
    holders, chasers, eager = count(holding), count(chasing), count(chasing & outlook.trickless)
    on_top = (public.led == 0) | (bit & public.led > public.trick & public.led)
    ace = theirs & ACES
    return Prospect(
        takes=on_top * holding_chance(holders, chasers, eager, lower, higher),
        danger=(theirs != 0) * holding_chance(holders, holders, 0, lower, higher),
        height=lower / (lower + higher + 1),
        live=theirs != 0,
        guards=count(hand & suit & (bit - 1)),
        length=count(hand & suit),
        discards=count(outlook.followers & ~holding) + chasers * void_chance(holders, lower + higher),
        ace_threats=chasers * ((ace != 0) & (ace < bit)),
        under_ace=(public.led == 0) & (ace > bit),
        contested=on_top & (eager > 0),
    )
