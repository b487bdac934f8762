"""Muon for the hidden matrices and Adam for the rest.

`torch.optim.Muon` orthogonalises in bfloat16, which is over 25 times slower on a CPU without it, and one matrix at a
time. Here all parameters lie in one flat buffer, with matrices of one shape side by side, so a step is a few batched
operations and the ranks exchange a single tensor.
"""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn

AllReduce = Callable[[Tensor], Callable[[], Tensor]]
"""Sends a gradient to the other ranks, and returns a function that waits for the mean."""

_MOMENTUM, _SQUARES_DECAY = 0.9, 0.99
_ADAM_SHARE = 0.5
"""Adam's learning rate, as a share of Muon's."""
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
"""The quintic of Jordan et al., "Muon: an optimizer for hidden layers in neural networks" (2024)."""


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of [matrices, rows, columns] near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Optimizer:
    """Optimises a network that is already on its device. Embeddings and the output layer, `head`, are left to Adam.

    A step has two halves, so that other work can go on while the gradient is being all-reduced.
    """

    def __init__(self, network: nn.Module, all_reduce: AllReduce) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        others: list[Tensor] = []
        embeddings = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
        for name, parameter in network.named_parameters():
            is_hidden_matrix = parameter.ndim == 2 and "head" not in name.split(".") and parameter not in embeddings
            if parameter.requires_grad:
                (by_shape[parameter.shape] if is_hidden_matrix else others).append(parameter)
        self._mean_gradient: Callable[[], Tensor] | None = None
        self._all_reduce = all_reduce
        self._parameters = [parameter for group in (*by_shape.values(), others) for parameter in group]
        self._stacks = [torch.Size((len(group), *shape)) for shape, group in by_shape.items()]
        self._sizes = [*(stack.numel() for stack in self._stacks), sum(other.numel() for other in others)]
        self._weights = nn.utils.parameters_to_vector(self._parameters).detach()
        nn.utils.vector_to_parameters(self._weights, self._parameters)  # they are now views of it
        self.state = {
            "momentum": torch.zeros_like(self._weights),
            "squares": self._weights.new_zeros(self._sizes[-1]),
            "steps": torch.zeros((), dtype=torch.int64),
        }

    def start_step(self, loss: Tensor) -> None:
        if loss.requires_grad:
            parts = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
            gradient = torch.cat([part.to_dense().reshape(-1) for part in parts])
        else:  # the minibatch was empty, but the other ranks still wait for this gradient
            gradient = torch.zeros_like(self._weights)
        self._mean_gradient = self._all_reduce(gradient)

    def finish_step(self, learning_rate: float) -> None:
        """Descend the mean of the ranks' losses, if a step has been started."""
        if self._mean_gradient is None:
            return
        gradient, self._mean_gradient = self._mean_gradient(), None
        steps = int(self.state["steps"].add_(1))
        momentum = self.state["momentum"].lerp_(gradient, 1 - _MOMENTUM)

        *matrices, others = self._weights.split(self._sizes)
        directions = gradient.lerp(momentum, _MOMENTUM).split(self._sizes)  # Nesterov
        for weights, direction, stack in zip(matrices, directions, self._stacks, strict=False):
            scale = max(1, stack[1] / stack[2]) ** 0.5
            weights.view(stack).sub_(orthogonalise(direction.view(stack)), alpha=learning_rate * scale)

        rest = slice(len(gradient) - len(others), None)
        squares = self.state["squares"].lerp_(gradient[rest].square(), 1 - _SQUARES_DECAY)
        denominator = (squares / (1 - _SQUARES_DECAY**steps)).sqrt_().add_(1e-8)
        others.addcdiv_(momentum[rest], denominator, value=-_ADAM_SHARE * learning_rate / (1 - _MOMENTUM**steps))
