import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import mattazza_checkpoints
from mattazza_env import BatchEnv, Game, Rules, View, Views, load_player
from mattazza_training import NeuralPlayer, Policy, load_policy, save_policy
from mattazza_training.policy.networks import VALUE_SCALE
from positions import after, seeds_for, views_of_a_match


def test_a_rows_logits_do_not_depend_on_its_batch():
    (env := BatchEnv(300, seed=1)).reset()
    player, views, seeds = NeuralPlayer(Policy()), env.views(), np.zeros(300, np.uint64)
    cards = player.choose_batch(views, seeds)
    assert np.array_equal(player.choose_batch(views[137:150], seeds[:13]), cards[137:150])
    assert len(player.choose_batch(views[:0], seeds[:0])) == 0
    observations, masks = views[:128].observations(), views[:128].action_masks()
    shifted = player.policy(np.roll(observations, 37, 0), np.roll(masks, 37, 0))
    assert torch.equal(shifted.roll(-37, 0), player.policy(observations, masks))


def test_a_neural_player_advises_by_its_probabilities_and_warns_of_other_rules():
    policy, view = Policy("mlp"), Game(seed=3).view()
    with torch.no_grad():  # a card's odds are then its number plus one
        policy.body.head.weight.zero_()
        policy.body.head.bias.copy_(torch.arange(1, 41).log())
    player, total = NeuralPlayer(policy, "mine"), sum(card + 1 for card in view.legal_cards)
    advice = player.analyse(view)
    assert list(advice) == sorted(view.legal_cards, reverse=True)
    assert [each.preference for each in advice.values()] == pytest.approx([(card + 1) / total for card in advice])
    assert player.choose(view) == player.choose_batch(Views.of([view]), np.zeros(1, np.uint64))[0] == max(advice)
    with pytest.warns(UserWarning, match="mine learnt with slightly different rules"):
        player.choose(Game("romagna", seed=3).view())


def as_the_end_of_a_match_to_5(view):
    points = [points + 5 - view.rules.out_at for points in view.game_points]
    position = {"dealer": view.dealer, "plays": [card for _, card in view.plays], "game_points": points}
    return View.from_position(view.seat, view.hand, rules=replace(view.rules, out_at=5), **position)


@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=1"])
def test_a_short_match_is_played_as_the_end_of_a_standard_one_with_no_caveat(rules):
    short = views_of_a_match(rules)[::3]
    standard, seeds = [as_the_end_of_a_match_to_5(view) for view in short], seeds_for(short)
    for player in (load_player("champion"), NeuralPlayer(Policy("mlp", also_rules="romagna"))):
        assert np.array_equal(*(player.analyse_batch(Views.of(views), seeds) for views in (short, standard)))
        assert player.caveat(Rules.parse(rules)) is None
    search = load_player("search:8:champion")
    figures = [[each.win_chance for each in search.analyse(views[1], 0).values()] for views in (short, standard)]
    assert figures[0] == pytest.approx(figures[1])


def test_a_policy_that_was_trained_on_two_lengths_of_match_sees_each_as_it_is():
    policy, views = Policy("mlp", also_rules="out_at=2"), Views.of(views_of_a_match("out_at=2")[:9])
    expected = policy(views.observations(), views.action_masks()).softmax(1).detach().numpy()
    assert NeuralPlayer(policy).analyse_batch(views, seeds_for(views)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("spec", "rules", "difference"),
    [
        ("champion", "romagna,out_at=7", "it takes 7 game points to go out"),
        ("novice", "romagna,out_at=2", "play goes anticlockwise and a player who is out keeps playing"),
    ],
)
def test_a_caveat_names_the_rules_that_are_new_to_the_policy(spec, rules, difference):
    expected = (
        f"{spec} learnt with slightly different rules, so it may play less well in this match, where {difference}"
    )
    assert load_player(spec).caveat(Rules.parse(rules)) == expected


def test_search_models_depend_on_neither_the_checkpoints_path_nor_what_else_is_shipped(tmp_path, monkeypatch):
    folder = shutil.copytree(mattazza_checkpoints.shipped_policies()["champion"].parent, tmp_path / "shipped")
    save_policy(Policy(), folder / "champion-4.safetensors")
    monkeypatch.setattr(mattazza_checkpoints, "_FOLDER", folder)
    copy = shutil.copy(folder / "champion-1.safetensors", tmp_path / "mine.safetensors")
    for player in (load_player("champion-1"), load_player(copy), NeuralPlayer(load_policy(copy), "novice-1")):
        assert [each.name for each in player.search_models()] == ["champion-2", "champion-3", "novice-1"]


@pytest.mark.parametrize("stored_episode", ["round", None], ids=["new checkpoint", "old checkpoint"])
def test_search_does_not_read_a_critic_of_game_points_as_chances_of_winning(stored_episode, tmp_path):
    policy, path = load_policy("novice"), tmp_path / "round.safetensors"
    policy.origin = replace(policy.origin, episode=stored_episode)
    if stored_episode is None:
        policy.origin.critic.head.bias.data -= VALUE_SCALE / 4  # each seat expects a quarter of a game point
    save_policy(policy, path)
    assert load_player(path).search_critic() is None
    advice = load_player(f"search:48:{path}").analyse(after(0, 1).view(), 0)
    assert np.mean([each.win_chance for each in advice.values()]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("name", ["novice-1", "champion-1", "champion-2", "champion-3"])
def test_search_uses_the_critic_of_every_shipped_policy(name):
    assert load_player(name).search_critic() is not None
