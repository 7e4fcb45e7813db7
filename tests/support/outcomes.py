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


def sharing(outcome):
    """Which pairs of the arrays in the arguments and the result share memory."""
    leaves = []
    map_leaves([outcome.arguments, outcome.result], leaves.append)
    arrays = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
    pairs = itertools.combinations(enumerate(arrays), 2)
    return [(i, j) for (i, a), (j, b) in pairs if np.shares_memory(a, b)]


def assert_same_outcome(got, want, tolerance=None):
    assert _headline(got.error) == _headline(want.error), f"{got.error}\n\nis not\n\n{want.error}"
    assert got.printed == want.printed
    assert_same(got.result, want.result, tolerance)
    assert_same(got.arguments, want.arguments, tolerance)
    assert sharing(got) == sharing(want)


def _headline(error):
    return error and error.headline()
