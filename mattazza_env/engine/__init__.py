"""The one implementation of the rules: Numba kernels over arrays of tables.

Nothing here is public, and no kernel checks its arguments. Callers check shapes, types and ranges first.
"""
