import numpy as np
import pytest
from scipy import stats

from mattazza_training import BenchmarkError, BenchmarkResults
from mattazza_training.benchmark.protocol.scoring import Score
from mattazza_training.benchmark.protocol.terms import TASKS, Terms
from mattazza_training.benchmark.results.bootstrap import interquartile_mean, probability_of_improvement
from mattazza_training.benchmark.results.runs import Meeting
from mattazza_training.benchmark.results.statistics import learning_curve


def test_the_interquartile_mean_drops_a_quarter_of_all_runs_at_each_end():
    value, (low, high) = interquartile_mean([np.array([-100.0, 1, 2, 3]), np.array([4.0, 5, 7, 100])])
    assert low < value == 3.5 < high
    assert interquartile_mean([np.array([0.3])]) == (0.3, None)


def test_tasks_are_resampled_apart():
    assert interquartile_mean([np.zeros(5), np.ones(5)]) == (0.5, (0.5, 0.5))


@pytest.mark.parametrize(("tasks", "least"), [(1, 0.925), (3, 0.94)])
def test_intervals_from_five_seeds_cover_nearly_as_often_as_they_say(tasks, least):
    _, (low, high) = interquartile_mean(list(np.random.default_rng(0).normal(size=(tasks, 500, 5))), resamples=1000)
    assert least < np.mean((low < 0) & (high > 0)) < 0.99


def test_the_probability_of_improvement_is_mann_and_whitneys_averaged_over_tasks():
    rng = np.random.default_rng(0)
    ours, theirs = ([rng.integers(5, size=size).astype(float) for size in sizes] for sizes in ((5, 4), (6, 5)))
    each = [stats.mannwhitneyu(x, y).statistic / (len(x) * len(y)) for x, y in zip(ours, theirs, strict=True)]
    value, (low, high) = probability_of_improvement(ours, theirs)
    assert low < value == pytest.approx(np.mean(each))
    assert value < high


def figures_of(results):
    return {(s.metric, s.algorithm, s.tasks, s.against): (s.value, s.seeds) for s in results.statistics()}


def test_fewer_game_points_rank_higher_and_only_like_is_pooled_with_like(made_up):
    def runs(algorithm, score, tasks, seeds):
        return [made_up(algorithm, task, seed, getattr(TASKS[task], score)) for task in tasks for seed in seeds]

    good = runs("good", "heuristic_score", ["round"], range(3)) + runs("good", "heuristic_score", ["match"], range(2))
    found = figures_of(BenchmarkResults((*good, *runs("bad", "random_score", ["round"], range(2)))))
    assert {key[1:3]: value for key, value in found.items() if key[0] == "normalised_score"} == {
        ("good", ("round", "match")): (1, 2),
        ("good", ("round",)): (1, 3),
        ("bad", ("round",)): (0, 2),
    }
    assert found["probability_of_improvement", "good", ("round",), "bad"] == (1, 2)
    assert found["probability_of_improvement", "bad", ("round",), "good"] == (0, 2)


def test_cross_play_gives_each_side_its_own_win_rate(made_up):
    scores = Score("b", 0.7, (0, 1), 9), Score("a", 0.2, (0, 1), 9)
    runs = made_up("a", "match", 0, 0.5), made_up("b", "match", 0, 0.5)
    found = figures_of(BenchmarkResults(runs, (Meeting("match", 0, ("a", "b"), scores),)))
    assert found["cross_play_win_rate", "a", ("match",), "b"] == (0.7, 1)
    assert found["cross_play_win_rate", "b", ("match",), "a"] == (0.2, 1)


def test_a_curve_starts_where_every_run_has_a_point_and_ends_on_the_score(made_up):
    runs = made_up("a", "match", 0, 0.1, 0.2, 0.3, 0.4, seconds=8), made_up("a", "match", 1, 0.4, 0.8, seconds=16)
    curve = learning_curve(runs, 0)
    assert curve.decisions / TASKS["match"].budget == pytest.approx([0.5, 0.75, 1])
    assert curve.cpu_seconds == pytest.approx([6, 9, 12])
    assert curve.rate == pytest.approx([0.3, 0.45, 0.6])
    assert np.array(curve.band) == pytest.approx(np.array([[0.2, 0.3, 0.4], [0.4, 0.6, 0.8]]))


def test_runs_at_different_budgets_cannot_be_pooled(made_up):
    with pytest.raises(BenchmarkError, match=r"b on match, seed 0 cannot be pooled with a .* budget 1,000, not"):
        BenchmarkResults(
            (made_up("a", "match", 0, 0.5), made_up("b", "match", 0, 0.5, terms=Terms.of("match", budget=1000)))
        )
