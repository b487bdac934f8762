import numpy as np
import pytest

from mattazza_env.evaluation.intervals import difference_interval, running_interval, win_interval


@pytest.mark.parametrize("groups", [10, 50, 500])
@pytest.mark.parametrize(
    "chances",
    [
        pytest.param([1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16], id="independent matches"),
        pytest.param([0.3, 0, 0, 0, 0.7], id="groups won or lost whole"),
        pytest.param([0.01, 0.17, 0.55, 0.25, 0.02], id="luck that cancels"),
        pytest.param([0, 0.012, 0.988, 0, 0], id="equal players"),
        pytest.param([0, 0, 0.005, 0.07, 0.925], id="a rout"),
    ],
)
def test_the_interval_covers_the_true_rate_95_times_in_100(groups, chances):
    shares = np.arange(5) / 4
    samples = np.random.default_rng(0).choice(shares, (1000, groups), p=chances)
    low, high = np.array([win_interval(sample) for sample in samples]).T
    coverage = np.mean((low <= shares @ chances) & (shares @ chances <= high))
    assert coverage >= 0.92
    if groups == 500 and max(chances) < 0.95:
        assert coverage <= 0.97


def test_at_0_and_100_percent_a_group_counts_as_one_match():
    assert win_interval(np.zeros(100)) == (0, pytest.approx(0.037, abs=0.001))
    assert win_interval(np.ones(100)) == (pytest.approx(0.963, abs=0.001), 1)


@pytest.mark.parametrize("groups", [1, 10, 1000])
def test_groups_that_all_score_the_same_leave_room_for_one_that_would_not(groups):
    low, high = win_interval(np.full(groups, 0.5))
    assert 0 < low < 0.5 - 0.4 / groups
    assert high == pytest.approx(1 - low)


GAPS = np.arange(-4, 5) / 4
CHANCES_OF_GAPS = [
    pytest.param(np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256, id="equal and unrelated players"),
    pytest.param(np.array([0, 0, 0.02, 0.12, 0.42, 0.3, 0.11, 0.03, 0]), id="a clear lead"),
    pytest.param(np.array([0, 0, 0, 0.005, 0.975, 0.02, 0, 0, 0]), id="players that seldom differ"),
    pytest.param(np.array([0.02, 0, 0, 0, 0.9, 0.08, 0, 0, 0]), id="small gains and a rare disaster"),
    pytest.param(np.array([0, 0, 0, 0, 0, 0, 0.01, 0.09, 0.9]), id="a rout"),
]


@pytest.mark.parametrize("groups", [2, 10, 50, 500])
@pytest.mark.parametrize("chances", CHANCES_OF_GAPS)
def test_the_interval_of_a_difference_covers_the_truth_95_times_in_100(groups, chances):
    samples = np.random.default_rng(0).choice(GAPS, (1000, groups), p=chances)
    low, high = np.array([difference_interval(sample) for sample in samples]).T
    coverage = np.mean((low <= GAPS @ chances) & (GAPS @ chances <= high))
    assert 0.93 <= coverage <= (0.97 if groups == 500 and max(chances) < 0.5 else 1)


def ever_misses(interval, chances, trials):
    """The share of trials in which any of eight looks leaves out the truth."""
    samples = np.random.default_rng(0).choice(GAPS, (trials, 1024), p=chances)
    ends = np.array([[interval(sample[: 2**power]) for power in range(3, 11)] for sample in samples])
    return np.mean(((ends[..., 0] > GAPS @ chances) | (ends[..., 1] < GAPS @ chances)).any(axis=1))


@pytest.mark.parametrize("chances", CHANCES_OF_GAPS)
def test_the_running_interval_covers_the_truth_at_all_its_looks_at_once(chances):
    assert ever_misses(lambda values: running_interval(values, 1024, -1), chances, 200) <= 0.05


def test_the_plain_interval_does_not_and_the_running_one_is_under_twice_as_wide():
    chances = CHANCES_OF_GAPS[0].values[0]
    assert ever_misses(difference_interval, chances, 200) > 0.1
    sample = np.random.default_rng(0).choice(GAPS, 500, p=chances)
    assert np.ptp(running_interval(sample, 500, -1)) < 1.8 * np.ptp(difference_interval(sample))
