"""Game and View as tools: seeds, undoing, copying, and what they refuse."""

import copy
import pickle
import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mattazza_env import (
    OBSERVATION_SIZE,
    Card,
    CardError,
    DealError,
    Game,
    IllegalMoveError,
    OptionError,
    View,
    split_observation,
)
from referee import PACK
from refereeing import matches, play_randomly, quick, texts

HANDS = [
    "6C QC 3C 5D JD 3D AH 2H 6S 3S",
    "4C 5C JC KC 6D 2D QH JS QS KS",
    "7C AC 2C 4D 7D QD AD 5H 5S AS",
    "KD 4H 6H 7H JH KH 3H 4S 7S 2S",
]
BY_SUIT = [PACK[10 * suit : 10 * suit + 10] for suit in range(4)]


def position(game):
    return game.hands, game.view(), game.rounds, game.is_over, game.winners


def after(*cards, **options):
    game = Game.from_deal(HANDS, dealer=0, seed=1, **options)
    for card in cards:
        game.play(card)
    return game


def test_a_seed_fixes_every_deal_whatever_is_played():
    one, other = (play_randomly(Game(seed=7), random.Random(style), 160) for style in (1, 2))
    assert [(r.dealer, r.hands) for r in one.rounds] == [(r.dealer, r.hands) for r in other.rounds]
    assert one.rounds[0].plays != other.rounds[0].plays
    assert one.rounds[0].hands == Game(seed=7).hands
    assert len({finished.hands for finished in one.rounds}) == 4


def test_a_game_without_a_seed_draws_one_that_repeats_it():
    game = Game()
    assert game.hands == Game(seed=game.seed).hands != Game().hands


@pytest.mark.parametrize(
    ("name", "value"),
    [("seed", -1), ("seed", 2**64), ("seed", 1.5), ("seed", "7"), ("seed", True), ("table", -1), ("episode", 2**31)],
)
def test_a_bad_seed_is_refused_by_name(name, value):
    with pytest.raises(OptionError, match=f"{name} must be a whole number"):
        Game(**{name: value})


@pytest.mark.parametrize("card", ["KH", "k♥", Card("KH"), 26, np.uint8(26), np.array(26), torch.tensor(26)], ids=repr)
def test_a_card_its_text_or_its_number_can_be_played(card):
    assert after(card).view().trick == ((3, Card("KH")),)


@pytest.mark.parametrize(
    ("card", "error", "message"),
    [
        ("3S", IllegalMoveError, "seat 0 must follow hearts: play AH or 2H, not 3S"),
        ("QH", IllegalMoveError, "seat 0 does not hold QH: play AH or 2H"),
        ("KH", IllegalMoveError, "seat 0 does not hold KH"),
        *((junk, CardError, "is not a card") for junk in (True, 27.0, None, -1, 10**8, "1H")),
    ],
)
def test_a_refused_card_says_why_and_changes_nothing(card, error, message):
    game = after("KH")
    with pytest.raises(error, match=message):
        game.play(card)
    assert position(game) == position(after("KH"))
    game.undo()
    assert position(game) == position(after())


def test_a_finished_match_takes_no_more_cards_or_deals():
    game = play_randomly(Game("out_at=1", seed=0), random.Random(0))
    with pytest.raises(IllegalMoveError, match="AS cannot be played: play is over"):
        game.play("AS")
    with pytest.raises(DealError, match="the match is over"):
        game.redeal(HANDS)


@pytest.mark.parametrize(
    ("rules", "game_points", "after_round", "winners"),
    [
        ("default", (4, 4, 4, 4), (5, 5, 5, 4), (3,)),
        ("romagna", (4, 4, 4, 5), (5, 5, 5, 5), ()),
        ("romagna", (5, 0, 0, 0), (5, 1, 1, 0), None),
    ],
    ids=["a lone winner", "all four lose", "game points stop at the limit"],
)
def test_three_seats_can_go_without_a_trick(rules, game_points, after_round, winners):
    game = play_randomly(Game.from_deal(BY_SUIT, 0, game_points, rules), random.Random(0), 40)
    (finished,) = game.rounds
    assert (finished.losers, finished.game_points_before, finished.game_points) == ((0, 1, 2), game_points, after_round)
    assert (game.winners if game.is_over else None) == winners


@quick(10)
@given(matches())
def test_undo_goes_back_through_every_position_and_play_goes_forward_again(match):
    game, _, rng = match
    positions, cards = [position(game)], []
    while not game.is_over:
        cards.append(rng.choice(game.legal_cards))
        game.play(cards[-1])
        positions.append(position(game))
    for earlier in reversed(positions[:-1]):
        game.undo()
        assert position(game) == earlier
    with pytest.raises(IllegalMoveError, match="nothing to undo"):
        game.undo()
    for card in cards:
        game.play(card)
    assert position(game) == positions[-1]


@pytest.mark.parametrize("duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@quick(8)
@given(matches(), st.integers(1, 100))
def test_a_copy_continues_identically_and_independently(duplicate, match, cards):
    game, _, rng = match
    before = position(play_randomly(game, rng, cards))
    twin = duplicate(game)
    play_randomly(game, random.Random(1))
    assert position(twin) == before
    assert position(play_randomly(twin, random.Random(1))) == position(game)
    twin.undo()
    assert game.is_over and not twin.is_over


def test_a_replaced_deal_comes_back_after_undo_and_leaves_copies_and_later_deals_alone():
    game = play_randomly(Game(seed=4), random.Random(0), 40)
    twin, last_card = game.copy(), game.rounds[0].plays[-1][1]
    game.redeal(HANDS)
    for each in (game, twin):
        each.undo()
        each.play(last_card)
    assert [" ".join(texts(hand)) for hand in game.hands] == HANDS
    assert game.hands != twin.hands
    assert play_randomly(game, random.Random(0), 40).hands == play_randomly(twin, random.Random(0), 40).hands


def test_a_deal_cannot_be_replaced_in_play_or_by_an_impossible_one():
    with pytest.raises(DealError, match="only be replaced before its first card"):
        after("KH").redeal(BY_SUIT)
    game = after()
    with pytest.raises(DealError, match="more than once"):
        game.redeal([*BY_SUIT[:3], BY_SUIT[0]])
    assert position(game) == position(after())


def test_hands_can_be_text_lists_or_an_array():
    arrays = np.arange(40).reshape(4, 10)
    assert len({Game.from_deal(hands).hands for hands in (BY_SUIT, arrays, [", ".join(h) for h in BY_SUIT])}) == 1


THREE_HANDS = [[], PACK[1:14], PACK[14:27], PACK[27:]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hands": HANDS[:3]}, "a list of four hands"),
        ({"hands": None}, "a list of four hands"),
        ({"hands": [HANDS[0][3:], *HANDS[1:]]}, "seat 0 must be dealt 10 cards, not 9"),
        ({"hands": [HANDS[0].replace("6C", "AS"), *HANDS[1:]]}, "AS came more than once"),
        ({"hands": [HANDS[0].replace("6C", "QC"), *HANDS[1:]]}, "QC came more than once"),
        ({"game_points": (0, 5, 0, 0)}, "seat 0 must be dealt 13 cards, not 10"),
        ({"game_points": (5, 0, 0, 0), "dealer": 1}, "seat 0 is out and gets no cards"),
        ({"hands": [[], PACK[:13], *THREE_HANDS[2:]], "game_points": (5, 0, 0, 0), "dealer": 1}, "without 4C"),
        ({"hands": THREE_HANDS, "game_points": (5, 0, 0, 0)}, r"a seat at the table \(1, 2 or 3\), not 0"),
        ({"dealer": 4}, "the dealer must be"),
        ({"dealer": -1}, "the dealer must be"),
        ({"game_points": (5, 5, 0, 0)}, "the match is over"),
        *(
            ({"game_points": board}, "four whole numbers from 0 to 5")
            for board in [(0, 0, 0), (0, 0, 0, 6), (0, 0, 0, -1), (0, 0, 0, 0.5), (0, 0, 0, 0, 9), "0000", None]
        ),
    ],
)
def test_an_impossible_deal_is_refused_with_the_reason(arguments, message):
    with pytest.raises(DealError, match=message):
        Game.from_deal(**{"hands": HANDS} | arguments)


@pytest.mark.parametrize(
    ("hand", "plays", "message"),
    [
        (HANDS[0][3:], "", "seat 0 must hold 10 cards at this point, not 9"),
        (HANDS[0], "KH QH", "seat 0 must hold 9 cards at this point, not 10"),
        (HANDS[0], "AH", "AH came more than once"),
        (HANDS[0][3:], "KH 6C", "seat 0 did not follow hearts, so it cannot have had AH"),
        ("QC 3C 5D JD 3D 2H 6S 3S", "KH 4H 4C 5H 6H AH QH", "seat 1 did not follow hearts, so it cannot have had QH"),
        ("5C 6C 7C JC QC KC AC 2C 4H", "4S 5S 6S 3S 3H 4D 4C 5D", "seat 0 must hold 8"),
        ("5C 6C 7C JC QC KC AC 2C", "4S 3S 5S 6S 3H 4D 4C 5D", "the other seats cannot hold 4H 5H"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(hand, plays, message):
    with pytest.raises(DealError, match=message):
        View.from_position(0, hand, dealer=0, plays=plays)


@pytest.mark.parametrize("seat", [4, -1, True, "0", 1.0])
def test_only_a_seat_has_a_view(seat):
    with pytest.raises(OptionError, match="seat must be a whole number from 0 to 3"):
        after().view(seat)


def test_a_view_is_a_value_that_later_play_does_not_change():
    game = after("KH")
    view = game.view()
    play_randomly(game, random.Random(0), 50)
    assert {view, after("KH").view(0), pickle.loads(pickle.dumps(view)), copy.deepcopy(view)} == {view}
    assert view != after("KH").view(1)
    with pytest.raises(AttributeError):
        view.hand = ()


def test_reprs_say_where_play_stands():
    assert repr(after()) == "<Game in round 1: game points (0, 0, 0, 0), seat 3 to lead>"
    assert repr(after("KH", "2H")) == "<Game in round 1: game points (0, 0, 0, 0), seat 1 to play to KH 2H>"
    assert repr(after("KH", rules="romagna").view(0)) == (
        f"View.from_position(0, '{HANDS[0]}', dealer=0, plays='KH', game_points=(0, 0, 0, 0), rules='romagna')"
    )
    over = play_randomly(Game.from_deal(BY_SUIT, rules="out_at=2"), random.Random(0))
    assert repr(over).startswith(f"<Game over after {len(over.rounds)} rounds: game points {over.game_points}, winners")


@pytest.mark.parametrize("junk", [np.zeros(OBSERVATION_SIZE - 1), np.float32(0), {"observation": None}])
def test_only_an_observation_can_be_split(junk):
    with pytest.raises(OptionError, match=f"expected {OBSERVATION_SIZE} entries"):
        split_observation(junk)
