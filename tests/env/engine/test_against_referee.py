"""Game, View and the observation, against the referee at every move."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mattazza_env import OBSERVATION_PARTS, Game, IllegalMoveError, View, Views, encode_observation, split_observation
from referee import PACK, SEATS
from refereeing import EVERY_TABLE_CUSTOM, as_lists, expected_observation, marks, matches, play_randomly, quick, texts

every_custom = pytest.mark.parametrize("custom", EVERY_TABLE_CUSTOM, ids=str)


def in_step(game, referee, rng):
    """Play the same random match on both, pausing before each card."""
    while not referee.is_over:
        if referee.turn is None:
            referee.deal([texts(hand) for hand in game.hands])
        yield
        card = rng.choice(referee.legal_cards)
        game.play(card)
        referee.play(card)


def spelled(plays):
    return [(seat, str(card)) for seat, card in plays]


@every_custom
@quick(12)
@given(st.data())
def test_a_game_agrees_with_the_referee_at_every_move(custom, data):
    game, referee, rng = data.draw(matches(custom))
    for _ in in_step(game, referee, rng):
        assert (game.turn, game.dealer, game.is_over, game.winners) == (referee.turn, referee.dealer, False, ())
        assert texts(game.legal_cards) == referee.legal_cards
        assert [texts(hand) for hand in game.hands] == referee.hands
        assert (list(game.game_points), list(game.standing)) == (referee.game_points, referee.standing)
        with pytest.raises(IllegalMoveError):
            game.play(rng.choice([card for card in PACK if card not in referee.legal_cards]))
    assert (game.is_over, game.legal_cards) == (True, ())
    assert (list(game.game_points), list(game.winners)) == (referee.game_points, referee.winners)
    assert [(finished.penalty_points, finished.tricks_won) for finished in game.rounds] == referee.rounds
    assert list(game.rounds[-1].losers) == referee.penalised
    assert spelled(game.rounds[-1].plays) == referee.plays


@every_custom
@quick(4)
@given(st.data())
def test_every_seats_view_agrees_with_the_referee_at_every_move(custom, data):
    game, referee, rng = data.draw(matches(custom))
    for _ in in_step(game, referee, rng):
        for seat in SEATS:
            view = game.view(seat)
            assert (view.seat, view.turn, view.dealer, view.rules) == (seat, referee.turn, referee.dealer, game.rules)
            assert texts(view.hand) == referee.hands[seat]
            assert texts(view.legal_cards) == (referee.legal_cards if seat == referee.turn else [])
            assert (spelled(view.trick), spelled(view.plays)) == (referee.trick, referee.plays)
            assert [play for trick in view.tricks for play in spelled(trick)] + referee.trick == referee.plays
            assert {len(trick) for trick in view.tricks} <= {len(referee.seated)}
            assert (list(view.penalty_points), list(view.tricks_won)) == (referee.penalty_points, referee.tricks_won)
            assert (list(view.game_points), list(view.seated)) == (referee.game_points, referee.seated)
            assert [{"CDHS"[suit] for suit in suits} for suits in view.voids] == referee.voids
            assert list(view.hand_sizes) == [len(hand) for hand in referee.hands]
            hidden = {card for other in SEATS if other != seat for card in referee.hands[other]}
            assert set(texts(view.unseen_cards)) == hidden


@every_custom
@quick(3)
@given(st.data())
def test_every_part_of_every_seats_observation_agrees_with_the_referee(custom, data):
    game, referee, rng = data.draw(matches(custom))
    highs = np.concatenate([np.full(part.size, part.high) for part in OBSERVATION_PARTS])
    for _ in in_step(game, referee, rng):
        views = Views.of(game.view(seat) for seat in SEATS)
        small, floats, masks = views.observations(np.int8), views.observations(), views.action_masks()
        assert (small.dtype, floats.dtype, masks.dtype) == (np.int8, np.float32, np.int8)
        assert (small == floats).all()
        assert ((small >= 0) & (small <= highs)).all()
        for seat in SEATS:
            assert as_lists(split_observation(small[seat])) == expected_observation(referee, seat)
            assert masks[seat].tolist() == marks(referee.legal_cards if seat == referee.turn else [])


@quick(40)
@given(matches(), st.integers(0, 38), st.sampled_from(SEATS))
def test_a_views_repr_makes_the_same_view(match, cards, seat):
    game, _, rng = match
    view = play_randomly(game, rng, cards).view(seat)
    assert eval(repr(view), {"View": View}) == view


def with_hidden_cards_dealt_again(game, seat, rng):
    """The same plays from another deal, made by swapping hidden cards wherever the known voids allow."""
    view, hands = game.view(seat), [list(hand) for hand in game.hands]
    for _ in range(200):
        one, other = rng.sample([hidden for hidden in view.seated if hidden != seat], 2)
        if hands[one] and hands[other]:
            here, there = rng.randrange(len(hands[one])), rng.randrange(len(hands[other]))
            if hands[one][here].suit not in view.voids[other] and hands[other][there].suit not in view.voids[one]:
                hands[one][here], hands[other][there] = hands[other][there], hands[one][here]
    for by, card in view.plays:
        hands[by].append(card)
    twin = Game.from_deal(hands, game.dealer, game.game_points, game.rules, seed=rng.randrange(2**64), table=5)
    for _, card in view.plays:
        twin.play(card)
    return twin


def test_dealing_the_hidden_cards_again_changes_nothing_that_a_seat_sees():
    changed = []

    @quick(80)
    @given(matches(), st.integers(0, 120), st.sampled_from(SEATS))
    def check(match, cards, seat):
        game, _, rng = match
        if play_randomly(game, rng, cards).is_over:
            game.undo()
        twin = with_hidden_cards_dealt_again(game, seat, rng)
        changed.append(twin.hands != game.hands)
        view, twin_view = game.view(seat), twin.view(seat)
        assert view == twin_view  # every byte of it
        assert (encode_observation(view) == encode_observation(twin_view)).all()
        assert (Views.of([view]).action_masks() == Views.of([twin_view]).action_masks()).all()

    check()
    assert sum(changed) > len(changed) / 2
