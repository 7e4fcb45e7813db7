"""Subgraph extraction: copies some nodes of a graph into a graph of their own.

Fusion groups, forks, outlined functions and the loops of on-stack replacement are all made so:

    subgraph = Subgraph(nodes, is_copied=lambda value: value.is_constant)
    subgraph.set_outputs(results)
    build.node("prim::fork", subgraph.inputs, [future], Subgraph=subgraph.graph)

The original nodes are left as they are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from minijit.ir.graph import Block, Graph, Node, Value


def free_values(node: Node) -> list[Value]:
    """The values from outside a node that it or its blocks read, in the order of first use."""
    read: dict[Value, None] = {}
    defined: set[Value] = set()
    for each in node.walk():
        read.update(dict.fromkeys(each.inputs))
        defined.update(each.outputs)
        for block in each.blocks:
            read.update(dict.fromkeys(block.outputs))
            defined.update(block.inputs)
    return [value for value in read if value not in defined]


class Subgraph:
    """A new graph, with copies of some nodes and an input for each free value that they read.

    If `is_copied` holds for a free value, the node that makes it is copied in as well, and there is
    no input for it. That suits constants, which the subgraph's own passes can then see.
    """

    def __init__(
        self, nodes: Iterable[Node] = (), is_copied: Callable[[Value], bool] = lambda value: False
    ) -> None:
        self.graph = Graph()
        self.inputs: list[Value] = []  # the original values to pass for the graph's inputs
        self.copies: dict[Value, Value] = {}  # from each original value to its stand-in
        self._is_copied = is_copied
        for node in nodes:
            self.add(node)

    def add(self, node: Node, block: Block | None = None) -> Node:
        """Copy a node to the end of the graph, or of one of its blocks, and give the copy."""
        for value in free_values(node):
            self.copy_of(value)
        return node.copy_before((block or self.graph.block).exit, self.copies)

    def copy_of(self, value: Value) -> Value:
        """The stand-in for an original value. One that has none yet is brought in."""
        if value not in self.copies:
            if self._is_copied(value):
                self.add(value.node)
            else:
                self.inputs.append(value)
                self.copies[value] = self.graph.block.add_input(value.type, value.name)
        return self.copies[value]

    def set_outputs(self, values: Iterable[Value]) -> None:
        """Make the graph give the stand-ins for these original values."""
        self.graph.block.outputs = [self.copy_of(value) for value in values]
