import math
from dataclasses import replace

import numpy as np
import pytest

from mattazza_env import BatchEnv, Game, evaluate, load_player
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import derive_seed
from mattazza_training import BenchmarkError
from mattazza_training.benchmark import scoring, tasks
from mattazza_training.benchmark.scoring import Score, check_fingerprint, task_scores
from mattazza_training.benchmark.tasks import TASKS, Terms


def test_the_protocol_has_not_changed_under_its_version():
    """If this fails, undo the change, or raise PROTOCOL_VERSION and give the new version's digests."""
    check_fingerprint()


@pytest.mark.parametrize(
    ("player", "task", "quick", "released"),
    [
        ("heuristic", "round", False, [Score("heuristic", 0.262238, (0.261, 0.2635), 32768)]),
        ("novice-1", "round", True, [Score("heuristic", 0.212891, (0.1917, 0.2358), 1024)]),
        ("novice-1", "match", True, [Score("heuristic", 0.703125, (0.612, 0.7805), 128)]),
        (
            "heuristic",
            "self-play",
            True,
            [Score("random", 0.984375, (0.9027, 0.9977), 128), Score("heuristic", 0.5, (0.4694, 0.5306), 128)],
        ),
    ],
)
def test_final_scores_are_those_that_the_first_release_of_the_protocol_gave(player, task, quick, released):
    assert list(task_scores(load_player(player), Terms.of(task, quick), 3, final=True)) == released


def a_rare_other_card(monkeypatch):
    choose = HeuristicPlayer.choose_batch

    def changed(self, views, seeds):
        return np.where(seeds % 2000 == 0, views.action_masks().argmax(axis=1), choose(self, views, seeds))

    monkeypatch.setattr(HeuristicPlayer, "choose_batch", changed)


def an_entry_fewer(monkeypatch):
    run = BatchEnv._run

    def changed(self, cards, batch):
        run(self, cards, batch).observation[:, 17] = 0
        return batch

    monkeypatch.setattr(BatchEnv, "_run", changed)


def test_a_changed_protocol_is_refused_by_the_parts_that_changed(monkeypatch):
    a_rare_other_card(monkeypatch)
    an_entry_fewer(monkeypatch)
    monkeypatch.setitem(TASKS, "match", replace(TASKS["match"], budget=1_000_001))
    with pytest.raises(
        BenchmarkError, match=r"differs from protocol 1 in its .*observation, opponents.* terms"
    ) as caught:
        check_fingerprint()
    assert "rules" not in str(caught.value)


def test_other_rules_are_refused(monkeypatch):
    monkeypatch.setattr(tasks, "RULES", Rules(eliminated_leave=False))
    with pytest.raises(BenchmarkError, match=r"differs from protocol 1 in its .*rules"):
        check_fingerprint()


def test_the_game_point_rate_is_that_of_first_rounds_played_from_every_seat():
    def lowest(view, rng):
        assert view.game_points == (0, 0, 0, 0)
        return min(view.legal_cards)

    bot, points = load_player("heuristic"), 0
    for table in range(12):
        for seat in range(4):
            game = Game(seed=derive_seed(5, 0), table=table)
            while not game.rounds:
                game.play(min(game.legal_cards) if game.turn == seat else bot.choose(game.view(game.turn), 0))
            points += game.game_points[seat]
    score = scoring.game_point_rate(load_player(lowest), bot, "heuristic", 48, 5)
    assert (round(score.rate * 48), score.episodes) == (points, 48)
    assert score.interval[0] < score.rate < score.interval[1]


def test_a_final_win_rate_is_what_mattazza_eval_finds_on_those_deals():
    player = load_player("random")
    score, result = (
        scoring.win_rate(player, player, "", 100, 5),
        evaluate(player, player, matches=100, seed=5),
    )
    assert (score.rate, score.episodes) == (result.win_rate, 100)
    assert score.interval == pytest.approx(result.interval, abs=1e-4)


def test_a_curve_is_scored_on_other_deals_than_the_final_player():
    def first_hands(final):
        def note(view, rng):
            if len(view.hand) == 10:
                hands.add(view.hand)
            return min(view.legal_cards)

        hands = set()
        task_scores(load_player(note), replace(Terms.of("round"), curve_episodes=16, final_episodes=16), 0, final)
        return hands

    curve = first_hands(final=False)
    assert len(curve) > 8
    assert curve == first_hands(final=False)
    assert not curve & first_hands(final=True)


@pytest.mark.parametrize("task", TASKS)
def test_the_bots_score_0_and_1_on_the_normalised_scale(task):
    terms = replace(Terms.of(task), curve_episodes=4096 if task == "round" else 256)
    for bot, expected in (("random", 0), ("heuristic", 1)):
        rate = np.mean([score.rate for score in task_scores(load_player(bot), terms, 0, final=False)])
        error = 0.5 / math.sqrt(terms.curve_episodes) / abs(TASKS[task].heuristic_score - TASKS[task].random_score)
        assert TASKS[task].normalised(rate) == pytest.approx(expected, abs=3 * error)
