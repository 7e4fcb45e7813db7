"""Liveness: where each value is used for the last time.

The interpreter and generated Python drop a value there, so that a chain of operators holds on to
few arrays. A value dies in the block that defines it: an inner block may run again, or not at all.
"""

from __future__ import annotations

from minijit.ir import Block, Graph, Node, Value


class Liveness:
    def __init__(self, graph: Graph) -> None:
        self.dead_after: dict[Node, list[Value]] = {}  # an unused output is among them
        self.read_in_blocks: dict[Node, set[Value]] = {}  # the outer values that its blocks read
        self._visit(graph.block)

    def _visit(self, block: Block) -> set[Value]:
        """Go backwards through a block. Gives the outer values that are live at its start."""
        live = set(block.outputs)
        for node in reversed(block.nodes):
            read = node.inputs
            if node.blocks:
                self.read_in_blocks[node] = set().union(*map(self._visit, node.blocks))
                read = [*read, *self.read_in_blocks[node]]
            touched = dict.fromkeys((*read, *node.outputs))
            self.dead_after[node] = [v for v in touched if v not in live and v.node.block is block]
            live.update(read)
        return {value for value in live if value.node.block is not block}
