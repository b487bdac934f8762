import numpy as np
import pytest
import torch

from mattazza_env import (
    Game,
    ObservationPlayer,
    Player,
    PlayerError,
    PlayerSpecError,
    Views,
    evaluate,
    load_player,
)
from mattazza_env.engine.episodes import win_chances
from mattazza_env.search.belief import thin, weighted_deals
from mattazza_env.search.evidence import Evidence
from mattazza_env.search.guide import Guide
from mattazza_env.search.habits import Habits
from mattazza_env.search.player import SearchPlayer
from mattazza_env.search.playouts import WHOLE_ROUND, play_out
from mattazza_env.view import engine_array
from mattazza_training import NeuralPlayer, Policy


def after(plays, seed, spec="heuristic", rules=None, game_points=(0, 0, 0, 0)):
    """A game in which `spec` has played that many cards or a few more, so that the next is a choice."""
    game, player = Game(rules, seed), load_player(spec)
    if any(game_points):
        game = Game.from_deal(game.hands, game_points=game_points, rules=rules, seed=seed)
    while len(game.view().plays) < plays or len(game.legal_cards) == 1:
        game.play(player.choose(game.view(), seed))
    return game


def bitboards(game):
    return np.array([[sum(1 << card for card in hand) for hand in game.hands]])


def holders(deals):
    """[seat, card]: the weight of the deals in which the seat holds the card."""
    return np.tensordot(deals.weights, deals.hands[..., None] >> np.arange(40) & 1, 1)


def guessed(game, spec, budget, seed=0):
    habits = Habits.of(Guide(load_player(spec)), 0.03)
    return weighted_deals(engine_array(game.view()), habits, budget, np.random.default_rng(seed))


def test_a_deals_weight_is_the_chance_that_the_others_would_have_played_as_they_did():
    game, player = after(30, 1, "novice"), load_player("novice")
    view, deals = game.view(), guessed(game, "novice", 2000)
    assert deals.complete
    expected = []
    for hands in deals.hands[:6].tolist():
        dealt = [[card for card in range(40) if hand >> card & 1] for hand in hands]
        for seat, card in view.plays:
            dealt[seat].append(card)
        replay, chance = Game.from_deal(dealt, dealer=view.dealer), 1
        for seat, card in view.plays:
            if seat != view.seat:
                chance *= 0.97 * player.analyse(replay.view())[card].preference + 0.03 / len(replay.legal_cards)
            replay.play(card)
        expected.append(chance)
    assert max(expected) > 1.5 * min(expected)
    assert deals.weights[:6] / deals.weights[0] == pytest.approx(np.array(expected) / expected[0], rel=1e-3)


def test_sampled_deals_agree_with_all_the_deals_weighted():
    game = after(24, 4, "novice")
    everything = guessed(game, "novice", 40_000)
    assert everything.complete
    assert len(everything.hands) > 2000
    sampled = np.mean([holders(guessed(game, "novice", 300, seed)) for seed in range(20)], axis=0)
    uniform = holders(everything._replace(weights=np.full(len(everything.hands), 1 / len(everything.hands))))
    assert abs(sampled - holders(everything)).max() < 0.05 < 0.15 < abs(uniform - holders(everything)).max()


def test_thinning_keeps_each_rows_weight_on_average():
    weights, totals = np.array([5.0, 0.0, 1.0, 1.0, 3.0]), np.zeros(5)
    for seed in range(1000):
        rows, shares = thin(weights, 3, np.random.default_rng(seed))
        totals[rows] += shares / 1000
    assert totals == pytest.approx(weights / 10, abs=0.02)


@pytest.mark.parametrize(
    ("spec", "rules", "game_points"),
    [("heuristic", None, (0, 0, 0, 0)), ("novice", None, (1, 4, 0, 3)), ("heuristic", "romagna", (2, 5, 4, 1))],
)
def test_a_playout_in_the_true_deal_ends_as_the_game_would(spec, rules, game_points):
    game, player = after(9, 2, spec, rules, game_points), load_player(spec)
    cards, rng = np.array(game.legal_cards), np.random.default_rng(0)
    values = play_out(engine_array(game.view()), bitboards(game), cards, Habits.of(Guide(player)), WHOLE_ROUND, rng)
    for card, value in zip(cards, values[:, 0], strict=True):
        played = game.copy()
        played.play(card)
        while not played.rounds:
            played.play(player.choose(played.view(), 0))
        assert value == win_chances(5)[played.game_points][game.turn]


def test_a_checkpoints_critic_foresees_the_rounds_end_in_chances_of_winning():
    habits, rng, foreseen, played = Habits.of(Guide(load_player("novice"))), np.random.default_rng(0), [], []
    for seed in range(4):
        game = after(20, seed, "novice", game_points=(3, 1, 2, 4))
        view, hands, cards = (
            engine_array(game.view()),
            guessed(game, "novice", 100).hands,
            np.array(game.legal_cards[:1]),
        )
        now = win_chances(5)[game.game_points][game.turn]
        foreseen += list(play_out(view, hands, cards, habits, 2, rng)[0] - now)
        played += list(play_out(view, hands, cards, habits, WHOLE_ROUND, rng)[0] - now)
    assert foreseen != played
    assert 0.7 < np.dot(foreseen, played) / np.dot(foreseen, foreseen) < 1.4


def test_evidence_overrules_the_guide_only_when_it_is_clear():
    def lead(differences, exact=False):
        values = np.array([np.zeros(len(differences)), differences])
        return Evidence(values, np.ones(len(differences)), exact).gains(np.array([0.99, 0.01]))[0][1]

    assert lead([0.2, -0.2, 0.2, 0.0]) < 0 < lead([0.2, -0.2, 0.2, 0.0] * 50)
    assert lead([0.2, -0.2, 0.2, 0.0], exact=True) == pytest.approx(0.05)
    assert lead([0.0, 0.0], exact=True) < 0


def test_a_card_depends_on_its_own_view_and_seed_alone():
    player = load_player("search:24:novice")
    views = Views.of(after(plays, plays).view() for plays in range(0, 36, 3))
    seeds = np.arange(len(views), dtype=np.uint64)
    alone = [player.choose(view, int(seed)) for view, seed in zip(views, seeds, strict=True)]
    assert player.choose_batch(views, seeds).tolist() == alone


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
    # Softened weights would put the mean for 2C two points too high, which is seven times its error.
    view = after(24, 4, "novice-1").view()
    everything = load_player("search:10000:novice-1").analyse(view, 0)
    assert max(advice.error for advice in everything.values()) < 0.004
    looks = [load_player("search:96:novice-1").analyse(view, seed) for seed in range(40)]
    for card, truth in everything.items():
        chances, errors = np.array([(look[card].win_chance, look[card].error) for look in looks]).T
        assert abs(chances.mean() - truth.win_chance) < 3 * chances.std() / len(looks) ** 0.5
        assert np.mean(abs(chances - truth.win_chance) < 2 * errors) >= 0.8


@pytest.mark.filterwarnings("ignore:.*was trained under")
@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=2"])
def test_the_smallest_budget_plays_legally_at_every_stage(rules):
    torch.manual_seed(0)
    for player in (load_player("search:1:novice"), SearchPlayer(NeuralPlayer(Policy("mlp", 4, 1)), 1)):
        assert evaluate(player, "random", matches=4, rules=rules, workers=1).matches == 4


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
