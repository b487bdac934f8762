"""A spec is identified by its weights and code, and a job plays those that it started with on every worker."""

import importlib
import os
import shutil
import sys

import pytest

from mattazza_checkpoints import shipped_policies
from mattazza_env import PlayerError, Rules, evaluate
from mattazza_env.evaluation.evaluate import evaluate_each
from mattazza_env.specs import plugins
from mattazza_env.specs.identity import LoadedPlayer, identify
from places import STORED

TRAP = "raise SystemExit('this ran')\n"
BOT = "import choices\ndef play(view, rng):\n    return choices.pick(view.legal_cards)\n"
LAZY_BOT = "def play(view, rng):\n    from choices import pick\n    return pick(view.legal_cards)\n"
LOCKED = "import threading\nlock = threading.Lock()\ndef play(view, rng):\n    assert lock\n"
QUICK = {"matches": 16, "rules": "out_at=2"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(STORED / "run-1-ppo", tmp_path / "runs/mine")
    (tmp_path / "kit").mkdir()
    for name in ("traps.py", "kit/__init__.py", "kit/bots.py"):
        (tmp_path / name).write_text(TRAP)
    (tmp_path / "choices.py").write_text("pick = min\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_imported", {})
    monkeypatch.setattr(plugins, "_imported_by_user", set())
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path.resolve()
    for name in ("my_bot", "choices"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("typed", "spec", "absolute", "runs_code"),
    [
        ("heuristic", "heuristic", "heuristic", False),
        ("montecarlo:8", "montecarlo:8", "montecarlo:8", False),
        ("search:4:novice", "search:4:novice-1", "search:4:novice-1", False),
        ("./runs/mine/", "./runs/mine/", "HERE/runs/mine", False),
        ("search:traps:low", "search:traps:low", "search:HERE/traps.py:low", True),
        ("kit.bots:low", "kit.bots:low", "kit.bots:low", True),
        ("traps.py:Net@runs/mine", "traps.py:Net@runs/mine", "HERE/traps.py:Net@HERE/runs/mine", True),
    ],
)
def test_a_spec_is_identified_without_running_anything(folder, typed, spec, absolute, runs_code):
    identity = identify(typed)
    assert (identity.spec, identity.runs_code) == (spec, runs_code)
    assert identity.absolute().spec.replace(os.sep, "/") == absolute.replace("HERE", folder.as_posix())
    assert (identity.sha256 is None) == (typed in ("heuristic", "montecarlo:8"))
    assert identify(identity.absolute().spec).is_same_player(identity)


def test_master_is_a_search_on_the_numbered_champion():
    assert identify("master") == identify(f"search:{shipped_policies()['champion'].stem}")


@pytest.mark.parametrize("spec", ["my_bot.py:play", "my_bot:play"])
@pytest.mark.parametrize("statement", ["import a", "def f():\n from a import b", "from loose.a import b"])
def test_a_hash_covers_the_users_modules_at_any_depth(folder, spec, statement):
    (folder / "loose").mkdir()
    (folder / "my_bot.py").write_text(f"import json, numpy, mattazza_env\n{statement}\n")
    (folder / "a.py").write_text("import my_bot\nfrom kit import bots\n")
    (folder / "loose/a.py").write_text("import kit.bots\n")
    (folder / "kit/bots.py").write_text("from . import deep\n")
    (folder / "kit/deep.py").write_text(TRAP)
    before = identify(spec)
    (folder / "traps.py").write_text("# nothing imports this")
    assert identify(spec) == before
    (folder / "kit/deep.py").write_text(TRAP * 2)
    assert not identify(spec).is_same_player(before)


def score(spec, workers):
    return evaluate(spec, "casual", workers=workers, **QUICK).player_game_points


def expected(pick):
    return score(lambda view, rng: pick(view.legal_cards), 1)


@pytest.mark.parametrize(("spec", "code"), [("my_bot.py:play", BOT), ("my_bot:play", BOT), ("my_bot:play", LAZY_BOT)])
def test_after_an_edit_to_a_helper_every_worker_plays_the_new_code(folder, spec, code):
    (folder / "my_bot.py").write_text(code)
    assert score(spec, 1) == score(spec, 2) == expected(min)
    (folder / "choices.py").write_text("pick = max\n")
    assert score(spec, 1) == score(spec, 2) == expected(max) != expected(min)


def test_every_worker_plays_a_module_as_it_is_after_a_reload_and_a_patch(folder):
    (folder / "my_bot.py").write_text(BOT)
    assert score("my_bot:play", 2) == expected(min)
    (folder / "my_bot.py").write_text("import functools\npick = min\n@functools.cache\ndef get(): return pick\n")
    with (folder / "my_bot.py").open("a") as file:
        file.write("def play(view, rng):\n    return get()(view.legal_cards)\n")
    importlib.reload(sys.modules["my_bot"]).pick = max
    assert score("my_bot:play", 2) == score("my_bot:play", 1) == expected(max)


@pytest.mark.parametrize("spec", ["my_bot.py:play", "my_bot:play"])
def test_a_notebook_that_has_imported_the_bot_plays_each_edit_whether_or_not_it_reloads(folder, monkeypatch, spec):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.syspath_prepend(folder)
    (folder / "my_bot.py").write_text("from choices import pick\nplay = lambda view, rng: pick(view.legal_cards)\n")
    importlib.import_module("my_bot")
    for edit, (pick, reloads) in enumerate([(max, False), (min, True), (max, False), (min, False)], 1):
        (folder / "choices.py").write_text(f"pick = {pick.__name__}{' ' * edit}\n")
        if reloads:
            importlib.reload(sys.modules["choices"])
        assert score(spec, 1) == expected(pick)


@pytest.mark.parametrize("code", [LAZY_BOT, BOT.replace("def play(view, rng):\n", LOCKED)], ids=["lazy", "locked"])
def test_a_helper_that_is_changed_in_memory_plays_so_on_any_workers(folder, monkeypatch, code):
    monkeypatch.syspath_prepend(folder)
    (folder / "my_bot.py").write_text(code)
    importlib.import_module("choices").pick = max
    assert score("my_bot.py:play", 2) == expected(max)


def test_a_file_reads_its_weights_and_its_environment_again_for_each_job(folder, monkeypatch):
    code = "import os\npick = eval(open('w').read())\n"
    code += "play = lambda v, _: (min if 'SHY' in os.environ else pick)(v.legal_cards)"
    (folder / "my_bot.py").write_text(code)
    (folder / "w").write_text("min")
    with monkeypatch.context() as shy:
        shy.setenv("SHY", "1")
        assert score("my_bot.py:play", 2) == expected(min)
    (folder / "w").write_text("max")
    assert score("my_bot.py:play", 2) == expected(max)


def test_a_job_keeps_its_weights_and_code_when_the_files_change_meanwhile(folder):
    (folder / "my_bot.py").write_text(BOT)

    def change(result):
        shutil.copy(STORED / "run-1-mmd/best.safetensors", "runs/mine")
        (folder / "choices.py").write_text("pick = max\n")

    first, second = evaluate_each("my_bot.py:play", ["runs/mine"] * 2, workers=2, on_result=change, **QUICK)
    assert first == second
    assert first.opponent_identity != identify("runs/mine")


def test_a_bot_that_cannot_be_pickled_loads_again_in_each_worker_unless_it_has_changed(folder):
    (folder / "my_bot.py").write_text(BOT.replace("def play(view, rng):\n", LOCKED))
    loaded = LoadedPlayer.load("my_bot.py:play", Rules())
    assert score(loaded, 2) == expected(min)
    (folder / "choices.py").write_text("pick = max\n")
    with pytest.raises(PlayerError, match="has changed since these matches began"):
        score(loaded, 2)
