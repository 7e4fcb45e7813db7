"""Holds inference to its word: a wrong dtype or size can go unnoticed in the results."""

import contextlib
import io

import numpy as np

import minijit
from minijit.interpreter.interpreter import Interpreter
from minijit.interpreter.primitives import gives_sequence


class _Comparing(Interpreter):
    def __init__(self, graph, make_kernel, wrong):
        self.wrong = wrong
        super().__init__(graph, lambda node: self._checked(node, make_kernel(node)))

    def _checked(self, node, kernel):
        def run(*inputs):
            result = kernel(*inputs)
            self._compare(node, result if gives_sequence(node) else [result])
            return result

        return run

    def _control(self, node, blocks):
        start = super()._control(node, blocks)

        def steps(*inputs):
            results = yield start(*inputs)
            self._compare(node, results)
            return results

        return steps

    def _compare(self, node, results):
        for value, array in zip(node.outputs, results):
            if isinstance(array, np.ndarray) and not _fits(array, value.type):
                self.wrong.append(f"{node.kind}: {array.dtype}{array.shape}, not {value.type}")


def _fits(array, type):
    dtype, shape = getattr(type, "dtype", None), getattr(type, "shape", None)
    if dtype is not None and dtype != array.dtype:
        return False
    return shape is None or (
        len(shape) == array.ndim and all(n in (None, m) for n, m in zip(shape, array.shape))
    )


def inferred_types(trial):
    executor, wrong = trial.function._executor, []
    graph = executor.optimised(trial.program.arguments(0))
    run = _Comparing(graph, executor.callees.make_kernel, wrong)
    for call in range(len(trial.outcomes)):
        with (
            np.errstate(all="ignore"),
            contextlib.suppress(minijit.ExecutionError),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            run(*trial.program.arguments(call))
    assert not wrong
