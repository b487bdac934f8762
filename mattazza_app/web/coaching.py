"""The API of the coach. Hints and reviews come from one player, with one seed."""

import functools
from collections.abc import Callable
from typing import Annotated, TypeAlias

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, Response

from mattazza_app.table.errors import TableError
from mattazza_app.web.answers import Json
from mattazza_app.web.lobby import Lobby
from mattazza_app.web.recent import Recent
from mattazza_env.coach.advice import advise
from mattazza_env.coach.players import load_coach
from mattazza_env.coach.reviewing import review
from mattazza_env.record.model import Record

_REVIEWS_AT_ONCE = 2
_REVIEWS_KEPT = 32

Seat: TypeAlias = Annotated[int, Query(ge=0, le=3)]

coach = functools.cache(load_coach)


class _Reviewing:
    """The review of one seat in one record, from before it starts until long after it is done."""

    def __init__(self, record: Record, seat: int) -> None:
        if record.seat not in (None, seat):
            raise TableError(f"only seat {record.seat} can be reviewed: the other hands are not known yet")
        self._record, self._seat = record, seat
        self.done = 0.0
        self.result: Json | None = None

    def run(self, is_unwanted: Callable[[], bool]) -> None:
        def progress(done: int, total: int) -> None:
            if is_unwanted():
                raise TableError("the review was given up, because its page was left")
            self.done = max(self.done, done / max(total, 1))

        if self.result is None:
            self.done = 0.0
            self.result = review(self._record, self._seat, coach(), progress=progress).to_dict()


def add_coach_routes(app: FastAPI, lobby: Lobby) -> None:
    # Reviews queue for threads of their own, so that many of them cannot use up those that answer moves.
    reviewers = CapacityLimiter(_REVIEWS_AT_ONCE)
    reviews: Recent[_Reviewing] = Recent(_REVIEWS_KEPT)

    def reviewing(id: str, seat: int) -> _Reviewing:
        record = lobby.record(id)
        return reviews.get((record, seat), lambda: _Reviewing(record, seat))

    @app.get("/api/tables/{id}/hint")
    def give_hint(id: str, version: int) -> Response:
        with (table := lobby.table(id)).held(version):
            if not table.is_your_turn:
                raise TableError("there is no hint: it is not your turn")
            view = table.position.view
        return JSONResponse(advise(view, coach()).to_dict())

    @app.get("/api/records/{id}/review")
    async def review_seat(id: str, seat: Seat, request: Request) -> Response:
        work = await to_thread.run_sync(reviewing, id, seat)
        if work.result is None:
            await to_thread.run_sync(work.run, lambda: from_thread.run(request.is_disconnected), limiter=reviewers)
        return JSONResponse(work.result)

    @app.get("/api/records/{id}/review/progress")
    def show_progress(id: str, seat: Seat) -> Response:
        return JSONResponse({"done": reviewing(id, seat).done})
