"""The outputs of an `if`, `try` or loop: where they come from, and which are needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from minijit.ir import Graph, Node, Value


def _sources(node: Node, index: int) -> list[Value]:
    if node.kind != "prim::Loop":
        return [block.outputs[index] for block in node.blocks]
    return [node.inputs[index + 2], node.blocks[0].outputs[index + 1]]


def _names(node: Node, index: int) -> list[Value]:
    """An output, and what stands for it inside a loop."""
    return [node.outputs[index], *node.blocks[0].inputs[index + 1 : index + 2]]


def unchanged(node: Node) -> Iterator[tuple[list[Value], Value]]:
    """For each output that can be only one value: the names that it goes by, and that value."""
    for index in range(len(node.outputs) if node.blocks else 0):
        names = _names(node, index)
        sources = set(_sources(node, index)).difference(names)
        if len(sources) == 1:
            yield names, sources.pop()


def needed_for(graph: Graph, must_run: Callable[[Node], bool]) -> tuple[set[Node], set[Value]]:
    """What leads to a result, or to a node that must run.

    Need spreads backwards, so a variable that a loop only feeds to itself is not needed.
    """
    nodes: set[Node] = set()
    values: set[Value] = set()
    pending = list(graph.outputs)
    joins: dict[Value, tuple[Node, int]] = {}

    def keep(node: Node | None) -> None:
        while node is not None and node not in nodes:
            nodes.add(node)
            if node.kind == "prim::Loop":
                pending.extend((*node.inputs[:2], node.blocks[0].outputs[0]))
            else:
                pending.extend(node.inputs)
            node = node.block.owner

    for node in graph.walk():
        if must_run(node):
            keep(node)
        for index in range(len(node.outputs) if node.blocks else 0):
            joins.update(dict.fromkeys(_names(node, index), (node, index)))
    while pending:
        value = pending.pop()
        if value not in values:
            values.add(value)
            keep(value.node)
            if value in joins:
                pending += [*_sources(*joins[value]), *_names(*joins[value])]
    return nodes, values


def keep_outputs(node: Node, needed: set[Value]) -> None:
    """Leave a node with blocks only these outputs, and a loop only their carried values."""
    kept = [index for index, value in enumerate(node.outputs) if value in needed]
    if len(kept) == len(node.outputs):
        return
    node.outputs = [node.outputs[index] for index in kept]
    if node.kind == "prim::Loop":
        (body,) = node.blocks
        node.set_inputs([*node.inputs[:2], *(node.inputs[index + 2] for index in kept)])
        kept = [0, *(index + 1 for index in kept)]
        body.entry.outputs = [body.inputs[index] for index in kept]
    for block in node.blocks:
        block.outputs = [block.outputs[index] for index in kept]
