import numpy as np
import pytest

from mattazza_env.arena.intervals import win_interval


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
