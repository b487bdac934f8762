"""The learning algorithms, one to a file, and what they share: the environment, the optimiser and buffers."""

import inspect
import reprlib
from typing import Any

from mattazza_env.errors import OptionError
from mattazza_training.algorithms.base import Algorithm
from mattazza_training.algorithms.dmc import DMC
from mattazza_training.algorithms.dqn import DQN
from mattazza_training.algorithms.mmd import MMD
from mattazza_training.algorithms.nfsp import NFSP
from mattazza_training.algorithms.ppo import PPO
from mattazza_training.algorithms.vine import Vine
from mattazza_training.user_specs import find_code

ALGORITHM_CLASSES: dict[str, type[Algorithm]] = {
    "ppo": PPO, "mmd": MMD, "dmc": DMC, "dqn": DQN, "nfsp": NFSP, "vine": Vine,
}  # fmt: skip


def find_algorithm(spec: str) -> type[Algorithm]:
    """The class that a built-in name or a user's spec means. A spec runs the user's code."""
    found = ALGORITHM_CLASSES.get(spec) or find_code("algorithm", spec)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise OptionError(f"the algorithm {spec} must be a subclass of PPO or Algorithm, not {reprlib.repr(found)}")
    if inspect.isabstract(found):
        raise OptionError(f"the algorithm {spec} must define {min(found.__abstractmethods__)}, or subclass PPO")
    parent: Any = next(base for base in found.__mro__ if base in (Algorithm, *ALGORITHM_CLASSES.values()))
    if not (isinstance(found.Config, type) and issubclass(found.Config, parent.Config)):
        raise OptionError(f"the algorithm {spec} must declare its options in `class Config({parent.__name__}.Config)`")
    return found
