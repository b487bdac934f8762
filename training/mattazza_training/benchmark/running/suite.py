"""What to run: algorithms, tasks and seeds, from arguments or from a suite file. All of it is checked here."""

import difflib
import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import split_plugin_spec
from mattazza_env.support.checks import check_choice, check_count, check_flag, check_integer, listing
from mattazza_env.support.files import user_path
from mattazza_training.benchmark.protocol.terms import PROTOCOL_VERSION, TASKS, Terms
from mattazza_training.benchmark.results.model import SUFFIX
from mattazza_training.config import ALGORITHMS, BENCHMARKED
from mattazza_training.toml_files import reading_toml

DEFAULT_SEEDS, QUICK_SEEDS = 5, 2
_KEYS = ("protocol", "algorithms", "tasks", "seeds", "decisions", "quick")
_MOST_SEEDS, _MOST_LETTERS, _MOST_COMBINATIONS = 1000, 60, 100
_LARGEST_SEED = 2**31 - 1
"""Some libraries take no larger."""


@dataclass(frozen=True)
class Entry:
    """An algorithm as it is entered."""

    name: str
    spec: str
    """A built-in algorithm's name, `file.py:name` or `module:name`."""
    options: dict[str, Any]


@dataclass(frozen=True)
class Suite:
    entries: tuple[Entry, ...]
    terms: tuple[Terms, ...]
    seeds: tuple[int, ...]
    quick: bool

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Suite":
        """From the keys of a suite file. Those that are missing take their defaults."""
        _check_keys(given, _KEYS, "a suite")
        if (version := check_integer("protocol", given.get("protocol", PROTOCOL_VERSION), 1)) != PROTOCOL_VERSION:
            raise OptionError(f"it is for protocol {version}, and this release has protocol {PROTOCOL_VERSION}")
        quick = check_flag("quick", given.get("quick", False))
        tasks = [check_choice("a task", task, TASKS) for task in _items("tasks", given.get("tasks", list(TASKS)))]
        budgets = _budgets(given.get("decisions", {}))
        items = _items("algorithms", given.get("algorithms", BENCHMARKED))
        entries = tuple(entry for item in items for entry in _entries(item))
        seeds = _seeds(given.get("seeds", QUICK_SEEDS if quick else DEFAULT_SEEDS))
        _check_distinct("the task", tasks)
        _check_distinct("the seed", seeds)
        _check_distinct("the algorithm", [entry.name for entry in entries], ": give each a name in a suite file")
        return cls(entries, tuple(Terms.of(task, quick, budgets.get(task)) for task in tasks), seeds, quick)


def read_suite(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The keys that a TOML file sets, checked. Files that it names are found from its own folder."""
    path = user_path(source)
    with reading_toml(path, "suite file") as keys:
        if not (given := _lower_keys(keys)):
            raise OptionError(f"it is empty: set any of {listing(_KEYS)}")
        entries = Suite.of(given).entries
    return given | {"algorithms": [_found_from(path, entry) for entry in entries]}


def _found_from(suite: Path, entry: Entry) -> dict[str, Any]:
    options = dict(entry.options)
    if entry.spec in ALGORITHMS and isinstance(network := options.get("network"), str):
        options["network"] = _beside(suite, network)
    return {"name": entry.name, "spec": _beside(suite, entry.spec), "options": options}


def _beside(suite: Path, spec: str) -> str:
    source, name = split_plugin_spec(spec) or ("", "")
    return f"{suite.parent / os.path.expanduser(source)}:{name}" if source.endswith(".py") else spec  # noqa: PTH111


def _lower_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    lowered = {str(key).lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise OptionError("a key is set twice, in different spellings")
    return lowered


def _check_keys(table: Collection[str], known: Collection[str], owner: str, advice: str = "") -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key, list(known), n=1)
            hint = f"did you mean {close[0]}?" if close else f"its keys are {listing(known)}{advice}"
            raise OptionError(f"{owner} has no key {key!r}: {hint}")


def _check_distinct(what: str, items: Collection[object], advice: str = "") -> None:
    seen = set()
    for item in items:
        if item in seen:
            raise OptionError(f"{what} {item} is listed twice{advice}")
        seen.add(item)


def _items(name: str, value: object) -> list[Any]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list | tuple | range) or not value:
        advice = ": in a suite file, head each with [[algorithms]]" * (name == "algorithms" and isinstance(value, dict))
        raise OptionError(f"{name} must be a list of one or more, not {value!r}{advice}")
    return list(value)


def _seeds(value: object) -> tuple[int, ...]:
    if isinstance(value, list | tuple | range):
        return tuple(check_count("a seed", seed, 0, _LARGEST_SEED) for seed in _items("seeds", value))
    return tuple(range(check_count("seeds", value, 1, _MOST_SEEDS)))


def _budgets(value: object) -> dict[str, int]:
    by_task = _lower_keys(value) if isinstance(value, Mapping) else dict.fromkeys(TASKS, value)
    _check_keys(by_task, TASKS, "decisions")
    return {task: check_count("decisions", budget, 1, 10**15) for task, budget in by_task.items()}


def _entries(item: object) -> list[Entry]:
    table = _lower_keys(item) if isinstance(item, Mapping) else {"spec": item}
    advice = ". Its own options go in options = {...}, and the suite's keys come before the first [[algorithms]]"
    _check_keys(table, ("spec", "name", "options", "sweep"), "an algorithm", advice)
    spec = table.get("spec")
    forms = listing([*ALGORITHMS, "file.py:name", "module:name"], "or")
    if not isinstance(spec, str):
        raise OptionError(f"an algorithm needs a spec that each worker can load ({forms}), not {item!r}")
    parts = split_plugin_spec(spec)
    if spec not in ALGORITHMS and parts is None:
        if spec.endswith(".py"):
            raise OptionError(f"say which function in {spec} is the algorithm, as in {spec}:train")
        close = difflib.get_close_matches(spec.strip().lower(), ALGORITHMS, n=1, cutoff=0.6)
        raise OptionError(f"unknown algorithm {spec!r}{f' (did you mean {close[0]}?)' if close else ''}: give {forms}")
    name = table.get("name", parts[1] if parts else spec)
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _MOST_LETTERS):
        raise OptionError(f"an algorithm's name must be 1 to {_MOST_LETTERS} printable letters, not {name!r}")
    if name.endswith(SUFFIX):
        raise OptionError(f"names that end in {SUFFIX!r} are kept for the published results: choose another")
    options, sweep = (_plain_table(f"the {key} of {name}", table.get(key, {})) for key in ("options", "sweep"))
    return _swept(Entry(name, spec, options), sweep)


def _plain_table(what: str, table: object) -> dict[str, Any]:
    try:
        plain = json.loads(json.dumps(table, allow_nan=False))
    except (TypeError, ValueError):
        plain = None
    if not isinstance(plain, dict):
        raise OptionError(f"{what} must be a table of text, finite numbers and lists, not {table!r}")
    return plain


def _swept(entry: Entry, sweep: dict[str, Any]) -> list[Entry]:
    """An entry for each combination. A built-in algorithm takes no list, so one among its options is swept too."""
    built_in, keys = entry.spec in ALGORITHMS, [*entry.options, *sweep]
    if sweep:
        spelled = [key.replace("-", "_") for key in keys] if built_in else keys
        _check_distinct(f"for {entry.name}, the option", spelled, ": keep it in either options or sweep")
    if built_in:
        sweep = sweep | {key: value for key, value in entry.options.items() if isinstance(value, list)}
    for key, values in sweep.items():
        if not isinstance(values, list) or not values or (built_in and list in map(type, values)):
            raise OptionError(f"to sweep {key}, {entry.name} needs a list of one or more values, not {values!r}")
    if (count := math.prod(map(len, sweep.values()))) > _MOST_COMBINATIONS:
        size = f"{count:,}" if count <= 10**9 else "over 1,000,000,000"
        raise OptionError(
            f"the sweep of {entry.name} has {size} combinations, and each would run on every task and seed: "
            f"keep it to {_MOST_COMBINATIONS}"
        )
    for key, values in sweep.items():
        _check_distinct(f"in the sweep of {entry.name},", [f"{key}={_word(value)}" for value in values])
    choices = (dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values()))
    return [Entry(_swept_name(entry.name, chosen), entry.spec, entry.options | chosen) for chosen in choices]


def _swept_name(name: str, chosen: dict[str, Any]) -> str:
    """As in "ppo blocks=2 width=96". No other combination decides it, so a folder goes on when its sweep grows."""
    name = " ".join([name, *(f"{_word(key)}={_word(chosen[key])}" for key in sorted(chosen))])
    if len(name) <= _MOST_LETTERS:
        return name
    return f"{name[: _MOST_LETTERS - 9]}…{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _word(value: object) -> str:
    """JSON, without the quotes where they are not needed to tell text from another value."""
    if isinstance(value, str) and re.fullmatch(r"(?!(true|false|null)$)[A-Za-z_][\w.:/-]*", value):
        return value
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
