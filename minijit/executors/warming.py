"""The default backend's first tier: an interpreter that hands a long loop over while it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from minijit import limits
from minijit.executors.guarding import guarded, is_inside_try, owners
from minijit.executors.interpreter import CallKernel, Frame, Interpreter, Runner
from minijit.ir import Function, Graph, Node, Value

# About what a compilation costs. To wait as long as that loses at most half, whatever follows.
PATIENCE = 0.03


class WarmingInterpreter(Interpreter):
    """`compiled` gives the quickest way to run a function."""

    def __init__(
        self, graph: Graph, call_kernel: CallKernel, compiled: Callable[[Function], Runner]
    ) -> None:
        self._compiled = compiled
        super().__init__(graph, call_kernel)

    def _kernel(self, node: Node, blocks: list[Runner]) -> Runner:
        if node.kind == "prim::Loop":
            return _Loop(node, blocks[0], self._compiled).run
        return super()._kernel(node, blocks)


class _Loop:
    def __init__(self, node: Node, body: Runner, compiled: Callable[[Function], Runner]) -> None:
        self._node, self._body, self._compiled = node, body, compiled
        # An inner loop waits longer, so that the loop around it gets the first chance.
        self._patience = PATIENCE * (1 + owners(node).count("prim::Loop"))
        self._rest: tuple[Runner, list[Value]] | None = None

    def run(self, frame: Frame, most: int, condition: bool, *initial: Any) -> Sequence[Any]:
        carried: Sequence[Any] = initial
        turn = 0
        start = now = perf_counter()
        try:
            while condition and turn < most:
                if self._rest is not None or self._would_pay(now - start, turn, most):
                    return self._finish(frame, turn, most, carried)
                condition, *carried = self._body(frame, (turn, *carried))
                turn, now = turn + 1, perf_counter()
                if turn == 1:
                    start = max(start, now - PATIENCE)  # the first turn may have compiled callees
            return carried
        finally:
            self._patience -= now - start

    def _would_pay(self, spent: float, turn: int, most: int) -> bool:
        if spent < self._patience:
            return False
        is_run_often = self._patience < -PATIENCE
        return is_run_often or spent * (most - turn) > 4 * PATIENCE * turn

    def _finish(self, frame: Frame, turn: int, most: int, carried: Sequence[Any]) -> Sequence[Any]:
        if self._rest is None:
            from minijit.passes.outlining import rest_of_loop

            with limits.deep_recursion():
                function, passed = rest_of_loop(self._node)
            if is_inside_try(self._node):
                function = guarded(function)
            self._rest = self._compiled(function), passed
        run, passed = self._rest
        results: Sequence[Any] = run(turn, most - turn, *carried, *(frame[v] for v in passed))
        return results
