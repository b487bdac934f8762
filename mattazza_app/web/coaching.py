"""The API of the coach: hints and reviews."""

import functools
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Query
from fastapi.responses import JSONResponse, Response

from mattazza_app.table.errors import TableError
from mattazza_app.web import answers
from mattazza_app.web.lobby import Lobby
from mattazza_env.coach.reviewing import review
from mattazza_env.record.model import Record

_REVIEWS_AT_ONCE = 2
_REVIEWS_KEPT = 32


def add_coach_routes(app: FastAPI, lobby: Lobby) -> None:
    # Reviews queue for threads of their own, so that many of them cannot use up those that answer moves.
    reviewers = CapacityLimiter(_REVIEWS_AT_ONCE)

    @functools.lru_cache(_REVIEWS_KEPT)
    def reviewed(record: Record, seat: int) -> answers.Json:
        if record.seat not in (None, seat):
            raise TableError(f"only seat {record.seat} can be reviewed: the other hands are not known yet")
        return review(record, seat).to_dict()

    @app.get("/api/tables/{id}/hint")
    def give_hint(id: str, version: int) -> Response:
        return JSONResponse(lobby.table(id).hint(lobby.ladder.coach(), version, judge=None).to_dict())

    @app.get("/api/records/{id}/review")
    async def review_seat(id: str, seat: Annotated[int, Query(ge=0, le=3)]) -> Response:
        record = await to_thread.run_sync(lobby.record, id)
        return JSONResponse(await to_thread.run_sync(reviewed, record, seat, limiter=reviewers))
