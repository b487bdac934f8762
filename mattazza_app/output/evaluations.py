"""Evaluations, comparisons and tournaments as tables for people."""

from collections.abc import Sequence
from typing import Literal

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from mattazza_app.output.console import out
from mattazza_env.evaluation.compare import Comparison
from mattazza_env.evaluation.intervals import interval_text
from mattazza_env.evaluation.results import Evaluation, GamePoints
from mattazza_env.evaluation.tournament import Tournament
from mattazza_env.rules import MAX_ROUNDS
from mattazza_env.support.checks import listing
from mattazza_env.support.names import printable, shorten


def print_results(results: Sequence[Evaluation], illegal_cards: bool = False) -> None:
    """Print one player's evaluations, which share their seed and rules."""
    if not results:
        return
    first = results[0]
    out.print(printable(first.player), style="bold", end=" ", soft_wrap=True)
    counts = [f"{result.matches:,}" for result in results]
    matches = counts[0] if len(set(counts)) == 1 else listing(counts)
    out.print(f"against three of each: {matches} matches, seed {first.seed}, {first.rules} rules", soft_wrap=True)
    _print_table(results, "against", illegal_cards)


def print_line_up(results: Sequence[Evaluation], illegal_cards: bool = False) -> None:
    for result in results:
        out.print(f"In order of play: {result.matches:,} matches, seed {result.seed}, {result.rules} rules")
        table = Table("Player", "Win rate", "95% interval", box=box.SIMPLE_HEAD, pad_edge=False)
        for seat in result.seats:
            table.add_row(printable(seat.player), f"{seat.win_rate:.1%}", interval_text(seat.interval))
        out.print(table)
        if illegal_cards:
            counts = f"{result.player_illegal_cards:,} of its own, {result.opponent_illegal_cards:,} of the others'"
            out.print(f"Illegal cards that were replaced at random: {counts}.", style="dim", soft_wrap=True)
    _print_fixed_names(results)


def print_comparison(result: Comparison, illegal_cards: bool = False) -> None:
    a, b = printable(result.a.player), printable(result.b.player)
    out.print(f"{a} and {b}", style="bold", end=" ", soft_wrap=True)
    out.print(
        f"against three of {printable(result.against)}: {result.matches:,} matches each on the same deals, "
        f"seed {result.seed}, {result.rules} rules",
        soft_wrap=True,
    )
    _print_table([result.a, result.b], "player", illegal_cards)
    out.print(
        f"\nDifference: {result.difference:+.1%} (95% interval {interval_text(result.interval, '+.1%')})", style="bold"
    )
    low, high = result.interval
    if low > 0 or high < 0:
        early = " It stopped as soon as that was clear, which tends to overstate the gap." * result.stopped_early
        out.print(f"{a if low > 0 else b} wins more often.{early}", soft_wrap=True)
    else:
        out.print("These matches cannot tell them apart. Four times as many would halve the interval.", soft_wrap=True)


def _print_table(results: Sequence[Evaluation], by: Literal["player", "against"], illegal_cards: bool) -> None:
    """`by` is the field that tells the rows apart."""
    out.print(_table(results, by, illegal_cards))
    out.print("Equals win about 50%. Game points are a seat's in an average match:", style="dim", soft_wrap=True)
    out.print("for taking no trick + for the most penalty points.", style="dim", soft_wrap=True)
    _print_fixed_names(results)
    if illegal_cards:
        note = "Illegal cards are the player's / the three opponents', each replaced at random."
        out.print(note, style="dim", soft_wrap=True)
    for result in results:
        row = f"{'For' if by == 'player' else 'Against'} {printable(getattr(result, by))}"
        if result.repeated:
            out.print(
                f"{row}, only {result.matches - result.repeated:,} matches differ: the "
                "rest repeat one of those from another seat. The interval allows for that.",
                soft_wrap=True,
            )
        if result.truncated:
            out.print(
                f"{row}, {result.truncated:,} matches were stopped after {MAX_ROUNDS} rounds and count as lost.",
                soft_wrap=True,
            )


def _print_fixed_names(results: Sequence[Evaluation]) -> None:
    """A name such as `champion` will mean other weights in a later release."""
    players = {seat.player: seat.identity for result in results for seat in result.seats}
    if names := [f"{name} is {known.spec}" for name, known in players.items() if known and known.spec != name]:
        out.print(printable(f"Here {listing(names)}."), style="dim", soft_wrap=True)


def _table(results: Sequence[Evaluation], by: str, illegal_cards: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=illegal_cards)
    table.add_column(by.capitalize(), overflow="fold")
    for heading in ("Win rate", "95% interval", "Player's\ngame points", "Opponent's\ngame points"):
        table.add_column(heading, justify="right", no_wrap=True)
    if illegal_cards:
        table.add_column("Illegal\ncards", justify="right", no_wrap=True)
    table.columns[1].style = "bold"
    for result in results:
        table.add_row(
            printable(getattr(result, by)),
            f"{result.win_rate:.1%}",
            interval_text(result.interval),
            _causes(result.player_game_points),
            _causes(result.opponent_game_points),
            *[f"{result.player_illegal_cards:,} / {result.opponent_illegal_cards:,}"] * illegal_cards,
        )
    return table


def _causes(points: GamePoints) -> str:
    return f"{points.no_trick:.2f} + {points.most_points:.2f}"


_CELL_WIDTH, _NAME_WIDTH, _GAP = 13, 24, 2


def print_tournament(results: Tournament) -> None:
    out.print("Ratings", style="bold", end=" ")
    out.print(f"from mixed tables: seed {results.seed}, {results.rules} rules", soft_wrap=True)
    out.print(_ratings(results))
    out.print("When just one of two players wins, a lead of 100 gives it a 64% chance.", style="dim")
    if results.cross_table:
        out.print("\nWin rates", style="bold", end=" ")
        out.print("of the row against three of the column, with 95% intervals", soft_wrap=True)
        _print_cross_table(results)
    for note in _notes(results):
        out.print(note, style="dim")
    _print_fixed_names(results.cross_table)


def _ratings(results: Tournament) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("", justify="right")
    table.add_column("Player", overflow="fold")
    for heading in ("Rating", "95% interval", "Matches"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.columns[2].style = "bold"
    for rank, each in enumerate(results.ratings, 1):
        low, high = each.interval
        figures = (f"{each.rating:+.0f}", interval_text(each.interval, "+.0f")) if low < high else ("0", "anchor")
        table.add_row(str(rank), printable(each.player), *figures, f"{each.matches:,}")
    return table


def _print_cross_table(results: Tournament) -> None:
    """In several parts, if the terminal is too narrow for one."""
    ranked = list(enumerate(results.players, 1))
    labels = [f"{rank} {shorten(printable(name), _NAME_WIDTH, cell_len)}" for rank, name in ranked]
    columns = max((out.width - max(map(cell_len, labels)) - _GAP) // (_CELL_WIDTH + _GAP), 1)
    for start in range(0, len(ranked), columns):
        part = ranked[start : start + columns]
        table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for rank, name in part:
            heading = f"{rank}\n{shorten(printable(name), _CELL_WIDTH, cell_len)}"
            table.add_column(heading, justify="right", no_wrap=True, width=_CELL_WIDTH)
        for label, player in zip(labels, results.players, strict=True):
            table.add_row(label, *(_cell(results, player, against) for _, against in part))
        out.print(table)


def _cell(results: Tournament, player: str, against: str) -> Text:
    if (cell := results.result(player, against)) is None:
        return Text("-" if player == against else "not played", style="dim")
    interval = interval_text([100 * end for end in cell.interval], ".1f")  # without % signs, a column more fits
    return Text.assemble((f"{cell.win_rate:.1%}\n", "bold"), (interval, "dim"))


def _notes(results: Tournament) -> list[str]:
    notes = []
    if cells := results.cross_table:
        most = max(cell.matches for cell in cells)
        fewer = ""
        for name in results.players:
            own = max((cell.matches for cell in cells if name in (cell.player, cell.against)), default=most)
            fewer += f"; {own:,} at most with {printable(name)}" * (own < most)
        notes.append(f"Equals win about 50%. A cell has {most:,} matches{fewer}.")
    if truncated := sum(cell.truncated for cell in cells):
        notes.append(f"{truncated:,} matches were stopped after {MAX_ROUNDS} rounds and count as lost.")
    if not results.complete:
        notes.append("The tournament stopped before the cross-table was finished.")
    return notes
