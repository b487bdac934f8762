"""Saving and restoring whatever an algorithm keeps in its attributes, as tensors and JSON.

Restoring starts from a newly constructed algorithm. The objects that its `__init__` made are filled in place, so links
between them survive, such as an optimiser's to its parameters. Plain data and copies of those modules can also be made
anew. Anything else is refused when it is first seen, so that no state is lost silently.
"""

import collections
import enum
import inspect
import json
import os
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env.errors import OptionError
from mattazza_training.algorithms.base import Algorithm
from mattazza_training.algorithms.buffers import Store
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.policy.building import copy_of

Snapshot: TypeAlias = dict[str, Any]
"""By attribute: a JSON scalar, or a node `[kind, path, state]`, where `path` names an object that `__init__` made."""

_GIVEN = ("policy", "config", "context")
_CONTAINERS: dict[str, Any] = {"dict": dict, "list": list, "tuple": tuple, "deque": collections.deque}
_CONSTANTS = (type, enum.Enum, os.PathLike, range, slice, torch.device, torch.dtype)
_SAVED_BY_LEARNER = (nn.Module, Optimizer, Store)


class Attributes:
    """The state of a newly constructed algorithm, as it changes from now on.

    The contents of `modules`, `optimizers` and `stores` are left to the caller: snapshots only refer to them.
    """

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        self._made: dict[str, Any] = {"": algorithm} | {name: getattr(algorithm, name) for name in _GIVEN}
        self._paths = {id(thing): path for path, thing in self._made.items()}
        self._given_ids, self._is_new = set(self._paths), True
        self._initial = self.snapshot()
        self._is_new = False
        self.modules: dict[str, nn.Module] = self._made_of(nn.Module)
        self.optimizers: dict[str, Optimizer] = self._made_of(Optimizer)
        self.stores: dict[str, Store] = self._made_of(Store)

    def _made_of(self, kind: type) -> dict[str, Any]:
        return {path: thing for path, thing in self._made.items() if isinstance(thing, kind) and path not in _GIVEN}

    def _names(self) -> list[str]:
        return [name for name in vars(self._algorithm) if name not in self._algorithm.NOT_SAVED]

    def snapshot(self) -> Snapshot:
        """A copy of the present state. It stays on its devices."""
        self._seen = set(self._given_ids)
        return {name: self._encode(getattr(self._algorithm, name), name) for name in self._names()}

    def restore(self, snapshot: Snapshot) -> None:
        for name in set(self._names()) - snapshot.keys():
            delattr(self._algorithm, name)
        vars(self._algorithm).update({name: self._decode(node) for name, node in snapshot.items()})

    def to_tensors(self) -> dict[str, Tensor]:
        """A snapshot for the run's file. Constants are left out, so that a user can correct one and resume."""
        changed = {
            name: node
            for name, node in self.snapshot().items()
            if name not in self._initial or not _is_same_constant(node, self._initial[name])
        }
        return packed(changed) if changed else {}

    def load(self, tensors: Mapping[str, Tensor]) -> None:
        """Load what `to_tensors` gave."""
        text = tensors["json"].numpy().tobytes() if tensors else b"{}"
        for name, node in json.loads(text, object_hook=lambda each: _unpacked(each, tensors)).items():
            try:
                if name not in self._algorithm.NOT_SAVED:
                    setattr(self._algorithm, name, self._decode(node))
            except (KeyError, RuntimeError, ValueError):
                warnings.warn(
                    f"the saved self.{name} does not fit the edited algorithm, so it starts anew", stacklevel=2
                )

    def _encode(self, value: Any, path: str) -> Any:
        if isinstance(value, np.generic):
            return ["number", None, torch.from_numpy(np.array(value))]
        if value is None or isinstance(value, int | float | str):
            return value
        if self._is_new and id(value) not in self._paths:
            self._made[path], self._paths[id(value)] = value, path
        made = self._paths.get(id(value))
        if made is None:
            return self._encode_later_value(value, path)
        if id(value) in self._seen or isinstance(value, (*_SAVED_BY_LEARNER, *_CONSTANTS)) or inspect.isroutine(value):
            return ["same", made, None]
        self._seen.add(id(value))
        kind, state = self._contents(value, path)
        return [kind, made, state]

    def _encode_later_value(self, value: Any, path: str) -> list[Any]:
        """A value that `__init__` did not make, so restoring must be able to make it."""
        if type(value) in (Tensor, np.ndarray, *_CONTAINERS.values()):
            kind, state = self._contents(value, path)
            return [kind, None, state]
        if isinstance(value, nn.Module):
            for original, module in ({"policy": self._algorithm.policy} | self.modules).items():
                if type(module) is type(value) and _shapes(module) == _shapes(value):
                    trainable = [each.requires_grad for each in value.parameters()]
                    return ["copy", original, self._encode((dict(value.state_dict()), trainable, value.training), path)]
        raise _unsavable(value, path, "make it in __init__ and change it in place")

    def _contents(self, value: Any, path: str) -> tuple[str, Any]:
        if isinstance(value, Tensor):
            return "tensor", [value.detach().clone(), value.device == self._algorithm.device]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return "array", torch.from_numpy(value.copy())
        if isinstance(value, dict):
            return "dict", [
                [self._encode(key, f"{path}[{key!r}].key"), self._encode(item, f"{path}[{key!r}]")]
                for key, item in value.items()
            ]
        for kind, container in _CONTAINERS.items():
            if isinstance(value, container):
                items = [self._encode(item, f"{path}[{index}]") for index, item in enumerate(value)]
                return kind, [items, getattr(value, "maxlen", None)]
        if isinstance(value, np.random.Generator):
            return "generator", value.bit_generator.state
        if hasattr(value, "load_state_dict"):  # such as an optimiser
            return "stateful", self._encode(dict(value.state_dict()), f"{path}.state")
        raise _unsavable(value, path, "give its class state_dict and load_state_dict")

    def _decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, path, state = node
        made: Any = None if path is None else self._made[path]
        match kind:
            case "number":
                return state.numpy()[()]
            case "tensor" if made is None:
                return state[0].to(self._algorithm.device if state[1] else "cpu", copy=True)
            case "tensor":
                made.detach().copy_(state[0])
            case "array" if made is None:
                return state.numpy().copy()
            case "array":
                np.copyto(made, state.numpy())
            case "copy":
                weights, trainable, training = self._decode(state)
                (made := copy_of(made).train(training)).load_state_dict(weights)
                for parameter, requires_grad in zip(made.parameters(), trainable, strict=True):
                    parameter.requires_grad_(requires_grad)
            case "generator":
                made.bit_generator.state = state
            case "stateful":
                made.load_state_dict(self._decode(state))
            case "dict":
                return _filled(made, {self._decode(key): self._decode(item) for key, item in state})
            case "deque":
                return _filled(made, collections.deque(map(self._decode, state[0]), state[1]))
            case "list" | "tuple":
                return _filled(made, _CONTAINERS[kind](map(self._decode, state[0])))
        return made


def _filled(container: Any, items: Any) -> Any:
    """A container that `__init__` made, now with these items; or the items, if there is none."""
    if container is None:
        return items
    if not isinstance(container, tuple):
        container.clear()
        (container.update if isinstance(container, dict) else container.extend)(items)
    return container


def _shapes(module: nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in module.state_dict().items()}


def _unsavable(value: object, path: str, advice: str) -> OptionError:
    name = path.partition("[")[0].partition(".")[0]
    return OptionError(
        f"self.{path} is a {type(value).__name__}, which cannot be saved with the run: {advice}, or add "
        f'`NOT_SAVED = ("{name}",)` to the class if a resumed run can do without it'
    )


def _is_same_constant(first: Any, second: Any) -> bool:
    """Whether two nodes are equal and hold no tensor."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_is_same_constant, first, second))
    return not isinstance(first, Tensor) and type(first) is type(second) and first == second


def packed(snapshot: Snapshot) -> dict[str, Tensor]:
    """The snapshot's tensors by number, on the CPU, and the rest as the bytes of `json`."""
    tensors: dict[str, Tensor] = {}

    def numbered(tensor: Tensor) -> dict[str, str]:
        tensors[name := str(len(tensors))] = tensor.cpu()
        return {"$tensor": name}

    text = json.dumps(snapshot, default=numbered)
    return tensors | {"json": torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}


def _unpacked(value: dict[str, Any], tensors: Mapping[str, Tensor]) -> Any:
    return tensors[value["$tensor"]] if "$tensor" in value else value
