import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mattazza_app.table import TableError
from mattazza_app.web import lobby, routes, server
from mattazza_env import Game, Record, advise, review
from mattazza_env.cards import PACK
from recording import played
from serving import Visitor, refused


def test_matches_in_a_row_can_be_played_from_each_seat(visitor):
    seeds = set()
    for seat, rules in enumerate(["out_at=1", "romagna,out_at=1"] * 2):
        state = visitor.play_until(visitor.start(seat, rules), "result")
        record = Record.from_text(visitor.get(f"/api/records/{state['id']}/text").text)
        assert record.is_over and record.players[seat] == "You"
        assert state["result"]["winners"] == list(record.winners)
        assert [round["game_points"] for round in state["rounds"]] == [list(each.game_points) for each in record.rounds]
        assert (state["you"], state["labels"][seat], state["labels"][(seat + 1) % 4]) == (seat, "You", "West")
        seeds.add(record.seed)
    assert len(seeds) == len(visitor.read("lobby")["matches"]) == 4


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
    assert len(visitor.lobby.open_tables.values) == 3
    assert visitor.move(first)["version"] == 2
    assert len(visitor.lobby.open_tables.values) == 3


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


def test_a_hint_is_the_coachs_and_changes_nothing(visitor):
    state = visitor.play_until(visitor.start(), "your_turn")
    hint = advise(visitor.lobby.table(state["id"]).position.view, "montecarlo:2")
    assert visitor.read(f"tables/{state['id']}/hint?version={state['version']}") == hint.to_dict()
    assert visitor.read(f"tables/{state['id']}") == state | {"steps": []}
    assert "not your turn" in refused(visitor.get(f"/api/tables/{visitor.start(None)['id']}/hint?version=0"), 400)


def test_the_review_is_the_coachs(visitor):
    record = Record.from_game(played(12))
    id = visitor.upload(record.to_text()).json()["id"]
    assert visitor.read(f"records/{id}/review?seat=1") == review(record, 1, "montecarlo:2").to_dict()
    assert refused(visitor.get(f"/api/records/{id}/review?seat=4"), 400)


def test_more_reviews_than_there_are_threads_hold_up_no_table(visitor, monkeypatch):
    begun, released, done = threading.Event(), threading.Event(), review(Game(seed=0), 0, "montecarlo:2")

    def slow_review(record, seat, judge, progress):
        begun.set()
        assert released.wait(60)
        return dataclasses.replace(done, seat=seat)

    monkeypatch.setattr(routes, "review", slow_review)
    reviewed, other = visitor.start(), visitor.start()
    with ThreadPoolExecutor(50) as pool:
        reviews = [pool.submit(visitor.read, f"records/{reviewed['id']}/review?seat=0") for _ in range(50)]
        try:
            assert begun.wait(60)
            assert visitor.move(other) and visitor.move(reviewed)
            assert not any(each.done() for each in reviews)
        finally:
            released.set()
        assert [each.result()["seat"] for each in reviews] == [0] * 50


def twelve_matches():
    texts = [Record.from_game(played(6, seed=seed)).to_text() for seed in range(12)]
    texts[10] = texts[10].replace("Rules: default", "Rules: poker")
    return texts


def test_a_bad_match_blocks_no_other_and_each_says_where_it_is_in_its_file(visitor):
    texts = twelve_matches()
    upload = visitor.upload("".join(texts), match=3).json()
    file = visitor.read(f"records/{upload['id']}")["file"]
    assert (upload["matches"], file["match"], file["matches"]) == (12, 3, 12)
    for number in (3, 12):
        assert visitor.get(f"/api/records/{file['id']}-{number}/text").text == texts[number - 1]
    bad = visitor.get(f"/api/records/{file['id']}-11")
    assert f"line {''.join(texts[:10]).count(chr(10)) + 2}:" in refused(bad, 400)
    assert bad.json()["file"] == file | {"match": 11}
    assert "the file has 12" in refused(visitor.get(f"/api/records/{file['id']}-13"), 400)
    assert visitor.upload("".join(texts), match=11).json()["file"]["matches"] == 12
    assert visitor.read(f"records/{visitor.start()['id']}")["file"] is None


def test_only_a_record_file_may_be_large(visitor, monkeypatch):
    text = Record.from_game(played(6)).to_text().encode()
    padded = text + (b"#" * 999 + b"\n") * 1100
    assert visitor.upload(padded).is_success
    assert "at most 1,000,000 bytes" in refused(visitor.post("/api/tables", content=padded), 413)
    monkeypatch.setattr(server, "UPLOAD_BYTES", len(padded) - 1)
    assert f"at most {len(padded) - 1:,} bytes" in refused(visitor.upload(padded), 413)
    assert refused(visitor.upload(iter([padded[:9], padded[9:]])), 413)  # with no Content-Length


@pytest.mark.parametrize(("limit", "message"), [("UPLOAD_MATCHES", "1 matches"), ("MAX_ROUNDS", "has 2 rounds")])
def test_an_upload_is_limited_in_length(visitor, monkeypatch, limit, message):
    monkeypatch.setattr(lobby, limit, 1)
    assert message in refused(visitor.upload(Record.from_game(played(50)).to_text() * 2), 400)


@pytest.mark.parametrize(("size", "kept"), [(1_000, lobby.KEPT_UPLOADS), (10_000, 3)])
def test_the_oldest_uploads_make_way_and_sooner_if_they_are_large(tmp_path, monkeypatch, size, kept):
    monkeypatch.setattr(lobby, "KEPT_BYTES", 32_000)
    visitor, text = Visitor(tmp_path), Record.from_game(played(6)).to_text().ljust(size, "#")
    first, second, *_ = [visitor.upload(text).json()["id"] for _ in range(kept + 1)]
    assert "open the file again" in refused(visitor.get(f"/api/records/{first}"), 404)
    assert visitor.read(f"records/{second}")


@pytest.mark.parametrize(("tag", "near"), [("2", 2), ("0", 0), ("7", 0), ("west", 0)])
def test_a_record_is_seen_from_the_player_that_was_measured(visitor, tag, near):
    text = Record.from_game(played(6), tags={"measured": tag}).to_text()
    assert visitor.read(f"records/{visitor.upload(text).json()['id']}")["near"] == near


def test_a_review_tells_its_progress_and_one_that_failed_can_be_asked_for_again(visitor, monkeypatch):
    released, failures = threading.Event(), [TableError("it broke")]

    def slow_review(record, seat, judge, progress):
        progress(1, 4)
        assert released.wait(60)
        if failures:
            raise failures.pop()
        return review(Game(seed=0), seat, "montecarlo:2")

    monkeypatch.setattr(routes, "review", slow_review)
    id = visitor.start()["id"]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(visitor.get, f"/api/records/{id}/review?seat=0")
        while not (done := visitor.read(f"records/{id}/review/progress?seat=0")["done"]) and not answer.done():
            time.sleep(0.01)
        released.set()
    assert (done, refused(answer.result(), 400)) == (0.25, "it broke")
    assert visitor.read(f"records/{id}/review?seat=0")["seat"] == 0
