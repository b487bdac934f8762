"""A suite: the algorithms, tasks and seeds to run, from arguments and a TOML file."""

import contextlib
import hashlib
import itertools
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from mattazza_env.errors import OptionError, PlayerSpecError
from mattazza_env.specs.plugins import find_plugin, split_plugin_spec
from mattazza_env.support.checks import check_choice, check_count, listing
from mattazza_env.support.files import PathLike, user_path
from mattazza_training.benchmark.results import BASELINE_SUFFIX, without_folders
from mattazza_training.benchmark.tasks import PROTOCOL_VERSION, TASKS, Terms
from mattazza_training.config import ALGORITHMS, BENCHMARKED, TrainConfig
from mattazza_training.config_files import reading_toml

DEFAULT_SEEDS, QUICK_SEEDS = 5, 2
_MAX_SEEDS, _MAX_NAME_LENGTH, _MAX_COMBINATIONS = 1000, 60, 100


@dataclass(frozen=True)
class Entry:
    """An algorithm with one choice of options. It gets a row in the report."""

    name: str
    spec: str
    """A built-in algorithm's name, `file.py:name` or `module:name`."""
    options: dict[str, Any]
    is_class: bool = False
    """Whether the spec names a user's subclass of `Algorithm`. Any other code of a user's is a plug-in."""

    @property
    def uses_trainer(self) -> bool:
        return self.is_class or self.spec in ALGORITHMS

    @property
    def network(self) -> str | None:
        """The spec of a user's network that our trainer is to train."""
        spec = str(self.options.get("network"))
        return spec if self.uses_trainer and split_plugin_spec(spec) else None

    @property
    def user_code(self) -> set[str]:
        return {spec for spec in (self.spec, self.network) if spec and spec not in ALGORITHMS}


def _names_algorithm_class(spec: str) -> bool:
    """It imports the user's code. A fault there is reported later, when the algorithm is loaded."""
    with contextlib.suppress(PlayerSpecError):
        if (parts := split_plugin_spec(spec)) and isinstance(found := find_plugin(*parts), type):
            from mattazza_training.algorithms.base import Algorithm  # it imports torch

            return issubclass(found, Algorithm)
    return False


def _class_as_spec(spec: object) -> object:
    """Workers are new processes, which import an algorithm by its name."""
    if not isinstance(spec, type):
        return spec
    name = str(TrainConfig(algorithm=spec).algorithm)
    if name.startswith("__main__:"):
        name = getattr(sys.modules["__main__"], "__file__", "") + name.removeprefix("__main__")
    if not (name in ALGORITHMS or split_plugin_spec(name)):
        raise OptionError(f"workers cannot import {spec.__name__}: define it at the top level of a file")
    return name


def _distinct(items: list[Any], advice: str = "") -> list[Any]:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise OptionError(f"{repeated[0]!r} is listed twice{advice}")
    return items


def _as_stored(options: dict[str, Any]) -> Any:
    """Options go through JSON now, so that they compare equal to those of a finished run."""
    try:
        return json.loads(json.dumps(options, allow_nan=False))
    except (TypeError, ValueError):
        raise OptionError(f"options can be only text, finite numbers, lists and tables, not {options!r}") from None


def _as_list(value: object) -> Sequence[object]:
    """One item needs no list around it. An empty list counts as an item, and is refused as one."""
    return value if isinstance(value, list | tuple) and value else [value]


_Task = Annotated[str, AfterValidator(lambda name: check_choice("a task", name, TASKS))]
_Seed = Annotated[int, Field(ge=0, lt=2**31)]  # some libraries accept no larger seed


class _AlgorithmTable(BaseModel, extra="forbid"):
    """One item of a suite's `algorithms`."""

    spec: Annotated[str, BeforeValidator(_class_as_spec)]
    name: str = Field("", min_length=1, max_length=_MAX_NAME_LENGTH)
    options: Annotated[dict[str, Any], AfterValidator(_as_stored)] = {}
    sweep: Annotated[dict[str, list[Any]], AfterValidator(_as_stored)] = {}

    def entries(self, folder: Path) -> list[Entry]:
        """An entry for each combination of the sweep. Files of code are found from `folder`."""
        name, sweep = self.name or self.spec.rpartition(":")[2], dict(self.sweep)
        if not (self.spec in ALGORITHMS or split_plugin_spec(self.spec)):
            forms = listing([*ALGORITHMS, "file.py:name", "module:name"], "or")
            raise OptionError(f"unknown algorithm {self.spec!r}: give {forms}")
        if name.endswith(BASELINE_SUFFIX) or not name.isprintable():
            raise OptionError(f"a name must be printable, and only published ones end in {BASELINE_SUFFIX!r}: {name!r}")
        _distinct([key.replace("-", "_") for key in [*self.options, *sweep]], f" in the options and sweep of {name}")
        entry = Entry(name, spec := _found_from(folder, self.spec), {}, _names_algorithm_class(spec))
        if entry.uses_trainer:  # none of its options takes a list, so a list can only mean a sweep
            sweep |= {key: value for key, value in self.options.items() if isinstance(value, list)}
        if not 0 < (count := math.prod(map(len, sweep.values()))) <= _MAX_COMBINATIONS:
            raise OptionError(f"the sweep of {name} must have 1 to {_MAX_COMBINATIONS} combinations, not {count:,}")
        entries = []
        for values in itertools.product(*sweep.values()):
            options = self.options | (chosen := dict(zip(sweep, values, strict=True)))
            if entry.uses_trainer and isinstance(options.get("network"), str):
                options["network"] = _found_from(folder, options["network"])
            entries.append(replace(entry, name=_swept_name(name, chosen), options=options))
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


class Suite(BaseModel, extra="forbid"):
    """The keys of a suite file, which are also arguments of `run_benchmark`."""

    protocol: int = PROTOCOL_VERSION
    quick: bool = False
    tasks: Annotated[list[_Task], BeforeValidator(_as_list), AfterValidator(_distinct)] = list(TASKS)
    seeds: Annotated[list[_Seed], Field(min_length=1), AfterValidator(_distinct)] = []
    decisions: dict[_Task, Annotated[int, Field(ge=1)]] = {}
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
            suite = cls.model_validate(keys, context=folder)
        except ValidationError as error:
            raise OptionError(_explain(error)) from None
        if suite.protocol != PROTOCOL_VERSION:
            raise OptionError(
                f"it is for protocol {suite.protocol}, and this release runs protocol {PROTOCOL_VERSION}, whose scores "
                f"do not compare with those: write protocol = {PROTOCOL_VERSION}, and run it into a new folder"
            )
        if isinstance(keys.get("decisions"), Mapping) and (unused := suite.decisions.keys() - suite.tasks):
            raise OptionError(f"decisions sets a budget for {min(unused)}, which is not among the tasks")
        return suite

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_as_list(cls, seeds: object) -> object:
        return seeds if isinstance(seeds, list | tuple | range) else range(check_count("seeds", seeds, 1, _MAX_SEEDS))

    @field_validator("decisions", mode="before")
    @classmethod
    def _number_for_every_task(cls, given: object) -> object:
        return given if isinstance(given, Mapping) else dict.fromkeys(TASKS, check_count("decisions", given, 1))

    @field_validator("algorithms", mode="before")
    @classmethod
    def _expand_sweeps(cls, items: object, info: ValidationInfo) -> list[Entry]:
        entries = []
        for item in _as_list(items):
            table = _AlgorithmTable.model_validate(item if isinstance(item, Mapping) else {"spec": item})
            entries += table.entries(info.context or Path())
        _distinct([entry.name for entry in entries], ": drop one, or give each a name in a suite file")
        return entries

    @property
    def terms(self) -> list[Terms]:
        return [Terms.of(task, self.quick, self.decisions.get(task)) for task in self.tasks]

    @property
    def run_seeds(self) -> list[int]:
        return self.seeds or list(range(QUICK_SEEDS if self.quick else DEFAULT_SEEDS))


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    where = ".".join(key for key in fault["loc"] if isinstance(key, str))
    if fault["type"] == "extra_forbidden":
        return (
            f"unknown key {where}: a suite starts with any of {listing(Suite.model_fields)}, and each algorithm has "
            f"{listing(_AlgorithmTable.model_fields)}"
        )
    return f"{where}: {fault['msg']} (got {fault['input']!r})"
