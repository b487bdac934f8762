"""The files that hold a benchmark's results, and reading JSON with every field's type checked."""

import json
import os
import reprlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, RootModel, ValidationError

from mattazza_env.support.checks import check_version
from mattazza_env.support.files import user_path
from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.errors import BenchmarkError

T = TypeVar("T")

RESULTS_VERSION = 1
RESULTS = "results.json"
REPORT, PICTURE, TABLE = "report.html", "curves.png", "summary.md"
RUNS_CSV, CURVES_CSV, SUMMARY_CSV = "runs.csv", "curves.csv", "summary.csv"
OUTPUTS = (REPORT, RESULTS, PICTURE, TABLE, RUNS_CSV, CURVES_CSV, SUMMARY_CSV)
_FORMAT = "mattazza benchmark"


def to_json(item: Any) -> bytes:
    """A result's file. Each run of a list has a line to itself, which keeps the file small and its diffs readable."""

    def text(value: object) -> str:
        if isinstance(value, tuple) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(map(text, value)) + "\n]"
        return json.dumps(value, separators=(",", ":"), allow_nan=False)

    fields: Mapping[str, object] = {"format": _FORMAT, "version": RESULTS_VERSION, **asdict(item)}
    return ("{\n" + ",\n".join(f'"{name}":{text(value)}' for name, value in fields.items()) + "\n}\n").encode()


class _Strictly(RootModel[T]):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


def from_plain(kind: type[T], value: object) -> T:
    """The reverse of `dataclasses.asdict`. A ValueError names the field that does not fit."""
    try:
        text = json.dumps(value, ensure_ascii=False).encode(errors="replace")  # pydantic takes no lone surrogate
        return _Strictly[kind].model_validate_json(text).root  # type: ignore[valid-type]
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["type"] == "value_error":
        raise fault["ctx"]["error"]
    where = ".".join(map(str, [kind.__name__.lower(), *fault["loc"]]))
    cause = "is missing" if fault["type"] == "missing" else f"cannot be {reprlib.repr(fault['input'])}"
    raise ValueError(f"{where} {cause}")


def read_json(kind: type[T], path: Path) -> T:
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or data.get("format") != _FORMAT or type(data.get("version")) is not int:
            raise BenchmarkError("it is not a result of mattazza benchmark")
        check_version("it", data["version"], RESULTS_VERSION, BenchmarkError)
        return from_plain(kind, data)
    except OSError as error:
        raise BenchmarkError(f"cannot read {path}: {error.strerror or error}") from None
    except BenchmarkError as error:
        raise BenchmarkError(f"cannot use {path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise BenchmarkError(f"{path} is damaged: {error}") from None


def read_benchmark(source: str | os.PathLike[str]) -> BenchmarkResults:
    """The results in a benchmark's folder, or in its results.json."""
    path = user_path(source)
    return read_json(BenchmarkResults, path / RESULTS if path.is_dir() else path)
