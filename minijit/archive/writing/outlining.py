"""Stretches of a graph that are printed as one piece: a `with`, or a block too deep to indent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from minijit.archive.writing.expressions import is_literal
from minijit.ir import Block, Builder, Function, Graph, Node, Value
from minijit.types import Type


class With(NamedTuple):
    enter: Node
    opening: list[Node]  # what lies between `enter` and `attempt`
    attempt: Node
    exit: Node

    @property
    def nodes(self) -> list[Node]:
        return [self.enter, *self.opening, self.attempt, self.exit]


def find_withs(nodes: list[Node]) -> dict[Node, With]:
    """The `with` statements among the nodes, by their first node."""
    found = {}
    for index, node in enumerate(nodes):
        if node.kind != "prim::Try" or not node.attributes.get("context"):
            continue
        start = _find_call(nodes, range(index, -1, -1), "__enter__")
        end = _find_call(nodes, range(index, len(nodes)), "__exit__")
        always_raises = any(each.kind == "py::reraise" for each in node.blocks[1].nodes)
        if start is not None and end is not None and always_raises:
            found[nodes[start]] = With(nodes[start], nodes[start + 1 : index], node, nodes[end])
    return found


def _find_call(nodes: list[Node], positions: range, name: str) -> int | None:
    first = next((n for n in positions if nodes[n].kind == "prim::CallMethod"), None)
    return first if first is not None and nodes[first].attributes["name"] == name else None


def outline(block: Block, results: Sequence[Type]) -> tuple[Function, list[Value]]:
    """A function that gives a tuple of the block's outputs, and the values to call it with."""
    nodes = list(block.walk())
    exits = [block.exit, *(inner.exit for node in nodes for inner in node.blocks)]
    inside = {*nodes, *(inner.entry for node in nodes for inner in node.blocks)}
    read = {v: None for node in (*nodes, *exits) for v in node.inputs if v.node not in inside}
    graph = Graph()
    build = Builder(graph.block)
    copies = {
        value: build.node(value.node.kind, (), [value.type], **value.node.attributes).output
        if is_literal(value)
        else graph.block.add_input(value.type, value.name)
        for value in read
    }
    block.copy_nodes(graph.block.exit, copies)
    items = [build.cast(copies[value], type) for value, type in zip(block.outputs, results)]
    graph.block.outputs = [build.tuple_of(items)]
    return Function.of_graph("nested_block", graph), [v for v in read if not is_literal(v)]
