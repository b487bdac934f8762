"""The API's routes. Handlers that are not `async` run in threads, so a slow one holds up no other table."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from mattazza_app.table import StaleError, TableError
from mattazza_app.table.bots import changes
from mattazza_app.table.table import Position, Table
from mattazza_app.web import answers
from mattazza_app.web.lobby import Lobby, LruCache
from mattazza_env.coach.advice import advise, load_coach
from mattazza_env.coach.reviewing import review
from mattazza_env.errors import OptionError
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules

_REVIEWS_AT_ONCE, _REVIEWS_KEPT = 2, 32

Seat: TypeAlias = Annotated[int, Field(ge=0, le=3)]

coach = functools.cache(load_coach)


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewTable(_Body):
    players: Annotated[list[str | None], Field(min_length=4, max_length=4)]
    rules: str | dict[str, Any] | None = None


class Move(_Body):
    version: int
    action: Literal["play", "advance", "undo", "skip"]
    card: Annotated[str | None, Field(max_length=8)] = None


class Practice(_Body):
    seat: Seat
    round: int
    plays: int


def add_table_routes(app: FastAPI, lobby: Lobby) -> None:
    @app.get("/api/lobby")
    def show_lobby(finished: Annotated[int, Query(ge=0)] = 30, opponent: str | None = None) -> Response:
        return JSONResponse(answers.lobby(lobby, finished, opponent))

    @app.post("/api/tables")
    def start_table(new: NewTable) -> Response:
        return JSONResponse(answers.table(lobby.start(new.players, Rules.parse(new.rules)), lobby), 201)

    @app.get("/api/tables/{id}")
    def show_table(id: str) -> Response:
        with (table := lobby.table(id)).held():
            if table.is_over:
                lobby.opponents.refresh()
            else:
                table.load_bots()  # so that the answer warns about the very bots that the next move will meet
            return JSONResponse(answers.table(table, lobby))

    @app.delete("/api/tables/{id}")
    def delete_table(id: str) -> Response:
        lobby.delete(id)
        return JSONResponse({})

    @app.post("/api/tables/{id}/moves")
    def make_move(id: str, move: Move) -> Response:
        with (table := lobby.table(id)).held():
            return JSONResponse(answers.table(table, lobby, _make_move(table, move)))

    @app.get("/api/tables/{id}/hint")
    def give_hint(id: str, version: int) -> Response:
        with (table := lobby.table(id)).held(version):
            if not table.is_your_turn:
                raise TableError("there is no hint: it is not your turn")
            view = table.position.view
        return JSONResponse(advise(view, coach()).to_dict())


def _make_move(table: Table, move: Move) -> list[Position]:
    if (move.action == "play") != (move.card is not None):
        raise OptionError('the action "play" takes a card, and the others take none')
    # A page that has stayed open through a restart of the server has not been warned yet.
    if not (table.loaded_bots or table.is_over) and (warnings := changes(table.bots, table.load_bots())):
        raise StaleError(warnings[0])
    if move.card is not None:
        return table.play(move.card, move.version)
    if move.action == "advance":
        return table.advance(move.version)
    (table.undo if move.action == "undo" else table.skip_to_end)(move.version)
    return []


def add_record_routes(app: FastAPI, lobby: Lobby) -> None:
    """A record's id is that of a table or of an uploaded match."""

    @app.post("/api/records")
    async def upload_record(request: Request, match: Annotated[int, Query(ge=1)] = 1) -> Response:
        id = f"{await to_thread.run_sync(lobby.upload, await request.body())}-{match}"
        await to_thread.run_sync(lobby.record, id)
        return JSONResponse({"id": id, "matches": (place := lobby.place(id)) and place.matches}, 201)

    @app.get("/api/records/{id}")
    def show_record(id: str) -> Response:
        return JSONResponse(answers.record(id, lobby))

    @app.get("/api/records/{id}/text")
    def download_record(id: str, pack: str | None = None) -> Response:
        record = lobby.record(id)
        text = dataclasses.replace(record, pack=pack or record.pack).to_text()
        return PlainTextResponse(text, headers={"Content-Disposition": f'attachment; filename="mattazza-{id}.txt"'})

    @app.get("/api/records/{id}/rounds/{number}")
    def replay_round(id: str, number: int) -> Response:
        return JSONResponse(answers.replay(lobby.record(id), number))

    @app.post("/api/records/{id}/tables")
    def practise(id: str, at: Practice) -> Response:
        return JSONResponse(answers.table(lobby.practise(id, at.seat, at.round, at.plays), lobby), 201)


class _ReviewJob:
    """The review of one seat in one record, with its progress and, once it is done, its result."""

    def __init__(self, record: Record, seat: int) -> None:
        if record.seat not in (None, seat):
            raise TableError(f"only seat {record.seat} can be reviewed: the other hands are not known yet")
        self._record, self._seat = record, seat
        self.done = 0.0
        self.result: answers.Json | None = None

    def run(self, is_cancelled: Callable[[], bool]) -> None:
        def progress(done: int, total: int) -> None:
            if is_cancelled():
                raise TableError("the review was cancelled, because its page was left")
            self.done = done / max(total, 1)

        if self.result is None:
            self.result = review(self._record, self._seat, coach(), progress=progress).to_dict()


def add_review_routes(app: FastAPI, lobby: Lobby) -> None:
    # Reviews queue for threads of their own, so that many of them cannot use up those that answer moves.
    reviewers = CapacityLimiter(_REVIEWS_AT_ONCE)
    jobs: LruCache[_ReviewJob] = LruCache(_REVIEWS_KEPT)

    def find_job(id: str, seat: int) -> _ReviewJob:
        record = lobby.record(id)
        return jobs.get((record, seat), lambda: _ReviewJob(record, seat))

    @app.get("/api/records/{id}/review")
    async def review_seat(id: str, seat: Seat, request: Request) -> Response:
        job = await to_thread.run_sync(find_job, id, seat)
        if job.result is None:
            await to_thread.run_sync(job.run, lambda: from_thread.run(request.is_disconnected), limiter=reviewers)
        return JSONResponse(job.result)

    @app.get("/api/records/{id}/review/progress")
    def show_progress(id: str, seat: Seat) -> Response:
        return JSONResponse({"done": find_job(id, seat).done})
