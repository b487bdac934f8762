import hashlib
import json

import pytest

from mattazza_env import Endgame, Game, OptionError, PlayerError, View, guess_hands, load_player
from mattazza_env.cards import from_bitboard
from mattazza_env.evaluation import game_tree
from mattazza_env.evaluation.endgames import SUITE_FILE

VIEWS = [View.from_position(**position) for position in json.loads(SUITE_FILE.read_bytes())]


def game_at(view):
    return Game.from_view(view, guess_hands(view, 0))


def deals(view):
    return [tuple(map(from_bitboard, hands)) for hands in Endgame.from_view(view).tables()["hands"].tolist()]


def a_trick_later(view):
    game = game_at(view)
    for _ in range(3):
        game.play(game.legal_cards[0])
    return game.view()


SMALLEST = min(VIEWS, key=lambda view: len(deals(view)))


def test_version_1_of_the_suite_never_changes():
    digest = hashlib.sha256(json.dumps(json.loads(SUITE_FILE.read_bytes())).encode()).hexdigest()
    assert (len(Endgame.suite()), digest[:16]) == (32, "c1a0c3c1289c9988")
    assert {len(view.hand) for view in VIEWS} == {3}


def test_the_deals_are_those_that_fit_the_voids_whoever_looks():
    game, found = game_at(SMALLEST), deals(SMALLEST)
    assert all(deals(game.view(seat)) == found for seat in range(4))
    assert len(set(found)) == len(found)
    assert not any(card.suit in SMALLEST.voids[seat] for deal in found for seat in range(4) for card in deal[seat])
    guessed = {guess_hands(SMALLEST, seed) for seed in range(300)}
    assert guessed == {deal for deal in found if deal[SMALLEST.seat] == SMALLEST.hand}


def test_the_solution_scores_near_zero_where_others_do_not():
    endgame = Endgame.from_view(SMALLEST)
    solution = endgame.solve()
    assert endgame.nash_conv(solution) < 0.001 < 0.05 < endgame.nash_conv("random")
    assert endgame.nash_conv(endgame.solve(2)) > 0.001
    game = game_at(SMALLEST)
    while not game.is_over:
        game.play(solution.choose(game.view(), 0))
    with pytest.raises(PlayerError, match="solved another endgame"):
        solution.choose(Game(seed=0).view())


def test_a_stochastic_player_counts_with_its_distribution_and_another_with_its_card():
    endgame = Endgame.from_view(SMALLEST)
    assert len({endgame.nash_conv(spec, seed=seed) for spec in ("random", "sample:random") for seed in (0, 1)}) == 1

    def dice(view, rng):
        return view.legal_cards[rng.integers(len(view.legal_cards))]

    assert endgame.nash_conv(dice) == endgame.nash_conv(dice) != endgame.nash_conv(dice, seed=1)


def test_a_position_that_is_no_endgame_is_refused_with_the_cause(monkeypatch):
    game = game_at(SMALLEST)
    game.play(game.legal_cards[0])
    start = Game.from_deal(dealt(game), SMALLEST.dealer, SMALLEST.game_points)
    cases = {"does not decide": Game(seed=0).view(), "starts with a trick": game.view(), "has 13": start.view()}
    for message, view in cases.items():
        with pytest.raises(OptionError, match=message):
            Endgame.from_view(view)
    monkeypatch.setattr(game_tree, "MOST_HISTORIES", 10)
    with pytest.raises(OptionError, match="over 10 histories"):
        Endgame.from_view(SMALLEST).nash_conv("random")


def dealt(game):
    return [[*hand, *(card for by, card in game.view().plays if by == seat)] for seat, hand in enumerate(game.hands)]


@pytest.mark.libraries
@pytest.mark.parametrize(("tricks", "spec"), [(2, "random"), (2, "sample:novice"), (3, "heuristic")])
def test_nash_conv_equals_openspiels(tricks, spec):
    """OpenSpiel walks a tree that is built on `Game`, and finds its own best responses."""
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    views = sorted(VIEWS, key=lambda view: len(deals(view))) if tricks == 3 else map(a_trick_later, VIEWS)
    view = next(view for view in views if Endgame.from_view(view).nash_conv(spec) > 0.02)
    seats, all_deals, player = view.seated, deals(view), load_player(spec)

    class State:
        def __init__(self, game=None):
            self.game = game

        def current_player(self):
            return seats.index(self.game.turn) if self.game and not self.game.is_over else -1

        def is_chance_node(self):
            return self.game is None

        def is_terminal(self):
            return self.game is not None and self.game.is_over

        def is_simultaneous_node(self):
            return False

        def chance_outcomes(self):
            return [(deal, 1 / len(all_deals)) for deal in range(len(all_deals))]

        def legal_actions(self, player=None):
            return [int(card) for card in self.game.legal_cards] if self.game else list(range(len(all_deals)))

        def child(self, action):
            if self.game is None:
                hands = all_deals[action]
                plays = [card for _, card in view.plays]
                where = {"dealer": view.dealer, "plays": plays, "game_points": view.game_points}
                return State(Game.from_view(View.from_position(view.seat, hands[view.seat], **where), hands))
            game = self.game.copy()
            game.play(action)
            return State(game)

        def history_str(self):
            return str(self.game and (self.game.hands, self.game.view().plays, self.game.is_over))

        def information_state_string(self, player):
            return repr(self.game.view(seats[player]))

        def returns(self):
            return [float(seat in self.game.winners) for seat in seats]

        def player_return(self, player):
            return self.returns()[player]

    class Spiel:
        def new_initial_state(self):
            return State()

        def num_players(self):
            return 3

        def get_type(self):
            return pyspiel.load_game("kuhn_poker").get_type()

    class Policy(policy.Policy):
        def action_probabilities(self, state, player_id=None):
            seen = state.game.view()
            if player.stochastic:
                return {int(card): advice.preference for card, advice in player.analyse(seen).items()}
            return {int(card): float(card == player.choose(seen, 0)) for card in seen.legal_cards}

    theirs = exploitability.nash_conv(Spiel(), Policy(Spiel(), [0, 1, 2]))
    assert Endgame.from_view(view).nash_conv(spec) == pytest.approx(theirs, abs=1e-9)
