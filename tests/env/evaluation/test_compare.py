import json

import pytest

from mattazza_env import OptionError, PlayerSpecError, compare, evaluate, load_player

SHORT = {"rules": "out_at=1", "seed": 4}


def test_each_side_plays_the_matches_of_its_own_evaluation():
    result = compare("heuristic", "casual", "random", matches=600, **SHORT)
    a, b = (evaluate(each, "random", matches=600, **SHORT) for each in ("heuristic", "casual"))
    assert (result.a, result.b, result.matches, result.stopped_early) == (a, b, 600, False)
    assert result.interval[0] < result.difference == pytest.approx(a.win_rate - b.win_rate)
    assert json.loads(json.dumps(result.to_dict())) == result.to_dict()
    mirrored = compare("casual", "heuristic", "random", matches=600, **SHORT)
    assert mirrored.interval == pytest.approx((-result.interval[1], -result.interval[0]))


def test_shared_deals_cancel_the_luck_of_players_that_play_alike():
    result = compare("casual", "casual", "random", matches=2000, **SHORT)
    assert result.difference == 0
    assert 0 < result.interval[1] < (result.a.interval[1] - result.a.win_rate) / 2


def test_a_clear_lead_stops_early_at_the_same_place_on_any_workers(monkeypatch):
    monkeypatch.setattr(type(load_player("heuristic")), "batch_size", 128)  # or it would get no threads
    alone, shared = (compare("heuristic", "random", stop_early=True, workers=count, **SHORT) for count in (1, 3))
    assert alone == shared
    assert (alone.stopped_early, alone.matches < 2000, alone.interval[0] > 0) == (True, True, True)
    plain = compare("heuristic", "random", matches=alone.matches, **SHORT)
    assert plain.difference == alone.difference
    assert all(wide.interval[0] < narrow.interval[0] for wide, narrow in [(alone, plain), (alone.a, plain.a)])


def test_equal_players_use_all_the_matches():
    calls = []
    result = compare("random", "random", matches=200, stop_early=True, progress=lambda *at: calls.append(at), **SHORT)
    assert (result.matches, result.stopped_early, calls[0], calls[-1]) == (200, False, (0, 400), (400, 400))


def test_illegal_cards_are_counted_for_the_side_that_played_them():
    result = compare("random", lambda view, rng: "?", matches=4, on_illegal="replace", **SHORT)
    assert result.b.player_illegal_cards > result.a.player_illegal_cards == result.b.opponent_illegal_cards == 0


def test_bad_arguments_are_named():
    with pytest.raises(OptionError, match="stop_early"):
        compare("random", "random", stop_early="no")
    with pytest.raises(PlayerSpecError, match="did you mean casual"):
        compare("random", "casul")
