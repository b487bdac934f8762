"""`mattazza players`"""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from rich.padding import Padding
from rich.table import Table
from typer import Option

from mattazza_app.output.console import out
from mattazza_app.table.catalogue import catalogue
from mattazza_env.support.names import printable


def command(
    as_json: Annotated[bool, Option("--json", help="Print a JSON object, with whole recipes.")] = False,
) -> None:
    """List the ladder of opponents, how the shipped policies were made, and the other ways to name a player."""
    players = catalogue()
    if as_json:
        print(json.dumps(players, indent=2))
        return
    for heading, entries in {"The ladder, weakest first": players["ladder"], "Other specs": players["others"]}.items():
        _print_section(heading, [(entry["spec"], entry["summary"]) for entry in entries])
    for entry in (*players["ladder"], *players["others"]):
        if "stages" in entry:
            _print_policy(entry)
    out.print("Compare players with: mattazza tournament SPEC...")


def _print_section(heading: str, rows: list[tuple[str, str]], *, gap: bool = True) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="cyan")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    out.print(printable(heading), style="bold")
    out.print(Padding(table, (0, 0, gap, 2), expand=False))


def _print_policy(entry: dict[str, Any]) -> None:
    recipe = entry["stages"][0]["recipe"]
    shape = [f"{name} {recipe[name]}" for name in ("algorithm", "network", "width", "blocks") if name in recipe]
    seeds = ", then ".join(str(stage["seed"]) for stage in entry["stages"])
    minutes = entry["core_minutes"]
    time = f"{minutes / 60:.1f} core-hours" if minutes >= 120 else f"{minutes:.3g} core-minutes"
    rows = [
        ("Recipe", ", ".join([*shape, f"seed {seeds}"])),
        ("Compute", f"{entry['decisions']:,} decisions in {time}, on {entry['hardware']}"),
        *(("" if place else "Wins", _result(result)) for place, result in enumerate(entry["results"])),
    ]
    _print_section(entry["spec"], rows, gap=False)
    out.print("  Retrain it with:")
    for file in (stage["recipe_file"] for stage in entry["stages"]):
        retrain = shlex.join(["mattazza", "train", "--config", file, "--out", f"runs/{Path(file).stem}"])
        out.print(f"    {printable(retrain)}", soft_wrap=True)  # unbroken, so that it can be copied
    out.print()


def _result(result: dict[str, Any]) -> str:
    from mattazza_env.arena.intervals import interval_text

    rules = result.get("rules", "default")
    return (
        f"{result['win_rate']:.1%} ({interval_text(result['interval'])}) of {result['matches']:,} matches against "
        f"{result['against']}{'' if rules == 'default' else f', {rules} rules'}"
    )
