"""The API of records. An id is an upload's or a table's."""

from typing import Annotated

from anyio import to_thread
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from mattazza_app.web import answers
from mattazza_app.web.lobby import Lobby


def add_record_routes(app: FastAPI, lobby: Lobby) -> None:
    @app.post("/api/records")
    async def upload_record(request: Request, match: Annotated[int, Query(ge=1)] = 1) -> Response:
        id, matches = await to_thread.run_sync(lobby.uploads.add, await request.body(), match)
        return JSONResponse({"id": id, "matches": matches}, 201)

    @app.get("/api/records/{id}")
    def show_record(id: str) -> Response:
        return JSONResponse(answers.match(id, lobby.record(id)))

    @app.get("/api/records/{id}/text")
    def download_record(id: str) -> Response:
        text = lobby.record(id).to_text()
        return PlainTextResponse(text, headers={"Content-Disposition": f'attachment; filename="mattazza-{id}.txt"'})

    @app.get("/api/records/{id}/rounds/{number}")
    def replay_round(id: str, number: int) -> Response:
        return JSONResponse(answers.replay(lobby.record(id), number))
