"""What runs the functions that a function calls, on each tier."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit.interpreter.calls import Call, Starter, Steps, kernel_of_call
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Function, Node
from minijit.ir.function import callee
from minijit.tiers import freezing
from minijit.tiers.osr import WarmingInterpreter
from minijit.tiers.try_wrapping import guarded, is_inside_try

if TYPE_CHECKING:
    from minijit.tiers.executor import Executor


class Callees:
    """Shared by an executor and all that it makes. It is in cycles, so it holds no module."""

    def __init__(self, backend: str | None, executor_class: type[Executor]) -> None:
        self._backend, self._executor_class = backend, executor_class
        self.failures: list[str] = []  # of faster tiers, for `explain`
        # Each by the function, and whether it is called inside a `try`.
        self.executors: dict[tuple[Function, bool], Executor] = {}
        self._interpreters: dict[tuple[Function, bool], Interpreter] = {}

    def interpreter(self, function: Function, in_try: bool = False) -> Interpreter:
        key = function, in_try
        if key not in self._interpreters:
            freezing.globals_used(function, function.graph)
            if self._backend is None:
                graph = (guarded(function) if in_try else function).graph
                made: Interpreter = WarmingInterpreter(
                    graph, self._warming_call, self._new_executor, self.failures.append
                )
            else:
                made = Interpreter(function.graph, self._interpreted_call)
            self._interpreters[key] = made
        return self._interpreters[key]

    def compiled_call(
        self, node: Node, parts: dict[Function, Executor] | None = None
    ) -> Callable[..., Steps | Call]:
        """What runs a call that was not inlined."""
        if parts and (function := callee(node)) in parts:
            steps = parts[function].steps
            return lambda _, *arguments: steps(*arguments)
        in_try = is_inside_try(node)
        return kernel_of_call(node, lambda function: self._executor(function, in_try).steps)

    def _interpreted_call(self, node: Node) -> Callable[..., Call]:
        return kernel_of_call(node, lambda function: self.interpreter(function).steps)

    def _warming_call(self, node: Node) -> Callable[..., Call]:
        """A callee is compiled with its caller, unless recursion makes one call of that long."""
        in_try = is_inside_try(node)

        def starter_for(function: Function) -> Starter:
            if (function, False) in self.executors or _calls_itself(function):
                return self._executor(function, in_try).steps
            return self.interpreter(function, in_try).steps

        return kernel_of_call(node, starter_for)

    def _executor(self, function: Function, in_try: bool) -> Executor:
        key = function, in_try
        if key not in self.executors:
            self.executors[key] = self._new_executor(guarded(function) if in_try else function)
        return self.executors[key]

    def _new_executor(self, function: Function) -> Executor:
        return self._executor_class(function, self._backend, callees=self)


def _calls_itself(function: Function) -> bool:
    return any(callee(node) is function for node in function.graph.walk())
