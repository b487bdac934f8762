import shutil

from mattazza_app.table.bots import Bot
from mattazza_app.table.table import Table
from mattazza_app.web.ladder import Ladder
from mattazza_env import Record, load_player
from places import STORED
from recording import played
from serving import Visitor, refused


def test_the_releases_saved_match_goes_on_and_can_be_played_again(tmp_path):
    (path,) = shutil.copytree(STORED / "matches-1", tmp_path / "matches").glob("*.txt")
    visitor = Visitor(path.parent)
    state = visitor.move(visitor.read(f"tables/{path.stem}"))
    assert (state["names"], state["warnings"]) == (["heuristic", "random", "You", "novice"], [])
    assert visitor.post("/api/tables", json={"players": state["players"]}).status_code == 201


def test_a_match_keeps_its_shipped_policy_when_the_name_comes_to_mean_another(monkeypatch):
    saved = (None, Bot.named("novice"), Bot.named("search:novice"), Bot.named("montecarlo"))
    later = {"novice": STORED / "novice-2.safetensors", "novice-1": STORED / "novice-1.safetensors"}
    monkeypatch.setattr("mattazza_app.table.bots.shipped_policies", lambda: later)
    ladder = Ladder()
    assert [bot and bot.name for bot in ladder.cast(saved)] == [None, "novice-1", "search:novice-1", "montecarlo"]
    assert ladder.bot("novice-1").plays_as(saved[1])


def test_a_run_that_has_moved_is_known_by_its_weights(tmp_path):
    run = shutil.copytree(STORED / "run-1-ppo", tmp_path / "mine")
    id = Table.start([str(run)] * 4, load_player, folder=tmp_path).id
    kept = run.rename(tmp_path / "kept")
    assert f"mattazza serve {run}" in refused(Visitor(tmp_path).get(f"/api/tables/{id}"), 400)
    visitor = Visitor(tmp_path, [str(kept)])
    state = visitor.move(visitor.read(f"tables/{id}"))
    assert (state["names"], state["players"], state["warnings"]) == (["mine"] * 4, ["kept"] * 4, [])
    assert visitor.lobby.table(id).bots[0].spec == str(kept)


def test_a_position_is_tried_again_against_the_same_bots_and_the_record_stays(visitor):
    over = visitor.play_until(visitor.start(2, "out_at=2"), "result")
    at = {"seat": 2, "round": 2, "plays": 0}
    again = visitor.post(f"/api/records/{over['id']}/tables", json=at).json()
    assert (again["players"], again["rounds"], again["round_end"]) == (over["players"], over["rounds"][:1], None)
    assert again["position"]["hands"][2] == visitor.read(f"records/{over['id']}/rounds/2")[0]["hands"][2]
    assert visitor.play_until(again, "result")["id"] != over["id"]
    assert visitor.read(f"tables/{over['id']}") == over | {"steps": []}
    assert "round must be" in refused(visitor.post(f"/api/records/{over['id']}/tables", json=at | {"round": 99}), 400)


def test_trying_an_upload_again_loads_no_player_that_it_names(tmp_path):
    visitor = Visitor(tmp_path, ["montecarlo:2"])
    record = Record.from_game(played(6), tags={"bot-1": "planted.py:bot"})
    id = visitor.upload(record.to_text()).json()["id"]
    again = visitor.post(f"/api/records/{id}/tables", json={"seat": 0, "round": 1, "plays": 2}).json()
    assert again["players"] == [None, *["montecarlo:2"] * 3]
