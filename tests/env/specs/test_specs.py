import re
import sys
from types import SimpleNamespace

import pytest

from mattazza_env import Game, Player, PlayerSpecError, load_player
from mattazza_env.specs import loading as specs
from mattazza_env.specs.ladder import Rung
from mattazza_env.specs.plugins import split_plugin_spec

VIEW = Game(seed=0).view()
LOW, HIGH = min(VIEW.legal_cards), max(VIEW.legal_cards)

BOTS = """
from __future__ import annotations
from dataclasses import dataclass
from mattazza_env import Player

def low(view, rng):
    return min(view.legal_cards)

@dataclass
class Low(Player):
    unused: int = 0

    def choose_batch(self, views, seeds):
        return views.action_masks().argmax(axis=1)

class Unfinished(Player):
    pass

def forgetful(view):
    return 0

instance = Low()
number = 3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_bots.py").write_text(BOTS)
    yield tmp_path
    for name in ("my_bots", "my_pick", "needy"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("spec", ["random", "heuristic", "montecarlo", "montecarlo:256"])
def test_a_built_in_player_is_named_by_its_spec(spec):
    assert load_player(spec).name == spec


@pytest.mark.parametrize("source", ["my_bots.py", "./my_bots.py", "my_bots"])
@pytest.mark.parametrize("name", ["low", "Low", "instance"])
def test_a_plug_in_is_a_function_a_class_or_an_instance_in_a_file_or_module(source, name):
    player = load_player(f"{source}:{name}")
    assert isinstance(player, Player)
    assert player.choose(VIEW) == LOW
    assert player.name == f"{source}:{name}"


def test_players_functions_and_paths_are_specs_too(folder):
    player = load_player("random")
    assert load_player(player) is player
    assert load_player(lambda view, rng: max(view.legal_cards)).choose(VIEW) == HIGH
    assert load_player(folder / "my_bots.py:low").choose(VIEW) == LOW


def test_a_windows_drive_is_part_of_the_path():
    assert split_plugin_spec(r"C:\my bots\bot.py:play") == (r"C:\my bots\bot.py", "play")
    assert split_plugin_spec(r"C:\runs\first") is None


def test_two_versions_of_a_bot_keep_their_own_files_and_helpers(folder):
    for version in ("min", "max"):
        (folder / version).mkdir()
        (folder / version / "my_pick.py").write_text(f"pick = {version}")
        (folder / version / "bot.py").write_text("from my_pick import pick\nplay = lambda v, r: pick(v.legal_cards)")
    first, second = load_player("min/bot.py:play"), load_player("max/bot.py:play")
    assert (first.choose(VIEW), second.choose(VIEW)) == (LOW, HIGH)


def test_an_edited_file_is_loaded_anew(folder):
    load_player("my_bots.py:low")
    (folder / "my_bots.py").write_text(BOTS.replace("min(", "max("))
    assert load_player("my_bots.py:low").choose(VIEW) == HIGH


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("heuristc", "did you mean heuristic?"),
        ("Random", "did you mean random?"),
        ("", "unknown player ''"),
        ("montecarlo:many", "takes a number of sampled deals"),
        ("montecarlo:0", "from 1 to 100,000"),
        ("random:3", "takes no option"),
        ("my_bots.py", "as in my_bots.py:my_bot"),
        ("absent.py:bot", "cannot read absent.py: No such file"),
        ("absent.module:bot", "there is no module absent.module"),
        ("my_bots.py:lwo", "has no 'lwo': it defines low, Low"),
        ("my_bots.py:number", "my_bots.py:number is 3, which is not a player"),
        ("my_bots.py:forgetful", "a function of (view, rng), but it takes (view)"),
        ("my_bots.py:Unfinished", "choose_batch"),
        (None, "None is not a player"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(PlayerSpecError, match=re.escape(message)):
        load_player(spec)


@pytest.mark.parametrize("spec", ["needy.py:bot", "needy:bot"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import not_installed_anywhere", "No module named 'not_installed_anywhere'"),
        ("def bot(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import json; json.loads('')", "JSONDecodeError"),
    ],
)
def test_a_plug_in_that_fails_to_import_is_reported_with_its_file_and_line(folder, spec, line, cause):
    (folder / "needy.py").write_text(f"# a bot\n{line}\n")
    for _ in range(2):
        with pytest.raises(PlayerSpecError, match=rf"cannot import needy.*{cause}.*needy\.py, line 2\)$"):
            load_player(spec)


def test_other_packages_offer_players_and_a_broken_one_spoils_nothing(monkeypatch):
    theirs = load_player("random")

    def load(spec):
        return theirs if spec in ("grandmaster", "heuristic") else None

    load.names = lambda: ["grandmaster"]
    entries = [
        SimpleNamespace(name="a", value="broken:load", load=lambda: 1 / 0),
        SimpleNamespace(name="b", value="theirs:load", load=lambda: load),
    ]
    monkeypatch.setattr(specs.importlib.metadata, "entry_points", lambda group: entries)
    monkeypatch.setattr(specs, "_entry_point_loaders", specs.functools.cache(specs._entry_point_loaders.__wrapped__))
    assert load_player("heuristic") is not theirs
    with pytest.warns(UserWarning, match="broken:load"):
        assert load_player("grandmaster") is theirs
    with pytest.raises(PlayerSpecError, match="did you mean grandmaster"):
        load_player("grandmastr")


def test_one_more_rung_is_a_bot_with_a_budget_or_a_search_on_top_of_one(monkeypatch):
    counter = Rung("counter", "", bot=lambda cards=1: load_player(f"montecarlo:{cards}"), budget="cards")
    rungs = [Rung("thinker", "", improves="heuristic"), counter, Rung("unshipped", ""), Rung("x", "", improves="y")]
    monkeypatch.setattr(specs, "LADDER", (*specs.LADDER, *rungs))
    assert specs.installed_ladder()[-2:] == rungs[:2]
    assert [load_player(spec).name for spec in ("thinker", "counter:3")] == ["thinker", "montecarlo:3"]
