"""Past selves, which keep self-play from forgetting how to beat what it used to be."""

import copy

import numpy as np
import torch
from torch import nn

from mattazza_training.networks import Policy


class Pool:
    """The last `size` policies that were added. At first they are all the one that it is made from."""

    def __init__(self, policy: Policy, size: int) -> None:
        self._network = copy.deepcopy(policy).requires_grad_(False)
        self.weights = _flat(policy).repeat(size, 1)
        """[size, parameters], newest first."""

    def add(self, policy: Policy) -> None:
        self.weights.copy_(torch.cat([_flat(policy)[None], self.weights[:-1]]))

    def draw(self, rng: np.random.Generator) -> Policy:
        """One of them, until the next call."""
        weights = self.weights[int(rng.integers(len(self.weights)))].clone()
        nn.utils.vector_to_parameters(weights, self._network.parameters())
        return self._network


def _flat(policy: Policy) -> torch.Tensor:
    return nn.utils.parameters_to_vector(policy.parameters()).detach()
