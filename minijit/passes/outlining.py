"""Makes functions of parts of a graph, so that each can be specialised when it is reached."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minijit import types
from minijit.analysis.effects import only_reads
from minijit.analysis.tensors import is_inferred
from minijit.ir import Block, Builder, Function, Graph, Node, Value
from minijit.types import BOOL, INT, TensorType

_LEAST_OPERATORS = 4  # fewer would not repay the call


def _reads(nodes: Iterable[Node], results: Sequence[Value] = ()) -> list[Value]:
    """The values from elsewhere that the nodes use, in the order of first use."""
    read: dict[Value, None] = {}
    made: set[Value] = set()
    for node in (each for top in nodes for each in top.walk()):
        read.update(dict.fromkeys(node.inputs))
        made.update(node.outputs)
        for block in node.blocks:
            read.update(dict.fromkeys(block.outputs))
            made.update(block.inputs)
    return [value for value in {**read, **dict.fromkeys(results)} if value not in made]


def _import(graph: Graph, values: list[Value]) -> tuple[dict[Value, Value], list[Value]]:
    """Give the graph a copy of each constant, and an input for each of the other values."""
    copies, passed = {}, []
    for value in values:
        if value.is_constant and not _may_change(value):
            made = Builder(graph.block).node(value.node.kind, (), [value.type])
            made.attributes, made.output.name = dict(value.node.attributes), value.name
            copies[value] = made.output
        else:
            copies[value] = graph.block.add_input(types.erase(value.type), value.name)
            passed.append(value)
    return copies, passed


def _may_change(constant: Value) -> bool:
    is_container = isinstance(constant.constant, list | dict | set | tuple)
    return is_container and not all(only_reads(user, index) for user, index in constant.uses)


def rest_of_loop(loop: Node) -> tuple[Function, list[Value]]:
    """A function of (turns done, turns left, carried..., the values given) that ends a loop."""
    graph, (body,) = Graph(), loop.blocks
    done, left = graph.block.add_input(INT, "done"), graph.block.add_input(INT, "left")
    carried = [graph.block.add_input(types.erase(v.type), v.name) for v in body.inputs[1:]]
    outer = [value for value in _reads(body.nodes, body.outputs) if value.node is not body.entry]
    copies, passed = _import(graph, outer)
    build = Builder(graph.block, loop.span)
    inputs = [left, build.constant(True, BOOL), *carried]
    twin = build.node("prim::Loop", inputs, [value.type for value in carried])
    block = twin.add_block()
    turn = block.add_input(INT)
    for value in body.inputs[1:]:
        copies[value] = block.add_input(value.type, value.name)
    copies[body.inputs[0]] = Builder(block, loop.span).node("aten::add", [turn, done], [INT]).output
    body.copy_nodes(block.exit, copies)
    block.outputs = [copies[value] for value in body.outputs]
    graph.block.outputs = [build.tuple_of(twin.outputs)]
    return Function.of_graph("loop", graph), passed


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
        if pending and not pending.isdisjoint(_reads([node])):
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
    graph, outputs = Graph(), list(block.outputs)
    copies, passed = _import(graph, _reads(rest, outputs))
    for node in rest:
        node.move_before(graph.block.exit)
    for node in graph.walk():
        for user in (node, *(inner.exit for inner in node.blocks)):
            user.set_inputs([copies.get(value, value) for value in user.inputs])
    result = Builder(graph.block).tuple_of([copies.get(value, value) for value in outputs])
    graph.block.outputs = [result]
    function = Function.of_graph("rest", graph)
    # The call has no span: it is not a frame of the user's program.
    build = Builder(block)
    build.span = None
    name = build.node("prim::Constant", (), [types.FunctionType(function)], name=function.name)
    call = build.node("prim::CallFunction", [name.output, *passed], [types.erase(result.type)])
    block.outputs = build.tuple_items(call.output)
    return function
