"""What the trainer needs of a learning algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from mattazza_training.config import TrainConfig
from mattazza_training.learning.algorithms.decisions import Store
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import PastSelf, Rollouts
from mattazza_training.policy.model import Policy, sample_cards
from mattazza_training.policy.networks import Critic


class Algorithm(ABC):
    """Trains `policy` in place. Checkpoints hold a running average of it, and play its highest logit."""

    METRICS: ClassVar[tuple[str, ...]]

    critic: Critic | None = None
    """If it has one, checkpoints hold that too, for search and for runs that start from them."""

    def __init__(self, config: TrainConfig, policy: Policy, ranks: Ranks, autocast: torch.autocast) -> None:
        self._config, self._policy, self._autocast = config, policy, autocast

    @abstractmethod
    def tensors(self) -> dict[str, dict[str, Tensor]]:
        """What a resumed run must get back, besides the policy. They are alike on all ranks. Loading fills them."""

    def memory(self) -> dict[str, Store | Tensor]:
        """The same, for what each rank has of its own, such as a replay buffer. The shapes must never change."""
        return {}

    def past_cards(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        """The cards that a past self from the pool plays, given its logits, [batch, 40]."""
        return sample_cards(logits.log_softmax(1), generator)

    @abstractmethod
    def update(
        self, rollouts: Rollouts, past_self: PastSelf, learning_rate: float, rng: np.random.Generator,
        generator: torch.Generator, safe_point: Callable[[], None],
    ) -> tuple[int, Tensor]:  # fmt: skip
        """Play, then learn. Returns the number of decisions, and the means of `METRICS`.

        All chance must come from `rng` and `generator`. Every rank must call `safe_point` equally often.
        Nothing may wait for the device but `rollouts.play`: no shape or branch may depend on the values there.
        """
