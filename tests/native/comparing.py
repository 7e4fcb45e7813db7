"""Runs a program on the interpreter and on native code, and compares all that a caller sees."""

import textwrap
from unittest import mock

import numpy as np

import minijit
from minijit.backends.native.loops.kernel import RegionKernel
from tests.support.compare import assert_same


def normal(*shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def integers(high, *shape, dtype=np.int64, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).integers(0, high, shape), dtype)


def outcome(function, arguments):
    try:
        return function(*arguments), None
    except minijit.ExecutionError as error:
        return None, (type(error), str(error))


def _sharing(result, arguments):
    """Which of the arrays among the results and arguments share memory."""
    given = [*(result if isinstance(result, tuple) else [result]), *arguments]
    arrays = [each for each in given if isinstance(each, np.ndarray)]
    return [[np.shares_memory(a, b) for a in arrays] for b in arrays]


class Program:
    """Source that defines `f`."""

    def __init__(self, source):
        self.source = textwrap.dedent(source).replace("F.", "torch.nn.functional.")
        self.reference = minijit.CompilationUnit(self.source, backend="interpreter").f
        self.native = minijit.CompilationUnit(self.source, backend="native").f
        self.declines = 0

    def agrees(self, make_arguments, tolerance=None):
        """Results, errors, aliasing and writes must be the interpreter's. Gives the error."""
        theirs, ours = make_arguments(), make_arguments()
        want, wanted_error = outcome(self.reference, theirs)
        got, error = self._run_natively(ours)
        assert error == wanted_error, (error, wanted_error)
        assert_same(got, want, tolerance)
        assert_same(ours, theirs, tolerance)
        assert _sharing(got, ours) == _sharing(want, theirs)
        return error

    def is_native(self, make_arguments, tolerance=None):
        """It must agree, and leave nothing to numpy."""
        before = self.declines
        assert self.agrees(make_arguments, tolerance) is None
        explanation = minijit.explain(self.native, *make_arguments())
        left = [node.kind for node in explanation.graph.walk() if node.operator or node.blocks]
        assert not left, explanation.notes
        assert self.declines == before, "a kernel declined"

    def _run_natively(self, arguments):
        def counting(name):
            original = getattr(RegionKernel, name)

            def counted(kernel, *given):
                result = original(kernel, *given)
                self.declines += result is NotImplemented
                return result

            return mock.patch.object(RegionKernel, name, counted)

        with counting("_on_decline"), counting("_on_failure"):
            return outcome(self.native, arguments)


def of_expressions(parameters, expressions):
    """A program that gives the value of each line."""
    lines = [line.strip() for line in expressions.strip().splitlines()]
    return Program(f"def f({parameters}):\n    return ({', '.join(lines)},)")
