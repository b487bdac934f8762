import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mattazza_app.web import coaching, ladder, lobby
from mattazza_app.web.ladder import Ladder
from mattazza_checkpoints import shipped_policies
from mattazza_env import Game, Record
from mattazza_env.cards import PACK
from mattazza_env.coach.reviewing import review
from recording import played
from serving import Visitor, refused


@pytest.mark.parametrize("seat", range(4))
def test_several_matches_in_a_row_can_be_played_from_each_seat(visitor, seat):
    seeds = set()
    for rules in ("out_at=1", "romagna,out_at=1", "out_at=1"):
        state = visitor.play_until(visitor.start(seat, rules), "result")
        record = Record.from_text(visitor.get(f"/api/records/{state['id']}/text").text)
        assert record.is_over and record.players[seat] == "You"
        assert state["result"]["winners"] == list(record.winners)
        assert [round["game_points"] for round in state["rounds"]] == [list(each.game_points) for each in record.rounds]
        assert (state["you"], state["labels"][seat], state["labels"][(seat + 1) % 4]) == (seat, "You", "West")
        seeds.add(record.seed)
    assert len(seeds) == len(visitor.read("lobby")["matches"]) == 3


def test_a_position_says_what_the_game_does(visitor):
    state = visitor.start(2)
    for _ in range(4):
        state = visitor.move(state)
    game = Record.from_text(visitor.lobby.table(state["id"]).path.read_text()).to_game()
    view, position = game.view(2), state["position"]
    last = [[seat, str(card)] for seat, card in view.tricks[-1]]
    taker = max((card, seat) for seat, card in view.tricks[-1] if card.suit == view.tricks[-1][0][1].suit)[1]
    assert position["hands"] == [None, None, [str(card) for card in game.hands[2]], None]
    assert position["legal_cards"] == [str(card) for card in game.legal_cards]
    assert position["last_trick"] == {"plays": last, "taker": taker}
    assert (position["turn"], position["dealer"]) == (2, game.dealer)
    assert (position["penalty_points"], position["tricks_won"]) == (list(view.penalty_points), list(view.tricks_won))
    assert state["steps"][-1] == position


def test_a_doubled_or_stale_move_changes_nothing_even_after_an_undo(visitor):
    before = visitor.play_until(visitor.start(), "can_undo")
    before = visitor.move(before, "undo")
    card = before["position"]["legal_cards"][0]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: visitor.try_move(before, "play", card=card), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]

    undone = visitor.move(next(answer.json() for answer in answers if answer.is_success), "undo")
    assert undone["position"] == before["position"]
    assert "moved on" in refused(visitor.try_move(before, "play", card=card), 409)
    assert "moved on" in refused(visitor.get(f"/api/tables/{before['id']}/hint?version={before['version']}"), 409)
    assert visitor.read(f"tables/{before['id']}") == undone


def test_junk_gets_a_reason_and_changes_nothing(visitor):
    state = visitor.play_until(visitor.start(), "your_turn")
    not_held = next(str(card) for card in PACK if str(card) not in state["position"]["hands"][0])
    for move, reason in (
        ({"action": "play", "card": not_held}, f"does not hold {not_held}"),
        ({"action": "play", "card": "1X"}, "is not a card"),
        ({"action": "play", "card": 3}, "card: Input should be a valid string"),
        ({"action": "play"}, "takes a card"),
        ({"action": "advance"}, "it is your turn"),
        ({"action": "skip"}, "only once you are out"),
        ({"action": "undo"}, "nothing to undo"),
        ({"action": "cheat"}, "action: Input should be"),
        ({"action": "undo", "version": True}, "version: Input should be a valid integer"),
    ):
        assert reason in refused(visitor.try_move(state, **move), 400)
    assert refused(visitor.post(f"/api/tables/{state['id']}/moves", content=b"{\xff"), 400)
    assert "out_at" in refused(visitor.post("/api/tables", json={"players": ["random"] * 4, "rules": "out_at=0"}), 400)
    assert "no saved match" in refused(visitor.get("/api/tables/nothing"), 404)
    assert visitor.read(f"tables/{state['id']}") == state | {"steps": []}
    assert len(visitor.read("lobby")["matches"]) == 1


def test_a_restart_loses_nothing(visitor, tmp_path):
    state = visitor.play_until(visitor.start(1, "out_at=2"), "rounds")
    restarted = Visitor(tmp_path)
    [listed] = restarted.read("lobby")["matches"]
    assert (listed["id"], listed["round"], listed["winners"]) == (state["id"], 2, None)
    assert restarted.read(f"tables/{state['id']}") == state | {"steps": []}
    later = restarted.move(state)
    assert refused(visitor.try_move(state, "undo"), 409)
    assert visitor.read(f"tables/{state['id']}") == later | {"steps": []}


def test_past_the_limit_the_oldest_table_closes_and_reopens_when_it_is_wanted(tmp_path, monkeypatch):
    monkeypatch.setattr(lobby, "OPEN_TABLES", 3)
    visitor = Visitor(tmp_path)
    first, *_ = [visitor.move(visitor.start()) for _ in range(5)]
    assert len(visitor.lobby.open_tables) == 3
    assert visitor.move(first)["version"] == 2
    assert len(visitor.lobby.open_tables) == 3


def test_a_deleted_match_is_gone(visitor):
    state = visitor.start()
    assert visitor.delete(f"/api/tables/{state['id']}").is_success
    assert visitor.read("lobby")["matches"] == []
    assert refused(visitor.try_move(state, "advance"), 404)


def test_an_upload_steps_through_every_card_and_downloads_as_it_came(visitor):
    records = [Record.from_game(played(rules="out_at=1", seed=seed), ["a", "b", "c", "d"]) for seed in (1, 2)]
    upload = visitor.upload("".join(map(str, records)), match=2).json()
    assert upload["matches"] == 2
    assert visitor.read(f"records/{upload['id']}")["labels"] == ["a", "b", "c", "d"]
    assert visitor.get(f"/api/records/{upload['id']}/text").text == records[1].to_text()
    positions, round = visitor.read(f"records/{upload['id']}/rounds/1"), records[1].rounds[0]
    assert positions[0]["hands"] == [list(map(str, hand)) for hand in round.hands]
    shown = [(each["trick"] or each["last_trick"]["plays"])[-1] for each in positions[1:]]
    assert shown == [[seat, str(card)] for seat, card in round.plays]
    assert [each["round_is_over"] for each in positions] == [False] * 40 + [True]
    assert "round must be" in refused(visitor.get(f"/api/records/{upload['id']}/rounds/9"), 400)


def test_a_bad_upload_is_refused_with_its_line(visitor):
    text = Record.from_game(played(8)).to_text()
    assert "has no record" in refused(visitor.upload(""), 400)
    assert "line 1" in refused(visitor.upload(bytes(range(128, 256))), 400)
    assert "line 2" in refused(visitor.upload(text.replace("Rules: default", "Rules: poker")), 400)
    assert "the file has 1" in refused(visitor.upload(text, match=2), 400)


def test_the_review_is_the_coachs(visitor):
    record = Record.from_game(played(12))
    id = visitor.upload(record.to_text()).json()["id"]
    assert visitor.read(f"records/{id}/review?seat=1") == review(record, 1, None).to_dict()
    assert refused(visitor.get(f"/api/records/{id}/review?seat=4"), 400)


def test_more_reviews_than_there_are_threads_hold_up_no_table(visitor, monkeypatch):
    begun, released, done = threading.Event(), threading.Event(), review(Game(seed=0), 0)

    def slow_review(record, seat, judge, progress):
        begun.set()
        assert released.wait(60)
        return dataclasses.replace(done, seat=seat)

    monkeypatch.setattr(coaching, "review", slow_review)
    reviewed, other = visitor.start(), visitor.start()
    with ThreadPoolExecutor(50) as pool:
        reviews = [pool.submit(visitor.read, f"records/{reviewed['id']}/review?seat=0") for _ in range(50)]
        try:
            assert begun.wait(60)
            assert visitor.play_until(other, "result") and visitor.move(reviewed)
            assert not any(each.done() for each in reviews)
        finally:
            released.set()
        assert [each.result()["seat"] for each in reviews] == [0] * 50


def test_the_ladder_has_what_is_installed_weakest_first_and_defaults_to_champion_if_there_is_one(monkeypatch):
    installed = ["montecarlo", "ismcts", "heuristic", "random"]
    monkeypatch.setattr("mattazza_env.specs.loading.player_names", lambda: installed)
    assert list(Ladder().opponents) == ["random", "heuristic"]
    assert Ladder().default == "heuristic"
    installed.append("champion")
    assert list(Ladder().opponents)[-1] == Ladder().default == "champion"


@pytest.mark.parametrize("name", ["montecarlo", "novice-1"])
def test_our_players_off_the_ladder_are_not_listed_but_play_and_resume(tmp_path, name):
    with Visitor(tmp_path) as visitor:
        assert name not in [each["name"] for each in visitor.read("lobby")["players"]]
        table = visitor.play_until(visitor.start(rules="default", bot=name), "your_turn")
    with Visitor(tmp_path) as visitor:
        assert visitor.read(f"tables/{table['id']}")["players"] == table["players"]


def test_every_shipped_policy_is_on_the_ladder_with_a_description():
    newest = {name for name, path in shipped_policies().items() if name != path.stem}
    assert {"random", *newest} <= {spec for spec, each in Ladder().opponents.items() if each.about}


def test_checkpoints_are_offered_by_short_names_that_differ_and_each_loads_once(tmp_path, monkeypatch):
    paths = [tmp_path / parent / "run" for parent in "ab"]
    for path in paths:
        path.mkdir(parents=True)
    loaded, load_player = [], ladder.load_player
    monkeypatch.setattr(ladder, "load_player", lambda spec: loaded.append(spec) or load_player("random"))
    monkeypatch.chdir(tmp_path)
    visitor = Visitor(tmp_path, ["a/run", "b/run", str(paths[0]), "random"])
    offer = visitor.read("lobby")
    assert ([each["name"] for each in offer["players"] if not each["level"]], offer["default"]) == (
        ["run", "run (2)"],
        "run",
    )
    for _ in range(2):
        state = visitor.move(visitor.start(bot="run (2)"))
    assert loaded == [str(paths[1].resolve())]
    assert str(tmp_path) not in str(state) + visitor.get(f"/api/records/{state['id']}/text").text
