import numpy as np
import pytest

from mattazza_env import load_player
from mattazza_env.cards import from_bitboard, to_bitboard
from mattazza_env.engine.episodes import win_chances
from mattazza_env.search.analysis import WeightedSamples, card_values
from mattazza_env.search.inference import infer_deals
from mattazza_env.search.opponent_model import OpponentModel
from mattazza_env.search.player import analyse_rollouts
from mattazza_env.search.policy_value import PolicyValue
from mattazza_env.search.rollouts import WHOLE_ROUND
from mattazza_env.view import engine_array
from positions import after, replay_with


def bitboards(game):
    return np.array([[to_bitboard(hand) for hand in game.hands]])


@pytest.mark.parametrize(
    ("spec", "rules", "game_points"),
    [("heuristic", None, (0, 0, 0, 0)), ("novice", None, (1, 4, 0, 3)), ("heuristic", "romagna", (2, 5, 4, 1))],
)
def test_a_rollout_in_the_true_deal_ends_as_the_game_would(spec, rules, game_points):
    game, player = after(9, 2, spec, rules, game_points), load_player(spec)
    cards, rng = np.array(game.legal_cards), np.random.default_rng(0)
    values = card_values(
        engine_array(game.view()),
        bitboards(game),
        cards,
        OpponentModel.from_policy(PolicyValue(player), 0),
        WHOLE_ROUND,
        rng,
    )
    for card, value in zip(cards, values[:, 0], strict=True):
        played = game.copy()
        played.play(card)
        while not played.rounds:
            played.play(player.choose(played.view(), 0))
        assert value == win_chances(5)[played.game_points][game.turn]


def test_a_checkpoints_critic_predicts_the_rounds_end_in_chances_of_winning():
    model, rng, predicted, played = (
        OpponentModel.from_policy(PolicyValue(load_player("novice")), 0),
        np.random.default_rng(0),
        [],
        [],
    )
    for seed in range(4):
        game = after(20, seed, "novice", game_points=(3, 1, 2, 4))
        view, hands, cards = (
            engine_array(game.view()),
            infer_deals(engine_array(game.view()), model.likelihood, 100, rng).hands,
            np.array(game.legal_cards[:1]),
        )
        now = win_chances(5)[game.game_points][game.turn]
        predicted += list(card_values(view, hands, cards, model, 2, rng)[0] - now)
        played += list(card_values(view, hands, cards, model, WHOLE_ROUND, rng)[0] - now)
    assert predicted != played
    assert 0.7 < np.dot(predicted, played) / np.dot(predicted, predicted) < 1.4


def test_evidence_overrules_the_base_policy_only_when_it_is_clear():
    def advantage(differences, exact=False):
        values = np.array([np.zeros(len(differences)), differences])
        return WeightedSamples(values, np.ones(len(differences)), exact).posterior_advantages(np.array([0.99, 0.01]))[
            0
        ][1]

    assert advantage([0.2, -0.2, 0.2, 0.0]) < 0 < advantage([0.2, -0.2, 0.2, 0.0] * 50)
    assert advantage([0.2, -0.2, 0.2, 0.0], exact=True) == pytest.approx(0.05)
    assert advantage([0.0, 0.0], exact=True) < 0


@pytest.mark.parametrize(("judge", "base"), [("montecarlo:16", "heuristic"), ("search:12:novice", "novice")])
def test_an_analysis_endings_are_its_deals_played_to_the_last_card(judge, base):
    view, player = after(17, 3).view(), load_player(base)
    found = analyse_rollouts(load_player(judge), view, 0, 1)
    for card, endings in zip(view.legal_cards, found.endings(view.legal_cards, to_end=True), strict=True):
        for hands, ending in zip(found.hands.tolist(), endings, strict=True):
            game = replay_with(view, map(from_bitboard, hands))
            game.play(card)
            while not game.rounds:
                game.play(player.choose(game.view()))
            assert tuple(ending["penalty_points"]) == game.rounds[0].penalty_points
            assert tuple(ending["game_points"]) == game.game_points
    assert analyse_rollouts(player, view, 0, 1) is None
