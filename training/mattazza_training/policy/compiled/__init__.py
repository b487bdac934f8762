"""The suit networks as Numba kernels, for CPUs: `trunk` for training, with gradients, and `inference` for play.

At our widths torch spends most of its time between the matrix products, moving whole minibatches through memory one
operation at a time. These kernels take a few dozen rows through every layer while they are in the cache. The torch
modules in `features` and `networks` are the definition, and tests check that the kernels equal them.

The two share their features and matrix products, but not their layers. `inference` multiplies the weights together and
skips zeros, which pays only when the weights are fixed and the ReLUs are sparse. Search is nearly twice as slow without
that, and a training minibatch is slower with it: by a tenth at the default size, and nearly twice at six blocks.
"""
