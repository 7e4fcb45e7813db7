"""Takes the first turn out of a loop if it changes the dtype or rank of what the loop carries.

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
from minijit.ir import Builder, Graph, Node
from minijit.types import BOOL, INT, erase
from minijit.values import INT_MAX

_MOST_NODES = 200


def peel_loops(graph: Graph) -> None:
    loops = [node for node in graph.walk() if node.kind == "prim::Loop" and _would_gain(node)]
    # Only the outermost, or a nest would double with each level.
    inner = {each for loop in loops for each in loop.blocks[0].walk()}
    for loop in loops:
        if loop not in inner:
            _peel(loop)
    if loops:
        refine_types(graph)


def _would_gain(loop: Node) -> bool:
    (body,) = loop.blocks
    pairs = zip(loop.inputs[2:], body.inputs[1:])
    is_lost = any(is_inferred(first) and not is_inferred(later) for first, later in pairs)
    nodes = list(body.walk())
    is_opaque = any(node.kind in ("prim::GetAttr", "prim::CallFunction") for node in nodes)
    return is_lost and not is_opaque and len(nodes) <= _MOST_NODES


def _peel(loop: Node) -> None:
    (body,), (most, condition, *initial) = loop.blocks, loop.inputs
    build = Builder(loop)
    zero, one = build.constant(0), build.constant(1)
    has_turns = build.node("aten::gt", [most, zero], [BOOL]).output
    choice = build.node(
        "prim::If", build.node("aten::__and__", [has_turns, condition], [BOOL]).outputs
    )
    then, otherwise = choice.add_block(), choice.add_block()
    for value in loop.outputs:
        value.replace_uses_with(choice.add_output(erase(value.type), value.name))
    copies = dict(zip(body.inputs, [zero, *initial]))
    body.copy_nodes(then.exit, copies)
    with build.at(then):
        is_endless = most.constant == INT_MAX
        left = most if is_endless else build.node("aten::sub", [most, one], [INT]).output
    loop.move_before(then.exit)
    loop.set_inputs([left, *(copies.get(value, value) for value in body.outputs)])
    then.outputs, otherwise.outputs = loop.outputs, initial
    turn = body.inputs[0]
    with build.at(body.entry.next):
        shifted = build.node("aten::add", [one, one], [INT])
    turn.replace_uses_with(shifted.output)
    shifted.set_input(0, turn)
