"""The application, the checks that every request must pass, and running it on this computer alone."""

import contextlib
import errno
import mimetypes
import re
import socket
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mattazza_app.output.console import err, out
from mattazza_app.table import NoSuchMatchError, SaveError, StaleError
from mattazza_app.web import routes
from mattazza_app.web.lobby import UPLOAD_BYTES, BadMatchError, Lobby
from mattazza_env.cards import PACK
from mattazza_env.coach.advice import advise
from mattazza_env.errors import MattazzaError, OptionError, PlayerError
from mattazza_env.game import Game
from mattazza_env.render.svg import card_svg

HOST = "127.0.0.1"
_REQUEST_BYTES = 1_000_000
_STATUS: dict[type[Exception], int] = {NoSuchMatchError: 404, StaleError: 409, SaveError: 500}
# Any port, because one that is forwarded over SSH may have another number at the browser's end.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(extras: Sequence[str], port: int, seed: int | None, open_browser: bool) -> None:
    with _listen(port) as listener:
        lobby = Lobby(extras, seed=seed)
        with err.status("Getting the players ready. The first time takes a minute."):
            # Load and compile now, so that a bad checkpoint is an error here and the first move is quick.
            view, opponents = Game(seed=0).view(), lobby.opponents
            for name in opponents.listed:
                opponents.load(opponents.named(name).spec).player.choose(view, 0)
            advise(view, routes.coach())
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


def create_app(lobby: Lobby) -> FastAPI:
    app = FastAPI(openapi_url=None)  # FastAPI's documentation pages would load scripts from a CDN
    app.add_middleware(_Guard)
    for kind in (MattazzaError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer_error)
    for add_routes in (routes.add_table_routes, routes.add_record_routes, routes.add_review_routes):
        add_routes(app, lobby)
    cards = {str(card): card for card in PACK} | {"back": None}

    @app.get("/cards/{name}.svg")
    async def draw_card(name: str, pack: str = "french") -> Response:
        if name not in cards:
            raise HTTPException(404)
        picture = card_svg(cards[name], pack=pack)
        return Response(picture, media_type="image/svg+xml", headers={"Cache-Control": "max-age=3600"})

    # The Windows registry may call these plain text, and browsers then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _refusal(status: int, reason: str, **more: object) -> Response:
    return JSONResponse({"error": reason.encode(errors="backslashreplace").decode()} | more, status)


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return _refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    if isinstance(error, BadMatchError):
        return _refusal(400, str(error), file=error.place._asdict())
    if isinstance(error, PlayerError):  # its message has the bot's hand in it
        err.print(f"error: {error}", style="red", soft_wrap=True)
        return _refusal(500, "a bot failed, and the match is as it was: the server's terminal says why")
    return _refusal(_STATUS.get(type(error), 400), str(error))


class _Guard:
    """Refuses requests from other sites, limits a request's size and adds the security headers.

    Any web page that the user visits can send requests to 127.0.0.1, or point a name of its own at it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_api = scope["path"].startswith("/api/")
        received, limit = 0, UPLOAD_BYTES if scope["path"] == "/api/records" else _REQUEST_BYTES

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store" if is_api else "no-cache")
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))  # what arrives, whatever length the request claims
            if received > limit:
                raise HTTPException(413, f"this request may have at most {limit:,} bytes")
            return message

        reason = _why_foreign(Headers(scope=scope), is_api)
        await (_refusal(403, reason) if reason else self._app)(scope, receive_within_limit, send_with_headers)


def _why_foreign(headers: Headers, is_api: bool) -> str | None:
    host = headers.get("host", "").lower()
    if not _OWN_HOST.fullmatch(host):
        return "this server answers only as 127.0.0.1 or localhost"
    # A GET for a picture or a link has no Origin, but browsers say where it comes from.
    from_elsewhere = is_api and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if from_elsewhere or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        return "this server answers only its own page"
    return None
