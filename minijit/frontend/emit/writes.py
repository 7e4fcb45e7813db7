"""What an operator that writes to a value means for the script's variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.diagnostics import CompileError
from minijit.frontend import global_writes
from minijit.frontend.emit import emitter
from minijit.frontend.sugar import first_class
from minijit.ir import Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_STORING = ("prim::SetAttr", "aten::append", "aten::insert", "aten::_set_item", "aten::setdefault")
_ACTING = ("prim::CallFunction", "prim::CallMethod", "prim::PythonOp", "prim::SetAttr")
_GATHERING = ("prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct")
_FETCHING = ("prim::GetAttr", "aten::__getitem__", "prim::TupleIndex", "prim::ListUnpack")


def check_writable(e: Emitter, value: Value) -> None:
    if value in e.global_copies:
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
    if node.operator.reshapes and not e.scope.definition.is_lenient:
        _refuse_if_shared(e, node)
    if node.operator.reshapes or written[0][0].is_out:
        for (_, value), result in zip(written, node.outputs):
            if isinstance(value.type, types.TensorType):
                _rebind(e, value, result)


def _identity(value: Value) -> Value:
    """The value that first stood for the same tensor: `x.add_(1)` is `x`."""
    node = value.node
    operator = node.operator if node.inputs and len(node.outputs) == 1 else None
    is_same = operator and not operator.reshapes and operator.schema.arguments[0].is_written
    return _identity(node.inputs[0]) if is_same or node.kind == "prim::unchecked_cast" else value


def _holders(e: Emitter, value: Value) -> list[emitter.Key]:
    same = _identity(value)
    return [
        key
        for key, held in e.state.variables.items()
        if isinstance(held, first_class.Variable) and _identity(held.value) is same
    ]


def _rebind(e: Emitter, old: Value, new: Value) -> None:
    """An ndarray cannot change its shape, so each name for it gets the new one."""
    for key in _holders(e, old):
        e.bind(key, e.wrap(new))


def _sources(value: Value) -> list[tuple[Node, Value]]:
    """What a value that has come through a branch or a loop may be, and the node that passed it."""
    maker, position = value.node, value.node.outputs.index(value)
    if maker.kind == "prim::If":
        return [(block.exit, block.outputs[position]) for block in maker.blocks]
    is_inside = maker.kind == "prim::Param"
    loop = maker.block.owner if is_inside else maker
    return (
        [(loop, loop.inputs[position + 2 - is_inside])]
        if loop and loop.kind == "prim::Loop"
        else []
    )


def _refuse_if_shared(e: Emitter, node: Node) -> None:
    tensor = _identity(node.inputs[0])
    is_kept = any(
        user.kind in _STORING or (user.kind in _GATHERING and user.output.name)
        for user in tensor.users
    )
    is_shared = tensor.node.kind in _FETCHING or is_kept
    for passer, source in _sources(tensor):
        is_shared = is_shared or passer.inputs.count(source) > 1 or bool(_holders(e, source))
    if is_shared:
        name = node.kind.partition("::")[2]
        message = f"`{name}` changes the shape of a tensor that can be reached in another way"
        raise CompileError(message, e.span, help=f"use `{name[:-1]}`, and assign its result")
