"""All that a caller can see of a call, so that two ways to run a program can be compared."""

import contextlib
import io
import itertools
from typing import Any, NamedTuple

import numpy as np

import minijit
from tests.support.compare import assert_same, map_leaves


class Outcome(NamedTuple):
    result: Any
    error: minijit.ExecutionError | None
    arguments: list  # as the call left them
    printed: str


def outcome_of(function, arguments):
    result = error = None
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            result = function(*arguments)
        except minijit.ExecutionError as failure:
            error = failure
    return Outcome(result, error, list(arguments), printed.getvalue())


def _arrays(value):
    leaves = []
    map_leaves(value, leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]


def layouts(result):
    """The order of each array's dimensions in memory. It decides whether a `reshape` copies."""
    return [
        sorted((d for d, n in enumerate(a.shape) if n > 1), key=lambda d: -abs(a.strides[d]))
        for a in _arrays(result)
        if a.size
    ]


def sharing(outcome):
    """Which pairs of the arrays in the arguments and the result share memory."""
    pairs = itertools.combinations(enumerate(_arrays([outcome.arguments, outcome.result])), 2)
    return [(i, j) for (i, a), (j, b) in pairs if np.shares_memory(a, b)]


def assert_same_outcome(got, want, tolerance=None):
    assert _headline(got.error) == _headline(want.error), f"{got.error}\n\nis not\n\n{want.error}"
    assert got.printed == want.printed
    assert_same(got.result, want.result, tolerance)
    assert_same(got.arguments, want.arguments, tolerance)
    assert sharing(got) == sharing(want)
    assert layouts(got.result) == layouts(want.result)


def _headline(error):
    return error and error.headline()
