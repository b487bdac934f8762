import os
import re
import shutil

import pytest

from mattazza_app.table.records import last_played
from mattazza_app.table.saves import saved_matches
from mattazza_env import MattazzaError
from places import STORED
from typing_user import run, typing

GAME = ("--seed", 2, "--coach", "heuristic")
LOWEST = "open(__file__ + '.ran', 'w').close()\ndef lowest(view, rng):\n    return view.legal_cards[0]\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "run-1-ppo", "runs/mine")
    return tmp_path


def begin(spec):
    run("play", "--against", spec, *GAME)
    return next(saved_matches())


def path(saved):
    return f"{os.environ['MATTAZZA_DATA_DIR']}/matches/{saved.id}.txt"


def moves_since(saved):
    return next(each for each in saved_matches() if each.id == saved.id).save.version - saved.save.version


def test_a_search_on_a_run_resumes_from_another_folder_with_no_question(monkeypatch):
    saved = begin("search:2:runs/mine")
    monkeypatch.chdir("data")
    assert "played by search:2:runs/mine" in run("play", "--resume", script=typing("1"))
    assert moves_since(saved) == 1


def test_a_match_against_an_earlier_champion_resumes_against_it_with_no_question(ship_a_champion):
    saved = begin("champion")
    ship_a_champion()
    assert f"played by {saved.save.bots[1].spec}." in run("play", "--resume", script=typing("1"))
    assert moves_since(saved) == 1
    assert next(saved_matches()).save.bots[1].identity.sha256 == saved.save.bots[1].identity.sha256


def test_a_saved_matchs_code_runs_only_on_a_yes_or_when_it_is_named(home):
    (home / "my_bots.py").write_text(LOWEST)
    saved, ran = begin("my_bots.py:lowest"), home / "my_bots.py.ran"
    ran.unlink()
    (home / "my_bots.py").write_text(f"{LOWEST}# edited\n")
    assert "my_bots.py:lowest" in run("play", "--list")
    shown = run("play", "--resume", script=typing("", "1", "quit"))
    assert f"runs the code of {home.resolve() / 'my_bots.py'}:lowest" in shown and "has changed" in shown
    assert not ran.exists() and moves_since(saved) == 0
    run("play", "--resume", script=typing("yes", "1"))
    run("play", "--resume", "--against", "my_bots.py:lowest", script=typing("1"))
    assert ran.exists() and moves_since(saved) == 2


def test_a_retrained_run_takes_the_seat_on_a_yes_and_is_then_the_opponent():
    saved = begin("runs/mine")
    shutil.copy(STORED / "run-1-mmd" / "best.safetensors", "runs/mine")
    assert "mine has changed since this match was saved" in run("play", "--resume", script=typing("y", "1"))
    assert "changed" not in run("play", "--resume", script=typing("1"))
    assert moves_since(saved) == 2


def test_a_moved_run_blocks_no_other_match_and_goes_on_once_it_is_found():
    other, moved = begin("random"), begin("runs/mine")
    os.rename("runs/mine", "runs/kept")  # noqa: PTH104
    with pytest.raises(MattazzaError, match=re.escape(f"--match {moved.id} --against {moved.bots[1].spec}")):
        run("play", "--resume")
    with pytest.raises(MattazzaError, match="no unfinished match '7'"):
        run("play", "--match", 7)
    run("play", "--match", 2, script=typing("1"))
    assert (moves_since(other), moves_since(moved)) == (1, 0)
    with pytest.raises(MattazzaError, match="no such file or folder"):
        run("play", "--match", 2)
    assert "another player" not in run("play", "--match", moved.id, "--against", "runs/kept", script=typing("1"))
    run("play", "--resume", script=typing("1"))
    assert moves_since(moved) == 2
    assert "goes to another player, random" in run("play", "--resume", "--against", "random")


def test_opponents_of_one_name_are_told_apart_and_the_command_for_a_missing_one_names_them_all():
    for folder in ("ppo/seed0", "dqn/seed0"):
        shutil.copytree("runs/mine", folder)
    shown = run("play", "--against", "ppo/seed0", "--against", "dqn/seed0", "--against", "random", *GAME)
    assert "Left is ppo/seed0, Across is dqn/seed0 and Right is random" in shown
    shutil.rmtree("dqn")
    with pytest.raises(MattazzaError, match=r"--against \S+ppo/seed0 --against \S+dqn/seed0 --against random$"):
        run("play", "--resume")


def test_a_matchs_date_is_when_it_was_played_whatever_its_files_time():
    saved = begin("random")
    os.utime(path(saved), (0, 10**9))
    assert f"Played on {saved.id[:4]}-" in run("play", "--list")


def test_the_list_numbers_the_unfinished_matches_with_their_rules_and_names_a_damaged_one():
    assert "no unfinished match" in run("play", "--list")
    first, damaged, _ = begin("heuristic"), begin("random"), begin("random")
    os.truncate(path(damaged), 300)
    shown = run("play", "--list")
    assert "[2] Against heuristic, round 1. Standard rules, out at 5." in shown and "[3]" not in shown
    assert f"{damaged.id}.txt is damaged" in shown
    run("play", "--resume", "--match", 2, script=typing("1"))
    assert last_played().stem == first.id


def test_a_match_left_between_rounds_shows_the_last_sheet_and_undo_says_that_it_reopens_the_round():
    def until_out():
        screen = yield
        while "You are out" not in screen:
            screen = yield "1"

    run("play", "--against", "heuristic", "--seed", 2, "--rules", "out_at=1", script=until_out())
    shown = run("play", "--resume", script=typing("undo"))
    assert "You took the most penalty points" in shown and "Round 1 is open again" in shown
