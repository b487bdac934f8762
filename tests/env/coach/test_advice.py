import json

import pytest

from mattazza_env import Game, IllegalMoveError, OptionError, PlayerSpecError, load_player, review
from mattazza_env.coach.advice import QUICK_JUDGE, advise, default_coach
from mattazza_env.specs.identity import identify
from recording import twins_that_one_seat_cannot_tell_apart

VIEW = Game(seed=7).view()


def test_a_player_without_win_chances_ranks_and_the_judge_supplies_them():
    hint = advise(VIEW, "heuristic")
    assert (hint.player, hint.judge) == ("heuristic", "master")
    assert (hint.player_identity, hint.judge_identity) == (identify("heuristic"), identify("master"))
    assert hint.to_dict()["judge_identity"] == {"spec": identify("master").spec, "sha256": identify("master").sha256}
    assert hint.best == load_player("heuristic").choose(VIEW)
    assert sorted(entry.card for entry in hint.cards) == list(VIEW.legal_cards)
    others = [entry.win_chance for entry in hint.cards[1:]]
    assert others == sorted(others, reverse=True)
    assert json.loads(json.dumps(hint.to_dict()))["cards"][0]["card"] == str(hint.best)


def test_a_searching_player_keeps_its_own_chances_and_without_a_judge_there_are_none():
    assert advise(VIEW, "montecarlo:16", judge="random").judge == "montecarlo:16"
    hint = advise(VIEW, "heuristic", judge=None)
    assert hint.judge is None and hint.reason is None and {entry.win_chance for entry in hint.cards} == {None}


def test_advice_depends_on_the_view_and_the_seed_alone():
    first, second = (game.view() for game in twins_that_one_seat_cannot_tell_apart())
    assert advise(first, "montecarlo") == advise(second, "montecarlo") != advise(first, "montecarlo", seed=1)


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        (["novice", "champion", "master"], "master"),
        (["random", "novice"], QUICK_JUDGE),
    ],
)
def test_the_coach_is_the_strongest_player_that_gives_win_chances(monkeypatch, installed, expected):
    monkeypatch.setattr("mattazza_env.specs.loading.player_names", lambda: installed)
    assert default_coach() == expected


def test_a_coach_says_when_it_was_not_trained_for_the_rules():
    coach = load_player("search:4:novice-1")
    assert advise(VIEW, coach).caveat is None
    game = Game("out_at=6", 7)
    caveat = advise(game.view(), coach).caveat
    assert "novice-1" in caveat and "rules" in caveat
    assert review(game, 0, coach).caveat == caveat
    assert advise(game.view(), "montecarlo").caveat is None


def test_bad_input_is_refused():
    with pytest.raises(IllegalMoveError, match="not its turn"):
        advise(Game(seed=7).view((VIEW.seat + 1) % 4), "heuristic")
    with pytest.raises(OptionError, match="not from a Game"):
        advise(Game(seed=7), "heuristic")
    with pytest.raises(PlayerSpecError, match="random gives no win chances"):
        advise(VIEW, "heuristic", judge="random")
