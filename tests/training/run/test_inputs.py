"""A run plays the opponents that it started with, and runs only the code that the user has named."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
import torch

import nets
from mattazza_checkpoints import shipped_policies
from mattazza_env import read_records
from mattazza_env.specs.identity import identify
from mattazza_training import Policy, RunError, exploit, save_policy, train
from recording import GOLDEN
from tiny_runs import assert_same_run, contents, metrics_of, saved_state, tiny

BOT = """
from helper import PLACE

open("ran", "w").close()

def bot(view, rng):
    return view.legal_cards[PLACE]
"""
SHORT = {"rules": "out_at=1", "tables": 8}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(BOT)
    Path("helper.py").write_text("PLACE = 0\n")
    shutil.copy(nets.__file__, tmp_path)


def write_opponent(seed):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        save_policy(Policy(width=8, blocks=1, rules="out_at=1"), "rival.safetensors")


def test_floating_names_are_stored_as_numbered_ones():
    champion, novice = (shipped_policies()[name].stem for name in ("champion", "novice"))
    options = {"against": ["champion", "random"], "eval_against": "novice", "init": "novice"}
    train("run", decisions=1, tables=8, steps=1, workers=1, eval_matches=4, **options)
    config = saved_state(Path("run")).config
    assert (config.against, config.eval_against, config.init) == ((champion, "random"), novice, novice)
    assert metrics_of(Path("run"))[-1]["opponent_identity"] == {"spec": novice, "sha256": identify("novice").sha256}
    assert train("run", resume=True, **options).done == 1


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_checkpoint_that_changes_or_goes_makes_no_difference_even_across_a_resume(workers):
    run = tiny(against="rival.safetensors", eval_against="rival.safetensors", eval_every=100, workers=workers, **SHORT)
    write_opponent(1)
    train("unbroken", decisions=300, **run)
    train("run", decisions=100, progress=lambda status: write_opponent(2), **run)
    train("run", resume=True, decisions=200)
    Path("rival.safetensors").unlink()
    moved = Path("run").rename("moved")
    train(moved, resume=True, decisions=300)
    assert_same_run(moved, Path("unbroken"))
    assert metrics_of(moved)[-1] == metrics_of(Path("unbroken"))[-1]


@pytest.mark.parametrize("spec", ["sample:rival.safetensors", "sample:search:2:rival.safetensors"])
def test_the_checkpoint_inside_a_sampling_or_searching_opponent_is_kept_too(spec):
    write_opponent(1)
    original = identify(spec).sha256
    train("run", decisions=1, **tiny(against=spec, eval_against=spec, eval_matches=4, **SHORT))
    write_opponent(2)
    train("run", resume=True, decisions=50)
    assert metrics_of(Path("run"))[-1]["opponent_identity"] == {"spec": spec, "sha256": original}


def test_a_run_may_replace_the_run_that_is_its_opponent():
    train("run", decisions=1, **tiny(**SHORT))
    original = identify("run").sha256
    train("run", overwrite=True, decisions=1, **tiny(against="run", eval_against="run", seed=1, **SHORT))
    train("run", resume=True, decisions=100)
    assert metrics_of(Path("run"))[-1]["opponent_identity"] == {"spec": "run", "sha256": original}


def test_an_edit_to_a_bot_during_the_run_makes_no_difference():
    run = tiny(against="bot.py:bot", eval_against="bot.py:bot", decisions=100, eval_every=30, **SHORT)
    train("unbroken", **run)
    train("run", progress=lambda status: Path("helper.py").write_text("PLACE = -1\n"), **run)
    assert metrics_of(Path("run")) == metrics_of(Path("unbroken"))


@pytest.mark.parametrize(
    ("option", "spec", "file"),
    [
        ("against", "bot.py:bot", "helper.py"),
        ("eval_against", "bot.py:bot", "bot.py"),
        ("network", "nets.py:Net", "nets.py"),
    ],
)
def test_resuming_is_refused_after_code_has_changed(option, spec, file):
    train("run", decisions=1, **tiny(**SHORT | {option: spec}))
    before, code = contents(Path("run")), Path(file).read_text()
    Path(file).write_text(f"{code}PLACE = -1\n")
    with pytest.raises(RunError, match=f"{spec} changed after the run started"):
        train("run", resume=True, decisions=50, **{option: spec})
    assert contents(Path("run")) == before
    if option != "network":  # only an edit to the network's file can be accepted
        Path(file).write_text(code)
    assert train("run", resume=True, decisions=50, confirm=lambda doubt: True).decisions >= 50


def test_resuming_is_refused_after_the_starts_have_changed():
    shutil.copy(GOLDEN / "match.txt", starts := Path("starts.txt"))
    (record,) = read_records(starts)
    train("run", decisions=1, **tiny(starts=starts, rules=record.rules))
    starts.write_text(f"{starts.read_text('utf-8')}\n" * 2, "utf-8")
    with pytest.raises(RunError, match="the file of starts changed"):
        train("run", resume=True)


@pytest.mark.parametrize(
    ("option", "spec"), [("against", "bot.py:bot"), ("eval_against", "search:1:bot.py:bot"), ("network", "nets.py:Net")]
)
def test_code_that_only_the_folder_names_runs_only_if_the_user_agrees(option, spec):
    Path("nets.py").write_text(Path("nets.py").read_text() + "open('ran', 'w').close()\n")
    train("run", decisions=1, **tiny(**SHORT | {option: spec, "eval_matches": 4}))
    (received := Path("received")).mkdir()
    for name in ("run", "bot.py", "helper.py", "nets.py"):
        Path(name).rename(received / name)
    with contextlib.chdir(received):
        for arguments in ({"out": "run", "resume": True}, {"out": "again", "config": "run/config.toml"}):
            for confirm in (None, lambda doubt: False):
                with pytest.raises(RunError, match=f"executes the code of .* add --{option.replace('_', '-')} {spec}"):
                    train(**arguments, confirm=confirm)
        assert not Path("ran").exists()
        train("run", resume=True, **{option: spec})
        assert Path("ran").exists()


def test_the_config_of_a_run_that_came_without_its_state_runs_no_code_unasked():
    train("run", decisions=1, **tiny(**SHORT))
    Path("run/state.safetensors").unlink()
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace('"random"', '"sample:bot.py:bot"'))
    with pytest.raises(RunError, match=r"executes the code of bot\.py:bot"):
        train("again", config)
    assert not Path("ran").exists()
    assert train("again", config.rename("run/mine.toml")).eval_against == "sample:bot.py:bot"


def test_resuming_a_best_response_runs_no_network_that_its_command_does_not_name():
    options = {"decisions": 1, "matches": 4, "workers": 1, **SHORT}
    exploit("random", "run", network="nets.py:Matrix", attacker="trained", **options)
    with pytest.raises(RunError, match=r"executes the code of nets\.py:Matrix"):
        exploit("random", "run", resume=True)
    found = exploit("random", "run", resume=True, network="nets.py:Matrix", matches=4)
    assert json.loads(Path("run/exploit.json").read_text())["player"] == found.player == "nets.py:Matrix@run"
