import dataclasses
import re
import signal
import socket
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

from mattazza_app import web
from mattazza_app.table.bots import Bot
from mattazza_app.table.saves import Save, SaveFile
from mattazza_app.web import server
from mattazza_env import MattazzaError, OptionError, Record
from mattazza_env.search.determinization import guess_hands
from recording import played
from serving import Visitor, refused, server_saving_in

ID = "20250101-000000-0123abcd"


def saved(folder, game, seat, bot="heuristic"):
    """A visitor to a server that has this game saved."""
    save = Save.of(game, tuple(None if each == seat else Bot.named(bot) for each in range(4)), 7)
    SaveFile(ID, folder).replace(None, save.record.to_text().encode())
    return Visitor(folder)


def redealt(game, seat):
    """The same game to one seat, with another seed and the hidden cards dealt afresh."""
    record, view = Record.from_game(game), game.view(seat)
    held = guess_hands(view, np.random.default_rng(1))
    hands = tuple(tuple(sorted((*held[each], *(card for by, card in view.plays if by == each)))) for each in range(4))
    twin = dataclasses.replace(
        record, open_round=dataclasses.replace(record.open_round, hands=hands), seed=99
    ).to_game()
    assert twin.hands != game.hands and twin.view(seat) == view
    return twin


def everything(visitor, seat, round):
    paths = [f"tables/{ID}", f"records/{ID}", f"records/{ID}/text", f"records/{ID}/rounds/{round}"]
    paths += [f"tables/{ID}/hint?version=7", *(f"records/{ID}/review?seat={each}" for each in range(4))]
    answers = {path: visitor.get(f"/api/{path}") for path in paths}
    assert all(answers[path].is_success for path in [*paths[:4], f"records/{ID}/review?seat={seat}"])
    [listed] = visitor.read("lobby")["matches"]
    return {path: answer.text for path, answer in answers.items()}, listed | {"played_at": None}


@pytest.mark.parametrize(("cards", "seats_after_the_turn"), [(0, 0), (6, 2), (45, 1)])
def test_dealing_the_hidden_cards_afresh_changes_no_answer(tmp_path, cards, seats_after_the_turn):
    game = played(cards, "out_at=3", seed=5)
    seat = (game.turn + seats_after_the_turn) % 4
    one, other = (saved(tmp_path / name, each, seat) for name, each in (("one", game), ("other", redealt(game, seat))))
    assert everything(one, seat, len(game.rounds) + 1) == everything(other, seat, len(game.rounds) + 1)


def cards_in(text):
    return set(re.findall(r"\b[2-7JQKA][CDHS]\b", text))


def test_no_answer_names_a_card_that_another_seat_still_holds(visitor):
    state = visitor.start(3)
    while not state["rounds"]:
        game = Record.from_text(visitor.lobby.table(state["id"]).path.read_text()).to_game()
        hidden = {str(card) for hand in game.hands[:3] for card in hand}
        answers = [visitor.get(f"/api/records/{state['id']}/{path}").text for path in ("text", "rounds/1")]
        assert len(cards_in(" ".join([str(state), *answers])) ^ hidden) == 40
        state = visitor.move(state)


def test_a_human_who_is_out_still_sees_no_hand(visitor):
    states = (visitor.play_until(visitor.start(), "rounds") for _ in range(40))
    state = visitor.move(next(state for state in states if state["can_skip"]))
    assert [each["hands"] for each in state["steps"]] == [[[], None, None, None]] * 3
    assert Record.from_text(visitor.get(f"/api/records/{state['id']}/text").text).open_round.hands == (
        (),
        None,
        None,
        None,
    )
    assert "only seat 0" in refused(visitor.get(f"/api/records/{state['id']}/review?seat=1"), 400)


@pytest.mark.parametrize("seat", [0, None])
def test_the_seed_comes_only_when_the_match_is_over(visitor, seat):
    state = visitor.start(seat)
    seed = str(Record.from_text(visitor.lobby.table(state["id"]).path.read_text()).seed)
    while True:
        text = visitor.get(f"/api/records/{state['id']}/text").text
        if state["result"]:
            break
        assert seed not in f"{state} {text} {visitor.read('lobby')}"
        state = visitor.move(state, "skip" if state["can_skip"] and state["rounds"] else None)
    assert state["result"]["seed"] == seed and f"Seed: {seed}" in text
    assert "the match is over" in refused(visitor.try_move(state, "undo"), 400)


def test_a_bot_that_fails_shows_its_hand_only_in_the_servers_terminal(tmp_path, capsys):
    (tmp_path / "faulty.py").write_text("def bot(view, rng):\n    raise ValueError(view.hand)\n")
    spec = f"{tmp_path / 'faulty.py'}:bot"
    visitor = Visitor(tmp_path, [spec])
    reason = refused(visitor.try_move(visitor.start(None, bot=spec), "advance"), 500)
    assert "a bot failed" in reason and not cards_in(reason)
    assert len(cards_in(capsys.readouterr().err)) == 10


def test_neither_a_request_nor_a_file_can_make_the_server_load_a_path_or_module(tmp_path, monkeypatch):
    mark = tmp_path / "imported"
    (tmp_path / "planted.py").write_text(
        f"open({str(mark)!r}, 'w').close()\nbot = lambda view, rng: view.legal_cards[0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    game = played(2)
    for number, spec in enumerate((f"{tmp_path / 'planted.py'}:bot", "planted:bot", "montecarlo:100000")):
        visitor = saved(tmp_path / str(number), game, (game.turn + 1) % 4, spec)
        assert "an opponent must be" in refused(visitor.post("/api/tables", json={"players": [spec] * 4}), 400)
        assert "not on this server's list" in refused(visitor.get(f"/api/tables/{ID}"), 400)
        assert "not on this server's list" in refused(visitor.try_move({"id": ID, "version": 7}, "advance"), 400)
        upload = visitor.upload(visitor.lobby.table(ID).path.read_bytes()).json()["id"]
        assert visitor.read(f"records/{upload}/review?seat=0") and visitor.read("lobby")["matches"]
        assert refused(visitor.try_move({"id": upload, "version": 7}, "advance"), 404)
    assert not mark.exists()


def test_foreign_requests_are_refused(visitor):
    for headers in (
        {"Host": "foreign.example"},
        {"Host": "127.0.0.1.foreign.example:8735"},
        {"Host": "foreign.example:8735", "Origin": "http://foreign.example:8735"},
        {"Origin": "http://foreign.example"},
        {"Origin": "http://127.0.0.1:8736"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert refused(visitor.get("/api/lobby", headers=headers), 403)
        assert refused(visitor.post("/api/tables", json={"players": ["random"] * 4}, headers=headers), 403)
    assert visitor.read("lobby")["matches"] == []


@pytest.mark.parametrize("host", ["127.0.0.1:8735", "localhost:9000"])
def test_the_servers_own_page_is_answered(visitor, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert visitor.post("/api/tables", json={"players": ["random"] * 4}, headers=headers).status_code == 201


def test_names_come_as_short_printable_json_text(visitor):
    names = ["<img src=x onerror=alert(1)>", "a\x1b[2J\u202eb", "x" * 1000, "\ud800"]
    id = visitor.upload(Record.from_game(played(4), names).to_text()).json()["id"]
    answer = visitor.get(f"/api/records/{id}")
    assert answer.headers["content-type"] == "application/json"
    assert answer.json()["labels"] == [
        "<img src=x o…r=alert(1)>",
        r"a\x1b[2J\u202eb",
        f"{'x' * 12}…{'x' * 11}",
        r"\ud800",
    ]
    download = visitor.get(f"/api/records/{id}/text").headers
    assert download["content-type"].startswith("text/plain") and download["content-disposition"].startswith(
        "attachment"
    )


def test_the_page_may_run_only_its_own_scripts_and_never_writes_markup(visitor):
    for path in ("/", "/js/main.js", "/cards/AS.svg", "/api/lobby", "/nothing"):
        headers = visitor.get(path).headers
        assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"
    files = [path for path in (Path(web.__file__).parent / "static").rglob("*") if path.is_file()]
    assert len(files) > 10
    for path in files:
        assert not re.search(
            r"innerHTML|outerHTML|insertAdjacentHTML|//(?!www\.w3\.org/)\w", path.read_text("utf-8")
        ), path
    assert {visitor.get(path).status_code for path in ("/docs", "/redoc", "/openapi.json", "/%2e%2e/server.py")} == {
        404
    }


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_answers_with_its_page_and_an_extra_opponent_and_stops_on_ctrl_c(tmp_path):
    with (
        server_saving_in(tmp_path, "montecarlo:2") as process,
        httpx.Client(base_url=process.url, trust_env=False) as client,
    ):
        assert process.url.startswith("http://127.0.0.1:")
        assert "<title>Mattazza</title>" in client.get("/").text
        id = client.post("/api/tables", json={"players": [None, *["montecarlo:2"] * 3]}).json()["id"]
        assert [path.stem for path in tmp_path.glob("matches/*.txt")] == [id]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_a_taken_port_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OptionError, match=r"is in use.*--port"):
        server.serve([], taken.getsockname()[1], None, open_browser=False)


def test_a_bad_opponent_or_seed_stops_it_before_it_serves(monkeypatch):
    monkeypatch.setattr(server.uvicorn, "Server", None)
    monkeypatch.setattr("mattazza_env.specs.loading.player_names", lambda: ["heuristic"])
    with pytest.raises(MattazzaError, match="unknown player 'nobody'"):
        server.serve(["nobody"], 0, None, open_browser=False)
    with pytest.raises(OptionError, match="seed must be"):
        server.serve([], 0, -1, open_browser=False)
