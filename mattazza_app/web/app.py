"""The application: the API, the cards and the page, and how each kind of error is answered."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from mattazza_app.output.console import err
from mattazza_app.table.errors import NoSuchMatchError, SaveError, StaleError
from mattazza_app.web.coaching import add_coach_routes
from mattazza_app.web.guard import Guard, refusal
from mattazza_app.web.lobby import Lobby
from mattazza_app.web.records import add_record_routes
from mattazza_app.web.routes import add_table_routes
from mattazza_env.cards import PACK
from mattazza_env.errors import MattazzaError, PlayerError
from mattazza_env.render.svg import card_svg

_STATUS: dict[type[Exception], int] = {NoSuchMatchError: 404, StaleError: 409, SaveError: 500}


def create_app(lobby: Lobby) -> FastAPI:
    app = FastAPI(openapi_url=None)  # FastAPI's documentation pages would load scripts from a CDN
    app.add_middleware(Guard)
    for kind in (MattazzaError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer_error)
    add_table_routes(app, lobby)
    add_record_routes(app, lobby)
    add_coach_routes(app, lobby)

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


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    if isinstance(error, PlayerError):  # its message has the bot's hand in it
        err.print(f"error: {error}", style="red", soft_wrap=True)
        return refusal(500, "a bot failed, and the match is as it was: the server's terminal says why")
    return refusal(_STATUS.get(type(error), 400), str(error))
