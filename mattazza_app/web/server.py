"""Running the application on this computer alone."""

import contextlib
import errno
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from mattazza_app.output.console import err, out
from mattazza_app.table.table import Table
from mattazza_app.web.app import create_app
from mattazza_app.web.coaching import coach
from mattazza_app.web.ladder import Ladder
from mattazza_app.web.lobby import Lobby
from mattazza_env.coach.advice import advise
from mattazza_env.errors import OptionError
from mattazza_env.game import Game

HOST = "127.0.0.1"


def serve(extras: Sequence[str], port: int, seed: int | None, open_browser: bool) -> None:
    with _listen(port) as listener:
        lobby = Lobby(Ladder(extras), seed=seed)
        with err.status("Getting the players ready. The first time takes a minute."):
            _warm_up(lobby.ladder)
        server = uvicorn.Server(uvicorn.Config(create_app(lobby), log_level="warning", ws="none", lifespan="off"))
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        out.print(f"Mattazza is at {url}", soft_wrap=True)
        out.print(f"Matches are saved in {lobby.folder}. Ctrl-C stops the server.", soft_wrap=True)
        if open_browser:  # some browsers don't return until they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = "is in use, perhaps by another mattazza serve" if error.errno == errno.EADDRINUSE else "is not allowed"
        raise OptionError(f"port {port} {reason}: choose another with --port, or give --port 0 for any") from None
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(ladder: Ladder) -> None:
    """Load and compile everything now, so that a bad checkpoint is an error here and the first move is quick."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ladder.opponents:
            Table.start([ladder.bot(name)] * 4, ladder.load, seed=0, folder=Path(folder)).advance()
    advise(Game(seed=0).view(), coach())
