"""Emits what has to follow a write that changes a tensor's shape or memory, or to a global."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.eager import aliasing, global_writes
from minijit.frontend.emit import conditions, flow
from minijit.frontend.inference import guesses
from minijit.frontend.inference.provenance import Place, origins
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Block, Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def check_writable(e: Emitter, value: Value) -> None:
    if value in e.notes.global_copies:
        raise global_writes.refusal(e.span)


def follow(e: Emitter, node: Node) -> None:
    """Check an operator's writes, and rebind the tensors that it may have reshaped."""
    assert node.operator is not None
    if not node.operator.schema.writes:
        return
    pairs = zip(node.operator.schema.arguments, node.inputs)
    written = [(argument, value) for argument, value in pairs if argument.is_written]
    for _, value in written:
        check_writable(e, value)
    if node.operator.reshapes or written[0][0].is_out:
        for (_, value), result in zip(written, node.outputs):
            if isinstance(value.type, types.TensorType):
                _follow_shape(e, node, value, result)


def _follow_shape(e: Emitter, node: Node, old: Value, new: Value) -> None:
    """Rebind each name of a reshaped tensor to the new ndarray, or refuse if others hold it."""
    assert node.operator is not None
    name = node.kind.partition("::")[2]
    subject = f"`{name}`" if node.operator.reshapes else "`out=`"
    message = f"{subject} changes the shape of a tensor that can be reached in another way"
    often_keeps_it = not node.operator.reshapes or name.startswith("resize")
    key = guesses.IsAliased(e.span)

    def look_again() -> None:
        """Look for holders that come later in a loop, or that no variable shows."""
        if aliasing.is_stored(old) or aliasing.is_used_after(old, node):
            e.learnt.learn(key, True)

    def require(comparison: str, measure: str) -> None:
        with e.at(node):
            before = e.op(measure, old)
        holds = e.op(comparison, e.op(measure, new), before)
        e.require(holds, message, "builtins.RuntimeError")

    if key not in e.learnt and not aliasing.is_shared(e, old):
        if often_keeps_it and not aliasing.has_own_memory(e, old):  # its views would not follow it
            require("aten::le" if node.operator.reshapes else "aten::eq", "aten::numel")
        aliasing.rebind(e, old, new)
        e.defer(look_again)
    elif often_keeps_it:
        require("aten::eq", "aten::size")
    elif e.dialect.defers_unsupported:
        e.fail(message)
    else:
        help = f"use `{name[:-1]}`, and assign its result" if name != "set_" else "assign to it"
        raise CompileError(message, e.span, help=help)


def set_data(e: Emitter, tensor: Value, new: Value) -> None:
    """`tensor.data = new`, after which the two share their memory and the old one is let go.

    For a tensor that others hold, the elements are copied into the old memory instead. That gives
    the same once no view of the old memory is left, and the names of the new one are moved.
    """
    check_writable(e, tensor)
    if not aliasing.is_shared(e, tensor):
        aliasing.rebind(e, tensor, e.op("aten::alias", new))
        return
    for key in ("aten::size", "prim::dtype"):
        is_same = e.op("aten::eq", e.op(key, tensor), e.op(key, new))
        message = "setting `data` cannot change the shape or dtype of a tensor that others hold"
        e.require(is_same, message, "builtins.RuntimeError")
    if not aliasing.has_own_memory(e, new):
        message = "`data` can be set only to a tensor whose memory nothing else has: clone it"
        e.require(e.op("aten::is_set_to", tensor, new), message, "builtins.RuntimeError")
        return
    _check_other_attributes(e, tensor)
    for view in _views(e, tensor):
        aliasing.rebind(e, view, e.op("aten::clone", view))
    aliasing.rebind(e, new, e.op("aten::alias", e.op("aten::copy_", tensor, new)))


def _check_other_attributes(e: Emitter, tensor: Value) -> None:
    """Emit checks that no other attribute has the old memory, as a `self.backup` may."""
    read = tensor.made_by("prim::GetAttr")
    if read is None or not isinstance(owner := read.inputs[0].type, types.ClassType):
        return
    for name, type in owner.attributes.items():
        if name != read.attributes["name"] and types.without_none(type) == types.TENSOR:
            other = e.node("prim::GetAttr", read.inputs, [type], name=name).output
            is_set = conditions.is_none(e, e.wrap(other), True, e.span)
            check = functools.partial(_require_apart, e, tensor, other, name)
            flow.branch(e, is_set, check, lambda: None)


def _require_apart(e: Emitter, tensor: Value, held: Value, name: str) -> None:
    other = e.narrow(held)
    shares = e.op("aten::is_set_to", tensor, other)
    is_view = conditions.both(e, "and", shares, lambda: e.op("aten::__isnot__", tensor, other))
    message = f"setting `data` would change `{name}`, which has the old memory: keep a `clone()`"
    e.require(conditions.negate(e, is_view), message, "builtins.RuntimeError")


def _views(e: Emitter, tensor: Value) -> set[Value]:
    """The variable, if there is one, that views the tensor's memory and has to keep it as it is."""
    roots = aliasing.roots(tensor)

    def is_view(value: Value) -> bool:
        is_derived = any(aliasing.is_derived(each.value.node) for each in origins(Place(value)))
        return is_derived and not roots.isdisjoint(aliasing.roots(value))

    held = {aliasing.identity(value) for value, _ in aliasing.held_tensors(e) if is_view(value)}
    # The body of each function that is being inlined is a block of its own until it is done.
    variables = [each for each in e.state.variables.values() if isinstance(each, Variable)]
    blocks = {_top(node.block) for node in (e.before, *(each.value.node for each in variables))}
    made = (value for block in blocks for node in block.walk() for value in node.outputs)
    tensors = (value for value in made if isinstance(value.type, types.TensorType))
    if len(held) > 1 or any(is_view(each) and aliasing.is_stored(each) for each in tensors):
        message = "setting `data` here would change other views of the tensor's old memory"
        raise CompileError(message, e.span, help="keep a `clone()` of it instead")
    return held


def _top(block: Block) -> Block:
    return _top(block.owner.block) if block.owner else block
