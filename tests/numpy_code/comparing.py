"""Runs a function beside itself undecorated, and compares results, writes and shared memory."""

import copy
import warnings

import numpy as np

import minijit


def copied(value):
    """A copy with the same layout, gaps and negative strides included."""
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(copied, value))
    if not isinstance(value, np.ndarray) or not isinstance(value.base, np.ndarray):
        return copy.deepcopy(value)
    offset = value.__array_interface__["data"][0] - value.base.__array_interface__["data"][0]
    memory = value.base.copy("K").ravel("K")
    return np.ndarray(value.shape, value.dtype, memory, offset * bool(value.size), value.strides)


def outcome(function, arguments):
    """The result or the exception, and the arguments as they are afterwards."""
    given = copied(arguments)
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*given), given
        except minijit.CompileError:
            raise
        except Exception as error:
            return error, given


def assert_alike(got, want, compares_values=True):
    assert type(got) is type(want) or hasattr(want, "_fields"), f"{got!r}, not {want!r}"
    if isinstance(want, dict):
        assert_alike(list(got.items()), list(want.items()))
    elif isinstance(want, tuple | list):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_alike(*pair, compares_values)
    elif isinstance(want, np.ndarray | np.generic | float | complex):
        got, want = np.asarray(got), np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{got!r}, not {want!r}"
        if compares_values and want.dtype.kind in "fc":
            error = 64 * np.finfo(want.dtype).eps
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, rtol=error, atol=error * scale)
        elif compares_values:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want


def sharing(result, arguments):
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    parts = result if isinstance(result, tuple | list) else [result]
    return [np.shares_memory(a, b) for a in parts if isinstance(a, np.ndarray) for b in arrays]


def check(function, arguments, backend=None, compares_values=True):
    """Gives whether numpy has a result. Where it raises, the compiled function must too."""
    want = outcome(function, arguments)
    got = outcome(minijit.script(function, backend=backend, dialect="numpy"), arguments)
    if isinstance(want[0], Exception):
        assert isinstance(got[0], minijit.ExecutionError), f"{got[0]!r}, not {want[0]!r}"
        return False
    if isinstance(got[0], Exception):
        raise got[0]
    assert_alike(got[0], want[0], compares_values)
    assert_alike(got[1], want[1])
    assert sharing(*got) == sharing(*want)
    return True
