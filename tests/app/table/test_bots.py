import shutil

import pytest

from mattazza_app.table.bots import Bot, distinct_names
from mattazza_app.table.saves import SavedMatch
from mattazza_checkpoints import shipped_policies
from mattazza_training import load_policy, save_policy
from places import STORED

TRAP = "raise SystemExit('this ran')\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    shutil.copytree(STORED / "run-1-ppo", home / "runs" / "mine")
    (home / "kit").mkdir()
    for name in ("my_bots.py", "kit/__init__.py", "kit/bots.py"):
        (home / name).write_text(TRAP)
    monkeypatch.chdir(home)
    return home


@pytest.mark.parametrize(
    ("typed", "name", "spec", "runs_code"),
    [
        ("heuristic", "heuristic", "heuristic", False),
        ("search:4:heuristic", "search:4:heuristic", "search:4:heuristic", False),
        ("montecarlo:8", "montecarlo:8", "montecarlo:8", False),
        ("novice", "novice", "novice-1", False),
        ("./runs/mine/", "mine", "HOME/runs/mine", False),
        ("runs/mine/latest.safetensors", "mine/latest", "HOME/runs/mine/latest.safetensors", False),
        ("search:16:runs/mine", "search:16:runs/mine", "search:16:HOME/runs/mine", False),
        ("my_bots.py:lowest", "my_bots.py:lowest", "HOME/my_bots.py:lowest", True),
        ("search:my_bots:lowest", "search:my_bots:lowest", "search:HOME/my_bots.py:lowest", True),
        ("search:٣:kit.bots:lowest", "search:٣:kit.bots:lowest", "search:٣:kit.bots:lowest", True),
        ("my_bots.py:Net@runs/mine", "my_bots.py:Net@runs/mine", "HOME/my_bots.py:Net@HOME/runs/mine", True),
    ],
)
def test_a_spec_is_resolved_without_running_anything(home, typed, name, spec, runs_code):
    bot = Bot.named(typed)
    assert (bot.name, bot.spec, bot.runs_code) == (name, spec.replace("HOME", str(home)), runs_code)
    assert (bot.identity.sha256 is None) == ("heuristic" in typed or "montecarlo" in typed)
    assert Bot.named(bot.spec).identity.sha256 == bot.identity.sha256


def test_master_is_a_search_on_the_numbered_champion():
    assert Bot.named("master").spec == f"search:{shipped_policies()['champion'].stem}"


def test_a_bot_is_its_weights_and_code_wherever_they_lie(home):
    specs = ["runs/mine", "search:16:runs/mine", "search:8:runs/mine", "my_bots.py:a", "my_bots.py:b", "kit.bots:c"]
    before = [Bot.named(spec) for spec in specs]
    assert len({bot.identity.sha256 for bot in before}) == len(specs)
    save_policy(load_policy("runs/mine"), "copy.safetensors", training={"note": "saved again"})
    assert Bot.named("copy.safetensors").plays_as(before[0])

    shutil.copy(STORED / "run-1-mmd" / "best.safetensors", "runs/mine")
    for name in ("my_bots.py", "kit/bots.py"):
        (home / name).write_text(TRAP * 2)
    assert all("has changed" in bot.warning(bot.as_it_is_now()) for bot in before)


@pytest.mark.parametrize(
    ("old", "spec"),
    [
        ("champion", "champion-1"),
        ("master", "search:champion-1"),
        ("search:8:novice", "search:8:novice-1"),
        ("my_bots.py:lowest", "HOME/my_bots.py:lowest"),
        ("/runs/champion", "/runs/champion"),
    ],
)
def test_a_save_of_format_1_means_the_players_of_its_day(home, old, spec):
    (path,) = (STORED / "matches-1").glob("*.txt")
    save = SavedMatch.parse(path.stem, path.read_bytes().replace(b"bot-0: heuristic", f"bot-0: {old}".encode()))
    assert save.bots[0].spec == spec.replace("HOME", str(home))
    assert save.bots[0].warning(save.bots[0].as_it_is_now()) is None


def test_names_that_clash_gain_the_folders_that_tell_them_apart(home):
    runs = ["a/ppo/seed0", "b/ppo/seed0", "dqn/seed0", "runs/champion", "runs/You"]
    for run in runs:
        shutil.copytree("runs/mine", run)
    checkpoints = ["a/ppo/seed0/best.safetensors", "dqn/seed0/best.safetensors"]
    names = distinct_names(map(Bot.named, [*runs, *checkpoints, "champion", "runs/mine"]))
    assert list(names.values()) == [*runs, "ppo/seed0/best", "dqn/seed0/best", "champion", "mine"]
