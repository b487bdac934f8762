"""The API of the tables. Handlers that are not `async` run in threads, so a slow one holds up no other table."""

from typing import Annotated, Any, Literal

from fastapi import FastAPI
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from mattazza_app.table.table import Position, Table
from mattazza_app.web import answers
from mattazza_app.web.lobby import Lobby
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules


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


class Retry(_Body):
    seat: Annotated[int, Field(ge=0, le=3)]
    round: int
    plays: int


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
        return JSONResponse(answers.table(lobby.start(new.players, Rules.parse(new.rules)), lobby.ladder), 201)

    @app.post("/api/records/{id}/tables")
    def try_again(id: str, at: Retry) -> Response:
        return JSONResponse(answers.table(lobby.try_again(id, at.seat, at.round, at.plays), lobby.ladder), 201)

    @app.get("/api/tables/{id}")
    def show_table(id: str) -> Response:
        table = lobby.table(id)
        with table.held():
            if not table.is_over:
                lobby.ladder.cast(table.bots)  # refused now, not at the first move
            return JSONResponse(answers.table(table, lobby.ladder))

    @app.delete("/api/tables/{id}")
    def delete_table(id: str) -> Response:
        lobby.delete(id)
        return JSONResponse({})

    @app.post("/api/tables/{id}/moves")
    def make_move(id: str, move: Move) -> Response:
        table = lobby.table(id)
        with table.held():
            return JSONResponse(answers.table(table, lobby.ladder, _make_move(table, move)))
