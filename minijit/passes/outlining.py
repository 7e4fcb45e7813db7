"""Makes functions of parts of a graph, so that each can be specialised when it is reached."""

from __future__ import annotations

from collections.abc import Sequence

from minijit import types
from minijit.analysis.effects import only_reads
from minijit.analysis.tensors import is_inferred
from minijit.ir import Block, Builder, Function, Graph, Loop, Node, Subgraph, Value
from minijit.ir.subgraph import free_values
from minijit.matching import emit_op
from minijit.types import BOOL, INT, TensorType

_LEAST_OPERATORS = 4  # fewer would not repay the call


def _is_copied(value: Value) -> bool:
    """Whether it is a constant of which a function can have its own copy: nothing changes it."""
    if isinstance(value.constant, list | dict | set | tuple):
        return all(only_reads(*use) for use in value.uses)
    return value.is_constant


def _as_function(name: str, graph: Graph, results: Sequence[Value]) -> Function:
    """A function that gives a tuple of the results, and assumes no dtype or rank of its inputs."""
    for value in graph.inputs:
        value.type = types.erase(value.type)
    graph.block.outputs = [Builder(graph.block).tuple_of(results)]
    return Function.of_graph(name, graph)


def rest_of_loop(node: Node) -> tuple[Function, list[Value]]:
    """A function that runs the remaining turns of a loop, and the outer values that it needs.

    It takes (turns done, turns left, carried values..., outer values...), and gives a tuple of the
    loop's outputs.
    """
    loop, subgraph = Loop(node), Subgraph(is_copied=_is_copied)
    graph = subgraph.graph
    done, left = graph.block.add_input(INT, "done"), graph.block.add_input(INT, "left")
    carried = [graph.block.add_input(types.erase(v.type), v.name) for v in loop.parameters]
    build = Builder(graph.block, node.span)
    inputs = [left, build.constant(True, BOOL), *carried]
    rest = build.node("prim::Loop", inputs, [value.type for value in carried])
    body = rest.add_block()
    subgraph.copies[loop.turn] = emit_op(Builder(body), "aten::add", body.add_input(INT), done)
    subgraph.copies.update({each: body.add_input(each.type, each.name) for each in loop.parameters})
    for each in loop.body.nodes:
        subgraph.add(each, body)
    body.outputs = [subgraph.copy_of(value) for value in loop.body.outputs]
    rest.move_before(graph.block.exit)  # behind the constants that came in meanwhile
    return _as_function("loop", graph, rest.outputs), subgraph.inputs


def split_at_unknown_types(graph: Graph) -> list[Function]:
    """From the first use of a tensor of unknown dtype or rank, make the rest of a block a call.

    Such a tensor comes from a module's state, or from an operator that inference does not know.
    """
    parts: list[Function] = []
    unknown = {value for value in graph.inputs if _is_unknown(value)}  # no call would know more
    _split(graph.block, unknown, parts)
    return parts


def _is_unknown(value: Value) -> bool:
    return isinstance(value.type, TensorType) and not is_inferred(value)


def _computes(node: Node) -> bool:
    return node.operator is not None and any(isinstance(v.type, TensorType) for v in node.outputs)


def _split(block: Block, hopeless: set[Value], parts: list[Function]) -> None:
    nodes = block.nodes
    pending = {value for value in block.inputs if _is_unknown(value)} - hopeless
    for position, node in enumerate(nodes):
        if pending and not pending.isdisjoint(free_values(node)):
            rest = nodes[position:]
            if sum(_computes(each) for top in rest for each in top.walk()) >= _LEAST_OPERATORS:
                parts.append(_outline(block, rest))
            return
        if node.kind != "prim::Try":
            for inner in node.blocks:
                _split(inner, hopeless, parts)
        if node.kind != "prim::Uninitialized":
            pending.update(filter(_is_unknown, node.outputs))


def _outline(block: Block, rest: list[Node]) -> Function:
    """Replace the last nodes of a block by a call of a new function."""
    subgraph = Subgraph(rest, _is_copied)
    function = _as_function("rest", subgraph.graph, list(map(subgraph.copy_of, block.outputs)))
    build = Builder(block)
    build.span = None  # the call is not a frame of the user's program
    call = build.call(function, subgraph.inputs, types.erase(function.graph.outputs[0].type))
    block.outputs = build.tuple_items(call.output)
    for node in rest:
        node.remove()
    return function
