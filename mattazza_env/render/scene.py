"""The facts that a rendering shows, shared by the text and the pictures."""

from dataclasses import dataclass
from functools import cached_property

from mattazza_env import deals
from mattazza_env.cards import Card, Pack, pack_named
from mattazza_env.engine.scoreboards import Scoreboard, read_scoreboard
from mattazza_env.support.checks import listing
from mattazza_env.support.names import Names, check_names, printable
from mattazza_env.view import Play, View, check_held, check_view


@dataclass(frozen=True)
class Scene:
    view: View
    hands: tuple[tuple[Card, ...] | None, ...]
    """By seat; None for a hand that lies face down."""
    names: tuple[str, ...]
    """Printable; empty for an unnamed seat."""
    near_seat: int
    """Whose side the table is seen from. With every hand face up it is seat 0, so that a video does not spin."""
    pack: Pack

    @classmethod
    def of(cls, view: View, hands: deals.Hands | None, names: Names, pack: str = "french") -> "Scene":
        check_view(view)
        shown = tuple(map(printable, check_names(names)))
        if hands is None:
            own = tuple(view.hand if seat == view.seat else None for seat in range(4))
            return cls(view, own, shown, view.seat, pack_named(pack))
        return cls(view, check_held(view, hands), shown, 0, pack_named(pack))

    @cached_property
    def scoreboard(self) -> Scoreboard:
        return read_scoreboard(self.view.game_points, self.view.rules)

    @cached_property
    def round_is_over(self) -> bool:
        return not any(self.view.hand_sizes)

    @property
    def turn(self) -> int | None:
        return None if self.round_is_over else self.view.turn

    @property
    def trick(self) -> tuple[Play, ...]:
        """The open trick, or else the one just finished."""
        return self.view.trick or self.view.plays[-len(self.view.seated) :]

    @property
    def taker(self) -> int | None:
        """Who took `trick`, if it is finished."""
        return self.view.turn if self.view.plays and not self.view.trick else None

    @property
    def progress(self) -> str:
        if self.round_is_over:
            return "Match over" if self.scoreboard.over else "Round over"
        return f"Trick {len(self.view.tricks) + 1} of {deals.hand_size(len(self.view.seated))}"

    @property
    def status(self) -> str:
        """Who is to play, or how the round or the match ended."""
        if self.scoreboard.over:
            return result(self.scoreboard.winners)
        if self.turn is None:
            return f"seat {self.taker} took the last trick"
        return f"seat {self.turn} to {'play' if self.view.trick else 'lead'}"


def result(winners: tuple[int, ...]) -> str:
    if len(winners) == 1:
        return f"seat {winners[0]} wins"
    return f"seats {listing(winners)} win" if winners else "nobody wins"
