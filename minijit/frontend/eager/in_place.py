"""What an operator that writes to a value means for the script's variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.diagnostics import CompileError
from minijit.frontend.eager import aliasing, global_writes
from minijit.frontend.inference import guesses
from minijit.ir import Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ACTING = ("prim::CallFunction", "prim::CallMethod", "prim::PythonOp", "prim::SetAttr")


def check_writable(e: Emitter, value: Value) -> None:
    if value in e.notes.global_copies:
        raise global_writes.refusal(e.span)


def as_it_was(e: Emitter, value: Value, read: Node, copy: Callable[[Value], Value]) -> Value:
    """The value, or a copy made just after `read` if what has been emitted since may change it.

    `[*xs, xs.pop()]` and `f"{xs} {xs.pop()}"` see `xs` whole.
    """
    node = read.next if is_mutable(value.type) else e.before
    while node is not e.before:
        if any(map(_may_write, (node, *(each for block in node.blocks for each in block.walk())))):
            with e.at(read.next):
                return copy(value)
        node = node.next
    return value


def _may_write(node: Node) -> bool:
    return node.operator.schema.writes if node.operator else node.kind in _ACTING


def follow(e: Emitter, node: Node) -> None:
    assert node.operator is not None
    if not node.operator.schema.writes:
        return
    written = [
        pair for pair in zip(node.operator.schema.arguments, node.inputs) if pair[0].is_written
    ]
    for _, value in written:
        check_writable(e, value)
    if node.operator.reshapes or written[0][0].is_out:
        for (_, value), result in zip(written, node.outputs):
            if isinstance(value.type, types.TensorType):
                _follow_shape(e, node, value, result)


def _follow_shape(e: Emitter, node: Node, old: Value, new: Value) -> None:
    """An ndarray cannot change its shape, so each name for it gets the new one."""
    assert node.operator is not None
    name = node.kind.partition("::")[2]
    subject = f"`{name}`" if node.operator.reshapes else "`out=`"
    message = f"{subject} changes the shape of a tensor that can be reached in another way"
    often_keeps_it = not node.operator.reshapes or name.startswith("resize")
    key = guesses.IsAliased(e.span)

    def look_again() -> None:
        """At what comes later in a loop, or holds it in a way that no variable shows."""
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
    elif e.scope.definition.is_lenient:
        e.fail(message)
    else:
        help = f"use `{name[:-1]}`, and assign its result" if name != "set_" else "assign to it"
        raise CompileError(message, e.span, help=help)
