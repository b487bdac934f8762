"""What the trainer needs of a learning algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from mattazza_training.config import TrainConfig
from mattazza_training.networks import Critic, Policy
from mattazza_training.ranks import Ranks
from mattazza_training.rollouts import PastSelf, Rollouts


class Algorithm(ABC):
    """Trains `policy` in place. Checkpoints hold a running average of it, and play its highest logit."""

    METRICS: ClassVar[tuple[str, ...]]

    critic: Critic | None = None
    """If it has one, checkpoints hold that too, for search and for runs that start from them."""

    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        self._config, self._policy, self._autocast = config, policy, autocast

    @abstractmethod
    def tensors(self) -> dict[str, dict[str, Tensor]]:
        """What a resumed run must get back, besides the policy. Loading copies into these."""

    @abstractmethod
    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        """Play, then learn. Returns the number of decisions, and the means of `METRICS`.

        All chance must come from `rng` and `generator`. Every rank must call `safe_point` equally often.
        """
