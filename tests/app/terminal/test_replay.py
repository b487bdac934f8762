import os
import re
import select
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from mattazza_app.cli import app
from mattazza_env import MattazzaError, Record, write_records
from recording import GOLDEN, played

MATCH, SEVERAL = GOLDEN / "match.txt", GOLDEN / "several.txt"
COMMAND = [sys.executable, "-m", "mattazza_app", "replay", str(MATCH)]


def replay(*arguments, keys=""):
    result = CliRunner().invoke(app, ["replay", *map(str, arguments)], input=keys, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def headings(output):
    return re.findall(r"Round (\d+)\. (?:Trick (\d+)|\w+ over)", output)


def test_over_a_pipe_every_deal_and_trick_is_printed():
    output = replay(MATCH)
    assert len(headings(output)) == 3 * 11 + 14
    assert "5C 6C 3C  7D JD 2D  7H 3H  5S 3S" in output and "cards" not in output
    assert "Seat 1 took no trick and gets a game point." in output
    assert output.endswith("End: seats 2 and 3 win in round 4.\n")


def test_a_seat_is_shown_no_other_hand():
    deal = replay(MATCH, "--seat", 1).split("\n\n")[0]
    assert " ".join(re.findall(r"\b\w[CDHS]\b", deal)) == "7C 5D 6H KH AH 2H 4S 6S 7S 2S"


def test_a_match_and_a_round_can_be_picked():
    output = replay(SEVERAL, "--match", 3, "--round", 2)
    assert headings(output) == [("2", "1"), ("2", "2"), ("2", "3"), ("2", "4"), ("2", "4")]
    assert output.endswith("On the table: 4D (seat 3), JD (seat 0), QD (seat 1)\nEnd: the record stops in round 2.\n")


def test_the_matches_can_be_listed():
    assert [line.partition("; ")[2] for line in replay(SEVERAL, "--list").splitlines()] == [
        "seats 0 and 1 win in round 3",
        *["the record stops in round 2"] * 2,
    ]


def test_steps_go_both_ways_ignore_junk_and_stop_at_the_end_of_input():
    output = replay(MATCH, "--step", keys=b"p\nt\njunk\xff\np\nr\nT\ne\nn\nR\ns\n")
    assert " ".join(map(".".join, headings(output))) == "1.1 1.1 1.2 1.1 2.1 1. 4. 4. 4.1 1.1"
    assert len(headings(replay(MATCH, "--step", keys="\nq\nn\n"))) == 2


def test_keys_go_from_match_to_match_past_a_bad_one_and_stop_at_both_ends(tmp_path):
    good = MATCH.read_text(encoding="utf-8")
    (file := tmp_path / "three.txt").write_text(f"{good}Mattazza record 1\nDealer: 7\n{good}", encoding="utf-8")
    screens = replay(file, "--step", "--round", 2, keys="M\nm\nn\nm\nr\nm\nr\nM\n").split("\nMatch ")[1:]
    assert [" ".join(re.match(r"(\d)\. (Round \d|It cannot)", screen).groups()) for screen in screens] == [
        "1 Round 2", "1 Round 2", "2 It cannot", "2 It cannot", "3 Round 1", "3 Round 2", "3 Round 2", "3 Round 3",
        "2 It cannot",
    ]  # fmt: skip
    assert f"line {good.count(chr(10)) + 2}: " in screens[3]
    assert [place for place, screen in enumerate(screens) if "so there is no match 4" in screen] == [6]


def test_names_stay_text(tmp_path):
    write_records(tmp_path / "names.txt", Record.from_game(played(1), ["\x1b[2J", "[red]:cat:", "a\nb", ""]))
    for output in (replay(tmp_path / "names.txt"), replay(tmp_path / "names.txt", "--list")):
        assert "\x1b" not in output and all(name in output for name in (r"\x1b[2J", "[red]:cat:", r"a\nb"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SEVERAL, "--match", 4], "holds 3 matches, so there is no match 4"),
        ([SEVERAL, "--match", 3, "--seat", 0], "only the hand of seat 1"),
        ([MATCH, "--round", 5], "--round must be a whole number from 1 to 4"),
        ([GOLDEN / "missing.txt"], "cannot read .*missing.txt"),
        ([os.devnull], "holds no match"),
        ([os.devnull, "--list"], "holds no match"),
        ([__file__], "line 1: a record starts with"),
    ],
)
def test_bad_input_is_one_error_that_names_the_cause(arguments, message):
    with pytest.raises(MattazzaError, match=message):
        replay(*arguments)


def test_a_pipe_that_takes_only_ascii_gets_the_whole_match():
    output = CliRunner(charset="ascii").invoke(app, ["replay", str(MATCH)], catch_exceptions=False).stdout_bytes
    assert rb"Caff\xe8" in output and b"End: seats 2 and 3 win" in output


def test_on_a_terminal_single_keys_step_and_quitting_restores_the_screen():
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", "PYTHONUTF8": "1"}
    process = subprocess.Popen(COMMAND, stdin=theirs, stdout=theirs, env=environment)

    def wait_for(text, then_a_key=True):
        seen, deadline = b"", time.monotonic() + 120
        while text not in seen or (then_a_key and termios.tcgetattr(theirs)[3] & termios.ICANON):
            assert time.monotonic() < deadline, seen
            if select.select([ours], [], [], 0.01)[0]:
                seen += os.read(ours, 1 << 16)

    try:
        wait_for(b"Round 1. ")
        for key, shown in ((b"\x1b[C", "K♦".encode()), (b"r", b"Round 2. "), (b"\x1b[D", b"Round over")):
            os.write(ours, key)
            wait_for(shown)
        os.write(ours, b"\x04")
        wait_for(b"\x1b[?1049l", then_a_key=False)
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
