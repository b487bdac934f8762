from dataclasses import replace

import numpy as np
import pytest

from mattazza_env import BatchEnv, Game, evaluate, load_player
from mattazza_env.players.heuristic import HeuristicPlayer
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import derive_seed
from mattazza_training import BenchmarkError
from mattazza_training.benchmark import scoring, tasks
from mattazza_training.benchmark.scoring import check_fingerprint, task_scores
from mattazza_training.benchmark.tasks import TASKS, Terms, endgames


def test_the_protocol_has_not_changed_under_its_version():
    """If this fails, undo the change, or raise PROTOCOL_VERSION and give the new version's digests."""
    check_fingerprint()


def final_scores(player, task, **options):
    return task_scores(load_player(player), Terms.of(task, quick=True), 3, final=True, **options)


def test_a_match_score_is_evaluates_greedy_and_sampled_against_each_judge_on_one_set_of_deals():
    options = {"matches": 64, "seed": Terms.of("match").deal_seed(3, "final"), "workers": 1}
    assert [(score.policy, score.against, score.rate) for score in final_scores("novice-1", "match")] == [
        (policy, judge, pytest.approx(evaluate(spec, judge, **options).win_rate, abs=1e-6))
        for policy, spec in (("greedy", "novice-1"), ("sampled", "sample:novice-1"))
        for judge in ("heuristic", "novice-1", "champion-1")
    ]


def test_the_endgames_score_is_the_mean_nash_conv():
    scores = task_scores(load_player("novice-1"), replace(Terms.of("endgames"), final_episodes=3), 0, final=True)
    exact = [np.mean([each.nash_conv(spec) for each in endgames()[:3]]) for spec in ("novice-1", "sample:novice-1")]
    assert [score.rate for score in scores] == pytest.approx(exact, abs=1e-6)


def test_a_player_that_samples_is_scored_greedily_too_and_one_without_probabilities_only_so():
    greedy, sampled = final_scores("novice-1", "round")
    assert final_scores("sample:novice-1", "round") == (greedy, sampled)
    assert greedy.rate != sampled.rate
    assert final_scores("novice-1", "round", may_sample=False) == (greedy,)
    assert [score.policy for score in final_scores("heuristic", "round")] == ["greedy"]


def test_a_table_of_probabilities_that_knows_only_the_endgames_is_asked_nothing_else():
    _, sampled = final_scores(endgames()[0].solve(20), "endgames")
    assert sampled.rate < 0.01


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
    monkeypatch.setitem(TASKS, "match", replace(TASKS["match"], sizes=(1_000_001, 10, 512, 2048, 256)))
    monkeypatch.setattr(scoring, "JUDGES", ("heuristic", "novice-1", "champion-2"))
    with pytest.raises(
        BenchmarkError, match=r"differs from protocol 2 in its .*judges, observation, opponents.* terms"
    ) as caught:
        check_fingerprint()
    assert "rules" not in str(caught.value)


def test_other_rules_are_refused(monkeypatch):
    monkeypatch.setattr(tasks, "RULES", Rules(eliminated_leave=False))
    monkeypatch.setitem(TASKS, "endgames", TASKS["self-play"])  # its starts would refuse the rules first
    with pytest.raises(BenchmarkError, match=r"differs from protocol 2 in its .*rules"):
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
        terms = replace(Terms.of("round"), curve_episodes=16, final_episodes=16)
        task_scores(load_player(note), terms, 0, final, may_sample=False)
        return hands

    curve = first_hands(final=False)
    assert len(curve) > 8
    assert curve == first_hands(final=False)
    assert not curve & first_hands(final=True)


@pytest.mark.parametrize(
    ("task", "episodes", "tolerance"),
    [("round", 4096, 0.08), ("match", 128, 0.2), pytest.param("endgames", 32, 0.003, marks=pytest.mark.slow)],
)
def test_the_bots_score_0_and_1_on_the_normalised_scale(task, episodes, tolerance):
    terms = replace(Terms.of(task), final_episodes=episodes)
    for bot, policy, expected in (("random", "sampled", 0), ("heuristic", "greedy", 1)):
        rate = np.mean([each.rate for each in task_scores(load_player(bot), terms, 0, True) if each.policy == policy])
        assert TASKS[task].normalised(rate) == pytest.approx(expected, abs=tolerance)
