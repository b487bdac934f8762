"""CUDA devices for a machine that has none.

Their tensors are CPU tensors whose storage bears a label, so they compute real values. As with real ones, an operation
on two devices raises. Each operation for which the host would wait on CUDA is noted in `waits`.
"""

import contextlib
import traceback
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
_NEED_VALUES = {
    "item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__contains__", "equal", "allclose", "nonzero",
    "argwhere", "masked_select", "unique", "unique_consecutive", "bincount", "repeat_interleave",
}  # fmt: skip
_Generator = torch.Generator


def place_of(tensor):
    return getattr(tensor.untyped_storage(), "place", CPU)


def _is_pinned(tensor):
    return getattr(tensor.untyped_storage(), "pinned", False)


def _tensors(*things):
    lazy = torch.nn.parameter.is_lazy
    return [each for each in tree_leaves(things) if isinstance(each, torch.Tensor) and not lazy(each)]


def _placed(result, device):
    for tensor in _tensors(result) if device != CPU else ():
        tensor.untyped_storage().place = device
    return result


class _PlacedGenerator(_Generator):
    device = CPU

    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.device = torch.device(device)
        return generator


class FakeGpus(TorchFunctionMode):
    def __init__(self, count, fault):
        super().__init__()
        self.count, self.fault, self.waits = count, fault, []

    def _wait(self, why):
        ours = [frame for frame in traceback.extract_stack() if "mattazza_training" in frame.filename]
        self.waits.append(f"{why} in {Path(ours[-1].filename).name}" if ours else why)

    def _device(self, device):
        device = torch.device(device)
        if device.type == "cuda" and (device.index or 0) >= self.count:
            raise RuntimeError("CUDA error: invalid device ordinal")
        return torch.device("cuda", device.index or 0) if device.type == "cuda" else device

    def _cross(self, source, device, non_blocking):
        if place_of(source) != device and source.numel() and not (non_blocking and _is_pinned(source)):
            self._wait(f"a copy to {device.type}")

    def _moved(self, tensor, device, dtype=None, non_blocking=False, copy=False):
        device = place_of(tensor) if device is None else self._device(device)
        self._cross(tensor, device, non_blocking)
        return _placed(tensor.to(dtype or tensor.dtype, copy=copy or device != place_of(tensor)), device)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name in ("device", "_parse_to") or (args and torch.nn.parameter.is_lazy(args[0])):
            return function(*args, **kwargs)
        match function.__self__.__name__ if name == "__get__" else name:
            case "device":
                return place_of(args[0])
            case "is_cpu" | "is_cuda" as question:
                return question == f"is_{place_of(args[0]).type}"
            case "is_pinned":
                return _is_pinned(args[0])
            case "pin_memory":
                pinned = args[0] if _is_pinned(args[0]) else args[0].clone()
                pinned.untyped_storage().pinned = True
                return pinned
            case "cpu" | "cuda":
                return self._moved(args[0], name)
            case "as_tensor" if isinstance(args[0], torch.Tensor):
                return self._moved(args[0], kwargs.get("device"), kwargs.get("dtype"))
            case "to":
                copy, like = kwargs.pop("copy", False), _tensors(args[1:])
                device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args[1:], **kwargs)
                return self._moved(args[0], place_of(like[0]) if like else device, dtype, non_blocking, copy)
            case "copy_":
                self._cross(args[1], place_of(args[0]), kwargs.get("non_blocking"))
                return function(*args, **kwargs)
            case "numpy" | "__array__" if place_of(args[0]) != CPU:
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
            case "__set__" | "_has_compatible_shallow_copy_type":
                return function(*args, **kwargs)
            case "__deepcopy__":
                return _placed(function(*args, **kwargs), place_of(args[0]))
            case "__getitem__" | "__setitem__" if place_of(args[0]) != CPU:
                return self._indexed(function, *args)
        return self._computed(function, args, kwargs)

    def _indexed(self, function, tensor, index, *value):
        for part in index if isinstance(index, tuple) else (index,):
            if isinstance(part, torch.Tensor) and place_of(part) != CPU:
                if part.dtype == torch.bool or not part.ndim:
                    self._wait("indexing by a mask or a scalar")
            elif not isinstance(part, int | slice | type(None) | type(...)):
                self._wait("indexing by the host's rows")
        return _placed(function(tensor, index, *value), place_of(tensor))

    def _computed(self, function, args, kwargs):
        places = {place_of(each) for each in _tensors(args, kwargs) if each.ndim or place_of(each) != CPU}
        if kwargs.get("device") is not None:
            places, kwargs["device"] = {self._device(kwargs["device"])}, CPU
            if function.__name__ in ("tensor", "as_tensor") and places != {CPU}:
                self._wait("a copy to cuda")
        if kwargs.get("generator") is not None:
            places = (places or {CPU}) | {kwargs["generator"].device}
        if len(places) > 1:
            raise RuntimeError(f"Expected all tensors to be on the same device, but {function.__name__} got {places}")
        device = places.pop() if places else CPU
        if device != CPU and self.fault and function.__name__ in ("matmul", "__matmul__", "linear"):
            raise RuntimeError(self.fault)
        if device != CPU and function.__name__ in _NEED_VALUES:
            self._wait(function.__name__)
        return _placed(function(*args, **kwargs), device)


@contextlib.contextmanager
def fake_gpus(count=1, fault=None):
    """With a `fault`, they have memory but no kernels."""
    gpus = FakeGpus(count, fault)
    mocks = {
        "is_available": lambda: True,
        "device_count": lambda: count,
        "get_device_capability": lambda device=None: (7, 5),
        "get_device_properties": lambda device: SimpleNamespace(uuid=f"GPU-{device.index}"),
        "device": contextlib.nullcontext,
        "set_device": lambda device: None,
        "synchronize": lambda device=None: gpus._wait("synchronize"),
        "default_generators": [_Generator() for _ in range(count)],
        "get_rng_state": lambda device: None,
        "set_rng_state": lambda state, device: None,
    }
    with pytest.MonkeyPatch.context() as patch, gpus:
        patch.setattr(torch, "Generator", _PlacedGenerator)
        for name, mock in mocks.items():
            patch.setattr(torch.cuda, name, mock)
        yield gpus
