"""The versions of the observation. A checkpoint names the one that it reads, so none ever changes or goes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.errors import OptionError
from mattazza_env.observation import cards as v1
from mattazza_env.support.checks import check_integer, check_version


@dataclass(frozen=True)
class ObservationVersion:
    parts: tuple[v1.Part, ...]
    write: Callable[[Array, Array], None]
    """Fills a row for each of the engine's views."""

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def encode(self, views: Array) -> Array:
        """int8[views, size]"""
        self.write(views, out := np.empty((len(views), self.size), np.int8))
        return out


VERSIONS = {1: ObservationVersion(v1.OBSERVATION_PARTS, v1.write_observations)}


def observation_version_of(number: object) -> ObservationVersion:
    number = check_integer("the observation version", number, 1)
    check_version("the observation", number, max(VERSIONS), OptionError)
    return VERSIONS[number]
