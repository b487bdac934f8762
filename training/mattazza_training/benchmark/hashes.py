"""Hashes of the code and the files that decide an algorithm's runs. A finished run is reused only if they match."""

import hashlib
import importlib.util
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mattazza_env.specs.identity import identify
from mattazza_env.specs.plugins import split_plugin_spec
from mattazza_env.specs.source_files import code_hash
from mattazza_env.support.files import user_path
from mattazza_training.benchmark.suite import Entry
from mattazza_training.config import TrainConfig

_INPUT_SUFFIXES = (".pt", ".pth", ".ckpt", ".zip", ".npy", ".npz", ".pkl", ".onnx", ".json", ".toml", ".yaml", ".yml")
"""Of weights and settings. Any other file that an option names may be one that the plug-in writes, such as a log."""
_TRAINING_IMPORT = re.compile(r"from (mattazza_(?:training|env\.search)\.[\w.]+) import")


def algorithm_hash(entry: Entry) -> str:
    """Of the user's file with their modules that it imports, and of the built-in code that the algorithm runs."""
    own = code_hash(plug_in[0]) if (plug_in := split_plugin_spec(entry.spec)) else ""
    if not entry.uses_trainer:
        return own
    from mattazza_training.algorithms import find_algorithm

    # The first imports every algorithm, and runs store their config by value, so neither is followed.
    sources = {"mattazza_training.algorithms": "", "mattazza_training.config": ""}
    ancestors = (each.__module__ for each in find_algorithm(entry.spec).__mro__)
    pending = ["mattazza_training.run.loop", *(name for name in ancestors if name.startswith("mattazza_training."))]
    while pending:
        if (module := pending.pop()) not in sources:
            sources[module] = Path(importlib.util.find_spec(module).origin).read_text("utf-8")  # type: ignore[union-attr,arg-type]
            pending += _TRAINING_IMPORT.findall(sources[module])
    return hashlib.sha256("".join([own, *sorted(sources.values())]).encode()).hexdigest()


def option_hashes(entry: Entry) -> dict[str, str]:
    """For each option that names players, code, weights or settings files: a hash of their contents."""
    hashes = {"option network": code_hash(entry.network.rpartition(":")[0])} if entry.network else {}
    for name, value in entry.options.items():
        if entry.uses_trainer and name in TrainConfig.model_fields:  # only an option that a class declares names a file
            continue
        texts: list[str] = []
        map_texts(texts.append, value)
        if digests := "".join(filter(None, map(_contents_hash, texts))):
            hashes[f"option {name}"] = hashlib.sha256(digests.encode()).hexdigest()
    return hashes


def _contents_hash(text: str) -> str | None:
    if text.endswith(".safetensors") or not os.path.isfile(path := user_path(text)):  # noqa: PTH113 - Path's can raise
        return identify(text).sha256
    if path.suffix == ".py":
        return code_hash(text)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.suffix.lower() in _INPUT_SUFFIXES else None


def map_texts(function: Callable[[str], Any], value: Any) -> Any:
    """A JSON value, with the function applied to each string in it."""
    if isinstance(value, dict):
        return {key: map_texts(function, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(function, item) for item in value]
    return function(value) if isinstance(value, str) else value
