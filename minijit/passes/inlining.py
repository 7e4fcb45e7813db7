"""Replaces calls by the bodies of their callees. A call that recurses stays a call."""

from __future__ import annotations

from minijit import background
from minijit.analysis.inference import choose_overloads
from minijit.diagnostics import CompileError
from minijit.ir import Builder, Function, Graph, Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.matching import emit_op
from minijit.registry import Script

# Thirty functions that each call the next twice would otherwise make a billion nodes.
MOST_NODES = 200_000


def inline_calls(graph: Graph, *, operators: bool = False, owner: Function | None = None) -> bool:
    """Inline the calls in a graph, and say whether there were any.

    `owner` is the function that the graph is of. With `operators`, the operators that are written
    in script are inlined too, and `prim::ConstantChunk` is expanded.
    """
    outermost: tuple[Function, ...] = () if owner is None else (owner,)
    pending = [(node, outermost) for node in graph.walk()][::-1]
    budget = MOST_NODES
    while pending and budget > 0:
        background.give_way()
        node, callers = pending.pop()
        if operators and node.kind == "prim::ConstantChunk":
            _expand_chunk(node)
            continue
        function = function_behind(node, operators)
        if function is not None and function not in callers:
            added, callers = _inline(node, function), (*callers, function)
            budget -= len(added) + 1
            pending += [(each, callers) for each in reversed(added)]
    return budget < MOST_NODES


def _expand_chunk(node: Node) -> None:
    """Write it as `aten::chunk`, so that no backend needs a case for what only graph text has."""
    build, count, dim = Builder(node), node.attributes["chunks"], node.attributes["dim"]
    chunks = emit_op(build, "aten::chunk", node.inputs[0], count, dim)
    pieces = build.node("prim::ListUnpack", [chunks], [value.type for value in node.outputs])
    node.replace_with(pieces.outputs)


def function_behind(node: Node, operators: bool) -> Function | None:
    """The script function that a node runs, if that is known and compiles."""
    if node.operator is not None:
        kernel = node.operator.kernel
        return kernel.function if operators and isinstance(kernel, Script) else None
    function = callee(node)
    try:
        if function is not None:
            function.compile()
    except CompileError:
        return None  # it is reported if the call is ever reached
    return function if function is not None and function.is_compiled else None


def _inline(call: Node, function: Function) -> list[Node]:
    """Replace a call by a copy of the function's body. Gives the new nodes, at every depth."""
    body = function.graph
    choose_overloads(body)
    copies: dict[Value, Value] = dict(zip(body.inputs, call_arguments(call)))
    added = [each for top in body.block.copy_nodes(call, copies) for each in top.walk()]
    for node in added:
        node.span = node.span.called_from(call.span) if node.span else call.span
    result = copies[body.outputs[0]]
    name = call.inputs[0].made_by("prim::Constant") if call.kind == "prim::CallFunction" else None
    if len(call.outputs) > 1:
        call.replace_with(Builder(call).tuple_items(result))
    else:
        call.replace_with([result] * len(call.outputs))
    if name is not None and not name.output.uses:
        name.remove()
    return added
