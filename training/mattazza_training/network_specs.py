"""How a user's network is named: as `file.py:name` or `module:name`, or from Python by the thing itself."""

import inspect
import pickle
import sys
from typing import Any, Self

from mattazza_env.errors import OptionError
from mattazza_env.specs.plugins import pickle_with_code, split_plugin_spec
from mattazza_env.support.checks import listing

NETWORKS = ("suits", "mlp")


class GivenNetwork(str):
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


def _unpickled(name: str, data: bytes) -> GivenNetwork:
    network = str.__new__(GivenNetwork, name)
    network.given = pickle.loads(data)
    return network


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


def is_label(network: str) -> bool:
    return network.startswith("<") and network.endswith(">")


def check_network(network: object) -> str:
    """A built-in network's name, or a user's spec. Nothing is imported yet."""
    if callable(network):
        return GivenNetwork(network)
    if isinstance(network, str) and (network in NETWORKS or is_label(network) or split_plugin_spec(network)):
        return network
    if isinstance(network, str) and network.endswith(".py"):
        raise OptionError(f"say which class in {network} is the network, as in {network}:Net")
    forms = listing([*map(repr, NETWORKS), "file.py:name", "module:name"], "or")
    raise OptionError(f"network must be {forms}, not {network!r}")
