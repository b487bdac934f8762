"""A digest of all that goes into a kernel, taken from the objects that Numba compiles and not from files.

It follows a function to every global that it loads, and so through its callees to their constants. Where those are
defined, and how they were imported, makes no difference.
"""

import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
"""The cache is keyed on their versions, so what they define is known by its name."""


def fingerprint(kernel: Callable[..., Any]) -> str:
    digest, functions = hashlib.sha256(), [kernel]
    for function in functions:  # which grows
        description, callees = _read(function)
        digest.update(description)
        functions += [callee for callee in callees if callee not in functions]
    return digest.hexdigest()


@functools.cache
def _read(function: FunctionType) -> tuple[bytes, list[FunctionType]]:
    """A function's own code and constants, and those of its callees that are ours."""
    used = [function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
    used += _loaded(function.__code__, function.__globals__)
    used = [inspect.unwrap(each) if callable(each) else each for each in used]  # within a kernel or an intrinsic
    ours = [each for each in used if isinstance(each, FunctionType) and _is_ours(each.__module__)]
    return repr(_described((function.__code__, *used))).encode(), list(dict.fromkeys(ours))


def _loaded(code: CodeType, names: dict[str, Any]) -> Iterator[object]:
    """The globals that the code loads, and the attributes that it takes from modules of ours."""
    value = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            yield (value := names.get(step.argval))
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType) and _is_ours(value.__name__):
            yield (value := getattr(value, step.argval, None))
        elif isinstance(step.argval, CodeType):
            yield from _loaded(step.argval, names)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


def _described(thing: object) -> object:
    """Something whose `repr` is the same in every process."""
    match thing:
        case FunctionType():
            return thing.__module__, thing.__qualname__
        case CodeType():
            return thing.co_code, thing.co_names, thing.co_varnames, _described(thing.co_consts)
        case ModuleType():
            return thing.__name__
        case np.ndarray():
            return str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).digest()
        case tuple():
            return getattr(thing, "_fields", ()), [_described(item) for item in thing]
        case type():
            return str(thing), getattr(thing, "_fields", ()), getattr(thing, "_field_defaults", ())
    return type(thing).__name__, str(thing)
