"""Clears away the emitter's scaffolding, so that a graph reads as its source does.

The emitter passes on every variable that might be needed, and makes a constant at each mention.
This drops the values that nothing needs and gathers the constants at the top. No operator is
touched: that takes the effect analysis.
"""

from __future__ import annotations

from collections.abc import Iterator

from minijit.ir import Graph, Node, Value

_SCAFFOLDING = {
    *("prim::Constant", "prim::Uninitialized", "prim::unchecked_cast"),
    *("prim::ListConstruct", "prim::TupleConstruct", "prim::TupleUnpack"),
}


def tidy(graph: Graph) -> None:
    _gather_constants(graph)
    nodes = list(graph.walk())
    for node in reversed(nodes):
        _skip_unchanged(node)
    needed = _needed_values(graph, nodes)
    for node in reversed(nodes):
        if node.blocks:
            _drop_outputs(node, needed)
        is_empty_if = node.kind == "prim::If" and not any(block.nodes for block in node.blocks)
        if (is_empty_if or node.kind in _SCAFFOLDING) and needed.isdisjoint(node.outputs):
            node.remove()


def _gather_constants(graph: Graph) -> None:
    first_of: dict[object, Node] = {}
    last = graph.block.entry
    for node in list(graph.walk()):
        if node.kind not in ("prim::Constant", "prim::Uninitialized"):
            continue
        value = node.output.constant
        if not isinstance(value, int | float | complex | str | None):
            continue
        first = first_of.setdefault((node.kind, node.output.type, repr(value)), node)
        if first is not node:
            first.output.name = first.output.name if first.output.name == node.output.name else ""
            node.replace_with(first.outputs)
        else:
            if last.next is not node:
                node.move_before(last.next)
            last = node


def _sources(node: Node, index: int) -> Iterator[Value]:
    """What an output of a node with blocks may be."""
    is_loop = node.kind == "prim::Loop"
    if is_loop:
        yield node.inputs[index + 2]
    for block in node.blocks:
        yield block.outputs[index + is_loop]


def _skip_unchanged(node: Node) -> None:
    for index, output in enumerate(node.outputs if node.blocks else ()):
        aliases = [output, *node.blocks[0].inputs[index + 1 : index + 2]]
        sources = set(_sources(node, index)).difference(aliases)
        if len(sources) == 1 and (only := sources.pop()).type == output.type:
            for alias in aliases:
                alias.replace_uses_with(only)


def _needed_values(graph: Graph, nodes: list[Node]) -> set[Value]:
    pending = list(graph.outputs)
    for node in nodes:
        if node.kind == "prim::Loop":
            pending += [*node.inputs[:2], node.blocks[0].outputs[0]]
        elif node.kind not in _SCAFFOLDING:
            pending += node.inputs
    needed: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in needed:
            continue
        needed.add(value)
        maker, owner = value.node, value.node.block.owner
        if maker.blocks:
            pending += _sources(maker, maker.outputs.index(value))
        elif maker.kind == "prim::Param" and owner is not None and owner.kind == "prim::Loop":
            if value is not maker.outputs[0]:
                pending.append(owner.outputs[maker.outputs.index(value) - 1])
        else:
            pending += maker.inputs
    return needed


def _drop_outputs(node: Node, needed: set[Value]) -> None:
    kept = [index for index, value in enumerate(node.outputs) if value in needed]
    node.outputs[:] = [node.outputs[index] for index in kept]
    if node.kind == "prim::Loop":
        (body,) = node.blocks
        node.set_inputs([*node.inputs[:2], *(node.inputs[index + 2] for index in kept)])
        kept = [0, *(index + 1 for index in kept)]
        body.inputs[:] = [body.inputs[index] for index in kept]
    for block in node.blocks:
        block.outputs = [block.outputs[index] for index in kept]
