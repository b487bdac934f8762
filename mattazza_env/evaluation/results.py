"""What an evaluation found, and adding it up."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.engine.match import MOST_POINTS, NO_TRICK
from mattazza_env.errors import spell_controls
from mattazza_env.evaluation.intervals import interval_text, win_interval
from mattazza_env.evaluation.matches import Outcomes, order_of_play
from mattazza_env.rules import Rules
from mattazza_env.specs.identity import Identity, LoadedPlayer


@dataclass(frozen=True)
class GamePoints:
    """The game points that a seat earned in an average match, by cause."""

    no_trick: float
    most_points: float


@dataclass(frozen=True)
class SeatResult:
    """How one of the four at the table did."""

    player: str
    identity: Identity | None
    win_rate: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Evaluation:
    """How one player did against three opponents. Two of four win a match, so equals score about 50%."""

    player: str
    against: str
    matches: int
    wins: int
    win_rate: float
    interval: tuple[float, float]
    """The 95% interval of `win_rate`."""
    player_game_points: GamePoints
    opponent_game_points: GamePoints
    """For each of the three."""
    truncated: int
    """Matches that were cut short at the limit of rounds. Nobody wins those."""
    seed: int
    rules: Rules
    repeated: int = 0
    """Matches that went card for card as their deal did from another seat, as when a player with no randomness meets
    itself. They count in `matches` and `wins`. The interval is over deals, so they do not narrow it."""
    player_illegal_cards: int = 0
    """Those that `on_illegal="replace"` replaced, unreadable ones included."""
    opponent_illegal_cards: int = 0
    """The same, for the three together."""
    player_identity: Identity | None = None
    """Which weights and code `player` meant: a `spec` such as `champion-3`, and a `sha256`. None for an object."""
    opponent_identity: Identity | None = None
    """None for a line-up too: see `seats`."""
    seats: tuple[SeatResult, ...] = ()
    """The player, and then its opponents in order of play."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        seats = [asdict(seat) | {"interval": list(seat.interval)} for seat in self.seats]
        return asdict(self) | {"interval": list(self.interval), "rules": str(self.rules), "seats": seats}

    def __str__(self) -> str:
        text = (
            f"{self.player} wins {self.win_rate:.1%} (95% interval {interval_text(self.interval)}) "
            f"of {self.matches:,} matches against {self.against}"
        )
        if self.repeated:
            text += f"; {self.repeated:,} of those repeat another card for card"
        if self.player_illegal_cards or self.opponent_illegal_cards:
            text += (
                f"; illegal cards were replaced: {self.player_illegal_cards:,} of its own and "
                f"{self.opponent_illegal_cards:,} of the opponents'"
            )
        return spell_controls(text)


class Tally:
    """Adds up the blocks of duplicate matches, in four bytes for each deal group."""

    def __init__(self, groups: int) -> None:
        self.matches = 0
        self._wins = np.zeros((groups, 4), np.int8)
        """By order of play, from the measured player."""
        self._player_points, self._all_points = np.zeros((2, 2), np.int64)
        self._truncated = self._repeated = 0
        self._replaced = np.zeros(2, np.int64)
        self._seen: set[tuple[int, bytes]] = set()

    def add(self, outcomes: Outcomes) -> list[int]:
        """Blocks must come in order. It returns the rows whose matches repeat no earlier one."""
        tables, seat = outcomes.block.tables, outcomes.block.rotation
        self.matches += len(tables)
        self._wins[tables.start : tables.stop] += outcomes.won[:, order_of_play(seat, outcomes.block.rules)]
        self._player_points += outcomes.earned[:, seat].sum(axis=0)
        self._all_points += outcomes.earned.sum(axis=(0, 1))
        self._truncated += int(outcomes.truncated.sum())
        own = outcomes.replaced[outcomes.block.seating[0, seat]]
        self._replaced += own, outcomes.replaced.sum() - own
        if seat == 0:
            self._seen.clear()
        new = [row for row, cards in enumerate(outcomes.cards) if (row, cards) not in self._seen]
        self._seen.update(enumerate(outcomes.cards))
        self._repeated += len(tables) - len(new)
        return new

    @property
    def shares(self) -> Array:
        """The share of its four matches that the player won, for each deal group so far."""
        return self._wins[: self.matches // 4, 0] / 4

    def evaluation(
        self, player: LoadedPlayer, opponents: Sequence[LoadedPlayer], seed: int, rules: Rules
    ) -> Evaluation:
        """`opponents` are one, or a line-up of three."""
        wins, shares = int(self._wins[:, 0].sum()), self._wins[: self.matches // 4].T / 4
        seated = [player, *(opponents[place % len(opponents)] for place in range(3))]
        own = (self._player_points / self.matches).tolist()
        others = ((self._all_points - self._player_points) / (3 * self.matches)).tolist()
        return Evaluation(
            player=player.name,
            against=", ".join(each.name for each in opponents),
            matches=self.matches,
            wins=wins,
            win_rate=wins / self.matches,
            interval=win_interval(self.shares),
            player_game_points=GamePoints(own[NO_TRICK], own[MOST_POINTS]),
            opponent_game_points=GamePoints(others[NO_TRICK], others[MOST_POINTS]),
            truncated=self._truncated,
            seed=seed,
            rules=rules,
            repeated=self._repeated,
            player_illegal_cards=int(self._replaced[0]),
            opponent_illegal_cards=int(self._replaced[1]),
            player_identity=player.identity,
            opponent_identity=opponents[0].identity if len(opponents) == 1 else None,
            seats=tuple(
                SeatResult(each.name, each.identity, float(won.mean()), win_interval(won))
                for each, won in zip(seated, shares, strict=True)
            ),
        )
