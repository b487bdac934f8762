"""The benchmark: algorithms x tasks x seeds under a frozen protocol, with statistics and a report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
