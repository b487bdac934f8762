import itertools

import numpy as np
import pytest
from scipy import stats

from mattazza_training import BenchmarkError, BenchmarkResults
from mattazza_training.benchmark import figures, report
from mattazza_training.benchmark.results import CrossPlay
from mattazza_training.benchmark.scoring import Score
from mattazza_training.benchmark.statistics import holm, interquartile_mean, probability_of_improvement, welch_test
from mattazza_training.benchmark.tasks import TASKS, Terms


def test_the_interquartile_mean_drops_a_quarter_of_all_runs_at_each_end():
    value, (low, high) = interquartile_mean([np.array([-100.0, 1, 2, 3]), np.array([4.0, 5, 7, 100])])
    assert low < value == 3.5 < high
    assert interquartile_mean([np.array([0.3])]) == (0.3, None)


def test_the_gap_between_tasks_is_no_noise():
    noise = np.array([-0.01, 0, 0, 0.01])
    assert interquartile_mean([noise, noise + 1])[1] == pytest.approx((0.5, 0.5), abs=0.02)


SPREADS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-2, 2, shape),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
    "skewed": lambda rng, shape: -rng.exponential(size=shape),
    "a run in five fails": lambda rng, shape: rng.normal(size=shape) - 10 * (rng.random(shape) < 0.2),
}
TASK_SETS = [[(0, 1)], [(0, 1), (3, 0.2)], [(0, 1)] * 3, [(0, 1), (5, 1), (100, 1)], [(0, 0.1), (0, 1), (1, 5)]]
"""The centre and the scale of each task's scores."""


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
@pytest.mark.parametrize("tasks", TASK_SETS)
def test_the_interval_of_the_interquartile_mean_holds_the_truth_from_three_seeds_on(spread, tasks):
    def scores(*shape):
        return [centre + scale * spread(rng, shape) for centre, scale in tasks]

    rng = np.random.default_rng(0)
    truth = stats.trim_mean(np.concatenate(scores(100_000)), 0.25)
    for seeds in (3, 4, 5, 10):
        _, (low, high) = interquartile_mean(scores(2000, seeds))
        assert np.mean((low < truth) & (truth < high)) >= 0.9


def test_five_normal_scores_get_an_interval_no_wider_than_it_needs_to_be():
    _, (low, high) = interquartile_mean([np.random.default_rng(0).normal(size=(2000, 5))])
    assert np.mean((low < 0) & (high > 0)) < 0.97


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("seeds", [(3, 3), (3, 10), (4, 4), (5, 5), (10, 10)])
def test_the_interval_of_the_probability_of_improvement_holds_the_truth_from_three_seeds_on(tasks, scale, seeds):
    rng = np.random.default_rng(0)
    for truth in (0.02, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.999):
        ours = rng.normal(stats.norm.ppf(truth) * np.hypot(1, scale), scale, (tasks, 1000, seeds[0]))
        _, (low, high) = probability_of_improvement(list(ours), list(rng.normal(size=(tasks, 1000, seeds[1]))))
        assert np.mean((low < truth) & (truth < high)) >= 0.9
        assert (high - low).min() > 0.05


def test_five_runs_that_all_beat_five_others_show_an_improvement_but_not_a_certain_one():
    value, (low, high) = probability_of_improvement([np.arange(5.0) + 5], [np.arange(5.0)])
    assert 0.5 < low < 0.6 < value == high == 1


@pytest.mark.parametrize("rates", [[0.2, 0.4], [0.1] * 5])
def test_two_seeds_give_no_interval_and_nor_do_equal_scores(made_up, rates):
    results = BenchmarkResults(tuple(made_up("a", "match", seed, rate) for seed, rate in enumerate(rates)))
    assert [each.interval for each in results.statistics()] == [None] * 5
    assert probability_of_improvement([np.array(rates)], [np.array([0.3, 0.5])])[1] is None


def test_a_rates_interval_ends_at_100_percent_and_is_never_printed_as_a_point(made_up):
    results = BenchmarkResults(tuple(made_up("a", "match", seed, 1 - (seed == 0) / 8192) for seed in range(3)))
    assert report.score_tables(results, results.statistics())[0].rows["a"][0].note == "99.9% to 100.0%"


def test_the_probability_of_improvement_is_mann_and_whitneys_averaged_over_tasks():
    rng = np.random.default_rng(0)
    ours, theirs = ([rng.integers(5, size=size).astype(float) for size in sizes] for sizes in ((5, 4), (6, 5)))
    each = [stats.mannwhitneyu(x, y).statistic / (len(x) * len(y)) for x, y in zip(ours, theirs, strict=True)]
    value, (low, high) = probability_of_improvement(ours, theirs)
    assert low < value == pytest.approx(np.mean(each))
    assert value < high


def test_holms_correction_multiplies_by_the_tests_that_are_left_and_keeps_their_order():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.7])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.7])


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_among_seven_equal_algorithms_a_difference_is_rarely_significant(spread, seeds):
    runs = spread(np.random.default_rng(0), (7, 1000, seeds))
    p_values = holm(np.stack([welch_test(*pair) for pair in itertools.combinations(runs, 2)], -1))
    assert np.mean(p_values.min(-1) < 0.05) < 0.07


def test_differences_are_tested_within_a_task_and_policy_and_lower_nash_conv_is_better(made_up):
    noise = np.array([0, 0.004, 0.001, 0.003, 0.002])
    greedy = {"a": 0.04 + noise, "b": 0.041 + 2 * noise, "q": 0.09 + noise, "few": 0.3 + noise[:2]}
    effects = {"a": 0.1 + noise[::-1], "b": noise - 0.002}
    runs = [
        made_up(name, "endgames", seed, rate, sampled=effects[name][seed] if name in effects else None)
        for name, rates in greedy.items()
        for seed, rate in enumerate(rates)
    ]
    statistics = (results := BenchmarkResults(tuple(runs))).statistics()
    p_values = {(s.policy, s.algorithm, s.against): s.p_value for s in statistics if s.p_value is not None}
    assert len(p_values) == 3 + 1 + 2
    assert p_values["greedy", "a", "b"] == pytest.approx(stats.ttest_ind(greedy["a"], greedy["b"], equal_var=False)[1])
    assert p_values["sampled", "a", None] == pytest.approx(2 * stats.ttest_1samp(effects["a"], 0).pvalue)
    (table,) = report.score_tables(results, statistics)
    assert {name: [cell.text for cell in cells[:2]] for name, cells in table.rows.items()} == {
        "a": ["4.2%", "14.4%†"], "b": ["4.5%", "4.5%"], "few": ["30.2%", ""], "q": ["9.2%", ""],
    }  # fmt: skip
    assert table.beats == {"greedy": {"a": ["q"], "b": ["q"], "q": []}, "sampled": {"b": ["a"], "a": []}}
    assert [cell.best for cell in table.rows["a"][:2] + table.rows["b"][:2]] == [True, False, False, True]
    assert table.rows["few"][0].note == "2 seeds"


def test_scores_that_never_vary_are_not_called_significant():
    assert welch_test(np.full(5, 0.1), np.full(5, 0.3)) == 1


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
    found = figures_of(BenchmarkResults(runs, (CrossPlay("match", 0, ("a", "b"), scores),)))
    assert found["cross_play_win_rate", "a", ("match",), "b"] == (0.7, 1)
    assert found["cross_play_win_rate", "b", ("match",), "a"] == (0.2, 1)


def test_a_curve_starts_where_every_run_has_a_point_and_ends_on_the_score(made_up):
    runs = made_up("a", "match", 0, 0.1, 0.2, 0.3, 0.4, seconds=8), made_up("a", "match", 1, 0.4, 0.8, seconds=16)
    decisions, seconds, rate, band = figures.learning_curve(runs, "greedy")
    assert decisions / Terms.of("match").budget == pytest.approx([0.5, 0.75, 1])
    assert seconds == pytest.approx([6, 9, 12])
    assert rate == pytest.approx([0.3, 0.45, 0.6])
    assert band is figures.learning_curve(runs, "sampled") is None
    band = figures.learning_curve([*runs, made_up("a", "match", 2, 0.3, 0.6)], "greedy")[3]
    assert band[1] == pytest.approx([0.548, 0.823, 1], abs=0.001)


def test_runs_at_different_budgets_cannot_be_pooled(made_up):
    with pytest.raises(BenchmarkError, match=r"b on match, seed 0 cannot be pooled with a .* budget 1,000, not"):
        BenchmarkResults(
            (made_up("a", "match", 0, 0.5), made_up("b", "match", 0, 0.5, terms=Terms.of("match", budget=1000)))
        )
