"""Runs a typed graph as Python source that is generated for it.

`source` lays out control flow and frees values. `scalars`, `elements` and `tensors` know the
operators that have a quicker spelling than a call to their kernel.
"""
