"""What a tournament found."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from mattazza_env.arena.intervals import interval_text
from mattazza_env.arena.results import Evaluation
from mattazza_env.rules import Rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOURNAMENT_VERSION = 1
ANCHOR = "heuristic"
"""The player whose rating is 0."""


@dataclass(frozen=True)
class Rating:
    """A player's strength at mixed tables. When just one of two players wins, 400 points are odds of ten to one."""

    player: str
    rating: float
    interval: tuple[float, float]
    """The 95% interval of the lead over `heuristic`."""
    matches: int
    """Those in which it had a seat."""


@dataclass(frozen=True)
class Tournament:
    """The results of a tournament, or as many of them as there are so far."""

    players: tuple[str, ...]
    """Strongest first."""
    ratings: tuple[Rating, ...]
    """In the order of `players`."""
    cross_table: tuple[Evaluation, ...]
    """Each player against three copies of each other one."""
    seed: int
    rules: Rules

    @property
    def complete(self) -> bool:
        return len(self.cross_table) == len(self.players) * (len(self.players) - 1)

    def result(self, player: str, against: str) -> Evaluation | None:
        """A cell of the cross-table; None if it was not played."""
        return next((cell for cell in self.cross_table if (cell.player, cell.against) == (player, against)), None)

    def heat_map(self) -> "Figure":
        """The cross-table and the ratings, as a Matplotlib figure."""
        from mattazza_env.arena.tournament.heat_map import draw_heat_map

        counts = sorted({cell.matches for cell in self.cross_table})
        matches = " to ".join(f"{count:,}" for count in dict.fromkeys(counts[:1] + counts[-1:]))
        facts = ["95% intervals", *[f"{matches} matches a cell"] * bool(counts), f"seed {self.seed}"]
        facts += [f"{self.rules} rules", *["unfinished"] * (not self.complete)]
        return draw_heat_map(
            self.players,
            {(cell.player, cell.against): (cell.win_rate, cell.interval) for cell in self.cross_table},
            "Row's win rate against three of the column",
            [(each.rating, each.interval) for each in self.ratings],
            ", ".join(facts),
        )

    def to_dict(self) -> dict[str, Any]:
        """The results as plain values, ready for JSON."""
        return {
            "version": TOURNAMENT_VERSION,
            "complete": self.complete,
            "seed": self.seed,
            "rules": str(self.rules),
            "anchor": ANCHOR,
            "players": list(self.players),
            "ratings": [asdict(rating) | {"interval": list(rating.interval)} for rating in self.ratings],
            "cross_table": [cell.to_dict() for cell in self.cross_table],
        }

    def __str__(self) -> str:
        return "\n".join(
            f"{each.player}: {each.rating:+.0f} (95% interval {interval_text(each.interval, '+.0f')})"
            for each in self.ratings
        )
