"""Playing recorded cards through the engine, at an array of one table whose hands may be unknown.

`known` has a bit for each seat whose hand is known. The other hands are empty.
"""

from mattazza_env.engine.episodes import advance
from mattazza_env.engine.intrinsics import count, spread
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array, Table
from mattazza_env.engine.match import next_dealer, round_losers, score_round
from mattazza_env.engine.play import legal_now, play_card, suit_of, unplayed
from mattazza_env.observation.cards import write_observation


@inline
def _could_hold(table: Table, seat: int) -> int:
    cards = unplayed(table.public) & ~(table.hands[0] | table.hands[1] | table.hands[2] | table.hands[3])
    for suit in range(4):
        if table.public.voids[seat] >> suit & 1:
            cards &= ~suit_of(10 * suit)
    return int(cards)


@inline
def _take_up(table: Table, known: int, card: int) -> bool:
    """Whether the seat to play may play a card. An unknown hand is given the card, if it could have held it."""
    seat = table.public.turn
    if not known >> seat & 1:
        table.hands[seat] = _could_hold(table, seat) & (1 << card)
    return bool(legal_now(table) >> card & 1)


@kernel
def take_hand(tables: Array, seat: int, hand: int) -> int:
    """Give an unknown hand its cards, unless the seat cannot hold them all. Returns those that it cannot hold."""
    impossible = hand & ~_could_hold(tables[0], seat)
    if not impossible:
        tables[0].hands[seat] = hand
    return impossible


@kernel
def play_cards(tables: Array, known: int, cards: bytes) -> tuple[int, int, int, int]:
    """Play up to the first illegal card. Returns the cards played, the turn before and after, and the points taken."""
    table = tables[0]
    points, first, played = table.public.penalty_points, table.public.turn, 0
    before = points[0] + points[1] + points[2] + points[3]
    while played < len(cards) and _take_up(table, known, cards[played]):
        play_card(table, cards[played])
        played += 1
    return played, first, table.public.turn, points[0] + points[1] + points[2] + points[3] - before


@kernel
def finish_round(tables: Array) -> tuple[int, int]:
    """Score the round, and return its losers and the next dealer. The table stays as it finished."""
    public = tables[0].public
    losers = round_losers(public)
    score_round(public)
    return losers, next_dealer(public)


@kernel
def encode_cards(
    tables: Array, known: int, cards: bytes, fewest_choices: int, payoffs: Array, single_round: bool, first_round: bool,
    rewards: Array, row: int, observations: Array, masks: Array, actions: Array, seats: Array,
) -> int:  # fmt: skip
    """Play a round, adding to `rewards` and writing each known seat's plays from `row` on.

    Returns the next free row, or -1 for an illegal card.
    """
    table = tables[0]
    table.round = 0 if first_round else 1
    for card in cards:
        seat = table.public.turn
        if not _take_up(table, known, card):
            return -1
        if known >> seat & 1 and count(legal_now(table)) >= fewest_choices:
            write_observation(table.public, seat, table.hands[seat], observations[row])
            spread(masks[row], 0, legal_now(table))
            actions[row], seats[row] = card, seat
            row += 1
        advance(table, card, payoffs, single_round, rewards)
    return row
