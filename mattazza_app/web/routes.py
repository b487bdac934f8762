"""The API. Handlers that are not `async` run in threads, so a slow one holds up no other table."""

import functools
from typing import Annotated, Any, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from mattazza_app.table.errors import TableError
from mattazza_app.table.table import Position, Table
from mattazza_app.web import answers
from mattazza_app.web.lobby import Lobby
from mattazza_env.coach.reviewing import review
from mattazza_env.errors import OptionError
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules

_REVIEWS_AT_ONCE = 2
_REVIEWS_KEPT = 32


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewTable(_Body):
    players: Annotated[list[str | None], Field(min_length=4, max_length=4)]
    """Names from the ladder, by seat; null for the human."""
    rules: str | dict[str, Any] | None = None


class Move(_Body):
    version: int
    action: Literal["play", "advance", "undo", "skip"]
    card: Annotated[str | None, Field(max_length=8)] = None


def _make_move(table: Table, move: Move) -> list[Position]:
    if (move.action == "play") != (move.card is not None):
        raise OptionError('the action "play" takes a card, and the others take none')
    if move.card is not None:
        return table.play(move.card, move.version)
    if move.action == "advance":
        return table.advance(move.version)
    (table.undo if move.action == "undo" else table.skip_to_end)(move.version)
    return []


def add_table_routes(app: FastAPI, lobby: Lobby) -> None:
    @app.get("/api/lobby")
    def show_lobby() -> Response:
        return JSONResponse(answers.lobby(lobby))

    @app.post("/api/tables")
    def start_table(new: NewTable) -> Response:
        return JSONResponse(answers.table(lobby.start(new.players, Rules.parse(new.rules))), 201)

    @app.get("/api/tables/{id}")
    def show_table(id: str) -> Response:
        table = lobby.playable_table(id)
        with table.held():
            return JSONResponse(answers.table(table))

    @app.delete("/api/tables/{id}")
    def delete_table(id: str) -> Response:
        lobby.delete(id)
        return JSONResponse({})

    @app.post("/api/tables/{id}/moves")
    def make_move(id: str, move: Move) -> Response:
        table = lobby.playable_table(id)
        with table.held():
            return JSONResponse(answers.table(table, _make_move(table, move)))

    @app.get("/api/tables/{id}/hint")
    def give_hint(id: str, version: int) -> Response:
        return JSONResponse(lobby.table(id).hint(lobby.ladder.coach(), version, judge=None).to_dict())


def add_record_routes(app: FastAPI, lobby: Lobby) -> None:
    """The id is an upload's or a table's."""
    # Reviews queue for threads of their own, so that many of them cannot use up those that answer moves.
    reviewers = CapacityLimiter(_REVIEWS_AT_ONCE)

    @functools.lru_cache(_REVIEWS_KEPT)
    def reviewed(record: Record, seat: int) -> answers.Json:
        if record.seat not in (None, seat):
            raise TableError(f"only seat {record.seat} can be reviewed: the other hands are not known yet")
        return review(record, seat).to_dict()

    @app.post("/api/records")
    async def upload_record(request: Request, match: Annotated[int, Query(ge=1)] = 1) -> Response:
        id, matches = await to_thread.run_sync(lobby.upload, await request.body(), match)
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

    @app.get("/api/records/{id}/review")
    async def review_seat(id: str, seat: Annotated[int, Query(ge=0, le=3)]) -> Response:
        record = await to_thread.run_sync(lobby.record, id)
        return JSONResponse(await to_thread.run_sync(reviewed, record, seat, limiter=reviewers))
