"""The shipped policies.

Each has a fixed name with a number, such as `champion-1`, which means those weights for good. Without the number, a
name means the newest: adding the files of `champion-2` is all that it takes to replace `champion`.

`NAME.safetensors` is the policy, `NAME.toml` is the config that trained it, and `NAME.json` says what that took and
how well it plays. Training that went on from that run's weights has more stages: `NAME.stage2.toml`, and so on.
"""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mattazza_env.support.checks import check_version

_FOLDER = Path(__file__).parent
_NOTES_VERSION = 1


@dataclass(frozen=True)
class Stage:
    """One run. The next stage expects it in runs/, in a folder named as its recipe file is."""

    recipe_file: str
    """For `mattazza train --config`."""
    recipe: dict[str, Any]
    seed: int


@dataclass(frozen=True)
class Provenance:
    """How a shipped policy came about."""

    summary: str
    stages: list[Stage]
    decisions: int
    core_minutes: float
    hardware: str
    results: list[dict[str, Any]]
    """As `mattazza eval --json` prints them."""


def shipped_policies() -> dict[str, Path]:
    """The checkpoint of each name, with and without its number. A checkpoint's stem is its fixed name."""
    names = (re.fullmatch(r"(.+)-(\d+)", path.stem) for path in _FOLDER.glob("*.safetensors"))
    policies = {}
    for name in sorted(filter(None, names), key=lambda name: (name[1], int(name[2]))):
        policies[name[1]] = policies[name[0]] = _FOLDER / f"{name[0]}.safetensors"
    return policies


def provenance(name: str) -> Provenance:
    """Read the files beside a shipped policy. A ValueError says which of them is missing or damaged."""
    name, stages = shipped_policies()[name].stem, []
    try:
        for path in (_FOLDER / f"{name}.toml", *sorted(_FOLDER.glob(f"{name}.stage[2-9].toml"))):
            recipe = tomllib.loads(path.read_text("utf-8"))
            stages.append(Stage(str(path), recipe, recipe.get("seed", 0)))
        path = _FOLDER / f"{name}.json"
        notes = json.loads(path.read_bytes())
        check_version("it", notes["version"], _NOTES_VERSION, ValueError)
        return Provenance(
            notes["summary"], stages, int(notes["decisions"]), float(notes["core_minutes"]), notes["hardware"],
            list(notes["results"]),
        )  # fmt: skip
    except KeyError as error:
        raise ValueError(f"cannot read {path}: it has no {error}") from None
    except (OSError, ValueError, TypeError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
