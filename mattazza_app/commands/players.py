"""`mattazza players`"""

import importlib.util
import json
import shlex
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from rich.padding import Padding
from rich.table import Table
from typer import Option

from mattazza_app.output.console import out
from mattazza_checkpoints import provenance, shipped_policies
from mattazza_env.errors import missing_extra
from mattazza_env.support.names import printable

_JSON_VERSION = 1
_ISMCTS = "ismcts, ismcts:N"
_FORMS = {
    _ISMCTS: "OpenSpiel's tree search, with 100 or N simulations.",
    "sample:SPEC": "Any player, drawing each card from its probabilities in place of playing the likeliest.",
    "search:SPEC, search:N:SPEC": "Any quick player, improved by search, with the default or N sampled deals.",
    "FILE.safetensors": "A checkpoint.",
    "FOLDER": "A training run's best checkpoint.",
    "FILE.py:NAME": "Your own bot: a function of (view, rng), or a Player.",
    "MODULE:NAME": "The same, from a module.",
}


def command(
    as_json: Annotated[bool, Option("--json", help="Print a JSON object, with whole recipes.")] = False,
) -> None:
    """List the ladder of opponents, how the shipped policies were made, and the other ways to name a player."""
    players = _catalogue()
    if as_json:
        print(json.dumps(players, indent=2))
        return
    for heading, entries in {"The ladder, weakest first": players["ladder"], "Other specs": players["others"]}.items():
        _print_section(heading, [(entry["spec"], _summary(entry)) for entry in entries])
    entries = [entry for entry in (*players["ladder"], *players["others"]) if "stages" in entry]
    for entry in {entry["fixed_name"]: entry for entry in entries}.values():
        _print_policy(entry)
    out.print("Compare two players with mattazza compare, and more with mattazza tournament.")


def _catalogue() -> dict[str, Any]:
    """The ladder, then every other kind of spec, described without loading any player."""
    from mattazza_env.specs.ladder import OFF_THE_LADDER
    from mattazza_env.specs.loading import installed_ladder, player_names

    rungs = installed_ladder()
    listed = ["ismcts", *(rung.name for rung in rungs)]
    others = {name: "From an installed package." for name in player_names() if name not in listed}
    others |= {rung.name: rung.summary for rung in OFF_THE_LADDER}
    searchers = [rung for rung in (*rungs, *OFF_THE_LADDER) if rung.budget]
    others |= {f"{rung.name}:N": f"{rung.name} with N {rung.budget}." for rung in searchers} | _FORMS
    if importlib.util.find_spec("pyspiel") is None:
        others[_ISMCTS] += f" {missing_extra('openspiel', 'It')}."
    return {
        "version": _JSON_VERSION,
        "ladder": [_entry(rung.name, rung.summary) for rung in rungs],
        "others": [_entry(spec, summary) for spec, summary in others.items()],
    }


def _entry(spec: str, summary: str) -> dict[str, Any]:
    if checkpoint := shipped_policies().get(spec):
        try:
            return {
                "spec": spec,
                **asdict(provenance(spec)),
                "checkpoint": str(checkpoint),
                "fixed_name": checkpoint.stem,
            }
        except ValueError as error:  # the policy still plays, and the others are still worth listing
            warnings.warn(str(error), stacklevel=2)
    return {"spec": spec, "summary": summary}


def _summary(entry: dict[str, Any]) -> str:
    summary, fixed_name = entry["summary"], entry.get("fixed_name", entry["spec"])
    return str(summary) if fixed_name == entry["spec"] else f"{summary} In this release it is {fixed_name}."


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
    _print_section(entry["fixed_name"], rows, gap=False)
    out.print("  Retrain it with:")
    for file in (stage["recipe_file"] for stage in entry["stages"]):
        retrain = shlex.join(["mattazza", "train", "--config", file, "--out", f"runs/{Path(file).stem}"])
        out.print(f"    {printable(retrain)}", soft_wrap=True)  # unbroken, so that it can be copied
    out.print()


def _result(result: dict[str, Any]) -> str:
    from mattazza_env.evaluation.intervals import interval_text

    rules = result.get("rules", "default")
    return (
        f"{result['win_rate']:.1%} ({interval_text(result['interval'])}) of {result['matches']:,} matches against "
        f"{result['against']}{'' if rules == 'default' else f', {rules} rules'}"
    )
