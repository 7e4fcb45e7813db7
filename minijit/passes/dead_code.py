"""Dead code elimination: removes what has no effect, and that no effect or result needs."""

from __future__ import annotations

from minijit.analysis.effects import Effects
from minijit.ir import Block, Graph, Node, Value
from minijit.passes.phis import keep_outputs, mark_live


def remove_dead_code(graph: Graph) -> None:
    _sweep(graph.block, *mark_live(graph, Effects(graph).has_effects))


def _sweep(block: Block, nodes: set[Node], values: set[Value]) -> None:
    for node in block.nodes:
        if node not in nodes:
            node.remove()
        elif node.blocks:
            keep_outputs(node, values)
            for inner in node.blocks:
                _sweep(inner, nodes, values)
