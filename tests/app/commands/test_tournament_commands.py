"""`mattazza tournament`, `exploit` and `players`."""

import json
import subprocess
import sys

import pytest

import mattazza_checkpoints
from mattazza_app import cli
from mattazza_app.output.console import out as console
from mattazza_env import Endgame, evaluate
from mattazza_env.evaluation.tournament import tournament

BOTS = """
from pathlib import Path

print("loading")

def chatty(view, rng):
    print("thinking")
    return view.legal_cards[0]

def tired(view, rng):
    if Path("t/tournament.json").exists() and "win_rate" in Path("t/tournament.json").read_text():
        raise KeyError("tired")
    return view.legal_cards[0]
"""
QUICK = "--matches 8 --rules out_at=1 --workers 1"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("warnings.showwarning", None)  # `main` replaces it; this puts it back afterwards
    monkeypatch.setattr(console, "_width", 80)
    (tmp_path / "bots.py").write_text(BOTS)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["mattazza", *line.split(), *more])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code, *capsys.readouterr()

    return run


def test_tournament_json_is_clean_and_equals_the_function_and_the_saved_file(run, tmp_path):
    code, out, err = run(f"tournament random bots.py:chatty --limit bots.py:chatty=4 --json --out t {QUICK}")
    results = tournament(["random", "bots.py:chatty"], limits={"bots.py:chatty": 4}, matches=8, rules="out_at=1")
    assert (code, json.loads(out)) == (0, results.to_dict())
    assert (tmp_path / "t/tournament.json").read_text() == out
    assert all(word in err for word in ("loading", "thinking", "tournament.png"))


def test_the_tables_show_every_figure_in_a_narrow_terminal_and_names_stay_text(run, tmp_path, monkeypatch):
    monkeypatch.setattr(console, "_width", 60)
    (tmp_path / "[red]\x1b.py").write_text(BOTS)
    players = ["random", "montecarlo:1", "[red]\x1b.py:chatty"]
    code, out, _ = run(f"tournament {QUICK}", *players)
    results = tournament(players, matches=8, rules="out_at=1")
    assert (code, "\x1b" in out, "[red]\\x1b.py:chatty" in out) == (0, False, True)
    for rank, player in enumerate(results.players, 1):
        rows = [line.split() for line in out.splitlines() if line.split()[:1] == [str(rank)]]
        rates = [f"{results.result(player, other).win_rate:.1%}" for other in results.players if other != player]
        assert [word for row in rows for word in row if word.endswith("%")] == rates
        assert player == "heuristic" or f"{results.ratings[rank - 1].rating:+.0f}" in rows[0]


def test_a_late_fault_exits_with_one_message_and_prints_what_was_finished(run):
    code, out, err = run(f"tournament random bots.py:tired --out t {QUICK}")
    assert (code, err.count("error:")) == (1, 1)
    assert "bots.py:tired raised KeyError" in err
    assert all(words in out for words in ("anchor", "A cell has 8 matches", "not played", "stopped before"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tournament random --limit 40", "as in ismcts=40, not '40'"),
        ("tournament random --limit random=few", "not 'random=few'"),
        ("tournament random --limit random=4 --limit random=8", "random has two limits"),
        ("tournament heuristic", "needs a player besides heuristic"),
        ("exploit heuristc", "did you mean heuristic"),
        ("exploit random --endgames --out run --resume", "cannot use --out or --resume"),
        ("exploit random --endgames --rules romagna", "has the default rules"),
        ("exploit random --decisions 1.5", "decisions must be a whole number"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_exploit_prints_json_and_on_resuming_the_same_figures_for_people(run):
    code, out, err = run(f"exploit bots.py:chatty --decisions 1e0 --seed 4 --attacker trained --json {QUICK}")
    found = json.loads(out)
    assert (code, found["target"], found["seed"], found["matches"]) == (0, "bots.py:chatty", 4, 8)
    assert "thinking" in err
    code, out, _ = run("exploit bots.py:chatty --resume")
    rows = [line.split() for line in out.splitlines()]
    low, high = found["gain_interval"]
    assert [f"{100 * found['gain']:+.1f}", f"({100 * low:+.1f}", "to", f"{100 * high:+.1f})"] in [
        row[-4:] for row in rows
    ]
    assert (code, low < 0, "no clear way to exploit" in out) == (0, True, True)


def test_exploit_with_endgames_gives_only_nash_conv_and_makes_no_folder(run, tmp_path, monkeypatch):
    first = Endgame.suite()[:1]
    monkeypatch.setattr(Endgame, "suite", lambda: first)
    code, out, _ = run("exploit sample:novice --endgames --json")
    assert (code, json.loads(out)["nash_conv"]) == (0, first[0].nash_conv("sample:novice"))
    assert f"{100 * first[0].nash_conv('heuristic'):.2f} percentage points" in run("exploit heuristic --endgames")[1]
    assert not (tmp_path / "runs").exists()


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """A package that ships `champion-9` and `champion-10` alone."""
    monkeypatch.setattr(mattazza_checkpoints, "_FOLDER", tmp_path)
    result = evaluate("heuristic", "random", matches=8, rules="out_at=1").to_dict()
    notes = {"summary": "[b]Good", "decisions": 1200, "core_minutes": 270.0, "hardware": "a VM", "results": [result]}
    for name in ("champion-9", "champion-10"):
        (tmp_path / f"{name}.safetensors").touch()
        (tmp_path / f"{name}.toml").write_text("seed = 17\nwidth = 80\n")
        (tmp_path / f"{name}.json").write_text(json.dumps({"version": 1, **notes}))
    (tmp_path / "champion-10.stage2.toml").write_text("seed = 18\n")
    return notes


def test_players_lists_the_rungs_that_exist_with_each_policys_provenance(run, shipped):
    ladder = json.loads(run("players --json")[1])["ladder"]
    assert [entry["spec"] for entry in ladder] == ["random", "casual", "heuristic", "champion", "master"]
    assert ladder[-2].items() >= shipped.items()
    assert [stage["recipe"] for stage in ladder[-2]["stages"]] == [{"seed": 17, "width": 80}, {"seed": 18}]
    code, out, _ = run("players")
    rate = f"{shipped['results'][0]['win_rate']:.1%}"
    assert code == 0
    for words in ("[b]Good", "width 80, seed 17, then 18", "1,200 decisions in 4.5 core-hours", rate, "out_at=1"):
        assert words in out
    assert "FILE.py" in out
    assert out.count("champion-10.stage2.toml --out runs/champion-10.stage2") == 1


def test_a_name_without_its_number_means_the_newest_policy(run, shipped):
    players = json.loads(run("players --json")[1])
    names = {entry["spec"]: entry["fixed_name"] for entry in players["ladder"] + players["others"] if "stages" in entry}
    assert names == {"champion": "champion-10", "champion-9": "champion-9", "champion-10": "champion-10"}


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize(
    ("text", "message"), [("{", "Expecting"), ('{"version": 1}', "no 'summary'"), ('{"version": 2}', "version 2")]
)
def test_unreadable_notes_bring_a_warning_and_the_policy_is_still_listed(run, shipped, tmp_path, text, message):
    (tmp_path / "champion-10.json").write_text(text)
    code, out, err = run("players")
    assert (code, "champion" in out) == (0, True)
    assert "champion-10.json" in err
    assert message in err


def test_players_describes_every_shipped_policy_without_loading_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mattazza_app", "players", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "torch" not in {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    players = json.loads(done.stdout)
    described = {entry["spec"] for entry in players["ladder"] + players["others"] if entry.get("results")}
    assert described == set(mattazza_checkpoints.shipped_policies())
