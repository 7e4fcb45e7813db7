"""A graph with a name and a schema: what a call node refers to."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from minijit import pickles
from minijit.ir.graph import Graph, Node, Value
from minijit.locks import COMPILING
from minijit.registry.runners import runner_for
from minijit.schemas import Argument, Schema
from minijit.types import ClassType, FunctionType
from minijit.types.portable import portable_value
from minijit.values import make_read_only


@pickles.stored
class Function:
    """A script function or method, compiled when its schema or graph is first asked for.

    `build` calls `declare` as soon as it knows the schema, so that recursive calls can be matched,
    and returns the graph, which has one output.
    """

    def __init__(self, qualified_name: str, build: Callable[[Function], Graph] | None) -> None:
        self.qualified_name = qualified_name
        self.is_compiling = False
        self.promised: Schema | None = None  # a schema that callers may use without compiling it
        self._build = build
        self._schema: Schema | None = None
        self._graph: Graph | None = None

    @staticmethod
    def of_graph(qualified_name: str, graph: Graph, schema: Schema | None = None) -> Function:
        function = Function(qualified_name, None)
        arguments = tuple(
            Argument(value.name.partition(".")[0] or f"input{n}", value.type)
            for n, value in enumerate(graph.inputs)
        )
        returns = tuple(Argument("", value.type) for value in graph.outputs)
        function._schema = schema or Schema(function.name, arguments, returns)
        function._graph = graph
        return function

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]

    @property
    def is_compiled(self) -> bool:
        return self._graph is not None

    @property
    def declared(self) -> Schema | None:
        """The schema, if it is known without compiling any further."""
        return self._schema

    def declare(self, schema: Schema | None) -> None:
        self._schema = schema

    def compile(self) -> None:
        if self._graph is not None:
            return
        with COMPILING:
            if self._build is not None and not self.is_compiling:
                self.is_compiling = True
                try:
                    self._graph = self._build(self)
                    self._build = None
                finally:
                    self.is_compiling = False

    @property
    def schema(self) -> Schema:
        self.compile()
        assert self._schema is not None
        return self._schema

    @property
    def graph(self) -> Graph:
        self.compile()
        assert self._graph is not None
        return self._graph

    @functools.cached_property
    def run(self) -> Callable[..., Any]:
        """Call it on script values. This is for kernels that reach back into script code."""
        return runner_for(self)

    def __getstate__(self) -> dict[str, Any]:
        arguments = tuple(
            replace(each, default=portable_value(each.default)) for each in self.schema.arguments
        )
        state = {name: value for name, value in self.__dict__.items() if name != "run"}
        state["_schema"] = replace(self.schema, arguments=arguments)
        # Pickle recurses into what it has not yet seen, so a long chain of calls would overflow.
        return {"_callees": _callees_deepest_first(self), **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("_callees", None)
        self.__dict__.update(state)
        make_read_only([each.default for each in state["_schema"].arguments])

    def __repr__(self) -> str:
        return f"<function {self.qualified_name}>"


def callee(node: Node) -> Function | None:
    """The function that a node calls, if that is known before it runs."""
    receiver = node.inputs[0].type if node.inputs else None
    found: Function | None = None
    if node.kind == "prim::CallFunction" and isinstance(receiver, FunctionType):
        found = receiver.function
    elif node.kind == "prim::CallMethod" and isinstance(receiver, ClassType) and receiver.is_final:
        found = receiver.method(node.attributes["name"])
    return found


def _callees_deepest_first(function: Function) -> list[Function]:
    """The free functions that a function calls, at any depth."""
    found, seen = [function], {function}
    for caller in found:
        for node in caller.graph.walk():
            if node.kind == "prim::CallFunction" and (each := callee(node)) and each not in seen:
                seen.add(each)
                found.append(each)
    return found[1:][::-1]


def call_arguments(call: Node) -> list[Value]:
    """The inputs of a call that its callee's parameters get. A method's start with its object."""
    return call.inputs[1:] if call.kind == "prim::CallFunction" else call.inputs
