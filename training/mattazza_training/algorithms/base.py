"""The interface between the trainer and a learning algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_training.algorithms.buffers import Store
from mattazza_training.algorithms.optimizer import AllReduce, Optimizer
from mattazza_training.algorithms.rollouts import Rollouts
from mattazza_training.config import TrainConfig
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import Critic


class Update(NamedTuple):
    """What the trainer gives an algorithm for one update."""

    rollouts: Rollouts
    learning_rate: float
    rng: np.random.Generator
    generator: torch.Generator
    """All randomness must come from these two, so that a resumed run repeats an unbroken one."""
    safe_point: Callable[[], None]
    """Lets Ctrl-C abandon the update. Every rank must call it equally often."""


class Algorithm(ABC):
    """Trains `policy` in place. Checkpoints hold a Polyak average of it, and play its highest logit."""

    METRICS: ClassVar[tuple[str, ...]]

    critic: Critic | None = None
    """If there is one, checkpoints hold it too, for search and for runs that start from them."""

    def __init__(self, config: TrainConfig, policy: Policy, all_reduce: AllReduce, autocast: torch.autocast) -> None:
        self.config, self.policy, self.autocast = config, policy, autocast
        # A run saves and restores whatever these three hold. The first two are the same on all ranks.
        self.networks: dict[str, nn.Module] = {}
        self.optimizers: dict[str, Optimizer] = {}
        self.memory: dict[str, Store | Tensor] = {}

    @abstractmethod
    def update(self, update: Update) -> tuple[int, Tensor]:
        """Collect a rollout and learn. Returns the number of decisions played, and the means of `METRICS`.

        Only `rollouts.step` may synchronise with a GPU, so no shape or branch may depend on a tensor's values.
        """

    def league_cards(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        """The cards that a league snapshot plays, given its logits, [batch, 40]."""
        return sample_cards(logits.log_softmax(1), generator)
