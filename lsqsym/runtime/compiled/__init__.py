"""The part of a Numba module that is the same for every model.

Compiled code calls the model's functions by name, so every module has its own copy.
"""
