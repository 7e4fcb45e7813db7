"""Frees the weights in a graph as soon as nothing will run it again.

The nodes of a graph refer to one another, so only the collector frees them. It does not know how
large an array is, and may leave a dropped model in memory for long.
"""

from __future__ import annotations

import weakref

from minijit.ir import Block, Graph


def release_with(owner: object, graph: Graph) -> None:
    """When `owner` goes, take the weights and the kernels out of the graph."""
    weakref.finalize(owner, _release, graph.block).atexit = False


def _release(block: Block) -> None:
    for node in block.walk():
        node.release_data()
        if node.kind == "prim::FusionGroup":
            _release(node.attributes["Subgraph"].block)
            node.attributes = {"Subgraph": node.attributes["Subgraph"]}
