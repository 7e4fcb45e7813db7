"""Loop peeling: takes out the first turn, if that changes the dtype or rank of a carried tensor.

    total = torch.zeros(())                total = torch.zeros(())
    for i in range(n):            =>       if n > 0:
        total = total + x[i]                   total = total + x[0]
                                               for i in range(n - 1):
                                                   total = total + x[i + 1]

The other turns can then be compiled for the types that they really have.
"""

from __future__ import annotations

from minijit.analysis.inference import refine_types
from minijit.analysis.tensors import is_inferred
from minijit.ir import Builder, Graph, Loop
from minijit.matching import emit_op
from minijit.types import erase
from minijit.values import INT_MAX

_MOST_NODES = 200


def peel_loops(graph: Graph) -> None:
    loops = [node for node in graph.walk() if node.kind == "prim::Loop" and _would_gain(Loop(node))]
    # Only the outermost, or a nest would double with each level.
    inner = {each for loop in loops for each in loop.blocks[0].walk()}
    for loop in loops:
        if loop not in inner:
            _peel(Loop(loop))
    if loops:
        refine_types(graph)


def _would_gain(loop: Loop) -> bool:
    is_lost = any(is_inferred(v.initial) and not is_inferred(v.parameter) for v in loop.carried)
    nodes = list(loop.body.walk())
    is_opaque = any(node.kind in ("prim::GetAttr", "prim::CallFunction") for node in nodes)
    return is_lost and not is_opaque and len(nodes) <= _MOST_NODES


def _peel(loop: Loop) -> None:
    node, body, turns, initial = loop.node, loop.body, loop.max_turns, loop.initial
    build = Builder(node)
    zero, one = build.constant(0), build.constant(1)
    has_turns = emit_op(build, "aten::gt", turns, zero)
    choice = build.node("prim::If", [emit_op(build, "aten::__and__", has_turns, loop.condition)])
    then, otherwise = choice.add_block(), choice.add_block()
    for value in node.outputs:
        value.replace_uses_with(choice.add_output(erase(value.type), value.name))
    copies = dict(zip(body.inputs, [zero, *initial]))
    body.copy_nodes(then.exit, copies)
    with build.at(then):
        is_endless = turns.constant == INT_MAX
        left = turns if is_endless else emit_op(build, "aten::sub", turns, one)
    node.move_before(then.exit)
    node.set_inputs([left, *(copies.get(value, value) for value in body.outputs)])
    then.outputs, otherwise.outputs = node.outputs, initial
    uses = list(loop.turn.uses)
    with build.at(body.entry.next):
        shifted = emit_op(build, "aten::add", loop.turn, one)
    for user, index in uses:
        user.set_input(index, shifted)
