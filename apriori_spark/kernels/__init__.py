"""Numba functions on plain arrays. Bounds are not checked, so docstrings say what callers owe."""
