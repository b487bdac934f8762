import pickle

import numpy as np
import pytest
import torch

from mattazza_env import (
    ObservationPlayer,
    Player,
    PlayerError,
    PlayerSpecError,
    Views,
    evaluate,
    load_player,
)
from mattazza_env.search.player import SearchPlayer
from mattazza_env.specs.plugins import pickle_with_code
from mattazza_training import NeuralPlayer, Policy
from positions import after, views_of_a_match


def test_a_card_depends_on_its_own_view_and_seed_alone():
    player = load_player("search:24:novice")
    views = Views.of(after(plays, plays).view() for plays in range(0, 36, 3))
    seeds = np.arange(len(views), dtype=np.uint64)
    alone = [player.choose(view, int(seed)) for view, seed in zip(views, seeds, strict=True)]
    assert player.choose_batch(views, seeds).tolist() == alone
    assert pickle.loads(pickle_with_code(player)).choose_batch(views, seeds).tolist() == alone


def test_a_known_opponent_is_the_model_and_makes_its_own_choices_in_rollouts():
    asked = set()

    class Opponent(Player):
        def choose_batch(self, views, seeds):
            asked.update(("rollout", view.seat) for view in views)
            return views.action_masks().argmax(axis=1)

        def analyse_batch(self, views, seeds):
            asked.update(("inference", view.seat) for view in views)
            return np.eye(40)[views.action_masks().argmax(axis=1)]

    view = after(8, 8).view()
    assert SearchPlayer(load_player("heuristic"), 8, opponent=Opponent()).choose(view, 0) in view.legal_cards
    assert asked == {(use, seat) for use in ("rollout", "inference") for seat in range(4) if seat != view.seat}


@pytest.mark.slow
def test_search_improves_a_plug_in_that_only_chooses():
    def lowest(observations, masks):
        return np.where(masks, np.arange(40) % 10, 99).argmin(axis=1)

    plain = ObservationPlayer(lowest, batched=True)
    result = evaluate(SearchPlayer(plain, 24), plain, matches=80, rules="out_at=1", workers=1)
    assert result.interval[0] > 0.55


def test_analysis_gives_every_card_a_chance_with_an_honest_error():
    view, player = after(13, 5).view(), load_player("search:64:heuristic")
    looks = [player.analyse(view, seed) for seed in range(30)]
    assert set(looks[0]) == set(view.legal_cards)
    assert sum(advice.preference for advice in looks[0].values()) == pytest.approx(1)
    for card in view.legal_cards:
        chances, errors = np.array([(look[card].win_chance, look[card].error) for look in looks]).T
        assert chances.std() == pytest.approx(errors.mean(), rel=0.5)


def test_analysis_from_few_deals_agrees_on_average_with_that_from_very_many():
    # Flattened weights would put the mean for 2C two points too high, which is seven times its error.
    view = after(24, 4, "novice-1").view()
    everything = load_player("search:10000:novice-1").analyse(view, 0)
    assert max(advice.error for advice in everything.values()) < 0.004
    player = load_player("search:96:novice-1")
    looks = [player.analyse(view, seed) for seed in range(40)]
    for card, truth in everything.items():
        chances, errors = np.array([(look[card].win_chance, look[card].error) for look in looks]).T
        assert abs(chances.mean() - truth.win_chance) < 3 * chances.std() / len(looks) ** 0.5
        assert np.mean(abs(chances - truth.win_chance) < 2 * errors) >= 0.8


@pytest.mark.filterwarnings("ignore:.*slightly different rules")
@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=1"])
def test_the_smallest_budget_plays_legally_at_every_stage(rules):
    torch.manual_seed(0)
    for player in (load_player("search:1:novice"), SearchPlayer(NeuralPlayer(Policy("mlp", 4, 1)), 1)):
        views, memory = views_of_a_match(rules), {}
        for view in (view for view in views if view.seat == 0):
            assert player.choose(view.with_memory(memory), 0) in view.legal_cards


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("search", "say which player"),
        ("search:64", "say which player"),
        ("search:0:novice", "from 1 to 10"),
        ("search:novise", "did you mean novice"),
        ("search:montecarlo", "searches already"),
        ("search:search:random", "searches already"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(spec, message):
    with pytest.raises(PlayerSpecError, match=message):
        load_player(spec)


def test_a_fault_of_the_improved_player_names_it():
    class Careless(Player):
        name = "careless"

        def choose_batch(self, views, seeds):
            return np.zeros(len(views), np.int64)

    with pytest.raises(PlayerError, match="careless played an illegal card"):
        SearchPlayer(Careless()).choose(after(5, 0).view(), 0)
