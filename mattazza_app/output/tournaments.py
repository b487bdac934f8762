"""A tournament as tables for people."""

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from mattazza_app.output.console import out
from mattazza_env.evaluation.intervals import interval_text
from mattazza_env.evaluation.tournament import Tournament
from mattazza_env.rules import MAX_ROUNDS
from mattazza_env.support.names import printable, shorten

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
