"""A suite: the algorithms, tasks and seeds to run, from arguments and a TOML file."""

import difflib
import hashlib
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, ValidationInfo, field_validator, model_validator

from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import split_plugin_spec
from mattazza_env.support.checks import check_choice, check_count, check_flag, listing
from mattazza_env.support.files import PathLike, user_path
from mattazza_training.benchmark.results import BASELINE_SUFFIX, without_folders
from mattazza_training.benchmark.tasks import PROTOCOL_VERSION, TASKS, Terms
from mattazza_training.config import ALGORITHMS, BENCHMARKED, reading_toml

DEFAULT_SEEDS, QUICK_SEEDS = 5, 2
_MAX_SEEDS, _MAX_NAME_LENGTH, _MAX_COMBINATIONS = 1000, 60, 100
_MAX_SEED = 2**31 - 1
"""Some libraries accept no larger seed."""
_SPEC_FORMS = listing([*ALGORITHMS, "file.py:name", "module:name"], "or")


@dataclass(frozen=True)
class Entry:
    """An algorithm with one choice of options. It gets a row in the report."""

    name: str
    spec: str
    """A built-in algorithm's name, `file.py:name` or `module:name`."""
    options: dict[str, Any]


def _as_list(value: object, info: ValidationInfo) -> list[Any]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list | tuple | range) or not value:
        is_table = info.field_name == "algorithms" and isinstance(value, dict)
        advice = ": in a suite file, head each with [[algorithms]]" if is_table else ""
        raise OptionError(f"{info.field_name} must be a list of one or more, not {value!r}{advice}")
    return list(value)


def _as_json(value: object, info: ValidationInfo) -> Any:
    try:
        return json.loads(json.dumps({**value}, allow_nan=False))  # type: ignore[dict-item]
    except (TypeError, ValueError):
        raise OptionError(
            f"{info.field_name} must be a table of text, finite numbers and lists, not {value!r}"
        ) from None


def _distinct(what: str, items: Iterable[Any], advice: str = "") -> list[Any]:
    counts = Counter(items)
    for item in (item for item, count in counts.items() if count > 1):
        raise OptionError(f"{what} {item} is listed twice{advice}")
    return list(counts)


def _checked_keys(table: Mapping[Any, Any], known: Iterable[str], owner: str, advice: str = "") -> dict[str, Any]:
    """The table with its keys in lower case."""
    keys, known = _distinct("the key", (str(key).lower() for key in table)), list(known)
    for key in (key for key in keys if key not in known):
        close = difflib.get_close_matches(key, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"its keys are {listing(known)}{advice}"
        raise OptionError(f"{owner} has no key {key!r}: {hint}")
    return dict(zip(keys, table.values(), strict=True))


class _AlgorithmTable(BaseModel):
    """One item of a suite's `algorithms`."""

    spec: str
    name: str
    options: Annotated[dict[str, Any], BeforeValidator(_as_json)] = {}
    sweep: Annotated[dict[str, Any], BeforeValidator(_as_json)] = {}
    _ADVICE: ClassVar = ". Its own options go in options = {...}, and the suite's keys come before any [[algorithms]]"

    @model_validator(mode="before")
    @classmethod
    def _with_spec_and_name(cls, item: object) -> dict[str, Any]:
        table = item if isinstance(item, Mapping) else {"spec": item}
        table = _checked_keys(table, cls.model_fields, "an algorithm", cls._ADVICE)
        if not isinstance(spec := table.get("spec"), str):
            raise OptionError(f"an algorithm needs a spec that each worker can load ({_SPEC_FORMS}), not {item!r}")
        if spec.endswith(".py"):
            raise OptionError(f"say which function in {spec} is the algorithm, as in {spec}:train")
        if spec not in ALGORITHMS and not split_plugin_spec(spec):
            close = difflib.get_close_matches(spec.strip().lower(), ALGORITHMS, n=1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise OptionError(f"unknown algorithm {spec!r}{hint}: give {_SPEC_FORMS}")
        return {"name": spec.rpartition(":")[2], **table}

    @field_validator("name", mode="before")
    @classmethod
    def _check_name(cls, name: object) -> str:
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
            raise OptionError(f"an algorithm's name must be 1 to {_MAX_NAME_LENGTH} printable letters, not {name!r}")
        if name.endswith(BASELINE_SUFFIX):
            raise OptionError(f"names that end in {BASELINE_SUFFIX!r} are kept for the published results")
        return name

    def entries(self, folder: Path) -> list[Entry]:
        """An entry for each combination of the sweep. Files of code are found from `folder`."""
        built_in, sweep, entries = self.spec in ALGORITHMS, dict(self.sweep), []
        keys = (key.replace("-", "_") if built_in else key for key in [*self.options, *sweep])
        _distinct(f"for {self.name}, the option", keys, ": keep it once, in either options or sweep")
        if built_in:  # none of its options takes a list, so a list can only mean a sweep
            sweep |= {key: value for key, value in self.options.items() if isinstance(value, list)}
        for key, values in sweep.items():
            if not isinstance(values, list) or not values:
                raise OptionError(f"to sweep {key}, {self.name} needs a list of one or more values, not {values!r}")
        if math.prod(map(len, sweep.values())) > _MAX_COMBINATIONS:
            raise OptionError(f"the sweep of {self.name} has more than {_MAX_COMBINATIONS} combinations, the limit")
        for values in itertools.product(*sweep.values()):
            options = self.options | (chosen := dict(zip(sweep, values, strict=True)))
            if built_in and isinstance(options.get("network"), str):
                options["network"] = _found_from(folder, options["network"])
            entries.append(Entry(_swept_name(self.name, chosen), _found_from(folder, self.spec), options))
        return entries


def _found_from(folder: Path, spec: str) -> str:
    source, name = split_plugin_spec(spec) or ("", "")
    return f"{folder / user_path(source)}:{name}" if source.endswith(".py") else spec


def _swept_name(name: str, chosen: dict[str, Any]) -> str:
    """As in "ppo blocks=2 width=96". It depends on no other combination, so finished runs survive a wider sweep."""

    def word(value: object) -> str:
        """JSON, with quotes only where they are needed to tell text from another value."""
        if isinstance(value, str) and re.fullmatch(r"(?!(true|false|null)$)[A-Za-z_][\w.:/-]*", value):
            return value
        return json.dumps(value, separators=(",", ":"), sort_keys=True)

    name = without_folders(" ".join([name, *(f"{word(key)}={word(chosen[key])}" for key in sorted(chosen))]), tag=True)
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    return f"{name[: _MAX_NAME_LENGTH - 9]}…{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class Suite(BaseModel):
    """The keys of a suite file, which are also arguments of `run_benchmark`."""

    protocol: int = PROTOCOL_VERSION
    quick: Annotated[bool, BeforeValidator(lambda value: check_flag("quick", value))] = False
    tasks: list[str] = list(TASKS)
    seeds: list[int] = []
    decisions: dict[str, int] = {}
    algorithms: list[Entry] = [Entry(name, name, {}) for name in BENCHMARKED]

    @classmethod
    def load(cls, file: PathLike | None, **arguments: object) -> Self:
        """The suite in a file, if there is one, overridden by the arguments that are not None."""
        given = {key: value for key, value in arguments.items() if value is not None}
        suite = cls._validated(given, Path())
        if file is None:
            return suite
        with reading_toml(path := user_path(file), "suite file") as keys:
            if not keys:
                raise OptionError(f"it is empty: set any of {listing(cls.model_fields)}")
            return cls._validated(keys, path.parent).model_copy(update={key: getattr(suite, key) for key in given})

    @classmethod
    def _validated(cls, keys: Mapping[str, object], folder: Path) -> Self:
        try:
            return cls.model_validate(_checked_keys(keys, cls.model_fields, "a suite"), context=folder)
        except ValidationError as error:
            raise error.errors()[0]["ctx"]["error"] from None  # every field's own check comes before pydantic's

    @field_validator("protocol", mode="before")
    @classmethod
    def _check_protocol(cls, version: object) -> int:
        if version != PROTOCOL_VERSION:
            raise OptionError(f"it is for protocol {version!r}, and this release has protocol {PROTOCOL_VERSION}")
        return PROTOCOL_VERSION

    @field_validator("tasks", mode="before")
    @classmethod
    def _check_tasks(cls, tasks: object, info: ValidationInfo) -> list[str]:
        return _distinct("the task", (check_choice("a task", task, TASKS) for task in _as_list(tasks, info)))

    @field_validator("seeds", mode="before")
    @classmethod
    def _check_seeds(cls, seeds: object, info: ValidationInfo) -> list[int]:
        if isinstance(seeds, list | tuple | range):
            return _distinct("the seed", (check_count("a seed", seed, 0, _MAX_SEED) for seed in _as_list(seeds, info)))
        return list(range(check_count("seeds", seeds, 1, _MAX_SEEDS)))

    @field_validator("decisions", mode="before")
    @classmethod
    def _check_budgets(cls, budgets: object, info: ValidationInfo) -> dict[str, int]:
        if not isinstance(budgets, Mapping):
            return dict.fromkeys(TASKS, check_count("decisions", budgets, 1, 10**15))
        by_task = _checked_keys(budgets, TASKS, "decisions")
        for task in (task for task in by_task if task not in info.data.get("tasks", TASKS)):
            raise OptionError(f"decisions sets a budget for {task}, which is not among the tasks")
        return {task: check_count("decisions", budget, 1, 10**15) for task, budget in by_task.items()}

    @field_validator("algorithms", mode="before")
    @classmethod
    def _expand_sweeps(cls, items: object, info: ValidationInfo) -> list[Entry]:
        tables = [_AlgorithmTable.model_validate(item) for item in _as_list(items, info)]
        entries = [entry for table in tables for entry in table.entries(info.context or Path())]
        _distinct("the algorithm", (entry.name for entry in entries), ": drop one, or give each a name in a suite file")
        return entries

    @property
    def terms(self) -> list[Terms]:
        return [Terms.of(task, self.quick, self.decisions.get(task)) for task in self.tasks]

    @property
    def run_seeds(self) -> list[int]:
        return self.seeds or list(range(QUICK_SEEDS if self.quick else DEFAULT_SEEDS))
