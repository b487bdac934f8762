"""Evaluations as a table for people."""

from collections.abc import Sequence

from rich import box
from rich.table import Table

from mattazza_app.output.console import out
from mattazza_env.arena.intervals import interval_text
from mattazza_env.arena.results import Evaluation, GamePoints
from mattazza_env.rules import MAX_ROUNDS
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable


def print_results(results: Sequence[Evaluation], illegal_cards: bool = False) -> None:
    """Print one player's evaluations, which share their seed and rules."""
    if not results:
        return
    first = results[0]
    out.print(printable(first.player), style="bold", end=" ", soft_wrap=True)
    counts = [f"{result.matches:,}" for result in results]
    matches = counts[0] if len(set(counts)) == 1 else listing(counts)
    out.print(f"against three of each: {matches} matches, seed {first.seed}, {first.rules} rules", soft_wrap=True)
    out.print(_table(results, illegal_cards))
    out.print("Equals win about 50%. Game points are a seat's in an average match:", style="dim", soft_wrap=True)
    out.print("for taking no trick + for the most penalty points.", style="dim", soft_wrap=True)
    if illegal_cards:
        note = "Illegal cards are the player's / the three opponents', each replaced at random."
        out.print(note, style="dim", soft_wrap=True)
    for result in results:
        if result.repeated:
            out.print(
                f"Against {printable(result.against)}, only {result.matches - result.repeated:,} matches differ: the "
                "rest repeat one of those from another seat. The interval allows for that.",
                soft_wrap=True,
            )
        if result.truncated:
            out.print(
                f"Against {printable(result.against)}, {result.truncated:,} matches were stopped after {MAX_ROUNDS} "
                "rounds and count as lost.",
                soft_wrap=True,
            )


def _table(results: Sequence[Evaluation], illegal_cards: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=illegal_cards)
    table.add_column("Against", overflow="fold")
    for heading in ("Win rate", "95% interval", "Player's\ngame points", "Opponent's\ngame points"):
        table.add_column(heading, justify="right", no_wrap=True)
    if illegal_cards:
        table.add_column("Illegal\ncards", justify="right", no_wrap=True)
    table.columns[1].style = "bold"
    for result in results:
        table.add_row(
            printable(result.against),
            f"{result.win_rate:.1%}",
            interval_text(result.interval),
            _causes(result.player_game_points),
            _causes(result.opponent_game_points),
            *[f"{result.player_illegal_cards:,} / {result.opponent_illegal_cards:,}"] * illegal_cards,
        )
    return table


def _causes(points: GamePoints) -> str:
    return f"{points.no_trick:.2f} + {points.most_points:.2f}"
