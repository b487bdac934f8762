"""Training Mattazza policies with PyTorch, and playing with them.

The public names are listed in `__init__.pyi` and load on first use, so the import does not load torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
