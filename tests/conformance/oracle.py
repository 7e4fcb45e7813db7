"""Asks PyTorch for the right answer."""

import numpy as np
import torch

from tests.support import compare


def to_numpy(value):
    """Copy every tensor in `value` into an array."""
    return compare.map_leaves(
        value, lambda v: v.numpy(force=True).copy("K") if isinstance(v, torch.Tensor) else v
    )


def to_torch(value):
    """Copy every array in `value` into a tensor."""
    return compare.map_leaves(
        value, lambda v: torch.from_numpy(v.copy("K")) if isinstance(v, np.ndarray) else v
    )


def assert_same(got, want, tolerance=None):
    """`got` is minijit's result and `want` is PyTorch's."""
    compare.assert_same(got, to_numpy(want), tolerance)


def assert_agrees(ours, theirs, *args, tolerance=None):
    """Call both on copies of the arguments: results, and what they wrote to, must be the same."""
    tensors = to_torch(args)
    arrays = to_numpy(tensors)
    assert_same(ours(*arrays), theirs(*tensors), tolerance)
    for array, tensor in zip(arrays, tensors):
        if isinstance(array, np.ndarray):
            assert_same(array, tensor, tolerance)
