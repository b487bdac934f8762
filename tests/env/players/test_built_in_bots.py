import numpy as np
import pytest

from mattazza_env import Card, Game, IllegalMoveError, OptionError, View, Views, evaluate, load_player
from mattazza_env.engine.episodes import win_chances
from mattazza_env.players.heuristic import _HOLDS
from mattazza_env.search.determinization import guess_hands
from positions import SOME_RULES, random_match, replay_with, seeds_for, views_of_a_match

BOTS = ["random", "casual", "heuristic", "montecarlo:4"]


@pytest.mark.parametrize("spec", BOTS)
def test_a_card_is_legal_and_depends_on_its_own_view_and_seed_alone(spec):
    player, views = load_player(spec), [view for rules in SOME_RULES for view in views_of_a_match(rules)]
    seeds = seeds_for(views)
    cards = player.choose_batch(Views.of(views), seeds)
    assert all(card in view.legal_cards for card, view in zip(cards, views, strict=True))
    assert (player.choose_batch(Views.of(views[::-3]), seeds[::-3].copy()) == cards[::-3]).all()
    assert [player.choose(views[row], seeds[row]) for row in range(50)] == cards[:50].tolist()


@pytest.mark.parametrize("spec", BOTS)
def test_redealing_the_hidden_cards_changes_no_choice(spec):
    player = load_player(spec)
    for move, game in enumerate(random_match("out_at=2")):
        if move % 5 == 0:
            other = replay_with(game.view(), guess_hands(game.view(), move))
            assert player.choose(other.view(), move) == player.choose(game.view(), move)


@pytest.mark.parametrize("spec", BOTS)
def test_advice_covers_the_legal_cards_best_first(spec):
    player = load_player(spec)
    for view in views_of_a_match("out_at=1"):
        advice = player.analyse(view, 3)
        preferences = [each.preference for each in advice.values()]
        assert sorted(advice) == list(view.legal_cards)
        assert preferences == sorted(preferences, reverse=True)
        assert sum(preferences) == pytest.approx(1)
        assert advice[player.choose(view, 3)].preference == preferences[0]


@pytest.mark.parametrize("spec", BOTS)
def test_bad_questions_are_refused_before_any_kernel(spec):
    player, game = load_player(spec), Game(seed=0)
    waiting, one_seed = game.view((game.turn + 1) % 4), np.zeros(1, np.uint64)
    with pytest.raises(IllegalMoveError, match="not its turn"):
        player.choose(waiting)
    with pytest.raises(IllegalMoveError, match="not its turn"):
        player.choose_batch(Views.of([waiting]), one_seed)
    with pytest.raises(OptionError, match=r"shape \(2,\)"):
        player.choose_batch(Views.of([game.view()] * 2), one_seed)
    with pytest.raises(OptionError, match="not from a Game"):
        player.choose(game)
    assert len(player.choose_batch(Views.of([]), one_seed[:0])) == 0


def test_random_plays_each_legal_card_equally_often():
    views = [Game(seed=0).view()] * 10_000
    counts = np.bincount(load_player("random").choose_batch(Views.of(views), seeds_for(views)), minlength=40)
    assert counts[list(views[0].legal_cards)] == pytest.approx([1000] * 10, abs=120)


@pytest.mark.parametrize(
    ("hand", "plays", "card"),
    [
        pytest.param("4H 2H 6C 7C JC 5D QD 6S JS QS", "5H 6H 7H", "2H", id="wins a cheap first trick"),
        pytest.param("4H 2H 6C 7C JC 5D QD 6S 3S 3D", "KH AH QH", "4H", id="ducks a costly trick"),
        pytest.param("4H AH 6C 7C JC 5D QD 6S 3S QS", "5H 3H 7H", "AH", id="drops an ace under a higher card"),
        pytest.param("4C 5C 6C 7C 4D 5D AS 4S 3D 6D", "5H 3H 7H", "AS", id="throws an ace when it cannot follow"),
    ],
)
def test_heuristic_follows_its_rules_of_thumb(hand, plays, card):
    assert load_player("heuristic").choose(View.from_position(3, hand, dealer=1, plays=plays)) == Card(card)


@pytest.mark.parametrize(
    ("seat", "hand", "plays", "card"),
    [
        pytest.param(0, "4H 2H 6C 7C JC 5D QD 6S JS 3S", "", "3S", id="leads high for its trick"),
        pytest.param(3, "4H 2H 6C 7C JC 5D QD 6S JS QS", "KH AH QH", "2H", id="takes its trick at any price"),
        pytest.param(3, "4C 5C 6C 7C 4D 5D AS 4S 3D 6D", "5H 3H 7H", "AS", id="throws an ace"),
        pytest.param(0, "5H 6C 7C JC 5D QD 6S JS QS", "3H 4H 6H 7H", "5H", id="leads low once it has one"),
    ],
)
def test_casual_has_a_beginners_habits(seat, hand, plays, card):
    assert load_player("casual").choose(View.from_position(seat, hand, dealer=1, plays=plays), 0) == Card(card)


def test_the_odds_of_holding_a_trick_match_a_simulation():
    owners = np.random.default_rng(0).integers(3, size=(50_000, 5))
    lower, higher = owners[:, :3], owners[:, 3:]
    forced_over = [(higher == seat).any(axis=1) & ~(lower == seat).any(axis=1) for seat in range(2)]
    assert _HOLDS[3, 2, 0, 3, 2] == pytest.approx(1 - np.any(forced_over, axis=0).mean(), abs=0.01)


@pytest.mark.parametrize("rules", SOME_RULES[:4])
def test_heuristic_beats_casual_which_beats_random(rules):
    for pair in (("heuristic", "casual"), ("casual", "random")):
        assert evaluate(*pair, matches=200, rules=rules, workers=1).interval[0] > 0.6
    assert evaluate("heuristic", "random", matches=200, rules=rules, workers=1).interval[0] > 0.75


def test_montecarlo_beats_heuristic():
    assert evaluate("montecarlo:32", "heuristic", matches=48, workers=1).interval[0] > 0.5


def chance_after(view, hands, card):
    """The plain way: play the round out in a Game."""
    game, heuristic = replay_with(view, hands), load_player("heuristic")
    game.play(card)
    while not game.rounds:
        game.play(heuristic.choose(game.view()))
    return win_chances(view.rules.out_at)[game.game_points][view.seat]


@pytest.mark.parametrize("rules", ["default", "romagna,out_at=3"])
def test_montecarlo_values_an_endgame_exactly_as_playing_out_every_deal_does(rules):
    views = [view for view in views_of_a_match(rules, 4) if len(view.unseen_cards) <= 7 and len(view.legal_cards) > 1]
    player, checked = load_player("montecarlo"), 0
    for view in views:
        deals = {guess_hands(view, seed) for seed in range(100)}
        if len(deals) <= 8:
            checked += 1
            for card, advice in player.analyse(view, 0).items():
                assert advice.win_chance == pytest.approx(np.mean([chance_after(view, deal, card) for deal in deals]))
                assert advice.error == 0
    assert checked >= 10


def test_the_error_of_montecarlo_is_the_spread_of_its_estimates():
    view, player = Game(seed=2).view(), load_player("montecarlo")
    advice = [player.analyse(view, seed)[view.legal_cards[0]] for seed in range(100)]
    spread = np.std([each.win_chance for each in advice])
    assert np.mean([each.error for each in advice]) == pytest.approx(spread, rel=0.25)
