"""The suit networks as Numba kernels, for CPUs: `trunk` for training, with gradients, and `inference` for play.

At our widths torch spends most of its time between the matrix products, moving whole minibatches through memory one
operation at a time. These kernels take a few dozen rows through every layer while they are in the cache. The torch
modules in `features` and `networks` are the definition, and tests hold the kernels equal to them.
"""
