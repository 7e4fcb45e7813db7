"""Links calls to what runs them: an interpreter, an executor of compiled code, or Python."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minijit import limits, types
from minijit.boundary.crossing import CALLBACK_CROSSING, Crossing
from minijit.interpreter.calls import Runner, Starter, kernel_of_call
from minijit.interpreter.interpreter import Interpreter
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Builder, Function, Graph, Node
from minijit.ir.function import callee
from minijit.ir.primitives import CALLS
from minijit.matching import emit_op
from minijit.tiers import freezing
from minijit.tiers.osr import OsrInterpreter
from minijit.values import Instance, contents

if TYPE_CHECKING:
    from minijit.tiers.executor import Executor


class Callees:
    """The interpreters and executors of all the functions that one entry point leads to.

    They refer back to it, so only the collector frees it. It must therefore hold no module.
    """

    def __init__(self, backend: str | None, executor_class: type[Executor]) -> None:
        self._backend, self.executor_class = backend, executor_class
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
                graph = (_wrapped_in_try(function) if in_try else function).graph
                self._interpreters[key] = OsrInterpreter(
                    graph, make_kernel, self._new_executor, self.failures.append
                )
            else:
                self._interpreters[key] = Interpreter(function.graph, make_kernel)
        return self._interpreters[key]

    def new_interpreter(self, graph: Graph) -> Interpreter:
        """An interpreter for an optimised graph. It is not kept, so the graph may hold weights."""
        return OsrInterpreter(graph, self.make_kernel, self._new_executor, self.failures.append)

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
            self.executors[key] = self._new_executor(function, in_try)
        return self.executors[key].steps

    def _new_executor(self, function: Function, in_try: bool) -> Executor:
        function = _wrapped_in_try(function) if in_try else function
        return self.executor_class(function, self._backend, callees=self)


def _kernel(node: Node, starter_for: Callable[[Function, bool], Starter]) -> Runner:
    if node.kind in CALLS:
        in_try = node.is_inside("prim::Try")
        return kernel_of_call(node, lambda function: starter_for(function, in_try))
    return _python_call(node) if node.kind == "prim::PythonOp" else kernel_for(node)


def _wrapped_in_try(function: Function) -> Function:
    """The same function, with its body in a `try` that passes every error on.

    Outside a `try`, the passes may drop an unused result along with its error. So a callee or loop
    that is compiled apart from the `try` that waits for that error needs one of its own.
    """
    graph, inner = Graph(), function.graph
    (result,) = inner.outputs
    copies = {value: graph.block.add_input(value.type, value.name) for value in inner.inputs}
    attempt = Builder(graph.block).node("prim::Try", (), [result.type])
    body, handler = attempt.add_block(), attempt.add_block()
    with limits.deep_recursion():
        inner.block.copy_nodes(body.exit, copies)
    body.outputs = [copies[result]]
    build = Builder(handler)
    emit_op(build, "py::reraise", handler.add_input(types.EXCEPTION))
    handler.outputs = [build.uninitialized(result.type)]
    graph.block.outputs = attempt.outputs
    return Function.of_graph(function.qualified_name, graph, function.schema)


def _python_call(node: Node) -> Runner:
    """The kernel of a `prim::PythonOp`. What Python changes in its arguments is read back."""
    function, name = node.attributes["_function"], node.attributes["name"]
    keywords = node.attributes.get("_keywords", ())
    result_type, is_used = node.output.type, bool(node.output.uses)
    changeable = [
        (index, value.type)
        for index, value in enumerate(node.inputs)
        if _can_change(value.type) and not (value.is_constant and _holds_objects(value.constant))
    ]

    def call(*arguments: Any) -> Any:
        freezing.handed_out(arguments)
        crossing = CALLBACK_CROSSING.get()()
        given = [crossing.to_python(each, copy_constants=False) for each in arguments]
        count = len(given) - len(keywords)
        outer = CALLBACK_CROSSING.set(Crossing)  # a script that Python now calls starts afresh
        try:
            result = function(*given[:count], **dict(zip(keywords, given[count:])))
        finally:
            CALLBACK_CROSSING.reset(outer)
            for index, type in changeable:
                crossing.read_back(given[index], type, f"what `{name}` left in its argument")
        if not is_used:  # a function without an annotation need not give the Tensor that it implies
            return None
        return crossing.to_script(result, result_type, f"the result of `{name}`")

    return call


def _holds_objects(constant: Any) -> bool:
    """Whether a constant holds objects. All calls share those, so they are not read back."""
    return any(isinstance(each, Instance) for each in contents(constant))


def _can_change(type: types.Type) -> bool:
    """Whether Python gets a copy of a value of this type, or of a part, that it could change."""
    changing = types.ListType | types.DictType | types.SetType | types.ClassType
    return any(part is types.ANY or isinstance(part, changing) for part in type.walk())
