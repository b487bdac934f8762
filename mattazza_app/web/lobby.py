"""The open tables and uploaded records of a server."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from mattazza_app.table.saves import SavedMatch, SaveFile, matches_folder, saved_matches
from mattazza_app.table.table import Table
from mattazza_app.web.ladder import Ladder
from mattazza_app.web.recent import Recent
from mattazza_app.web.uploads import UPLOAD, Uploads
from mattazza_env.record.model import Record
from mattazza_env.rules import Rules
from mattazza_env.support.seeds import check_seed, derive_seed

OPEN_TABLES = 64
"""Past this, the table that was used longest ago is closed. It is saved, so it reopens when it is asked for."""
LISTED_MATCHES = 30


class Lobby:
    """With a `seed`, the first, second and later matches get the same deals on every run."""

    def __init__(self, ladder: Ladder, folder: Path | None = None, seed: int | None = None) -> None:
        self.ladder, self.folder = ladder, folder or matches_folder()
        self.open_tables: Recent[Table] = Recent(OPEN_TABLES)
        self.uploads = Uploads()
        self._seed, self._started = check_seed(seed), itertools.count()

    def start(self, players: Sequence[str | None], rules: Rules) -> Table:
        specs = [None if name is None else self.ladder.spec_of(name) for name in players]
        seed = derive_seed(self._seed, "serve", next(self._started))
        table = Table.start(specs, self.ladder.load, rules=rules, seed=seed, folder=self.folder)
        return self.open_tables.get(table.id, lambda: table)

    def table(self, id: str) -> Table:
        return self.open_tables.get(id, lambda: Table.reopen(id, self.ladder.load, folder=self.folder))

    def playable_table(self, id: str) -> Table:
        table = self.table(id)
        for spec in table.specs:
            if spec is not None and not table.is_over:
                self.ladder.check(spec)
        return table

    def delete(self, id: str) -> None:
        SaveFile.named(id, self.folder).delete()
        self.open_tables.forget(id)

    def saved(self) -> list[SavedMatch]:
        return list(itertools.islice(saved_matches(self.folder), LISTED_MATCHES))

    def record(self, id: str) -> Record:
        """An upload, or as much of a table's match as its human may see."""
        if id.startswith(UPLOAD):
            return self.uploads.record(id)
        table = self.table(id)
        with table.held():
            return table.record()
