"""Mattazza: the game, its environments, its bots and their evaluation.

Importing this registers the environments. The public names are listed in `__init__.pyi` and load on first use, so
the import neither loads Numba nor compiles anything.
"""

import lazy_loader

from mattazza_env.envs.registration import register

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register()
