"""Links calls to what runs them: an interpreter on the first tier, an executor once compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit.interpreter.calls import Runner, Starter, kernel_of_call
from minijit.interpreter.interpreter import Interpreter
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Function, Node
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS
from minijit.tiers import freezing
from minijit.tiers.osr import OsrInterpreter
from minijit.tiers.python_calls import python_call
from minijit.tiers.try_wrapping import is_inside_try, wrapped_in_try

if TYPE_CHECKING:
    from minijit.tiers.executor import Executor


class Callees:
    """The interpreters and executors of all the functions that one entry point leads to.

    They refer back to it, so only the collector frees it. It must therefore hold no module.
    """

    def __init__(self, backend: str | None, executor_class: type[Executor]) -> None:
        self._backend, self._executor_class = backend, executor_class
        self.failures: list[str] = []  # of faster tiers, for `explain`
        # Each by the function, and whether it is called inside a `try`.
        self.executors: dict[tuple[Function, bool], Executor] = {}
        self._interpreters: dict[tuple[Function, bool], Interpreter] = {}

    def interpreter(self, function: Function, in_try: bool = False) -> Interpreter:
        """The first tier of a function. Only that of the default backend ever moves up."""
        key = function, in_try
        if key not in self._interpreters:
            freezing.globals_used(function, function.graph)
            make_kernel = functools.partial(_kernel, starter_for=self._first_tier)
            if self._backend is None:
                graph = (wrapped_in_try(function) if in_try else function).graph
                self._interpreters[key] = OsrInterpreter(
                    graph, make_kernel, self._new_executor, self.failures.append
                )
            else:
                self._interpreters[key] = Interpreter(function.graph, make_kernel)
        return self._interpreters[key]

    def make_kernel(self, node: Node, parts: dict[Function, Executor] | None = None) -> Runner:
        """The kernel of a node in an optimised graph. `parts` were split off from that graph."""
        if parts and (function := callee(node)) in parts:
            steps = parts[function].steps
            return lambda _, *arguments: steps(*arguments)
        return _kernel(node, self._compiled)

    def _first_tier(self, function: Function, in_try: bool) -> Starter:
        """How an interpreted function starts a callee.

        Mostly that is interpreted too, and is later inlined. A recursive one gets its own executor,
        since one call of it may last long enough to be worth compiling.
        """
        if self._backend is not None:
            return self.interpreter(function).steps
        is_recursive = any(callee(node) is function for node in function.graph.walk())
        if is_recursive or (function, False) in self.executors:
            return self._compiled(function, in_try)
        return self.interpreter(function, in_try).steps

    def _compiled(self, function: Function, in_try: bool) -> Starter:
        """How a compiled function starts a callee that was not inlined."""
        key = function, in_try
        if key not in self.executors:
            self.executors[key] = self._new_executor(
                wrapped_in_try(function) if in_try else function
            )
        return self.executors[key].steps

    def _new_executor(self, function: Function) -> Executor:
        return self._executor_class(function, self._backend, callees=self)


def _kernel(node: Node, starter_for: Callable[[Function, bool], Starter]) -> Runner:
    if node.kind in CALLS:
        in_try = is_inside_try(node)
        return kernel_of_call(node, lambda function: starter_for(function, in_try))
    return python_call(node) if node.kind == "prim::PythonOp" else kernel_for(node)
