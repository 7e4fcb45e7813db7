"""Clears away the emitter's scaffolding, so that a graph reads as its source does.

The emitter passes on every variable that might be needed, and makes a constant at each mention.
This drops the values that nothing needs and gathers the constants at the top. No operator is
touched: that takes the effect analysis.
"""

from __future__ import annotations

from minijit.ir import Graph, Node
from minijit.ir.primitives import kinds
from minijit.passes.phis import keep_outputs, mark_live, trivial_phis

_SCAFFOLDING = kinds(
    "prim", "Constant Uninitialized unchecked_cast ListConstruct TupleConstruct TupleUnpack"
)


def tidy(graph: Graph) -> None:
    _gather_constants(graph)
    nodes = list(graph.walk())
    for node in reversed(nodes):
        for names, source in trivial_phis(node):
            if source.type == names[0].type:
                for name in names:
                    name.replace_uses_with(source)
    _, needed = mark_live(graph, lambda node: node.kind not in _SCAFFOLDING)
    for node in reversed(nodes):
        if node.blocks:
            keep_outputs(node, needed)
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
        # A dtype's code is marked as one, and has to stay apart from the same number.
        key = node.kind, node.output.type, repr(value), repr(node.attributes.get("_meanings"))
        first = first_of.setdefault(key, node)
        if first is not node:
            first.output.name = first.output.name if first.output.name == node.output.name else ""
            node.replace_with(first.outputs)
        else:
            if last.next is not node:
                node.move_before(last.next)
            last = node
