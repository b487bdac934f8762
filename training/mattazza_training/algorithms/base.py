"""The interface between the trainer and a learning algorithm, ours or a user's. docs/algorithms.md describes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import numpy as np
import torch
from torch import Tensor

from mattazza_env.errors import OptionError
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.algorithms.optimizer import AllReduce
from mattazza_training.config import TrainConfig
from mattazza_training.policy.model import Policy

_TRAINERS_METRICS = {
    "decisions", "seconds", "memory_mb", "learning_rate", "decisions_per_second", "against", "opponent_identity",
    "matches", "win_rate", "interval",
}  # fmt: skip


@dataclass
class Context:
    """What the trainer provides. It sets the fields that have defaults before each update."""

    env: TrainingEnv
    all_reduce: AllReduce
    autocast: torch.autocast
    initial_critic: dict[str, Tensor] | None
    """The critic's weights in the checkpoint that `init` names."""
    generator: torch.Generator
    rng: np.random.Generator
    """These two and torch's global generators are seeded for each update, so a resumed run repeats an unbroken one."""
    decisions: int = 0
    """The decisions of all ranks before this update."""
    learning_rate: float = 0.0
    check_interrupt: Callable[[], None] = lambda: None
    """Lets Ctrl-C abandon the update. Every rank must call it equally often."""
    logged: dict[str, list[float | Tensor]] = field(default_factory=dict)


class Algorithm(ABC):
    """Trains `policy` in place. Checkpoints hold a Polyak average of it.

    A subclass declares its options in a nested `class Config`, and reads them from `config`. Whatever it assigns to
    `self` is saved with the run, apart from the attributes that `NOT_SAVED` names.
    """

    Config: TypeAlias = TrainConfig
    NOT_SAVED: ClassVar[tuple[str, ...]] = ()
    STOCHASTIC: ClassVar[bool] = True
    """Whether the logits are a policy to sample from. If not, league snapshots play their highest one."""

    def __init__(self, config: TrainConfig, policy: Policy, context: Context) -> None:
        self.config, self.policy, self.context, self.device = config, policy, context, policy.device

    @abstractmethod
    def update(self) -> None:
        """Collect a rollout from `context.env`, and learn from it.

        To keep a GPU busy, let no shape or branch depend on a tensor's values.
        """

    def log(self, name: str, value: float | Tensor) -> None:
        """Report a metric, as the mean of all the values that are logged under its name during the update."""
        if not isinstance(name, str) or name in _TRAINERS_METRICS:
            raise OptionError(f"a metric needs a name that the trainer does not log itself, not {name!r}")
        if isinstance(value, Tensor):
            mean = value.detach().float().mean()
            value = mean.item() if mean.is_cpu else mean  # a GPU's values are fetched together, after the update
        else:
            value = float(np.mean(value))
        self.context.logged.setdefault(name, []).append(value)
