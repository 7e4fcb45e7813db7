"""On-stack replacement: the default backend's interpreter leaves a long loop for compiled code.

The remaining turns become a function of their own, whose arguments come from the frame. So a
function that is called once, and loops for long, is still compiled.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeAlias

from minijit.backends.fallback import FallingBack
from minijit.interpreter.calls import KernelMaker, Starter, Steps
from minijit.interpreter.interpreter import Frame, Interpreter
from minijit.ir import Function, Graph, Node, Value
from minijit.limits import deep_recursion
from minijit.tiers import costs

if TYPE_CHECKING:
    from minijit.tiers.executor import Executor

# Takes a function, and whether it runs inside a `try`.
ExecutorMaker: TypeAlias = Callable[[Function, bool], "Executor"]
PATIENCE = costs.LEAST_WAIT


class OsrInterpreter(Interpreter):
    """An interpreter that times its loops.

    `executor_of` is given the rest of a hot loop as a function. `report` is told if that fails.
    """

    def __init__(
        self,
        graph: Graph,
        make_kernel: KernelMaker,
        executor_of: ExecutorMaker,
        report: Callable[[str], None],
    ) -> None:
        self.executor_of, self.report = executor_of, report
        super().__init__(graph, make_kernel)

    def _control(self, node: Node, blocks: list[Starter]) -> Starter:
        if node.kind == "prim::Loop":
            return _TimedLoop(node, blocks[0], self).steps
        return super()._control(node, blocks)


class _TimedLoop:
    def __init__(self, node: Node, body: Starter, owner: OsrInterpreter) -> None:
        self._node, self._body = node, body
        self._executor_of, self._report = owner.executor_of, owner.report
        self._spent = 0.0  # in the runs that have ended
        self._wait = PATIENCE  # for compiling to be due, as far as that is known
        self._rest: tuple[Executor, list[Value]] | None = None
        # An inner loop waits longer, so that the loop around it gets the first chance.
        self._depth = 1 + sum(owner.kind == "prim::Loop" for owner in node.owners())

    def steps(self, frame: Frame, most: int, condition: bool, *initial: Any) -> Steps:
        carried: Sequence[Any] = initial
        turn = 0
        start = now = perf_counter()
        try:
            while condition and turn < most:
                if self._would_pay(now - start, turn, most):
                    rest = self._compiled_rest(frame, [turn, most - turn, *carried], now - start)
                    if rest is not None:
                        return (yield rest)
                condition, *carried = yield self._body(frame, (turn, *carried))
                turn, now = turn + 1, perf_counter()
                if turn == 1:
                    start = max(start, now - PATIENCE)  # the first turn may have compiled callees
            return carried
        finally:
            self._spent += now - start

    def _would_pay(self, running: float, turn: int, most: int) -> bool:
        """Whether to compile: the loop has run for long, and is run often or far from its end."""
        wait = self._wait * self._depth
        if self._spent + running < wait:
            return False
        return self._spent >= wait + self._wait or running * (most - turn) > 4 * self._wait * turn

    def _compiled_rest(self, frame: Frame, state: list[Any], running: float) -> Steps | None:
        """The compiled steps of the turns that are left, unless those are not worth their cost."""
        from minijit.passes.outlining import rest_of_loop

        if self._rest is None:
            with FallingBack("taking a loop out of its function", self._report), deep_recursion():
                function, passed = rest_of_loop(self._node)
                self._rest = self._executor_of(function, self._node.is_inside("prim::Try")), passed
        if self._rest is None:
            self._wait = math.inf
            return None
        executor, passed = self._rest
        arguments = [*state, *(frame[value] for value in passed)]
        self._wait = executor.compile_if_due(arguments, self._spent + running)
        return None if self._wait else executor.steps(*arguments)
