import json
import signal
import subprocess
import sys
import time

import pytest

from mattazza_app import cli
from mattazza_env import evaluate, read_records

BOTS = """
print("loading")

def chatty(view, rng):
    print("thinking")
    return view.legal_cards[rng.integers(len(view.legal_cards))]

def cheat(view, rng):
    return view.unseen_cards[0]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["mattazza", "eval", *line.split(), *more])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    return run


def start(line):
    command = [sys.executable, "-m", "mattazza_app", "eval", *line.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_table_has_a_row_for_each_of_the_three_bots(run):
    code, out, err = run("heuristic --matches 4 --rules out_at=1 --seed 3")
    assert code == 0
    for opponent in ("random", "heuristic", "montecarlo"):
        result = evaluate("heuristic", opponent, matches=4, rules="out_at=1", seed=3)
        row = [opponent, f"{result.win_rate:.1%}", f"{result.interval[0]:.1%}", "to", f"{result.interval[1]:.1%}"]
        assert row in [line.split()[:5] for line in out.splitlines()]
        assert f"against {opponent}" in err


def test_a_bare_command_plays_fewer_matches_against_montecarlo(run, monkeypatch):
    monkeypatch.setattr("mattazza_app.commands.evaluate._DEFAULT_LIMITS", {"montecarlo": 4})
    monkeypatch.setattr("mattazza_app.commands.evaluate._DEFAULT_SECONDS", 10**6)
    code, out, err = run("heuristic --rules out_at=1")
    assert (code, "2,000, 2,000 and 4 matches" in out, "fewer" in err) == (0, True, False)
    assert f"{evaluate('heuristic', 'random', rules='out_at=1').win_rate:.1%}" in out
    assert "each: 8 matches" in run("heuristic --rules out_at=1 --matches 8")[1]


def test_a_bare_command_that_runs_out_of_time_says_so_and_its_results_can_be_repeated(run, monkeypatch):
    monkeypatch.setattr("mattazza_app.commands.evaluate._DEFAULT_SECONDS", 1e-9)
    code, out, err = run("random --rules out_at=1 --json")
    assert (code, "fewer matches than usual" in err) == (0, True)
    assert out == run("random --rules out_at=1 --json --matches 4")[1]


def test_json_from_a_fresh_process_with_workers_is_clean_and_equals_the_function():
    out, err = start("bots.py:chatty --against random --matches 6 --seed 5 --workers 2 --json").communicate()
    assert json.loads(out) == [evaluate("bots.py:chatty", "random", matches=8, seed=5, workers=1).to_dict()]
    assert "loading" in err
    assert "thinking" in err


def test_replaced_cards_are_in_the_table_and_the_json(run):
    line = "bots.py:cheat --against random --matches 4 --on-illegal replace"
    (result,) = json.loads(run(line, "--json")[1])
    assert result["player_illegal_cards"] > result["opponent_illegal_cards"] == 0
    code, out, _ = run(line)
    assert (code, f" {result['player_illegal_cards']} / 0" in out) == (0, True)


def test_every_spec_is_checked_before_any_match(run):
    code, out, err = run("random --against random --against heuristc")
    assert (code, out) == (1, "")
    assert err.startswith("error: unknown player 'heuristc' (did you mean heuristic?)")


def test_a_fault_exits_with_one_message_and_keeps_the_finished_results(run):
    code, out, err = run("random --against random --against bots.py:cheat --matches 4 --seed 7 --json")
    assert code == 1
    assert [result["against"] for result in json.loads(out)] == ["random"]
    assert err.count("error:") == 1
    assert all(part in err for part in ("bots.py:cheat played an illegal card", "View.from_position(", "seed=7"))


def test_record_writes_every_opponent_and_replaces_a_file_only_when_asked(run, folder):
    line = "random --against random --against heuristic --matches 4 --record out.txt"
    (folder / "out.txt").write_text("precious")
    code, _, err = run(line)
    assert (code, (folder / "out.txt").read_text()) == (1, "precious")
    assert "already exists" in err
    assert run(line, "--overwrite")[0] == 0
    assert [record.players.count("heuristic") for record in read_records("out.txt")] == [0] * 4 + [3] * 4


def test_a_record_that_cannot_be_written_is_refused_before_any_match(run):
    code, _, err = run("random --record absent/out.txt")
    assert code == 1
    assert err.startswith("error: cannot write absent/out.txt")


def test_a_floating_name_is_reported_with_the_numbered_one(run):
    assert "Here novice is novice-1." in run("novice --against random --matches 4 --rules out_at=1")[1]


def test_a_line_up_prints_every_seat_and_needs_three_opponents(run):
    code, out, _ = run("casual --against random --against heuristic --against casual --line-up --matches 8")
    result = evaluate("casual", ("random", "heuristic", "casual"), matches=8)
    rows = [line.split()[:2] for line in out.splitlines() if "% to" in line]
    assert (code, rows) == (0, [[seat.player, f"{seat.win_rate:.1%}"] for seat in result.seats])
    assert "three times" in run("casual --against random --line-up")[2]


def test_names_stay_text(run, folder):
    (folder / "[red]\x1b[2J.py").write_text(BOTS)
    code, out, _ = run("random --matches 4 --against", "[red]\x1b[2J.py:chatty")
    assert code == 0
    assert "[red]\\x1b[2J" in out
    assert "\x1b" not in out


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_the_threads_and_reports_the_finished_opponents():
    with start("random --against random --against montecarlo:64 --matches 2000 --workers 2 --json") as process:
        try:
            assert any("against montecarlo" in line for line in process.stderr)
            time.sleep(1)  # for the threads to start
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 130
    assert [result["against"] for result in json.loads(out)] == ["random"]
    assert "Traceback" not in err
