"""Wraps a function in a `try`, for when it is compiled apart from the `try` that calls it.

Outside a `try`, the passes may drop an unused result along with its error. A callee or a loop that
is compiled by itself does not show that a `try` is waiting for that error, so it gets its own.
"""

from __future__ import annotations

from minijit import limits, types
from minijit.ir import Builder, Function, Graph, Node
from minijit.matching import emit_op


def is_inside_try(node: Node) -> bool:
    return any(owner.kind == "prim::Try" for owner in node.owners())


def wrapped_in_try(function: Function) -> Function:
    """The same function, with its body in a `try` that passes every error on."""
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
