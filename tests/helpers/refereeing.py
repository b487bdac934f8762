"""Holding the package up to the referee: what it should show, and positions in which to look."""

import itertools
import random
from dataclasses import asdict

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from mattazza_env import Game, Rules
from referee import PACK, SEATS, Referee

EVERY_TABLE_CUSTOM = [
    {"direction": direction, "eliminated_leave": leave}
    for direction, leave in itertools.product(("clockwise", "anticlockwise"), (True, False))
]
"""With `out_at`, these are all the options."""

seeds = st.integers(0, 2**64 - 1)


def quick(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def texts(cards):
    return [str(card) for card in cards]


def play_randomly(game, rng, cards=10**6):
    """Play that many cards, or to the end of the match."""
    for _ in range(cards):
        if game.is_over:
            break
        game.play(rng.choice(game.legal_cards))
    return game


def shuffled_deal(referee, rng):
    cards = rng.sample(referee.pack, len(referee.pack))
    seats = referee.seated
    return [cards[seats.index(seat) :: len(seats)] if seat in seats else [] for seat in SEATS]


@st.composite
def matches(draw, custom=None):
    """A game and a referee at the same deal, a few rounds from the end, and a generator to play them with."""
    rules = Rules(out_at=draw(st.integers(1, 10)), **(custom or draw(st.sampled_from(EVERY_TABLE_CUSTOM))))
    rng = random.Random(draw(seeds))
    board = [max(0, rules.out_at - rng.randint(1, 2)) for _ in SEATS]
    if rng.random() < 0.4:
        board[rng.choice(SEATS)] = rules.out_at
    referee = Referee(None, board, **asdict(rules))
    referee.dealer = rng.choice(referee.seated)
    referee.deal(shuffled_deal(referee, rng))
    return Game.from_deal(referee.hands, referee.dealer, board, rules, seed=draw(seeds)), referee, rng


def marks(cards):
    return [int(card in cards) for card in PACK]


def rows_of(referee, seat):
    return [(seat + row * referee.step) % 4 for row in SEATS]


def expected_observation(referee, seat):
    """Each named part, as nested lists."""
    rows, trick = rows_of(referee, seat), referee.trick
    finished = referee.plays[: len(referee.plays) - len(trick)]
    trick_numbers = {card: place // len(referee.seated) + 1 for place, (_, card) in enumerate(referee.plays)}
    return {
        "hand": marks(referee.hands[seat]),
        "trick": [marks({card for by, card in trick if by == other}) for other in rows],
        "played": [marks({card for by, card in finished if by == other}) for other in rows],
        "trick_number": [trick_numbers.get(card, 0) for card in PACK],
        "removed": marks(set(PACK) - set(referee.pack)),
        "voids": [[suit in referee.voids[other] for suit in "CDHS"] for other in rows],
        "led_suit": [bool(trick) and trick[0][1][1] == suit for suit in "CDHS"],
        "penalty_points": [referee.penalty_points[other] for other in rows],
        "tricks_won": [referee.tricks_won[other] for other in rows],
        "game_points_left": [referee.out_at - referee.game_points[other] for other in rows],
        "seated": [other in referee.seated for other in rows],
        "dealer": [other == referee.dealer for other in rows],
        "leader": [other == (trick[0][0] if trick else referee.turn) for other in rows],
        "turn": [other == referee.turn for other in rows],
        "anticlockwise": [referee.step == -1],
        "eliminated_leave": [referee.eliminated_leave],
        "out_at": [referee.out_at],
    }


def expected_state(referee):
    return expected_observation(referee, referee.turn) | {
        "other_hands": [marks(referee.hands[other]) for other in rows_of(referee, referee.turn)[1:]],
        "seat": [seat == referee.turn for seat in SEATS],
    }


def as_lists(parts):
    return {name: values.tolist() for name, values in parts.items()}


def random_actions(action_mask, rng):
    """A uniformly random legal card for each row."""
    return np.argmax(action_mask * (1 + rng.random(action_mask.shape)), axis=1)
