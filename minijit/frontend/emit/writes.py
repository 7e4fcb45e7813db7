"""What an operator that writes to a value means for the script's variables."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import gives_new_tensors, is_mutable
from minijit.diagnostics import CompileError
from minijit.frontend import global_writes
from minijit.frontend.emit import sharing
from minijit.frontend.emit.origins import Place, origins
from minijit.frontend.sugar.first_class import Variable
from minijit.ir import Block, Node, Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ACTING = ("prim::CallFunction", "prim::CallMethod", "prim::PythonOp", "prim::SetAttr")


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
    if node.operator.reshapes or written[0][0].is_out:
        for (_, value), result in zip(written, node.outputs):
            if isinstance(value.type, types.TensorType):
                _follow_shape(e, node, value, result)


def _follow_shape(e: Emitter, node: Node, old: Value, new: Value) -> None:
    """An ndarray cannot change its shape, so each name for it gets the new one."""
    assert node.operator is not None
    name = node.kind.partition("::")[2]
    often_keeps_it = not node.operator.reshapes or name.startswith("resize")
    subject = f"`{name}`" if node.operator.reshapes else "`out=`"
    message = f"{subject} changes the shape of a tensor that can be reached in another way"
    help = (
        "assign it another tensor"
        if name == "set_"
        else f"use `{name[:-1]}`, and assign its result"
    )

    def check_later_turns() -> None:
        if sharing.is_stored(old):
            raise refusal

    refusal = CompileError(message, e.span, help=help)
    if not sharing.is_shared(e, old):
        _rebind(e, old, new)
        e.unsettled += [check_later_turns] * (not often_keeps_it)
    elif often_keeps_it:
        is_kept = e.op("aten::eq", e.op("aten::size", old), e.op("aten::size", new))
        e.require(is_kept, message, "builtins.RuntimeError")
    elif e.scope.definition.is_lenient:
        e.fail(message)
    else:
        raise refusal


def _rebind(e: Emitter, old: Value, new: Value) -> None:
    for key in sharing.names(e, old):
        e.bind(key, e.wrap(new))


def set_data(e: Emitter, tensor: Value, new: Value) -> None:
    """`tensor.data = new`, after which the two share their memory and the old one is let go.

    For a tensor that others hold, the elements are copied into the old memory instead. That gives
    the same once no view of the old memory is left, and the names of the new one are moved.
    """
    check_writable(e, tensor)
    if not sharing.is_shared(e, tensor):
        _rebind(e, tensor, e.op("aten::alias", new))
        return
    for key in ("aten::size", "prim::dtype"):
        is_same = e.op("aten::eq", e.op(key, tensor), e.op(key, new))
        message = "setting `data` cannot change the shape or dtype of a tensor that others hold"
        e.require(is_same, message, "builtins.RuntimeError")
    if not _has_own_memory(e, new):
        message = "`data` can be set only to a tensor whose memory nothing else has: clone it"
        e.require(e.op("aten::is_set_to", tensor, new), message, "builtins.RuntimeError")
        return
    for view in _views(e, tensor):
        _rebind(e, view, e.op("aten::clone", view))
    _rebind(e, new, e.op("aten::alias", e.op("aten::copy_", tensor, new)))


def _roots(tensor: Value) -> set[Hashable]:
    """Where its memory comes from. Two reads of one attribute count as the same."""
    places = sharing.history(tensor, through_views=True)
    made = [place.value for place, is_origin in places.items() if is_origin]
    return {v.node.attributes["name"] if v.made_by("prim::GetAttr") else v for v in made}


def _has_own_memory(e: Emitter, tensor: Value) -> bool:
    roots, own = _roots(tensor), sharing.identity(tensor)
    others = [value for value, _ in sharing.held_tensors(e) if sharing.identity(value) is not own]
    are_new = all(isinstance(each, Value) and gives_new_tensors(each.node) for each in roots)
    return are_new and not sharing.is_stored(tensor) and not any(roots & _roots(v) for v in others)


def _views(e: Emitter, tensor: Value) -> set[Value]:
    """The variable, if there is one, that views the tensor's memory and has to keep it as it is."""
    roots = _roots(tensor)

    def is_view(value: Value) -> bool:
        is_derived = any(sharing.is_derived(each.value.node) for each in origins(Place(value)))
        return is_derived and not roots.isdisjoint(_roots(value))

    held = {sharing.identity(value) for value, _ in sharing.held_tensors(e) if is_view(value)}
    # The body of each function that is being inlined is a block of its own until it is done.
    variables = [each for each in e.state.variables.values() if isinstance(each, Variable)]
    blocks = {_top(node.block) for node in (e.before, *(each.value.node for each in variables))}
    made = (value for block in blocks for node in block.walk() for value in node.outputs)
    tensors = (value for value in made if isinstance(value.type, types.TensorType))
    if len(held) > 1 or any(is_view(each) and sharing.is_stored(each) for each in tensors):
        message = "setting `data` here would change other views of the tensor's old memory"
        raise CompileError(message, e.span, help="keep a `clone()` of it instead")
    return held


def _top(block: Block) -> Block:
    return _top(block.owner.block) if block.owner else block
