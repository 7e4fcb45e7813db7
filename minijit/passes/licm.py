"""Loop-invariant code motion (LICM): moves in front of a loop what is the same in each turn.

A loop may not turn at all, and an error may not overtake an effect or another error. So a node
that can fail moves only if it is the first thing that a loop which surely turns would do.
"""

from __future__ import annotations

from minijit.analysis.effects import Effects
from minijit.analysis.may_raise import may_fail
from minijit.ir import Block, Graph, Loop, Node


def hoist_loop_invariants(graph: Graph) -> None:
    effects = Effects(graph)
    for node in reversed(list(graph.walk())):  # inner loops first
        if node.kind == "prim::Loop":
            _hoist(Loop(node), effects)


def _hoist(loop: Loop, effects: Effects) -> None:
    body, turns = loop.body, loop.max_turns
    is_sure_to_run = turns.is_constant and turns.constant > 0 and loop.condition.constant is True
    for node in body.nodes:
        fails = may_fail(node)
        if (is_sure_to_run or not fails) and _is_invariant(node, body, effects):
            node.move_before(loop.node)
        elif fails or effects.has_effects(node):
            is_sure_to_run = False


def _is_invariant(node: Node, body: Block, effects: Effects) -> bool:
    if any(value.node.block is body for value in node.inputs) or not effects.is_pure(node):
        return False
    return effects.makes_nothing_new(node) or all(map(effects.is_private, node.outputs))
