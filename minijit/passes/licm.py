"""Moves in front of a loop what is the same in each of its turns.

A loop may not turn at all, and an error may not overtake an effect or another error. So a node
that can fail moves only if it is the first thing that a loop which surely turns would do.
"""

from __future__ import annotations

from minijit.analysis.effects import Effects
from minijit.analysis.may_raise import may_fail
from minijit.ir import Block, Graph, Node


def hoist_invariants(graph: Graph) -> None:
    _visit(graph.block, Effects(graph))


def _visit(block: Block, effects: Effects) -> None:
    for node in block.nodes:
        for inner in node.blocks:
            _visit(inner, effects)
        if node.kind == "prim::Loop":
            _hoist(node, effects)


def _hoist(loop: Node, effects: Effects) -> None:
    (body,), (most, condition) = loop.blocks, loop.inputs[:2]
    is_sure_to_run = most.is_constant and most.constant > 0 and condition.constant is True
    for node in body.nodes:
        fails = may_fail(node)
        if (is_sure_to_run or not fails) and _is_invariant(node, body, effects):
            node.move_before(loop)
        elif fails or effects.has_effects(node):
            is_sure_to_run = False


def _is_invariant(node: Node, body: Block, effects: Effects) -> bool:
    if any(value.node.block is body for value in node.inputs) or not effects.is_pure(node):
        return False
    return effects.makes_nothing_new(node) or all(map(effects.is_private, node.outputs))
