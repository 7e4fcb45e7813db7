"""Removes what neither has an effect nor leads to one or to a result.

Liveness spreads backwards from effects and results, so a variable that a loop only feeds to
itself goes too, along with the outputs and carried values that held it.
"""

from __future__ import annotations

from minijit.analysis.effects import Effects
from minijit.ir import Block, Graph, Node, Value


def remove_dead_code(graph: Graph) -> None:
    effects = Effects(graph)
    nodes: set[Node] = set()
    values: set[Value] = set()
    pending = list(graph.outputs)
    positions = {
        value: index
        for node in graph.walk()
        if node.blocks
        for row in (node.outputs, node.blocks[0].inputs[1:])
        for index, value in enumerate(row)
    }

    def keep(node: Node | None) -> None:
        while node is not None and node not in nodes:
            nodes.add(node)
            if node.kind == "prim::Loop":
                pending.extend((*node.inputs[:2], node.blocks[0].outputs[0]))
            else:
                pending.extend(node.inputs)
            node = node.block.owner

    for node in graph.walk():
        if effects.has_effects(node):
            keep(node)
    while pending:
        value = pending.pop()
        if value in values:
            continue
        values.add(value)
        maker = value.node.block.owner if value.node.kind == "prim::Param" else value.node
        keep(maker)
        if maker is not None and value in positions:
            pending += _sources(maker, positions[value])
    _sweep(graph.block, nodes, values)


def _sources(node: Node, index: int) -> list[Value]:
    if node.kind != "prim::Loop":
        return [block.outputs[index] for block in node.blocks]
    (body,) = node.blocks
    return [node.inputs[index + 2], body.outputs[index + 1], node.outputs[index]]


def _sweep(block: Block, nodes: set[Node], values: set[Value]) -> None:
    for node in block.nodes:
        if node not in nodes:
            node.remove()
        elif node.blocks:
            keep_outputs(node, [n for n, value in enumerate(node.outputs) if value in values])
            for inner in node.blocks:
                _sweep(inner, nodes, values)


def keep_outputs(node: Node, kept: list[int]) -> None:
    """Leave a node with blocks only these outputs, and a loop only these carried values."""
    if len(kept) == len(node.outputs):
        return
    node.outputs = [node.outputs[n] for n in kept]
    if node.kind == "prim::Loop":
        (body,) = node.blocks
        node.set_inputs([*node.inputs[:2], *(node.inputs[n + 2] for n in kept)])
        body.entry.outputs = [body.inputs[0], *(body.inputs[n + 1] for n in kept)]
        body.outputs = [body.outputs[0], *(body.outputs[n + 1] for n in kept)]
    else:
        for block in node.blocks:
            block.outputs = [block.outputs[n] for n in kept]
