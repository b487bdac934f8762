import re
import shutil

import pytest

from mattazza_app.table.bots import Bot
from mattazza_app.table.table import Table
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
