"""Replace `return`, `break` and `continue` with ordinary block outputs.

The emitter marks each early exit with a `prim::Leave`. Here, the code after a possible exit moves
to the path that did not take it:

    if n < 0:                  if n < 0:
        return 0        =>         result = 0
    return n * 2               else:
                                   result = n * 2

Where both branches may go on, the `if` first gives a flag that says whether it left. Afterwards
every block runs to its end or raises, so no later pass or executor needs to know about exits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from minijit import limits, types
from minijit.diagnostics import CompileError
from minijit.ir import Block, Builder, Node
from minijit.ir.primitives import RAISING
from minijit.types import Type


def remove_exits(block: Block, outputs: Sequence[Type]) -> None:
    """Every path through `block` must end in a raise, or in a Leave with such outputs."""
    holders: set[Node] = set()  # the ifs with a Leave inside
    for leave in _leaves(block):
        inner = leave.block
        while inner is not block and inner.owner is not None and inner.owner not in holders:
            holders.add(inner.owner)
            inner = inner.owner.block

    def finish(block: Block, pending: deque[Node], outputs: Sequence[Type], depth: int) -> None:
        """Put the `pending` nodes after the block's own, and give it its outputs."""
        pending.extendleft(reversed(block.nodes))
        while pending:
            node = pending.popleft()
            node.move_before(block.exit)
            if node.kind == "prim::Leave":
                block.outputs = node.inputs
                node.remove()
                return
            if node not in holders:
                continue
            if depth > limits.BLOCK_DEPTH:
                message = f"more than {limits.BLOCK_DEPTH} early exits follow one another"
                raise CompileError(message, node.span)
            going_on = [branch for branch in node.blocks if _goes_on(branch)]
            if len(going_on) == 2:
                pending.appendleft(flag(node, outputs, depth))
                continue
            for output, value in zip(node.outputs, going_on[0].outputs if going_on else ()):
                output.replace_uses_with(value)
            node.outputs = []
            for branch in node.blocks:
                finish(branch, pending if branch in going_on else deque(), outputs, depth + 1)
            block.outputs = [node.add_output(type) for type in outputs]
            return
        block.outputs = [Builder(block).uninitialized(type) for type in outputs]

    def flag(node: Node, outputs: Sequence[Type], depth: int) -> Node:
        """Make the `if` tell whether it left, and give the `if` that then really leaves."""
        own = [value.type for value in node.outputs]
        for branch in node.blocks:
            for leave in _leaves(branch):
                build = Builder(leave)
                unused = map(build.uninitialized, own)
                leave.set_inputs([build.constant(True), *leave.inputs, *unused])
            build = Builder(branch, node.span)
            unused = map(build.uninitialized, outputs)
            build.node("prim::Leave", [build.constant(False), *unused, *branch.outputs])
            finish(branch, deque(), [types.BOOL, *outputs, *own], depth + 1)
        left, *results = [node.add_output(type) for type in (types.BOOL, *outputs)]
        node.outputs[:] = [left, *results, *node.outputs[: len(own)]]
        guard = Builder(node.next, node.span).node("prim::If", [left])
        Builder(guard.add_block(), node.span).node("prim::Leave", results)
        guard.add_block()
        holders.add(guard)
        return guard

    finish(block, deque(), outputs, 0)


def _leaves(block: Block) -> Iterator[Node]:
    pending = block.nodes
    while pending:
        node = pending.pop()
        if node.kind == "prim::Leave":
            yield node
        elif node.kind == "prim::If":
            pending += [inner for branch in node.blocks for inner in branch.nodes]


def _goes_on(block: Block) -> bool:
    last = block.exit.previous
    if last.kind == "prim::If":
        return _goes_on(last.blocks[0]) or _goes_on(last.blocks[1])
    return last.kind != "prim::Leave" and last.kind not in RAISING
