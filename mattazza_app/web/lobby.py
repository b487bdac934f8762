"""The open tables and uploaded records of a server."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from mattazza_app.table.bots import Bot
from mattazza_app.table.records import game_at
from mattazza_app.table.saves import SaveFile, matches_folder
from mattazza_app.table.table import Table
from mattazza_app.web.ladder import Ladder
from mattazza_app.web.recent import Recent
from mattazza_app.web.uploads import UPLOAD, Uploads
from mattazza_env.game import Game
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import check_seed, derive_seed

OPEN_TABLES = 64
"""Past this, the table that was used longest ago is closed. It is saved, so it reopens when it is asked for."""


class Lobby:
    """With a `seed`, the first, second and later matches get the same deals on every run."""

    def __init__(self, ladder: Ladder, folder: Path | None = None, seed: int | None = None) -> None:
        self.ladder, self.folder = ladder, folder or matches_folder()
        self.open_tables: Recent[Table] = Recent(OPEN_TABLES)
        self.uploads = Uploads()
        self._seed, self._started = check_seed(seed), itertools.count()

    def start(self, players: Sequence[str | None], rules: Rules) -> Table:
        bots = [None if name is None else self.ladder.bot(name) for name in players]
        return self._seat(Game(rules, self._next_seed()), bots)

    def try_again(self, id: str, seat: int, round: int, plays: int) -> Table:
        """A new match from a position of a record, against the bots that it had if they can be had here."""
        game = game_at(self.record(id), seat, round, plays, self._next_seed())
        saved = (None,) * 4 if id.startswith(UPLOAD) else self.table(id).bots
        bots = [(bot and self.ladder.find(bot)) or self.ladder.bot(self.ladder.default) for bot in saved]
        return self._seat(game, [None if each == seat else bot for each, bot in enumerate(bots)])

    def _next_seed(self) -> int:
        return derive_seed(self._seed, "serve", next(self._started))

    def _seat(self, game: Game, bots: Sequence[Bot | None]) -> Table:
        return self.table(Table.take_over(game, bots, self.ladder.load, folder=self.folder).id)

    def table(self, id: str) -> Table:
        ladder = self.ladder
        return self.open_tables.get(id, lambda: Table.reopen(id, ladder.load, ladder.cast, folder=self.folder))

    def delete(self, id: str) -> None:
        SaveFile.named(id, self.folder).delete()
        self.open_tables.forget(id)

    def record(self, id: str) -> Record:
        """An upload, or as much of a table's match as its human may see."""
        if id.startswith(UPLOAD):
            return self.uploads.record(id)
        table = self.table(id)
        with table.held():
            return table.record()
