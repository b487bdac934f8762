"""Bringing the state of a run from an earlier release up to date.

A new option needs nothing here, as long as its default does what runs did before it: a state that lacks it takes that.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

_TABLE_1: Any = {
    "hands": ("4<i8", 0), "played": ("4<i8", 32), "cards": ("40i1", 80), "game_points": ("4i1", 208),
    "dealer": ("i1", 223), "plays": ("i1", 226), "key": ("<i8", 232), "episode": ("<i4", 240), "round": ("<i4", 244),
}  # fmt: skip
"""Types and offsets within the engine's tables, as they were when version 1 stored their bytes."""


def _name_the_tables_facts(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    tables = tensors.pop("tables").numpy().view(np.dtype(_TABLE_1))[..., 0]
    facts = {name: torch.from_numpy(tables[name].copy()) for name in _TABLE_1}
    facts["dealt"] = facts.pop("hands") | facts.pop("played")
    return tensors | {f"tables.{name}": values for name, values in facts.items()}


_STEPS = (_name_the_tables_facts,)
"""From each version to the next."""
RUN_VERSION = len(_STEPS) + 1


def migrated(version: int, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    for step in _STEPS[version - 1 :]:
        tensors = step(tensors)
    return tensors
