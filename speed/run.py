"""Time Mattazza and its peers side by side, and print the rates, ratios and targets.

To add rows, write a function from `Options` to `Row`s in a module beside this one, and list it in GROUPS.
"""

import argparse
import importlib.metadata
import json
import math
import platform
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from rich import box
from rich.table import Table

import coach_rows
import evaluation_rows
import player_rows
import scale_rows
import serving_rows
import startup_rows
import stepping_rows
import training_rows
from mattazza_app.output.console import err, out
from mattazza_env.support.pool import available_cores
from measuring import Options, Row

RESULT_VERSION = 1

GROUPS: dict[str, Callable[[Options], Iterable[Row]]] = {
    "aec": stepping_rows.aec,
    "engine": stepping_rows.engine,
    "batch": stepping_rows.batch,
    "threads": stepping_rows.threads,
    "vector": stepping_rows.vector,
    "startup": startup_rows.startup,
    "scale": scale_rows.scale,
    "memory": scale_rows.evaluation,
    "evaluation": evaluation_rows.evaluation,
    "serving": serving_rows.serving,
    "choosing": player_rows.choosing,
    "coaching": coach_rows.coaching,
    "training": training_rows.training,
    "strength": training_rows.strength,
    "maskable-ppo": training_rows.maskable_ppo,
}

_PACKAGES = ("mattazza", "numba", "numpy", "torch", "pettingzoo", "open_spiel", "rlcard", "sb3-contrib")


def _machine() -> dict[str, Any]:
    versions = {
        package: found.version for package in _PACKAGES for found in importlib.metadata.distributions(name=package)
    }
    return {"platform": platform.platform(), "cores": available_cores(), "python": platform.python_version()} | versions


def _number(value: float | None) -> str:
    """To three significant figures."""
    if value is None:
        return "-"
    rounded = float(f"{value:.3g}")
    return f"{rounded / 1e6:g}M" if rounded >= 1e6 else f"{rounded:,g}"


def _target(row: Row) -> str:
    times = "x" if row.baseline else ""
    bounds = [f"{sign} {_number(n)}{times}" for sign, n in ((">=", row.at_least), ("<=", row.at_most)) if n is not None]
    return ", ".join(bounds) + {True: ": met", False: ": MISSED", None: ""}[row.met]


def _print_table(rows: list[Row]) -> None:
    table = Table("Work", "Mattazza", "Against", "Theirs", "Ratio", "Target", box=box.MARKDOWN)
    for row in rows:
        against = (row.baseline, _number(row.baseline_value)) if row.baseline else ("", "")
        ratio = "" if row.ratio is None else f"{_number(row.ratio)}x"
        table.add_row(row.work, f"{_number(row.value)} {row.unit}", *against, ratio, _target(row))
    if not out.is_terminal:
        out.width = 200  # in a file, a row is one line of Markdown
    out.print(table)
    for note in dict.fromkeys(row.note for row in rows if row.note):
        out.print(note, soft_wrap=True)
    out.print(", ".join(f"{name} {value}" for name, value in _machine().items()), soft_wrap=True)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--only", nargs="+", action="extend", choices=GROUPS, metavar="GROUP", help=f"any of: {', '.join(GROUPS)}"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="for each measurement (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="measurements to a median (default: %(default)s)")
    parser.add_argument("--tables", type=int, default=16_384, help="the size of a batch (default: %(default)s)")
    parser.add_argument("--against", default="heuristic", metavar="SPEC", help="for strength (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    arguments = parser.parse_args()
    for name in ("seconds", "repeats", "tables"):
        if not 0 < getattr(arguments, name) < math.inf:
            parser.error(f"--{name} must be a number above 0")
    return arguments


def main() -> None:
    arguments = _parse()
    options = Options(arguments.seconds, arguments.repeats, arguments.tables, arguments.against)
    rows: list[tuple[str, Row]] = []
    for group in dict.fromkeys(arguments.only or GROUPS):
        err.print(f"measuring {group}")
        rows += [(group, row) for row in GROUPS[group](options)]
    if arguments.json:
        listed = [{"group": group} | asdict(row) | {"ratio": row.ratio, "met": row.met} for group, row in rows]
        result = {"version": RESULT_VERSION, "machine": _machine(), "settings": asdict(options), "rows": listed}
        print(json.dumps(result, indent=2))
    else:
        _print_table([row for _, row in rows])


if __name__ == "__main__":
    main()
