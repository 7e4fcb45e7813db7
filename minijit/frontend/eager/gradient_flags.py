"""Marks the nodes inside `no_grad`, and refuses questions about gradients that have no answer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.emit import conditions
from minijit.frontend.inference.provenance import Place, origins, trace
from minijit.ir import Node, Value
from minijit.ir.gradients import MODE, TAKING, kinds_in

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SEEING_GRADIENTS = ("prim::requires_grad", "aten::is_grad_enabled", "aten::is_leaf")
_SOURCES = ("aten::requires_grad_", "prim::GetAttr", "prim::CallMethod")
_DETACHING = ("aten::detach", "prim::data")


@contextlib.contextmanager
def marked(e: Emitter, enables: bool) -> Iterator[None]:
    """Mark the nodes that are emitted meanwhile as recording for gradients, or as not."""
    last, end = e.before.previous, e.before
    try:
        yield
    finally:
        while last.next is not last and (last := last.next) is not end:
            for node in last.walk():
                if not node.blocks and node.kind != "prim::Constant":
                    node.attributes.setdefault(MODE, enables)  # an inner `with` wins


def check_reading(e: Emitter, result: Value) -> None:
    """Refuse a question about gradients whose answer is right only under `no_grad`."""
    node = result.node
    if node.kind not in _SEEING_GRADIENTS or e.dialect.assumes_no_grad:
        return

    def check() -> None:
        outermost = [node, *node.owners()][-1].block
        if not node.attributes.get(MODE, True) or TAKING & kinds_in(outermost):
            return
        message = "a function that takes no gradient can tell this only under `no_grad`"
        if not (tensors := _asked_next(result)):
            raise CompileError(message, node.span, help="put it inside `with torch.no_grad():`")
        with e.at(next(iter(result.users))), e.placed(node.span or e.span):
            for tensor in tensors:
                is_plain = conditions.negate(e, e.op("prim::requires_grad", tensor))
                e.require(is_plain, message, "builtins.NotImplementedError")

    if not node.inputs or _may_have_a_history(node.inputs[0]):
        e.defer(check)


def _asked_next(result: Value) -> list[Value]:
    """The tensors of `is_grad_enabled() and (x.requires_grad or y.requires_grad)`.

    If none of them requires a gradient, that is False in either mode.
    """
    users = list(result.users)
    is_only_tested = len(users) == 1 and users[0].kind == "prim::If" and len(users[0].outputs) == 1
    if result.node.inputs or not is_only_tested:
        return []
    steps = [each for block in users[0].blocks for each in block.walk()]
    tensors = [each.inputs[0] for each in steps if each.kind == "prim::requires_grad"]
    only_asks = all(
        each.kind in ("prim::Constant", "prim::If", "prim::requires_grad")
        and all(output.type is types.BOOL for output in each.outputs)
        for each in steps
    )
    is_false = all(_is_false_if_plain(block.outputs[0], steps) for block in users[0].blocks)
    return tensors if only_asks and is_false else []


def _is_false_if_plain(value: Value, steps: list[Node]) -> bool:
    node = value.node
    if node not in steps or value.is_constant:
        return value.is_constant and value.constant is False
    if node.kind == "prim::If":
        otherwise = node.blocks[1].outputs[node.outputs.index(value)]
        return all(_is_false_if_plain(each, steps) for each in (node.inputs[0], otherwise))
    return node.kind == "prim::requires_grad"


def _may_have_a_history(tensor: Value) -> bool:
    """Whether it is computed from a module's attribute, or from what was told to need gradients."""
    made = [each.value.node for each in origins(Place(tensor))]
    pending, seen = [each for each in made if each.operator], set[Node]()
    while pending:
        node = pending.pop()
        if node not in seen and node.kind not in _DETACHING:
            seen.add(node)
            for value in (each for each in node.inputs if types.TENSOR in each.type.walk()):
                places = [place.value for place, _ in trace(Place(value))]
                if any(each.node.kind in _SOURCES for each in places):
                    return True
                pending += [each.node for each in places]
    return False
