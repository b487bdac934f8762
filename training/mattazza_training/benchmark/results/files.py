"""The JSON files that hold a benchmark's results."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from mattazza_training.benchmark.results.model import BenchmarkResults
from mattazza_training.benchmark.results.plain import from_plain
from mattazza_training.errors import BenchmarkError

T = TypeVar("T")

RESULTS_VERSION = 1
RESULTS = "results.json"
_FORMAT = "mattazza benchmark"


def to_json(item: Any) -> bytes:
    """A result's file. Each run of a list has a line to itself, which keeps the file small and its diffs readable."""

    def text(value: object) -> str:
        if isinstance(value, tuple) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(map(text, value)) + "\n]"
        return json.dumps(value, separators=(",", ":"), allow_nan=False)

    fields: Mapping[str, object] = {"format": _FORMAT, "version": RESULTS_VERSION, **asdict(item)}
    return ("{\n" + ",\n".join(f'"{name}":{text(value)}' for name, value in fields.items()) + "\n}\n").encode()


def read_json(kind: type[T], path: Path) -> T:
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or data.get("format") != _FORMAT or type(data.get("version")) is not int:
            raise BenchmarkError("it is not a result of mattazza benchmark")
        if data["version"] > RESULTS_VERSION:
            raise BenchmarkError(
                f"it has format version {data['version']}, and this release reads up to {RESULTS_VERSION}: "
                "upgrade Mattazza"
            )
        return from_plain(kind, data)
    except OSError as error:
        raise BenchmarkError(f"cannot read {path}: {error.strerror or error}") from None
    except BenchmarkError as error:
        raise BenchmarkError(f"cannot use {path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise BenchmarkError(f"{path} is damaged: {error}") from None


def read_benchmark(source: str | os.PathLike[str]) -> BenchmarkResults:
    """The results in a benchmark's folder, or in its results.json."""
    path = Path(source)
    return read_json(BenchmarkResults, path / RESULTS if path.is_dir() else path)
