"""Compares the results of calls, however they are nested."""

import enum
import math

import numpy as np

TOLERANCE = {2: 1e-2, 4: 1e-4, 8: 1e-7}  # by the bytes in a real component


def map_leaves(value, change):
    """A copy of nested lists, tuples and dicts, with `change` applied to all else."""
    if isinstance(value, list | tuple):
        items = [map_leaves(item, change) for item in value]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    return change(value)


def leaves(value):
    """All that nested lists, tuples and dicts hold, in order."""
    found = []
    map_leaves(value, found.append)
    return found


def assert_same(got, want, tolerance=None):
    """Types, dtypes, shapes and integers must be equal, and floats within a tolerance."""
    if isinstance(want, np.ndarray):
        assert isinstance(got, np.ndarray), f"got a {type(got).__name__}, not an ndarray"
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if got.tobytes() == want.tobytes():  # far quicker than numpy's assertions
            return
        if want.dtype.kind in "fc":
            limit = TOLERANCE[want.real.dtype.itemsize] if tolerance is None else tolerance
            np.testing.assert_allclose(got, want, rtol=limit, atol=limit)
        else:
            np.testing.assert_array_equal(got, want)
    elif isinstance(want, list | tuple):
        assert isinstance(got, list if isinstance(want, list) else tuple)
        assert len(got) == len(want)
        for got_item, want_item in zip(got, want):
            assert_same(got_item, want_item, tolerance)
    elif isinstance(want, dict):
        assert isinstance(got, dict) and list(got) == list(want)
        assert_same(list(got.values()), list(want.values()), tolerance)
    elif isinstance(want, float):
        assert type(got) is float
        limit = 1e-6 if tolerance is None else tolerance
        both_nan = math.isnan(got) and math.isnan(want)
        assert both_nan or math.isclose(got, want, rel_tol=limit, abs_tol=limit), (got, want)
    elif isinstance(want, enum.Enum):
        assert got.name == want.name
    else:
        assert type(got) is type(want) and got == want
