"""Programs that carry their own calls. Each must do under minijit what it does under Python."""

import contextlib
import copy
import io
from typing import NamedTuple

import pytest

import minijit
from tests.support.compare import assert_same


def case(*args, **kwargs):
    def add(function):
        function.calls = [(args, kwargs), *getattr(function, "calls", [])]
        return function

    return add


def each_program(*modules):
    found = [each for module in modules for each in vars(module).values() if hasattr(each, "calls")]
    return pytest.mark.parametrize("program", found, ids=lambda each: each.__name__)


class Outcome(NamedTuple):
    result: object
    error: Exception | None
    printed: str


def outcome(function, args, kwargs):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            return Outcome(function(*args, **kwargs), None, printed.getvalue())
        except Exception as error:
            return Outcome(None, error, printed.getvalue())


def assert_same_outcome(got, want):
    if want.error is None and got.error is not None:
        raise got.error
    if want.error is not None:
        assert isinstance(got.error, minijit.ExecutionError), got
        assert isinstance(got.error, type(want.error)), got.error
    assert_same(got.result, want.result)
    assert got.printed == want.printed


def assert_behaves_as(compiled, program):
    for call in program.calls * 2:
        got = outcome(compiled, *copy.deepcopy(call))
        assert_same_outcome(got, outcome(program, *copy.deepcopy(call)))
