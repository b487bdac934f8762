"""Games and files for the tests of records, pictures and replays."""

import random

from mattazza_env import Game
from places import DATA
from refereeing import play_randomly

GOLDEN = DATA / "records"


def golden(name):
    return (GOLDEN / f"{name}.txt").read_text(encoding="utf-8")


def played(cards=10**6, rules=None, seed=0, **options):
    return play_randomly(Game(rules, seed, **options), random.Random(seed), cards)


def three_players(cards=0):
    """Seat 1 has left, and seat 3 leads."""
    pack = random.Random(3).sample(range(1, 40), 39)
    game = Game.from_deal([pack[:13], [], pack[13:26], pack[26:]], 0, (4, 5, 4, 4), seed=1)
    return play_randomly(game, random.Random(3), cards)


def twins_that_one_seat_cannot_tell_apart():
    """Two games with other seeds and other hands for seats 1 and 3, a card after the deal. Seat 2 is to play."""
    hands = Game(seed=1).hands
    led = hands[1][0]
    swapped = [hands[0], (led, *hands[3][1:]), hands[2], (hands[3][0], *hands[1][1:])]
    twins = Game.from_deal(hands, 2, seed=123456789), Game.from_deal(swapped, 2, seed=987654321)
    for game in twins:
        game.play(led)
    assert twins[0].hands != twins[1].hands
    return twins
