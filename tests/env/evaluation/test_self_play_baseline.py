import numpy as np
import pytest

from mattazza_env import Rules, evaluate
from mattazza_env.evaluation.evaluate import SelfPlayBaseline, self_play_baseline
from mattazza_env.evaluation.intervals import win_interval
from mattazza_env.specs.identity import LoadedPlayer


def test_even_is_what_a_player_wins_against_itself_which_is_below_a_half():
    rules = Rules.parse("out_at=1")
    even = self_play_baseline(LoadedPlayer.load("heuristic", rules), rules, 1, 300, 1, lambda done, total: None)
    itself = evaluate("heuristic", "heuristic", matches=1200, seed=1, rules=rules)
    assert (even.win_rate, even.interval) == (itself.win_rate, itself.interval)
    assert even.interval[1] < 0.5


def test_the_gains_interval_covers_the_truth_about_95_times_in_100():
    rng, covered = np.random.default_rng(1), []
    for _ in range(2000):
        shares, level = rng.binomial(4, 0.55, 100) / 4, rng.choice([0, 0.5], 100, p=[0.2, 0.8])
        result = type("Result", (), {"win_rate": shares.mean(), "interval": win_interval(shares)})
        low, high = SelfPlayBaseline(level.mean(), win_interval(level)).gain_interval(result)
        covered.append(low <= 0.55 - 0.4 <= high)
    assert np.mean(covered) == pytest.approx(0.955, abs=0.015)
