"""A client of the browser table's API, and a real server to point a browser at."""

import contextlib
import os
import subprocess
import sys

from fastapi.testclient import TestClient

from mattazza_app.web.lobby import Lobby
from mattazza_app.web.server import create_app

MATTAZZA = [sys.executable, "-m", "mattazza_app"]


class Visitor(TestClient):
    """Of a fresh application, as after a restart. Its methods return the JSON of answers that must succeed."""

    def __init__(self, folder, extras=(), seed=0):
        self.lobby = Lobby(extras, folder, seed)
        super().__init__(create_app(self.lobby), base_url="http://127.0.0.1:8735")

    @staticmethod
    def _answer(response):
        assert response.is_success, response.text
        return response.json()

    def read(self, path):
        return self._answer(self.get(f"/api/{path}"))

    def start(self, seat=0, rules="out_at=1", bot="random"):
        players = [None if each == seat else bot for each in range(4)]
        return self._answer(self.post("/api/tables", json={"players": players, "rules": rules}))

    def try_move(self, state, action, **more):
        return self.post(
            f"/api/tables/{state['id']}/moves", json={"version": state["version"], "action": action} | more
        )

    def move(self, state, action=None):
        """By default, whatever comes next."""
        if action is None and state["your_turn"]:
            return self._answer(self.try_move(state, "play", card=state["position"]["legal_cards"][0]))
        return self._answer(self.try_move(state, action or "advance"))

    def play_until(self, state, key):
        while not state[key]:
            state = self.move(state)
        return state

    def upload(self, text, match=1):
        return self.post(f"/api/records?match={match}", content=text)


def refused(response, status):
    """The reason."""
    assert response.status_code == status, response.text
    return response.json()["error"]


@contextlib.contextmanager
def running_server(program, *arguments, **options):
    """Yields `mattazza serve` as a process, with its address as `url`."""
    command = [*program, "serve", "--no-browser", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            server.url = server.stdout.readline().split()[-1]
            yield server
        finally:
            server.kill()


def server_saving_in(data_folder, *arguments, cwd=None):
    return running_server(MATTAZZA, *arguments, cwd=cwd, env=os.environ | {"MATTAZZA_DATA_DIR": str(data_folder)})
