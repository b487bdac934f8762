"""The public surface, as lines of text. After adding to it, run this file to add the new lines to data/surface.txt."""

import contextlib
import csv
import dataclasses
import importlib
import inspect
import json
import re
import shutil
import tempfile
from pathlib import Path

import typer
from typer.testing import CliRunner

from mattazza_app.cli import app
from mattazza_env.envs.options import OptionKeywords
from mattazza_training import report_benchmark, train
from mattazza_training.benchmark.protocol.scoring import Score
from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results import runs, statistics
from places import DATA, STORED
from serving import Visitor
from tiny_runs import TINY

PINNED = DATA / "surface.txt"
MODULES = ("mattazza_env", "mattazza_training")
EXTRA_MODULES = ("mattazza_env.openspiel", "mattazza_training.sb3")
RETURNED = (runs.Run, runs.Point, Score, runs.Meeting, runs.Failure, statistics.Statistic, Terms)
"""Callers read these, and never make or import them."""
MADE_BY_US = {
    "BenchmarkResults", "BenchmarkStatus", "Comparison", "Evaluation", "Exploitation", "GamePoints", "Hint", "Mistake",
    "Moment", "OpenRound", "Rating", "Record", "RecordArrays", "Review", "Round", "Suggestion", "Tournament",
    "TrainStatus", "View", "Views", "MattazzaState",
}  # fmt: skip
"""Their constructors are not public, so that they can gain fields."""


def _signature(function):
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return re.sub(r"<(?:function|class) '?([\w.<>]+)'?(?: at 0x\w+)?>", r"\1", text)


def _members(name, kind, methods=True):
    """The attributes on one line, then a line for each method."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("mattazza")]
    fields = [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    assigned = re.findall(r"\bself\.(\w+)[^=\n(\[]* = ", "".join(map(inspect.getsource, ours)))
    everything = {*fields, *assigned, *(member for base in ours for member in vars(base))}
    members = {member: getattr(kind, member, None) for member in sorted(everything) if not member.startswith("_")}
    calls = {member: thing for member, thing in members.items() if inspect.isroutine(thing) and callable(thing)}
    if attributes := [member for member in members if member not in calls]:
        yield f"{name} has {' '.join(attributes)}"
    if methods:
        yield from (f"{name}.{member}{_signature(thing)}" for member, thing in calls.items())


def _described(name, thing):
    if not isinstance(thing, type):
        yield name + (_signature(thing) if callable(thing) else "")
        return
    if issubclass(thing, BaseException):
        yield f"{name} is {', '.join(base.__name__ for base in thing.__bases__)}"
    elif thing.__name__ not in MADE_BY_US:
        yield name + _signature(thing.__init__ if inspect.isfunction(thing.__init__) else thing)
    yield from _members(name, thing)


def _exported(modules):
    for module in map(importlib.import_module, modules):
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def names():
    yield from _exported(MODULES)
    yield f"an environment's **options: {' '.join(OptionKeywords.__annotations__)}"


def extras():
    yield from _exported(EXTRA_MODULES)


def returned():
    for kind in RETURNED:
        yield from _members(kind.__name__, kind, methods=False)


def flags():
    top = typer.main.get_command(app)
    commands = {"mattazza": top} | {f"mattazza {name}": command for name, command in top.commands.items()}
    for name, command in commands.items():
        for each in command.params:
            words = "/".join(each.opts + each.secondary_opts) if each.param_type_name == "option" else each.name.upper()
            takes = " VALUE" * (each.param_type_name == "option" and not each.is_flag)
            many = "..." * (each.multiple or each.nargs == -1)
            default = "" if each.default is None or each.default is False else f" = {each.default}"
            yield f"{name} {words}{takes}{many}{' (required)' * each.required}{default}"


def _keys(value, path=""):
    """A line for each kind of object in some JSON."""
    found = {}

    def visit(value, path):
        if isinstance(value, dict):
            found.setdefault(path, set()).update(value)
            for key, item in value.items():
                if key not in ("recipe", "config", "versions", "presets"):  # whose keys are data
                    visit(item, f"{path}.{key}")
        elif isinstance(value, list):
            for item in value:
                visit(item, f"{path}[]")

    visit(value, path)
    return [f"{path}: {' '.join(sorted(keys))}" for path, keys in sorted(found.items()) if keys]


def outputs():
    record = str(DATA / "records" / "match.txt")
    commands = {
        "eval": ["random", "--against", "random", "--matches", "4"],
        "compare": ["random", "random", "--matches", "4"],
        "tournament": ["random", "--matches", "4"],
        "exploit": ["random", "--decisions", "1", "--matches", "4", "--workers", "1"],
        "players": [],
        "review": [record, "--seat", "1", "--player", "montecarlo:16"],
        "advise": [record, "--seat", "1", "--round", "1", "--trick", "7", "--player", "heuristic"],
    }
    for name, arguments in commands.items():
        done = CliRunner().invoke(app, [name, *arguments, "--json"], catch_exceptions=False)
        yield from _keys(json.loads(done.stdout), f"mattazza {name} --json ")


def files():
    train("run", decisions=1, **TINY)
    yield from _keys([json.loads(line) for line in Path("run/metrics.jsonl").read_text().splitlines()], "metrics.jsonl")
    folder = shutil.copytree(STORED / "benchmark-1", Path("benchmark"))
    report_benchmark(folder)
    yield from _keys(json.loads((folder / "results.json").read_text()), "results.json ")
    for path in sorted(folder.glob("*.csv")):
        yield f"{path.name}: {' '.join(next(csv.reader(path.read_text().splitlines())))}"


def routes():
    with Visitor(Path("matches")) as visitor:
        table = visitor.play_until(first := visitor.start(), "your_turn")
        hint = visitor.read(f"tables/{table['id']}/hint?version={table['version']}")
        over = visitor.play_until(table, "result")
        upload = visitor.upload((DATA / "records" / "match.txt").read_bytes()).json()
        Path("matches/20260101-000000-00000000.txt").write_text("damaged")
        answers = {
            "GET /api/lobby": visitor.read("lobby"),
            "POST /api/tables": first,
            "GET /api/tables/{id}": visitor.read(f"tables/{over['id']}"),
            "POST /api/tables/{id}/moves": over,
            "GET /api/tables/{id}/hint": hint,
            "POST /api/records": upload,
            "POST /api/records/{id}/tables": visitor.post(
                f"/api/records/{over['id']}/tables", json={"seat": 0, "round": 1, "plays": 0}
            ).json(),
            "GET /api/records/{id}": visitor.read(f"records/{over['id']}"),
            "GET /api/records/{id}/rounds/{number}": visitor.read(f"records/{over['id']}/rounds/1"),
            "GET /api/records/{id}/review": visitor.read(f"records/{over['id']}/review?seat=0"),
            "GET /api/records/{id}/review/progress": visitor.read(f"records/{over['id']}/review/progress?seat=0"),
        }
        yield from _keys(visitor.get("/api/tables/none").json(), "a refusal ")
        schema = visitor.app.openapi()
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            queries = [f"?{each['name']}" for each in operation.get("parameters", []) if each["in"] == "query"]
            yield " ".join([route, *queries])
            if body := operation.get("requestBody"):
                model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
                yield f"{route} takes: {' '.join(schema['components']['schemas'][model]['properties'])}"
            yield from _keys(answers.get(route), f"{route} gives ")


PARTS = {part.__name__: part for part in (names, extras, returned, flags, outputs, files, routes)}
"""Some write to the current folder."""


def pinned(part):
    sections = dict(re.findall(r"^# (\w+)\n(.*?)(?=^# |\Z)", PINNED.read_text("utf-8"), re.MULTILINE | re.DOTALL))
    return sections[part].strip().splitlines()


def covers(line, old):
    """Whether a program that was written against the line `old` works with `line`, which may have gained something."""
    if call := re.fullmatch(r"([\w.]+\(.*?)(, \*\*\w+)?\)", old):  # new parameters come last, and have defaults
        added = line.removeprefix(call[1]).removesuffix(f"{call[2] or ''})")
        return line.startswith(call[1]) and bool(re.fullmatch(r"((, |(?<![^(]))(\*|\w+=[^,]+))*", added))
    if names := re.fullmatch(r"(.*(?: has|:)) (.*)", old):
        return line.startswith(f"{names[1]} ") and set(names[2].split()) <= set(line[len(names[1]) :].split())
    if re.fullmatch(r"[A-Z]+ /\S*( \?\w+)*", old):  # a route may take more in its query
        return bool(re.fullmatch(rf"{re.escape(old)}( \?\w+)*", line))
    return line in (old, old.replace(" VALUE", " VALUE..."))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        parts = {name: dict.fromkeys([*pinned(name), *part()]) for name, part in PARTS.items()}
    text = "\n".join(f"# {name}\n" + "".join(f"{line}\n" for line in lines) for name, lines in parts.items())
    PINNED.write_text(text, "utf-8")
