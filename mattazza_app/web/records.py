"""The API of records. An id is an upload's or a table's."""

import dataclasses
from typing import Annotated

from anyio import to_thread
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response

from mattazza_app.web import answers
from mattazza_app.web.guard import refusal
from mattazza_app.web.lobby import Lobby
from mattazza_app.web.uploads import BadMatchError


def add_record_routes(app: FastAPI, lobby: Lobby) -> None:
    @app.exception_handler(BadMatchError)
    async def refuse_match(request: Request, error: BadMatchError) -> Response:
        return refusal(400, str(error), file=error.place._asdict())

    @app.post("/api/records")
    async def upload_record(request: Request, match: Annotated[int, Query(ge=1)] = 1) -> Response:
        place = await to_thread.run_sync(lobby.uploads.add, await request.body(), match)
        return JSONResponse({"id": place.match_id, "matches": place.matches}, 201)

    @app.get("/api/records/{id}")
    def show_record(id: str) -> Response:
        match, place = answers.match(id, lobby.record(id)), lobby.uploads.place(id)
        return JSONResponse(match | {"file": place and place._asdict()})

    @app.get("/api/records/{id}/text")
    def download_record(id: str, pack: str | None = None) -> Response:
        record = lobby.record(id)
        text = dataclasses.replace(record, pack=pack or record.pack).to_text()
        return PlainTextResponse(text, headers={"Content-Disposition": f'attachment; filename="mattazza-{id}.txt"'})

    @app.get("/api/records/{id}/rounds/{number}")
    def replay_round(id: str, number: int) -> Response:
        return JSONResponse(answers.replay(lobby.record(id), number))
