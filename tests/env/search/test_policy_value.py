import re

import numpy as np
import pytest
import torch

from mattazza_env import (
    STATE_SIZE,
    Advice,
    Player,
    PlayerError,
    View,
    Views,
    advise,
    evaluate,
    load_player,
)
from mattazza_env.search.inference import infer_deals
from mattazza_env.search.opponent_model import OpponentModel
from mattazza_env.search.player import SearchPlayer
from mattazza_env.search.policy_value import PolicyValue, distinct
from mattazza_env.view import engine_array
from mattazza_training import NeuralPlayer, Policy
from positions import seeds_for, views_of_a_match

VIEWS = [view for view in views_of_a_match("out_at=1") if len(view.legal_cards) > 1]
BATCH, SEEDS = Views.of(VIEWS), seeds_for(VIEWS)
MASKS = BATCH.action_masks()
HIGHEST = [max(view.legal_cards) for view in VIEWS]


def probs_of(player):
    return PolicyValue(player).probs(engine_array(BATCH), np.uint64(0))


def cards_of(player):
    return PolicyValue(player).rollout_cards(engine_array(BATCH), np.uint64(0))


def favours_the_highest(self, view, rng=None):
    rest = 0.001 / len(view.legal_cards)
    return {card: Advice(rest + 0.999 * (card == max(view.legal_cards))) for card in view.legal_cards}


def plays_the_highest(self, views, seeds):
    return 39 - views.action_masks()[:, ::-1].argmax(axis=1)


class Lowest(Player):
    def choose_batch(self, views, seeds):
        return views.action_masks().argmax(axis=1)


class Wrapper(Player):
    def __init__(self, inner):
        self.inner = inner

    def choose_batch(self, views, seeds):
        return self.inner.choose_batch(views, seeds)

    def analyse(self, view, rng=None):
        return self.inner.analyse(view, rng)


def made(base, **methods):
    arguments = [load_player("novice").policy] if base is NeuralPlayer else []
    return type("Mine", (base,), methods)(*arguments)


@pytest.mark.parametrize(
    "make",
    [
        lambda: made(Lowest, analyse=favours_the_highest),
        lambda: made(NeuralPlayer, analyse=favours_the_highest),
        lambda: made(type(load_player("random")), analyse=favours_the_highest),
        lambda: Wrapper(made(Lowest, analyse=favours_the_highest)),
    ],
)
def test_a_players_own_analyse_gives_the_priors_the_inference_and_the_rollouts(make):
    player = make()
    assert [SearchPlayer(player, 4).choose(view, 0) for view in VIEWS[:8]] == HIGHEST[:8]
    assert cards_of(player).tolist() == HIGHEST
    view = engine_array(VIEWS[8])
    models = [OpponentModel.from_policy(PolicyValue(each), 0) for each in (player, Lowest())]
    weights, others = (infer_deals(view, model.likelihood, 50, np.random.default_rng(0)).weights for model in models)
    assert weights.tolist() != pytest.approx(others.tolist())


def test_a_wrapper_of_a_network_gives_the_networks_probabilities():
    novice = load_player("novice")
    assert probs_of(Wrapper(novice)) == pytest.approx(probs_of(novice), abs=1e-4)
    assert Wrapper(novice).analyse_batch(BATCH, SEEDS) == pytest.approx(novice.analyse_batch(BATCH, SEEDS), abs=1e-4)


def test_a_player_that_only_chooses_is_followed_with_some_doubt():
    player = made(Player, choose_batch=plays_the_highest)
    expected = 0.3 * MASKS / MASKS.sum(axis=1, keepdims=True) + 0.7 * np.eye(40)[HIGHEST]
    assert probs_of(player) == pytest.approx(expected)
    assert [player.choose(view) for view in VIEWS] == HIGHEST


@pytest.mark.parametrize("method", ["analyse", "analyse_batch"])
@pytest.mark.parametrize("base", [Lowest, NeuralPlayer])
def test_an_override_of_either_analysis_may_call_the_inherited_one(base, method):
    player = made(base, **{method: lambda self, *arguments: getattr(base, method)(self, *arguments)})
    assert probs_of(player) == pytest.approx(probs_of(made(base)), abs=1e-4)
    assert [next(iter(player.analyse(view))) for view in VIEWS] == made(base).choose_batch(BATCH, SEEDS).tolist()


def test_distinct_keys_are_numbered_in_order_of_first_appearance():
    keys = np.random.default_rng(0).integers(300, size=1000) << 40
    firsts, inverse = distinct(keys)
    assert firsts.tolist() == sorted(np.unique(keys, return_index=True)[1])
    assert (keys[firsts][inverse] == keys).all()


def test_batched_preferences_serve_search_and_hints_alike():
    def by_number(self, views, seeds):
        weights = torch.from_numpy(views.action_masks() * np.arange(1.0, 41))
        return weights / weights.sum(1, keepdim=True)

    player = made(Lowest, analyse_batch=by_number)
    assert cards_of(player).tolist() == HIGHEST
    assert advise(VIEWS[0], player, judge=None).cards[0].card == HIGHEST[0]


@pytest.mark.parametrize("preferences", [[0, 0, 0], [0.5, 0.5, 0], [0.1, 0.1, 0.1], [1, 1, 1]])
def test_zeros_and_sums_other_than_one_rule_no_legal_card_out(preferences):
    row = np.resize(preferences, 40)
    player = made(Lowest, analyse_batch=lambda self, views, seeds: np.tile(row, (len(views), 1)))
    chances = probs_of(player)
    assert ((chances > 0.01) == MASKS).all()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert sum(advice.preference for advice in SearchPlayer(player, 4).analyse(VIEWS[9], 0).values()) == pytest.approx(
        1
    )


def test_search_plays_random_out_at_random():
    policy, view = PolicyValue(load_player("random")), VIEWS[0]
    cards = [policy.rollout_cards(engine_array(view), np.uint64(seed))[0] for seed in range(1000)]
    assert np.bincount(cards, minlength=40)[list(view.legal_cards)] == pytest.approx(100, abs=35)


def test_a_network_with_extreme_scores_is_played_out_as_it_plays():
    player = NeuralPlayer(Policy("mlp", 4, 1))
    player.policy.body.register_forward_hook(lambda *_: 25.0 * (torch.arange(40) * 7 % 40).expand(len(_[2]), 40))
    assert (cards_of(player) == player.choose_batch(BATCH, SEEDS)).all()
    assert probs_of(player) == pytest.approx(player.analyse_batch(BATCH, SEEDS), abs=1e-6)


def test_a_players_critic_cuts_the_rollouts_short():
    shown = []

    def critic(states):
        shown.append(states)
        return np.zeros((len(states), 4))

    SearchPlayer(made(Lowest, search_critic=lambda self: critic), 8).choose(VIEWS[0], 0)
    assert {(states.dtype, states.shape[1]) for states in shown} == {(np.dtype(np.int8), STATE_SIZE)}


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("analyse", lambda *_: 1 / 0, r"(?s)raised ZeroDivisionError.*test_policy_value.py.*player\.analyse\(View"),
        ("analyse", lambda *_: {}, "did not give an Advice"),
        ("analyse_batch", lambda *_: 1 / 0, "analyse_batch of player raised ZeroDivisionError"),
        ("analyse_batch", lambda *_: None, r"must give an array of numbers of shape \(1, 40\)"),
        ("analyse_batch", lambda *_: [[1], [1, 2]], r"must give an array of numbers"),
        ("analyse_batch", lambda *_: -np.ones((1, 40)), "from 0 to 1"),
        ("search_models", lambda *_: ["heuristic"], r"must give a list of players, not \['heuristic'\]"),
        ("search_models", lambda *_: 1 / 0, "search_models of player raised ZeroDivisionError"),
        ("search_critic", lambda *_: 3, "search_critic of player raised TypeError"),
        ("search_critic", lambda *_: lambda states: 1 / 0, "search_critic of player raised ZeroDivisionError"),
        ("search_critic", lambda *_: lambda states: states[:, 0], r"shape \(\d+, 4\)"),
        ("search_critic", lambda *_: lambda states: states[:, :4] * np.nan, "finite numbers, not nan"),
    ],
)
def test_a_fault_in_a_players_advice_is_reported(method, answer, message):
    with pytest.raises(PlayerError, match=message):
        SearchPlayer(made(Lowest, **{method: answer}), 8).choose(VIEWS[0], 0)


def test_a_bad_preference_comes_with_a_call_that_repeats_it():
    player = made(Lowest, analyse_batch=lambda self, views, seeds: views.action_masks() * np.nan)
    with pytest.raises(PlayerError) as caught:
        SearchPlayer(player, 8).analyse(VIEWS[0], 0)
    call = re.search(r"player\.analyse_batch.*", str(caught.value))[0]
    assert np.isnan(eval(call, {"player": player, "View": View, "Views": Views, "np": np})).all()


@pytest.mark.parametrize("network", ["mlp", "suits"])
def test_a_network_that_gives_nan_says_so(network):
    for parameter in (policy := Policy(network, 8, 1)).parameters():
        parameter.data.fill_(np.nan)
    player = NeuralPlayer(policy, "broken", compiled=True)
    for use in (
        lambda: player.choose(VIEWS[0]),
        lambda: evaluate(player, "random", matches=4, workers=1),
        lambda: SearchPlayer(player, 4).choose(VIEWS[0]),
    ):
        with pytest.raises(PlayerError, match="the network of broken gave NaN"):
            use()
