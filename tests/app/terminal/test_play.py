import os
import re
import select
import subprocess
import sys
import time

import pytest

from mattazza_app.table.saves import saved_matches
from mattazza_app.table.table import Table
from mattazza_app.terminal.play import lobby
from mattazza_env import Card, Game, MattazzaError, Rules, load_player
from typing_user import run, run_over_a_pipe, typing

BOTS = ("--against", "heuristic", "--coach", "heuristic")
# Seat 0 holds 4C 5C KC 4H 6H AH 4S JS AS 3S, and must follow hearts. By its lowest cards it goes out in round 1.
SHORT = (*BOTS, "--seed", 2, "--rules", "out_at=1")
JUNK = ["xyzzy", "0", "99", "-1", "10h", "7h 6h", "\x1b[2J", "[bold]", "²", "9" * 5000, "♠"]


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MATTAZZA_DATA_DIR", str(tmp_path / "data"))


def saves():
    return [saved.save for saved in saved_matches()]


def own_cards():
    (save,) = saves()
    return [str(card) for round in save.record.all_rounds for seat, card in round.plays if seat == save.seat]


def prompt(screen):
    return screen.rpartition("\n")[2]


def first_cards(screen):
    """Plays card 1 for as long as a card is asked for."""
    while prompt(screen).startswith("Your card"):
        screen = yield "1"
    return screen


def test_a_whole_match_over_a_pipe_with_a_hint_an_undo_a_resume_an_elimination_and_the_review():
    def begin():
        screen = yield
        assert "4H  6H  AH" in screen
        assert "heuristic would play 6H" in (yield "hint")
        assert "You AH -> You take it: 6 penalty points" in (yield "ah")
        assert "trick 1 of 10" in (yield "undo")
        assert "is not a card" in (yield "4♥")  # as this terminal knows no UTF-8
        assert "You 4H -> Right takes it" in (yield "4h")
        yield "quit"

    def finish():
        screen = yield
        assert "trick 2 of 10" in screen
        screen = yield from first_cards(screen)
        assert re.search(r"You took the most penalty points \(\d+\) and get a game point. You are out.", screen)
        screen = yield "watch"
        assert screen.count(" it: ") == 13 and "Across and Right win the match." in screen
        screen = yield "review"
        assert "You lost." in screen and "Mistake 1: round 1" in screen and "100% |" in screen
        yield "quit"

    shown = run_over_a_pipe("play", *SHORT, script=begin(), PYTHONIOENCODING="ascii")
    assert "mattazza play --resume" in shown and own_cards() == ["4H"]
    shown += run_over_a_pipe("play", "--resume", script=finish(), PYTHONIOENCODING="ascii")
    assert "\x1b" not in shown and saves()[0].record.winners == (2, 3)


@pytest.mark.parametrize("seat", range(4))
@pytest.mark.parametrize("rules", ["out_at=2", "romagna,out_at=1"])
def test_several_matches_in_a_row_survive_junk_and_the_end_of_input(seat, rules):
    def script():
        screen = yield
        for match in range(3):
            while not prompt(screen).startswith("review"):
                asked = prompt(screen)
                assert prompt((yield JUNK[len(screen) % len(JUNK)])) == asked
                screen = yield "1" if asked.startswith("Your card") else "skip" if match % 2 else ""
            screen = yield "again"

    shown = run("play", *BOTS, "--seat", seat, "--seed", 10, "--rules", rules, script=script())
    assert "\x1b" not in shown and max(map(len, shown.splitlines())) < 300
    records = sorted((save.record for save in saves()), key=lambda record: record.seed)
    assert [(record.seed, record.is_over) for record in records] == [(10, True), (11, True), (12, True), (13, False)]
    assert {save.seat for save in saves()} == {seat}
    assert len(re.findall("wins? the match|Nobody wins", shown)) == 3
    verdicts = re.findall("(?:took no trick|most penalty points \\()", shown)
    assert len(verdicts) == sum(len(record.rounds) for record in records)


@pytest.mark.parametrize("typed", ["ah", "AH", " A♥ ", "a♥\ufe0f", "a h", "3", "[3]"])
def test_a_card_is_typed_by_name_or_by_number(typed):
    run("play", *SHORT, script=typing(typed))
    assert own_cards() == ["AH"]


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("as", "You must follow hearts: play 4H, 6H or AH."),
        ("2d", "You do not hold 2D"),
        ("jh", "Left already played JH, in trick 1."),
        ("6", "Add the suit (6h), or type a number from 1 to 3."),
        ("a", "Add the suit (ah)"),
        ("", "Type a card, such as 4h"),
        ("9s", "the pack has no 8, 9 or 10"),
        ("undo", "There is nothing to undo"),
        ("skip", "only once you are out"),
        ("help", "take back your last choice"),
        ("cards", "5H 7H 2H 3H"),
    ],
)
def test_anything_else_is_explained_and_plays_nothing(typed, reason):
    assert reason in run("play", *SHORT, script=typing(typed))
    assert own_cards() == []


def test_a_number_that_is_also_a_rank_means_the_menu_and_says_so():
    shown = run("play", *SHORT, script=typing("4h", "3"))
    assert "[3] is KC. If you meant 3S, undo and type 3s." in shown and own_cards() == ["4H", "KC"]


def test_the_hidden_hands_are_never_shown():
    shown = run("play", *SHORT, script=typing("hint")).partition("Round 1. ")[2]
    hidden = Game("out_at=1", 2).hands[1:]
    assert set(map(Card, re.findall(r"\b[2-7JQKA][CDHS]\b", shown))) & set().union(*hidden) == set(
        map(Card, ["JH", "QH", "KH"])
    )


def test_going_out_can_be_undone():
    def script():
        screen = yield from first_cards((yield))
        assert "You are out" in screen
        assert prompt((yield "undo")).startswith("Your card")

    run("play", *SHORT, script=script())
    assert saves()[0].record.game_points == (0, 0, 0, 0)


def test_a_coach_that_fails_does_not_end_the_match(tmp_path):
    (tmp_path / "bad_coach.py").write_text("def bot(view, rng):\n    raise KeyError\n")
    shown = run("play", *SHORT, "--coach", f"{tmp_path / 'bad_coach.py'}:bot", script=typing("hint", "6h"))
    assert "There is no hint" in shown and own_cards() == ["6H"]


def test_ctrl_c_keeps_the_match():
    assert "--resume" in run("play", *SHORT, script=typing("6h", KeyboardInterrupt()))
    assert own_cards() == ["6H"]


def test_a_move_in_another_window_is_not_played_over():
    def script():
        yield
        Table.reopen(next(saved_matches()).id, load_player).play("AH")
        screen = yield "4h"
        assert "moved on" in screen and "trick 2 of 10" in screen

    run("play", *SHORT, script=script())
    assert own_cards() == ["AH"]


def test_a_full_disk_is_reported_and_play_goes_on_once_there_is_room(monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    def script():
        yield
        with monkeypatch.context() as patch:
            patch.setattr("os.fsync", fail)
            assert "No space left" in (yield "ah")
        yield "retry"
        yield "6h"

    run("play", *SHORT, script=script())
    assert own_cards() == ["6H"]


def test_a_match_against_a_file_resumes_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "lowest_bot.py").write_text("def bot(view, rng):\n    return view.legal_cards[0]\n")
    monkeypatch.chdir(tmp_path)
    shown = run("play", "--against", "lowest_bot.py:bot", "--against", "random", "--against", "heuristic", "--seat", 2)
    assert "lowest_bot.py:bot, Across is random and Right is heuristic" in shown
    monkeypatch.chdir(tmp_path / "data")
    run("play", "--resume", script=typing("yes", "1", "1"))
    assert len(own_cards()) == 2 and saves()[0].record.players[:3] == ("random", "heuristic", "You")


@pytest.mark.parametrize(("names", "expected"), [(["novice", "champion"], "champion"), (["novice"], "novice")])
def test_the_default_opponent_is_the_strongest(monkeypatch, names, expected):
    monkeypatch.setattr("mattazza_env.specs.loading.player_names", lambda: ["random", "montecarlo", *names])
    assert [bot and bot.name for bot in lobby.Setup.of([], 1, Rules(), None).bots] == [
        expected,
        None,
        expected,
        expected,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resume"], "no unfinished match"),
        (["--resume", "--seed", 1], "keeps its seed"),
        (["--against", "heuristc"], "did you mean heuristic"),
        (["--against", "random", "--against", "random"], "once, or three times"),
        (["--against", "random", "--coach", "nobody"], "unknown player 'nobody'"),
        (["--against", "random", "--rules", "poker"], "unknown rules"),
        (["--against", "random", "--seed", -1], "seed must be"),
    ],
)
def test_bad_options_are_refused_before_a_match_is_saved(arguments, message):
    with pytest.raises(MattazzaError, match=message):
        run("play", *arguments)
    assert saves() == []


def test_a_terminal_gets_suit_symbols_and_colour():
    pytest.importorskip("termios")
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "PYTHONUTF8": "1"}
    environment.pop("NO_COLOR", None)
    command = [sys.executable, "-m", "mattazza_app", "play", *map(str, SHORT), "--pace", "0"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment)

    def read_until(text):
        seen, deadline = b"", time.monotonic() + 120
        while text not in seen:
            assert time.monotonic() < deadline, seen
            if select.select([ours], [], [], 0.1)[0]:
                seen += os.read(ours, 1 << 16)
        return seen.decode()

    try:
        assert "31mA♥" in read_until(b"Your card> ")
        os.write(ours, "A♥\nquit\n".encode())
        read_until(b"--resume")
        assert process.wait(60) == 0 and own_cards() == ["AH"]
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
