"""A Game built in mid-round, from a view and guessed hands."""

import copy
import pickle
import random

import pytest

from mattazza_env import Card, DealError, Game, IllegalMoveError, OptionError, Record, View, guess_hands
from recording import golden

TYPED = Record.from_text(golden("typed")).view()
"""Seat 2 holds 6C 2C JD AD 3D 7H KH, and has not followed spades."""


def play_out(game):
    while not game.is_over:
        game.play(game.legal_cards[0])
    return game


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2", "direction=anticlockwise,out_at=1"])
def test_every_seats_view_of_a_match_comes_back_from_guessed_hands(rules):
    real, rng, seat_was_out = Game(rules, seed=4), random.Random(0), False
    while not real.is_over:
        for seat in range(4):
            view = real.view(seat)
            hands = guess_hands(view, rng.randrange(2**32))
            game = Game.from_view(view, hands)
            assert (game.view(seat), game.hands, game.turn) == (view, hands, real.turn)
        seat_was_out |= len(real.standing) == 3
        real.play(rng.choice(real.legal_cards))
    assert seat_was_out


def test_it_plays_on_to_the_end_with_the_deals_of_its_seed():
    hands = guess_hands(TYPED, 0)
    first, same, other = (play_out(Game.from_view(TYPED, hands, seed)) for seed in (1, 1, 2))
    assert first.rounds == same.rounds != other.rounds
    assert first.rounds[0] == other.rounds[0]
    assert first.rounds[0].plays[: len(TYPED.plays)] == TYPED.plays
    assert first.rounds[0].game_points_before == TYPED.game_points
    assert first.winners


def test_undo_goes_back_to_the_deal_of_the_views_round():
    game = Game.from_view(TYPED, guess_hands(TYPED, 0))
    for _ in TYPED.plays:
        game.undo()
    assert [len(hand) for hand in game.hands] == [10] * 4
    with pytest.raises(IllegalMoveError, match="nothing to undo"):
        game.undo()
    for _, card in TYPED.plays:
        game.play(card)
    assert game.view(2) == TYPED


def test_copies_pickles_and_records_go_on_alike():
    game = Game.from_view(TYPED, guess_hands(TYPED, 0), seed=3)
    recorded = Record.from_text(Record.from_game(game, seed=True).to_text())
    twins = [game.copy(), copy.deepcopy(game), pickle.loads(pickle.dumps(game)), recorded.to_game()]
    assert [twin.view(2) for twin in twins] == [TYPED] * 4
    rounds = [play_out(twin).rounds for twin in twins]
    assert game.view(2) == Record.from_game(game, seat=2).view() == TYPED
    assert rounds == [play_out(game).rounds] * 4


def test_hands_may_be_text_in_any_order():
    hands = guess_hands(TYPED, 0)
    assert Game.from_view(TYPED, [" ".join(map(str, hand[::-1])) for hand in hands]).hands == hands


# Seat 3 led a club, and seat 0 did not follow.
VOID = View.from_position(2, "5C 6C 7C JC QC KC AC 4D 5D 6D", dealer=0, plays="4C 4S")
HANDS = ["7D JD QD KD AD 2D 3D 4H 5H", "2C 6H 7H JH QH KH AH 2H 3H 5S", VOID.hand, "3C 6S 7S JS QS KS AS 2S 3S"]


def swapped(one, other):
    trade = {Card(one): Card(other), Card(other): Card(one)}
    return [[trade.get(card, card) for card in hand] for hand in Game.from_view(VOID, HANDS).hands]


@pytest.mark.parametrize(
    ("hands", "message"),
    [
        (lambda: HANDS[:3], "a list of four hands"),
        (lambda: None, "a list of four hands"),
        (lambda: [HANDS[0][3:], HANDS[1] + " 7D", *HANDS[2:]], "seat 0 holds 9 cards, not 8"),
        (lambda: [HANDS[0].replace("7D", "AS"), *HANDS[1:]], "AS came more than once"),
        (lambda: [HANDS[0].replace("7D", "4D"), *HANDS[1:]], "4D came more than once"),
        (lambda: [HANDS[0] + " 4S", *HANDS[1:]], "holds now, without 4S, played already"),
        (lambda: swapped("6D", "7D"), "seat 2 holds 5C .* 6D, not 5C .* 7D"),
        (lambda: swapped("2C", "7D"), "seat 0 did not follow clubs, so it cannot have had 2C"),
    ],
)
def test_hands_that_contradict_the_view_are_refused_with_the_reason(hands, message):
    with pytest.raises(DealError, match=message):
        Game.from_view(VOID, hands())


def test_three_players_cannot_be_given_the_removed_card_nor_the_empty_seat_any():
    view = View.from_position(1, "5C 6C 7C JC QC KC AC 2C 3C 4D 5D 6D 7D", dealer=1, game_points=(5, 0, 0, 0))
    _, own, third, fourth = guess_hands(view, 0)
    with pytest.raises(DealError, match="three players play without 4C"):
        Game.from_view(view, [(), own, ("4C", *third[1:]), fourth])
    with pytest.raises(DealError, match="seat 0 holds 0 cards, not 1"):
        Game.from_view(view, [["4C"], own, third, fourth])


def test_it_needs_a_view_with_cards_still_to_play():
    over = play_out(Game("out_at=1", seed=0))
    with pytest.raises(DealError, match="round is over"):
        Game.from_view(over.view(), over.hands)
    with pytest.raises(OptionError, match="expected a View"):
        Game.from_view(over, over.hands)
