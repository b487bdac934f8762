"""The shipped policies.

`NAME.safetensors` is the policy, `NAME.toml` is the config that trained it, and `NAME.json` says what that took and
how well it plays. Training that went on from that run's weights has more stages: `NAME-2.toml`, and so on.
"""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mattazza_env.support.formats import check_version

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
    return {path.stem: path for path in sorted(_FOLDER.glob("*.safetensors"))}


def provenance(name: str) -> Provenance:
    """Read the files beside a shipped policy. A ValueError says which of them is missing or damaged."""
    stages = []
    try:
        for path in (_FOLDER / f"{name}.toml", *sorted(_FOLDER.glob(f"{name}-[2-9].toml"))):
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
