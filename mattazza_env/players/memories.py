"""What players remember of the matches in play. Whoever runs the tables keeps it, so it ends when they do."""

from mattazza_env.engine.layout import Array
from mattazza_env.view import Memory, Views


class Memories:
    """A memory for each seat of each table's latest match. None is made until a player looks at one."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[int, tuple[Memory, ...]]] = {}

    def attach(self, views: Array, rows: Array, matches: Array | None = None) -> Views:
        """The views of the tables `rows`, with their memories. None of the arrays may change afterwards.

        `matches` has a number for each view, which rises whenever its table begins another match.
        """
        return Views(views, lambda: self._recall(views["seat"], rows, matches))

    def _recall(self, seats: Array, rows: Array, matches: Array | None) -> list[Memory]:
        found = []
        numbers = [0] * len(rows) if matches is None else matches.tolist()
        for row, seat, match in zip(rows.tolist(), seats.tolist(), numbers, strict=True):
            kept = self._tables.get(row)
            if kept is None or kept[0] < match:
                kept = self._tables[row] = match, ({}, {}, {}, {})
            found.append(kept[1][seat] if kept[0] == match else {})  # a view can outlive its match
        return found
