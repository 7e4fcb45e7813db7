"""Operators on plain Python values. They have TorchScript's types and Python's meaning.

Those in the namespace `py` have no counterpart in PyTorch.
"""
