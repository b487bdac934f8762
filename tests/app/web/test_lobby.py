import re
import shutil

import pytest

from mattazza_app.table.bots import Bot
from mattazza_app.table.table import Table
from mattazza_app.web.answers import short_names
from mattazza_checkpoints import shipped_policies
from mattazza_env import Record, load_player
from places import STORED
from recording import played
from serving import Visitor, refused


def test_the_releases_saved_match_goes_on_and_can_be_played_again(tmp_path):
    (path,) = shutil.copytree(STORED / "matches-1", tmp_path / "matches").glob("*.txt")
    visitor = Visitor(path.parent)
    state = visitor.move(visitor.read(f"tables/{path.stem}"))
    assert (state["names"][:3], state["warnings"]) == (["heuristic", "random", "You"], [])
    assert visitor.lobby.table(path.stem).bots[3].spec == "novice-1"
    assert visitor.post("/api/tables", json={"players": state["players"]}).status_code == 201


@pytest.mark.parametrize("format", [1, 2])
def test_a_match_keeps_its_champion_when_a_later_one_is_shipped(tmp_path, ship_a_champion, format):
    first = "champion-1" if format == 1 else shipped_policies()["champion"].stem
    table = Table.start([None, "champion", "master", "montecarlo"], lambda _: load_player("random"), folder=tmp_path)
    if format == 1:
        text = re.sub(r"Tag (save-format|sha256-.):.*\n", "", table.path.read_text())
        table.path.write_text(re.sub(r"champion-\d+", "champion", re.sub(r"search:champion-\d+", "master", text)))
    ship_a_champion()
    visitor, kept = Visitor(tmp_path), [first, f"search:{first}", "montecarlo"]
    assert visitor.read("lobby")["matches"][0]["names"] == ["You", *kept]
    state = visitor.move(visitor.read(f"tables/{table.id}"))
    assert (state["names"], state["players"], state["warnings"]) == (["You", *kept], [None, *kept], [])
    again = visitor.post("/api/tables", json={"players": state["players"]}).json()
    for id in (table.id, again["id"]):
        assert visitor.lobby.table(id).bots[1:] == tuple(map(Bot.named, kept))
    assert visitor.lobby.table(visitor.start(rules="default", bot="champion")["id"]).bots[1].spec == "champion-99"


def test_a_run_that_has_moved_is_known_by_its_weights(tmp_path):
    run = shutil.copytree(STORED / "run-1-ppo", tmp_path / "mine")
    id = Table.start([str(run)] * 4, load_player, folder=tmp_path).id
    kept = run.rename(tmp_path / "kept")
    assert f"mattazza serve {run}" in refused(Visitor(tmp_path).get(f"/api/tables/{id}"), 400)
    visitor = Visitor(tmp_path, [str(kept)])
    state = visitor.move(visitor.read(f"tables/{id}"))
    assert (state["names"], state["players"], state["warnings"]) == (["mine"] * 4, ["kept"] * 4, [])
    assert visitor.lobby.table(id).bots[0].spec == str(kept)


def test_practice_keeps_the_opponents_and_changes_neither_the_match_nor_the_players_record(visitor):
    over = visitor.play_until(visitor.start(2, "out_at=2"), "result")
    at = {"seat": 2, "round": 2, "plays": 0}
    again = visitor.post(f"/api/records/{over['id']}/tables", json=at).json()
    assert (again["players"], again["rounds"], again["round_end"]) == (over["players"], over["rounds"][:1], None)
    assert again["position"]["hands"][2] == visitor.read(f"records/{over['id']}/rounds/2")[0]["hands"][2]
    before = visitor.read("lobby")["record"]
    assert visitor.play_until(again, "result")["is_practice"] and not over["is_practice"]
    assert visitor.read("lobby")["record"] == before != []
    elsewhere = visitor.post(f"/api/records/{over['id']}/tables", json=at | {"seat": 1, "round": 1}).json()
    assert elsewhere["players"] == ["random", None, "random", "random"]
    assert visitor.read(f"records/{over['id']}")["practice"] == ["Practice against random."] * 4
    assert visitor.read(f"tables/{over['id']}") == over | {"steps": []}
    assert "round must be" in refused(visitor.post(f"/api/records/{over['id']}/tables", json=at | {"round": 99}), 400)


def test_practice_from_an_upload_loads_no_player_that_is_not_on_offer_and_says_who_plays_instead(visitor):
    record = Record.from_game(played(6), ["Ada", "theirs", "casual", "Bo"], tags={"bot-1": "planted.py:bot"})
    id = visitor.upload(record.to_text()).json()["id"]
    note = visitor.read(f"records/{id}")["practice"][0]
    assert note == "Practice against heuristic and casual. These are not the players that the match had."
    again = visitor.post(f"/api/records/{id}/tables", json={"seat": 0, "round": 1, "plays": 2}).json()
    assert again["players"] == [None, "heuristic", "casual", "heuristic"]


def cards_played(visitor, state):
    return visitor.play_until(state, "rounds")["rounds"][0]


def test_new_matches_get_a_runs_current_weights_and_a_match_in_play_keeps_its_own(tmp_path):
    def serving(source):
        shutil.copytree(STORED / source, run, dirs_exist_ok=True)
        return Visitor(tmp_path, [str(run)]), Bot.named(str(run))

    def watch(visitor):
        return visitor.start(None, "default", "mine")

    run = tmp_path / "mine"
    (always_new, new), (always_old, old) = serving("run-1-mmd"), serving("run-1-ppo")
    visitor = Visitor(tmp_path, [str(run)])
    in_play, old_rounds = watch(visitor), cards_played(always_old, watch(always_old))
    shutil.copy(STORED / "run-1-mmd" / "best.safetensors", run)
    later, new_rounds = watch(visitor), [cards_played(always_new, watch(always_new)) for _ in range(2)]
    assert visitor.read(f"tables/{in_play['id']}")["warnings"] == []
    assert cards_played(visitor, in_play) == old_rounds != new_rounds[0]
    assert cards_played(visitor, later) == new_rounds[1]
    assert [Table.reopen(each["id"], None, folder=tmp_path).bots[0] for each in (in_play, later)] == [old, new]

    # A page that stays open through a restart is made to look again, and so to ask.
    restarted, state = Visitor(tmp_path, [str(run)]), visitor.read(f"tables/{in_play['id']}")
    assert "has changed" in refused(restarted.try_move(state, "advance"), 409)
    assert "has changed" in restarted.read(f"tables/{state['id']}")["warnings"][0]
    assert restarted.move(state)["warnings"] == [] and restarted.lobby.table(state["id"]).bots[0] == new


def test_new_matches_get_a_bots_current_helper_module_and_a_match_in_play_keeps_its_own(tmp_path):
    def plays_highest(state):
        positions = [state["position"], *visitor.move(state)["steps"]]
        seat, card = positions[1]["trick"][0]
        return card == positions[0]["hands"][seat][-1]

    (tmp_path / "served_helper.py").write_text("PLACE = 0\n")
    (tmp_path / "mine.py").write_text("import served_helper\nbot = lambda v, rng: v.legal_cards[served_helper.PLACE]\n")
    visitor = Visitor(tmp_path, [spec := f"{tmp_path / 'mine.py'}:bot"])
    in_play = visitor.start(None, bot=spec)
    assert not plays_highest(visitor.start(None, bot=spec))
    (tmp_path / "served_helper.py").write_text("PLACE = -1\n")
    assert plays_highest(visitor.start(None, bot=spec))
    assert not plays_highest(in_play)


def test_the_ladder_is_listed_weakest_first_and_a_first_visit_starts_at_its_foot(visitor):
    lobby = visitor.read("lobby")
    newest = {name for name, path in shipped_policies().items() if name != path.stem}
    assert [each["level"] for each in lobby["players"]] == list(range(1, len(lobby["players"]) + 1))
    assert newest <= {each["name"] for each in lobby["players"] if each["about"]}
    assert lobby["players"][0]["name"] == lobby["default"] == lobby["suggested"] == "random"


@pytest.mark.parametrize("name", ["montecarlo", "novice-1"])
def test_our_players_off_the_ladder_are_not_listed_but_play_and_resume(visitor, tmp_path, name):
    assert name not in [each["name"] for each in visitor.read("lobby")["players"]]
    table = visitor.start(rules="default", bot=name)
    assert Visitor(tmp_path).read(f"tables/{table['id']}")["players"] == table["players"]


def test_runs_are_offered_once_each_by_names_that_tell_them_apart(tmp_path, monkeypatch):
    for name in ("ppo", "dqn"):
        shutil.copytree(STORED / f"run-1-{name}", tmp_path / name / "seed0")
    monkeypatch.chdir(tmp_path)
    visitor = Visitor(tmp_path, ["ppo/seed0", "dqn/seed0", str(tmp_path / "ppo/seed0"), "random"])
    offer = visitor.read("lobby")
    assert [each["name"] for each in offer["players"] if not each["level"]] == ["ppo/seed0", "dqn/seed0"]
    assert offer["default"] == "ppo/seed0"
    state = visitor.post("/api/tables", json={"players": [None, "ppo/seed0", "dqn/seed0", "random"]}).json()
    assert state["labels"] == ["You", "ppo/seed0", "dqn/seed0", "random"]
    assert str(tmp_path) not in str(state) + visitor.get(f"/api/records/{state['id']}/text").text


def test_long_names_start_near_where_they_differ():
    names = [f"sweep-of-december-lr-{rate}-entropy-0.01-width-256" for rate in ("0.001", "0.003")]
    assert [name[:7] for name in short_names([*names, "heuristic"])] == ["…0.001-", "…0.003-", "heurist"]


def test_the_command_for_missing_opponents_names_all_of_them_and_keeps_those_on_offer(tmp_path):
    specs = ["montecarlo:2", "montecarlo:3", "montecarlo:4"]
    id = Table.start([None, *specs], load_player, folder=tmp_path).id
    reason = refused(Visitor(tmp_path, ["montecarlo:5", specs[1]]).get(f"/api/tables/{id}"), 400)
    assert "`mattazza serve montecarlo:5 montecarlo:3 montecarlo:2 montecarlo:4`" in reason


def test_every_finished_match_can_be_listed_and_those_against_one_opponent(visitor, tmp_path):
    over, other = (visitor.play_until(visitor.start(bot=bot), "result") for bot in ("random", "casual"))
    for number in range(40):
        shutil.copy(tmp_path / f"{over['id']}.txt", tmp_path / f"20250101-000000-{number:08}.txt")
    lobby = visitor.read("lobby")
    assert (len(lobby["matches"]), lobby["finished"], lobby["matches"][0]["id"]) == (30, 42, other["id"])
    counts = {each["opponent"]: each["won"] + each["lost"] for each in lobby["record"]}
    assert counts == {"random": 41, "casual": 1}
    assert len(visitor.read("lobby?finished=100")["matches"]) == 42
    assert [each["id"] for each in visitor.read("lobby?opponent=casual")["matches"]] == [other["id"]]
