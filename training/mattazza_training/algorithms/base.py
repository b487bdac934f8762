"""The interface between the trainer and a learning algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_training.algorithms.buffers import Store
from mattazza_training.algorithms.env import TrainingEnv
from mattazza_training.algorithms.optimizer import AllReduce, Optimizer
from mattazza_training.config import TrainConfig
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import Critic


class UpdateContext(NamedTuple):
    """What the trainer gives an algorithm for one update."""

    env: TrainingEnv
    learning_rate: float
    rng: np.random.Generator
    generator: torch.Generator
    """All randomness must come from these two, so that a resumed run repeats an unbroken one."""
    check_interrupt: Callable[[], None]
    """Lets Ctrl-C abandon the update. Every rank must call it equally often."""


class Algorithm(ABC):
    """Trains `policy` in place. Checkpoints hold a Polyak average of it, and play its highest logit."""

    METRICS: ClassVar[tuple[str, ...]]

    critic: Critic | None = None
    """If there is one, checkpoints hold it too, for search and for runs that start from them."""

    def __init__(self, config: TrainConfig, policy: Policy, all_reduce: AllReduce, autocast: torch.autocast) -> None:
        self.config, self.policy, self.autocast = config, policy, autocast
        # These are saved with the run. `networks` and `optimizers` are replicated, and `buffers` are per rank.
        self.networks: dict[str, nn.Module] = {}
        self.optimizers: dict[str, Optimizer] = {}
        self.buffers: dict[str, Store | Tensor] = {}

    @abstractmethod
    def update(self, context: UpdateContext) -> tuple[int, Tensor]:
        """Collect a rollout and learn. Returns the number of decisions played, and the means of `METRICS`.

        Avoid GPU synchronisation outside `env.step`, so let no shape or branch depend on a tensor's values. `vine` is
        the exception.
        """

    def league_cards(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        """The cards that a league snapshot plays, given its logits, [batch, 40]."""
        return sample_cards(logits.log_softmax(1), generator)
