import numpy as np
import pytest

from mattazza_env import Endgame, Player, Rules, evaluate, load_player
from mattazza_env.evaluation import timed
from mattazza_env.evaluation.evaluate import Settings
from mattazza_env.evaluation.intervals import gain_interval, win_interval
from mattazza_env.evaluation.timed import Clock, DealWins, EndgameScores
from mattazza_env.specs.identity import LoadedPlayer

RULES = Rules.parse("out_at=1")


class Ticking(Player):
    """Plays as `heuristic`, and each call moves the time on by a second."""

    def __init__(self, monkeypatch):
        self.now, self.bot = 0.0, load_player("heuristic")
        fake = type("Time", (), {"monotonic": lambda: self.now, "perf_counter": lambda: self.now})
        monkeypatch.setattr(timed, "time", fake)
        monkeypatch.setattr("mattazza_env.evaluation.matches.time", fake)

    def choose_batch(self, views, seeds):
        self.now += 1
        return self.bot.choose_batch(views, seeds)


def play(wins, attacker, target, deals, clock, allowance=np.inf, match_seconds=1e-9):
    settings = Settings.check(4 * deals, 1, RULES, 1, "raise", None)
    wins.play(
        attacker and LoadedPlayer.load(attacker), LoadedPlayer.load(target), settings, match_seconds, clock, allowance
    )
    return wins.shares(deals)


def test_the_baseline_is_what_a_player_wins_against_itself_which_is_below_a_half():
    shares = play(DealWins(), None, "heuristic", 300, Clock())
    itself = evaluate("heuristic", "heuristic", matches=1200, seed=1, rules=RULES)
    assert (shares.mean(), win_interval(shares)) == (itself.win_rate, itself.interval)
    assert itself.interval[1] < 0.5


def test_stopping_on_time_keeps_the_first_deals_whole_and_going_on_gives_the_unbroken_result(monkeypatch):
    target, wins = Ticking(monkeypatch), DealWins()
    shares = play(wins, "casual", target, 12, Clock(400), match_seconds=1)
    assert 0 < len(shares) < 12
    assert 400 <= target.now <= 401
    for deals, each in [(len(shares), shares), (12, play(wins, "casual", target, 12, Clock()))]:
        result = evaluate("casual", "heuristic", matches=4 * deals, seed=1, rules=RULES)
        assert (each.mean(), win_interval(each)) == (result.win_rate, result.interval)


def test_the_first_deal_may_overrun_its_allowance_but_not_the_clock(monkeypatch):
    target = Ticking(monkeypatch)
    assert len(play(DealWins(), "casual", target, 12, Clock(), allowance=10, match_seconds=1)) == 1
    assert len(play(DealWins(), "casual", target, 12, Clock(10), allowance=10, match_seconds=1)) == 0


def test_endgames_that_cannot_fit_are_given_up_early_and_can_be_continued(monkeypatch):
    suite = Endgame.suite()[:1] * 12
    monkeypatch.setattr(Endgame, "suite", lambda: suite)
    player, scores = Ticking(monkeypatch), EndgameScores()
    player.batch_size = None  # so an endgame takes six calls, one for each card of two tricks
    scores.score(player, 0, 1e-9, Clock(), 48, lambda *_: None)
    assert (scores.nash_conv, 0 < len(scores.values) < 12, player.now < 48) == (None, True, True)
    assert "did not fit the budget: the 12 endgames need about" in scores.shortfall()
    scores.score(player, 0, 1e-9, Clock(), 1000, lambda *_: None)
    assert scores.nash_conv == pytest.approx(suite[0].nash_conv("heuristic"))


def test_the_gains_interval_covers_the_truth_about_95_times_in_100():
    rng, covered = np.random.default_rng(1), []
    for _ in range(2000):
        low, high = gain_interval(rng.binomial(4, 0.55, 100) / 4, rng.choice([0, 0.5], 100, p=[0.2, 0.8]))
        covered.append(low <= 0.55 - 0.4 <= high)
    assert np.mean(covered) == pytest.approx(0.955, abs=0.015)
