"""Mattazza: the game, its environments, its bots and their evaluation.

Importing this registers the environments. The public names are listed in `__init__.pyi` and load on first use, so
the import neither loads Numba nor compiles anything.
"""

import gymnasium
import lazy_loader
import pettingzoo

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_ID = "mattazza/Mattazza-v0"
pettingzoo.register("aec", _ID, "mattazza_env:env")
pettingzoo.register("parallel", _ID, "mattazza_env:parallel_env")
# The environment makes its own checks. Without the wrappers that would repeat them, `make` returns the environment
# itself, with `action_masks()` and `view()` in reach.
gymnasium.register(
    _ID,
    entry_point="mattazza_env:MattazzaEnv",
    vector_entry_point="mattazza_env:MattazzaVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
