"""How a user's network or algorithm is named: as `file.py:name` or `module:name`, or from Python by itself."""

import inspect
import pickle
import sys
from collections.abc import Sequence
from typing import Any, Self

from mattazza_env.errors import OptionError, PlayerSpecError
from mattazza_env.specs.plugins import find_plugin, pickle_with_code, split_plugin_spec
from mattazza_env.support.checks import listing

NETWORKS = ("suits", "mlp")


class Given(str):
    """The name of a class, function or module that was given from Python. `given` holds the thing itself.

    The name is a spec if one can make the same network again, and otherwise only a label, such as `<Net>`.
    """

    given: Any

    def __new__(cls, given: Any) -> Self:
        name = name_of(given)
        # An object's arguments would be lost if its class made another, and nothing can import a local function.
        makes_it = (inspect.isclass(given) or inspect.isfunction(given)) and split_plugin_spec(name)
        self = super().__new__(cls, name if makes_it else f"<{name.rpartition(':')[2].rpartition('.')[2].strip('<>')}>")
        self.given = given
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """With the user's code as it is loaded here, since another rank would import any later edit of its files."""
        allow_pickling(self.given)
        parts = [self.given, *_layers(self.given), *getattr(self.given, "__mro__", ())]
        modules = {getattr(part, "__module__", "") for part in parts}
        return _unpickled, (str(self), pickle_with_code(self.given, also=modules))


def _unpickled(name: str, data: bytes) -> Given:
    named = str.__new__(Given, name)
    named.given = pickle.loads(data)
    return named


def allow_pickling(network: Any) -> None:
    """Let a module with `torch.nn.utils.parametrize` go to other processes.

    Torch gives such a layer a class of its own that refuses pickling, as pickle could not find it. cloudpickle can.
    """
    from torch import nn

    for layer in _layers(network):
        if nn.utils.parametrize.is_parametrized(layer) and "__getstate__" in vars(type(layer)):
            del type(layer).__getstate__


def _layers(network: Any) -> list[Any]:
    from torch import nn

    return list(network.modules()) if isinstance(network, nn.Module) else []


def name_of(thing: Any) -> str:
    """The spec of a class or function, or of an object's class."""
    named = thing if inspect.isclass(thing) or inspect.isfunction(thing) else type(thing)
    from_file = named.__module__.startswith("mattazza_plugin_")
    return f"{sys.modules[named.__module__].__file__ if from_file else named.__module__}:{named.__qualname__}"


def is_label(spec: str) -> bool:
    return spec.startswith("<") and spec.endswith(">")


def check_spec(kind: str, value: object, built_in: Sequence[str]) -> str:
    """A built-in name or a user's spec, for the `kind` "network" or "algorithm". Nothing is imported yet."""
    if callable(value):
        return Given(value)
    if isinstance(value, str) and (value in built_in or is_label(value) or split_plugin_spec(value)):
        return value
    if isinstance(value, str) and value.endswith(".py"):
        example = "Net" if kind == "network" else "Mine"
        raise OptionError(f"say which class in {value} is the {kind}, as in {value}:{example}")
    forms = listing([*map(repr, built_in), "file.py:name", "module:name"], "or")
    raise OptionError(f"{kind} must be {forms}, not {value!r}")


def check_network(network: object) -> str:
    return check_spec("network", network, NETWORKS)


def find_code(kind: str, spec: str) -> Any:
    """The class, function or module that a user's spec names. It runs their code."""
    if isinstance(spec, Given):
        return spec.given
    if is_label(spec):
        raise OptionError(f"the {kind} {spec} was given from Python, and no name can make it: give it again as {kind}")
    source, name = split_plugin_spec(spec) or ("", "")
    try:
        found = find_plugin(source, name)
    except PlayerSpecError as error:
        raise OptionError(f"cannot load the {kind} {spec}: {error}") from error.__cause__
    if found is None:
        raise OptionError(f"cannot load the {kind} {spec}: there is no module {source}")
    return found
