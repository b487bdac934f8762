"""Random play with every card checked against the rules. Run it with NUMBA_BOUNDSCHECK=1, and give the cards to play.

The checks share no code with the engine, and each looks at a table before and after one card.
"""

import sys

import numpy as np
from numba import njit

from mattazza_env import BatchEnv
from mattazza_env.engine.layout import TABLE

RULES = ("default", "romagna", "direction=anticlockwise,out_at=10", "eliminated_leave=false,out_at=1")
TABLES = 1000
POINTS = np.array([0, 0, 0, 0, 1, 1, 1, 3, 1, 1])


@njit
def pick(masks, chances):
    cards = np.empty(len(masks), np.int64)
    for row in range(len(masks)):
        left = int(chances[row] * masks[row].sum())
        for card in range(40):
            left -= masks[row, card]
            if left < 0:
                cards[row] = card
                break
    return cards


@njit
def size(cards):
    count = 0
    while cards:
        cards, count = cards & cards - 1, count + 1
    return count


@njit
def sits(public, seat):
    return public.game_points[seat] < public.out_at or not public.eliminated_leave


@njit
def neighbour(public, seat, step):
    seat = (seat + step) % 4
    return seat if sits(public, seat) else (seat + step) % 4


@njit
def check_position(table, seat, mask):
    """Returns the number of players."""
    public, seen, players = table.public, 0, 0
    for other in range(4):
        players += sits(public, other)
    for other in range(4):
        dealt = table.hands[other] | public.played[other]
        assert not (dealt & seen or table.hands[other] & public.played[other]), "a card is in two places"
        assert size(dealt) == sits(public, other) * (40 // players), "a seat was dealt the wrong number of cards"
        seen |= dealt
    assert seen == 2**40 - (1 if players == 4 else 2), "a card is missing"
    assert seat == public.turn
    legal, on_table = table.hands[seat], public.plays % players
    if on_table:
        following = legal & 1023 << public.cards[public.plays - on_table] // 10 * 10
        legal = following if following else legal
    for card in range(40):
        assert mask[card] == legal >> card & 1, "the mask is not the legal cards"
    return players


@njit
def finished_trick(public, card, players):
    """Its taker and its points."""
    best, taker, points = -1, -1, 0
    for place in range(public.plays + 1 - players, public.plays + 1):
        each, seat = (card, public.turn) if place == public.plays else (public.cards[place], public.seats[place])
        points += POINTS[each % 10]
        if best < 0 or (each // 10 == best // 10 and each > best):
            best, taker = each, seat
    return taker, points


@njit
def check_round_end(old, new, taker, points, rewards, match_end, truncated):
    penalty_points, tricks, game_points = old.penalty_points.copy(), old.tricks_won.copy(), old.game_points.copy()
    penalty_points[taker] += points + 3
    tricks[taker] += 1
    assert penalty_points.sum() == 35, "a round is worth 35"
    trickless = [sits(old, seat) and tricks[seat] == 0 for seat in range(4)]
    for seat in range(4):
        loses = trickless[seat] if sum(trickless) else penalty_points[seat] == penalty_points.max()
        game_points[seat] = min(game_points[seat] + loses, old.out_at)
    over = (game_points < old.out_at).sum() <= 2
    assert match_end == (over or truncated) and not (over and truncated), "the match ends with two standing"
    for seat in range(4):
        stands, stood = game_points[seat] < old.out_at, old.game_points[seat] < old.out_at
        assert rewards[seat] == (over and stands) - int(stood and not stands), "a seat got the wrong reward"
        assert new.game_points[seat] == (0 if match_end else game_points[seat]), "the scoreboard is wrong"
    assert match_end or new.dealer == neighbour(new, old.dealer, -1), "the deal passes to the right"
    assert new.plays == 0 and new.turn == neighbour(new, new.dealer, -1), "the dealer's right leads"


@njit
def check(before, after, seats, masks, cards, rewards, round_end, match_end, truncated):
    for row in range(len(before)):
        old, new, seat, card = before[row].public, after[row].public, seats[row], cards[row]
        players = check_position(before[row], seat, masks[row])
        ends_trick = (old.plays + 1) % players == 0
        taker, points = finished_trick(old, card, players) if ends_trick else (-1, 0)
        assert round_end[row] == (old.plays + 1 == 40 // players * players)
        if round_end[row]:
            check_round_end(old, new, taker, points, rewards[row], match_end[row], truncated[row])
            continue
        assert not (match_end[row] or truncated[row])
        assert new.turn == (taker if ends_trick else neighbour(old, seat, old.step)), "the wrong seat is to play"
        assert (new.plays, new.cards[old.plays], new.seats[old.plays]) == (old.plays + 1, card, seat)
        for other in range(4):
            assert after[row].hands[other] == before[row].hands[other] ^ (other == seat) << card
            assert new.penalty_points[other] == old.penalty_points[other] + points * (other == taker), "wrong points"
            assert new.tricks_won[other] == old.tricks_won[other] + (other == taker)
            assert new.game_points[other] == old.game_points[other] and rewards[row, other] == 0


def play(rules, steps, seed):
    """Returns the number of matches that ended."""
    env, rng = BatchEnv(TABLES, rules=rules, dtype=np.int8, state=True), np.random.default_rng(seed)
    old, new, matches = env.reset(seed), env.buffers(), 0
    before = env.snapshot().view(TABLE)[:, 0]
    for _ in range(steps):
        env.step(cards := pick(old.action_mask, rng.random(TABLES)), out=new)
        after = env.snapshot().view(TABLE)[:, 0]
        check(before, after, old.seat, old.action_mask, cards, new.rewards, new.round_end, new.match_end, new.truncated)
        old, new, before, matches = new, old, after, matches + int(new.match_end.sum())
    return matches


if __name__ == "__main__":
    steps = int(float(sys.argv[1])) // TABLES // len(RULES)
    matches = sum(play(rules, steps, seed) for seed, rules in enumerate(RULES))
    print(f"{steps * TABLES * len(RULES):,} cards in {matches:,} matches")
