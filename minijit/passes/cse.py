"""Common subexpression elimination (CSE): reuses the result of an identical, earlier node."""

from __future__ import annotations

from collections.abc import Hashable

from minijit.analysis.effects import Effects
from minijit.ir import Block, Graph, Node
from minijit.passes.constants import constant_key


def eliminate_common_subexpressions(graph: Graph) -> None:
    _visit(graph.block, Effects(graph), {})


def _visit(block: Block, effects: Effects, seen: dict[Hashable, Node]) -> None:
    added = []
    for node in block.nodes:
        for inner in node.blocks:
            _visit(inner, effects, seen)
        if not node.inputs or not effects.is_pure(node):
            continue
        if not effects.makes_nothing_new(node) and any(map(effects.is_written, node.outputs)):
            continue
        key = _key(node)
        first = seen.setdefault(key, node)
        if first is node:
            added.append(key)
        elif _can_stand_for(first, node, effects):
            for kept, dropped in zip(first.outputs, node.outputs):
                effects.merge(kept, dropped)
            node.replace_with(first.outputs)
    for key in added:
        del seen[key]


def _key(node: Node) -> Hashable:
    attributes = tuple((name, constant_key(value)) for name, value in node.attributes.items())
    # A primitive's output types are part of what it does: a cast, or a named tuple.
    does = node.operator or (node.kind, *(value.type for value in node.outputs))
    return does, *node.inputs, attributes


def _can_stand_for(first: Node, second: Node, effects: Effects) -> bool:
    """Whether nobody could notice that the two results are one object.

    A caller who is given `(x + 1, x + 1)` may write to one and not the other.
    """
    if effects.makes_nothing_new(second) or not any(map(effects.escapes, second.outputs)):
        return True
    return first.block is second.block and not any(map(effects.escapes, first.outputs))
