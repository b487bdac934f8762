"""Networks as users write them. Tests copy this file, and name its classes."""

import numpy as np
import torch
from torch import nn

from mattazza_training import Policy, SuitNetwork


class Net(nn.Module):
    """It has what our own networks lack: dropout, statistics, and weights that are lazy, frozen, shared or unused."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 40))
        self.frozen, self.unused = nn.Linear(491, 40).requires_grad_(False), nn.Linear(2, 2)
        self.again = self.layers[3]
        self.register_buffer("never", torch.tensor(-torch.inf))

    def forward(self, observation):
        assert observation.dtype == torch.float32
        return self.layers(observation) + self.frozen(observation)


class Matrix(nn.Linear):
    def __init__(self):
        super().__init__(491, 40, bias=False)


class Thin(nn.Sequential):
    """A stored checkpoint holds its weights, so it must stay as it is."""

    def __init__(self):
        super().__init__(nn.Linear(491, 2), nn.Tanh(), nn.Linear(2, 40))


class Contrary(Policy):
    def forward(self, observation, action_mask):
        return -super().forward(observation, action_mask)


class Called(Policy):
    def __call__(self, observation, action_mask):
        return -super().__call__(observation, action_mask)


class WithCritic(Policy):
    def __init__(self):
        super().__init__("mlp", 8, 1)
        self.critic = nn.Linear(491, 1)


class Negated(SuitNetwork):
    def forward(self, observation):
        return -super().forward(observation)


class Awkward(nn.Module):
    """Its tensors are not contiguous, and NumPy's own generator draws its first weights."""

    def __init__(self, slope=1.0):
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(np.random.default_rng().normal(0, 0.01, (40, 491))).float().T)
        self.register_buffer("strengths", torch.arange(10.0).expand(4, 10))
        self.slope = slope

    def forward(self, observation):
        return observation @ self.weight + self.slope * self.strengths.flatten()


class WithExtraState(Matrix):
    def get_extra_state(self):
        return {"version": 1}

    def set_extra_state(self, state):
        pass


REPARAMETRISATIONS = [
    nn.utils.weight_norm,
    nn.utils.spectral_norm,
    nn.utils.parametrizations.weight_norm,
    nn.utils.parametrizations.spectral_norm,
]


def tied(wrap):
    net = nn.Sequential(wrap(nn.Linear(491, 24)), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 24), nn.Linear(24, 40))
    net[3].weight = net[1].weight
    return net


def scripted():
    return torch.jit.script(nn.Linear(491, 40))


def spoilt(change):
    class Spoilt(Matrix):
        def forward(self, observation):
            return change(super().forward(observation))

    return Spoilt


Narrow = spoilt(lambda scores: scores[:, :39])
Pair = spoilt(lambda scores: (scores, scores))
Squeezed = spoilt(lambda scores: scores.squeeze())
NotANumber = spoilt(lambda scores: scores * torch.nan)
Infinite = spoilt(lambda scores: scores + torch.inf)
Detached = spoilt(lambda scores: scores.detach())
Steep = spoilt(lambda scores: (scores * 0).sqrt())
Raising = spoilt(lambda scores: {}["oops"])


def wrong_input():
    return nn.Linear(490, 40)


def no_weights():
    return Matrix().requires_grad_(False)


def no_module():
    return 3


def needs(width):
    return nn.Linear(491, width)
