"""Options that come from files: a TOML config, and a stored run's when it is resumed."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_env.support.files import PathLike, user_path
from mattazza_training.config import ALGORITHMS, RESUMABLE, TrainConfig, built_in_class, check_algorithm, overridden
from mattazza_training.user_specs import NETWORKS

_MOST_FILE_BYTES = 1 << 20


def resumed_with(config: TrainConfig, options: Mapping[str, Any]) -> TrainConfig:
    """A stored config with changed options, which must be `RESUMABLE`. A user's code may have moved, though."""
    stored = config.options()
    _check_resumable("algorithm", config.algorithm, check_algorithm(options.get("algorithm", config.algorithm)))
    new = TrainConfig(**overridden(stored, options, stored=True))
    for name in stored | {**options}:
        _check_resumable(name, getattr(config, name, None), getattr(new, name, None))
    return new


def _check_resumable(name: str, before: Any, after: Any) -> None:
    if name not in RESUMABLE and before != after and not _has_moved(name, before, after):
        raise OptionError(
            f"the run has {name} = {before!r}, which cannot become {after!r} on resuming: "
            "start a new run from its weights with --init instead"
        )


def _has_moved(option: str, before: Any, after: Any) -> bool:
    if option == "algorithm" and not {before, after} & set(ALGORITHMS):
        return len({re.split(r"[:.]", spec.strip("<>"))[-1] for spec in (before, after)}) == 1  # the class's name
    return option == "network" and not {before, after} & set(NETWORKS)


_LISTED_BEFORE_RUN_VERSION_3 = {
    "algorithm", "also_share", "decay_decisions", "pool_size", "clip", "kl", "epsilon", "buffer_size", "target_every",
    "anticipation", "save_every", "precision",
}  # fmt: skip
"""No run can use all of these, so a file that has them all is an earlier release's listing of every option."""


def read_config(path: PathLike, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The options that a TOML file sets, with `overrides` on top. Keys may have hyphens, as flags do."""
    overrides = overrides or {}
    # A user's algorithm may declare some of the file's keys.
    users = {} if built_in_class(overrides) else {"algorithm": overrides["algorithm"]}
    with reading_toml(path, "config") as keys:
        options = normalised_keys(keys)
        config = TrainConfig.from_stored(options | users)
    is_listing = options.keys() == config.options().keys() or options.keys() >= _LISTED_BEFORE_RUN_VERSION_3
    return overridden(options, overrides, stored=is_listing)


def normalised_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    options = {name.lower().replace("-", "_"): value for name, value in keys.items()}
    if len(options) < len(keys):
        raise OptionError("an option is set twice, in different spellings")
    return options


@contextlib.contextmanager
def reading_toml(path: PathLike, kind: str) -> Iterator[dict[str, Any]]:
    """The file's keys, to be checked in the block. Any fault, there too, is an `OptionError` that names the file."""
    try:
        with user_path(path).open("rb") as file:
            data = file.read(_MOST_FILE_BYTES + 1)
        if len(data) > _MOST_FILE_BYTES:
            raise OptionError(f"a {kind} is at most 1 MB")
        # TOML knows only LF and CRLF, so after any other line end a comment would swallow the next line.
        yield tomllib.loads("\n".join(data.decode(json.detect_encoding(data)).splitlines()) + "\n")
    except OSError as error:
        raise OptionError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except UnicodeError:
        raise OptionError(f"{path}: save the {kind} as UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'write name = value, with text in straight "quotes", a plain minus sign and plain spaces'
        raise OptionError(f"{path} is not valid TOML: {error}: {hint}") from None
    except ValueError as error:
        raise OptionError(f"{path}: {error}") from None
