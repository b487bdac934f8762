"""The suit networks' features and trunk as Numba kernels, for CPUs.

At our widths torch spends most of its time between the matrix products, moving whole minibatches through memory one
operation at a time. These kernels take a few dozen rows through every layer while they are in the cache. The torch
code in `features` and `networks` is the definition: it runs on GPUs and in `Policy.forward`, and tests hold the two
equal, gradients included.
"""
