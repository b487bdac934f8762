import math
from dataclasses import replace

import numpy as np
import pytest

from mattazza_env import BatchEnv, Game, evaluate, load_player
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import derive_seed
from mattazza_training import BenchmarkError
from mattazza_training.benchmark.protocol import scoring, tasks
from mattazza_training.benchmark.protocol import terms as protocol
from mattazza_training.benchmark.protocol.fingerprint import FINGERPRINTS, check_fingerprint, fingerprint
from mattazza_training.benchmark.protocol.terms import PROTOCOL_VERSION, TASKS, Terms


def test_the_protocol_has_not_changed_under_its_version():
    """If this fails, undo the change, or raise PROTOCOL_VERSION and add its digests. Never edit a released one."""
    assert fingerprint() == FINGERPRINTS[PROTOCOL_VERSION]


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


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (a_rare_other_card, "opponents"),
        (an_entry_fewer, "in its observation,"),
        (lambda patch: patch.setattr(tasks, "RULES", Rules(eliminated_leave=False)), "rules"),
        (lambda patch: patch.setitem(protocol.TASKS, "match", replace(TASKS["match"], budget=1_000_001)), "its terms,"),
    ],
)
def test_a_changed_protocol_is_refused_by_the_part_that_changed(monkeypatch, change, part):
    change(monkeypatch)
    with pytest.raises(BenchmarkError, match=f"differs from protocol 1 .*{part}"):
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
        scoring.duplicate_win_rate(player, player, "", 100, 5),
        evaluate(player, player, matches=100, seed=5),
    )
    assert (score.rate, score.episodes) == (result.win_rate, 100)
    assert score.interval == pytest.approx(result.interval, abs=1e-4)


def test_a_curve_scores_the_player_in_each_seat_equally_often():
    def lowest(view, rng):
        return min(view.legal_cards)

    def noting(view, rng):
        if len(view.hand) == 10 and not any(view.game_points):
            first_hands.append((view.seat, view.hand))
        return lowest(view, rng)

    first_hands, wins, expected = [], 0, []
    for table in range(40):
        game, seat = Game(seed=3, table=table), table % 4
        while not game.is_over:
            if game.turn == seat and not game.rounds and len(game.hands[seat]) == 10 and len(game.legal_cards) > 1:
                expected.append((seat, game.hands[seat]))
            game.play(min(game.legal_cards))
        wins += seat in game.winners
    score = scoring.win_rate(load_player(noting), load_player(lowest), "lowest", 40, 3)
    assert (score.rate, score.episodes) == (wins / 40, 40)
    assert sorted(first_hands) == sorted(expected)
    assert scoring.win_rate(load_player("heuristic"), load_player("random"), "random", 40, 0).rate > 0.9


@pytest.mark.parametrize("task", TASKS)
def test_the_bots_score_0_and_1_on_the_normalised_scale(task):
    terms = replace(Terms.of(task), curve_episodes=4096 if task == "round" else 256)
    for bot, expected in (("random", 0), ("heuristic", 1)):
        rate = np.mean([score.rate for score in scoring.curve_scores(load_player(bot), terms, 0)])
        error = 0.5 / math.sqrt(terms.curve_episodes) / abs(TASKS[task].heuristic_score - TASKS[task].random_score)
        assert TASKS[task].normalised(rate) == pytest.approx(expected, abs=3 * error)
