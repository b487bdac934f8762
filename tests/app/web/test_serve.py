import signal
import socket
import subprocess
import sys

import httpx
import pytest

from mattazza_app.web import server
from mattazza_env import MattazzaError, OptionError
from serving import MATTAZZA, server_saving_in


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


def test_a_taken_port_is_one_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = subprocess.run(
            [*MATTAZZA, "serve", "--no-browser", "--port", str(port)], capture_output=True, text=True, timeout=120
        )
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert done.stderr.startswith(f"error: port {port} is in use") and "--port" in done.stderr


def test_a_bad_opponent_or_seed_stops_it_before_it_serves(monkeypatch):
    monkeypatch.setattr(server.uvicorn, "Server", None)
    monkeypatch.setattr("mattazza_env.specs.loading.player_names", lambda: ["heuristic"])
    with pytest.raises(MattazzaError, match="unknown player 'nobody'"):
        server.serve(["nobody"], 0, None, open_browser=False)
    with pytest.raises(OptionError, match="seed must be"):
        server.serve([], 0, -1, open_browser=False)
