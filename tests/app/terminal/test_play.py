import os
import re
import select
import shlex
import subprocess
import sys
import time
from unittest import mock

import pytest

from mattazza_app.table.saves import saved_matches
from mattazza_app.table.table import Table
from mattazza_env import Card, Game, MattazzaError, advise, load_player
from typing_user import run, run_over_a_pipe, typing

BOTS = ("--against", "heuristic", "--coach", "montecarlo:128")
# Seat 0 holds 4C 5C KC 4H 6H AH 4S JS AS 3S, and must follow hearts. By its lowest cards it goes out in round 1.
SHORT = (*BOTS, "--seed", 2, "--rules", "out_at=1")
WINNING_SEED, EARLY_EXIT_SEED = 1, 1
JUNK = ["xyzzy", "0", "99", "-1", "10h", "7h 6h", "\x1b[2J", "[bold]", "²", "9" * 5000, "♠"]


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
        assert "Best card: " in (yield "hint")
        assert "You AH -> You take it: 6 penalty points" in (yield "ah")
        assert "trick 1 of 10" in (yield "undo")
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

    shown = run("play", *SHORT, script=begin())
    assert "mattazza play --resume" in shown and own_cards() == ["4H"]
    shown += run_over_a_pipe("play", "--resume", *BOTS[2:], script=finish(), PYTHONIOENCODING="ascii")
    assert "\x1b" not in shown and saves()[0].record.winners == (2, 3)


@pytest.mark.parametrize(("seat", "rules"), [(1, "out_at=2"), (3, "romagna,out_at=1")])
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


def test_the_review_of_a_match_faults_no_hint_of_a_coach_that_gives_no_win_chances():
    def script():
        screen = yield
        while prompt(screen).startswith("Your card"):
            screen = yield re.search(r"(?:would play |^)([2-7JQKA][CDHS])", (yield "hint"), re.MULTILINE)[1]
        while not prompt(screen).startswith("review"):
            screen = yield "skip"
        assert "no clear mistake" in (yield "review")

    with (
        mock.patch("mattazza_env.coach.advice.installed_ladder", list),
        mock.patch("mattazza_env.coach.advice.QUICK_JUDGE", "montecarlo:32"),
    ):
        shown = run("play", *BOTS[:2], "--seed", 2, "--rules", "out_at=1", "--coach", "random", script=script())
    assert "mattazza review --player random" in shown


def test_a_coach_that_fails_does_not_end_the_match(tmp_path):
    (tmp_path / "bad_coach.py").write_text("def bot(view, rng):\n    raise KeyError\n")
    shown = run(
        "play", *BOTS[:2], "--seed", 2, "--coach", f"{tmp_path / 'bad_coach.py'}:bot", script=typing("hint", "6h")
    )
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


def test_a_first_match_is_against_the_easiest_rung_and_a_win_leads_to_the_next():
    def script():
        screen = yield
        assert "played by random" in screen and "Your record" not in screen
        screen = yield from first_cards(screen)
        assert "1 won, 0 lost against random" in screen and re.search("Suggested next +casual", screen)
        assert "played by casual" in (yield "again")

    run("play", "--rules", "out_at=1", "--seed", WINNING_SEED, script=script())
    shown = run("play")
    assert "1 won, 0 lost against random" in shown and "played by casual" in shown


def test_a_finished_match_is_listed_with_the_command_that_reviews_it():
    def script():
        yield from first_cards((yield))

    run("play", "--rules", "out_at=1", "--seed", WINNING_SEED, script=script())
    shown = run("play", "--list")
    id = re.search(r"Won against random\. Id (\S+)", shown)[1]
    command = re.search("To review one: mattazza (.*)", shown)[1].replace("ID.txt", f"{id}.txt")
    assert "You won." in run(*shlex.split(command), "--player", "montecarlo:2")


def test_a_match_that_you_are_out_of_is_lost_before_it_ends():
    def script():
        yield from first_cards((yield))

    assert "You are out, so you lost it" in run("play", *SHORT, script=script())
    shown = run("play", "--list")
    assert "Lost: you are out." in shown and "0 won, 1 lost against heuristic" in shown


def test_undo_asks_before_it_discards_rounds_that_were_watched():
    def script():
        screen = yield
        while "You are out" not in screen:
            screen = yield "1"
        assert "watch (Enter)" in (yield "watch")
        assert "discards the 1 round since" in (yield "undo")
        assert "watch (Enter)" in (yield "")
        yield "undo"
        assert prompt((yield "yes")).startswith("Your card")

    run("play", *BOTS, "--seed", EARLY_EXIT_SEED, "--rules", "out_at=2", script=script())


def test_a_hint_has_its_sentence_the_best_card_and_a_labelled_table_and_warns_of_strange_rules_once():
    def script():
        yield
        first, second = (yield "hint"), (yield "hint")
        hint = advise(Table.reopen(next(saved_matches()).id, load_player).position.view, "search:16:novice-1")
        assert first.split("\n")[1:3] == [hint.reason, mock.ANY] and f"Best card: {hint.best}." in first
        for row in hint.explanation.rows:
            assert re.search(f"{' +'.join(row.texts)} +{row.better} is better", first)
        assert all("is better" in line for line in first.splitlines() if "%" in line)
        assert hint.caveat in first and hint.caveat not in second

    run("play", *BOTS[:2], "--seed", 2, "--rules", "out_at=6", "--coach", "search:16:novice-1", script=script())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resume"], "no unfinished match"),
        (["--resume", "--seed", 0], "keeps its seed"),
        (["--list", "--against", "random"], "--against does not go with --list"),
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
