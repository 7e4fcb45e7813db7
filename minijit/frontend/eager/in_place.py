"""Emits what has to follow a write that changes a tensor's shape or memory.

An ndarray cannot change either. So `x.t_()` makes a new one, which is right only if every holder of
the old one is a variable that can be rebound. The alias analysis at the end of this file finds the
holders, in a graph that is still being emitted.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import gives_existing_memory, gives_new_tensors
from minijit.diagnostics import CompileError
from minijit.frontend.eager import global_writes
from minijit.frontend.emit import conditions, flow
from minijit.frontend.inference import guesses
from minijit.frontend.inference.provenance import Place, origins, stores_an_item, trace
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, Variable
from minijit.frontend.sugar.static import StaticDict, StaticTuple
from minijit.ir import Block, Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.ir.primitives import CALLS

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_GATHERING = ("prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct")
_LONGEST_HISTORY = 64  # each reshaping adds to it, so going on would take quadratic time


def check_writable(e: Emitter, value: Value) -> None:
    # In an archive, a write to a tensor constant lasts: `archive.reading.semantics` sees to that.
    is_state = e.dialect.has_torchscript_semantics and isinstance(value.type, types.TensorType)
    if value in e.notes.global_copies and not is_state:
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
        if _is_stored(old) or _is_used_after(old, node):
            e.learnt.learn(key, True)

    def require(comparison: str, measure: str) -> None:
        with e.at(node):
            before = e.op(measure, old)
        holds = e.op(comparison, e.op(measure, new), before)
        e.require(holds, message, "builtins.RuntimeError")

    if key not in e.learnt and not _is_shared(e, old):
        if often_keeps_it and not _has_own_memory(e, old):  # its views would not follow it
            require("aten::le" if node.operator.reshapes else "aten::eq", "aten::numel")
        rebind(e, old, new)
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
    if not _is_shared(e, tensor):
        rebind(e, tensor, e.op("aten::alias", new))
        return
    for key in ("aten::size", "prim::dtype"):
        is_same = e.op("aten::eq", e.op(key, tensor), e.op(key, new))
        message = "setting `data` cannot change the shape or dtype of a tensor that others hold"
        e.require(is_same, message, "builtins.RuntimeError")
    if not _has_own_memory(e, new):
        message = "`data` can be set only to a tensor whose memory nothing else has: clone it"
        e.require(e.op("aten::is_set_to", tensor, new), message, "builtins.RuntimeError")
        return
    _check_other_attributes(e, tensor)
    for view in _views(e, tensor):
        rebind(e, view, e.op("aten::clone", view))
    rebind(e, new, e.op("aten::alias", e.op("aten::copy_", tensor, new)))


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
    roots = _memory_sources(tensor)

    def is_view(value: Value) -> bool:
        is_derived = any(_is_derived(each.value.node) for each in origins(Place(value)))
        return is_derived and not roots.isdisjoint(_memory_sources(value))

    held = {_identity(value) for value, _ in _held_tensors(e) if is_view(value)}
    # The body of each function that is being inlined is a block of its own until it is done.
    variables = [each for each in e.state.variables.values() if isinstance(each, Variable)]
    blocks = {_top(node.block) for node in (e.before, *(each.value.node for each in variables))}
    made = (value for block in blocks for node in block.walk() for value in node.outputs)
    tensors = (value for value in made if isinstance(value.type, types.TensorType))
    if len(held) > 1 or any(is_view(each) and _is_stored(each) for each in tensors):
        message = "setting `data` here would change other views of the tensor's old memory"
        raise CompileError(message, e.span, help="keep a `clone()` of it instead")
    return held


def _top(block: Block) -> Block:
    return _top(block.owner.block) if block.owner else block


# Alias analysis.


def _identity(value: Value) -> Value:
    """The value that first stood for the same ndarray: `x.add_(1)` is `x`."""
    while _passes_on(value.node):
        value = value.node.inputs[0]
    return value


def _passes_on(node: Node) -> bool:
    operator = node.operator if node.inputs and len(node.outputs) == 1 else None
    is_same = operator and not operator.reshapes and operator.schema.arguments[0].is_written
    return bool(is_same) or node.kind == "prim::unchecked_cast"


def rebind(e: Emitter, old: Value, new: Value) -> None:
    """Give `new` to each variable that surely holds `old`."""
    same = _identity(old)
    for key, held in list(e.state.variables.items()):
        if isinstance(held, Variable) and _identity(held.value) is same:
            e.bind(key, e.wrap(new))


def _held_tensors(e: Emitter) -> Iterator[tuple[Value, bool]]:
    """Each tensor that a variable has, and whether it is that variable's whole value."""
    for held in list(e.state.variables.values()):
        for value in _values(held):
            if types.TENSOR in types.members(types.erase(value.type)):
                yield value, isinstance(held, Variable)


def _values(held: SugaredValue) -> Iterator[Value]:
    if isinstance(held, Variable | GraphValue):
        yield held.value
    elif isinstance(held, StaticTuple | StaticDict):
        for each in held.items if isinstance(held, StaticTuple) else held.entries.values():
            yield from _values(each)


def _history(tensor: Value, through_views: bool = False) -> dict[Place, bool]:
    """Each place where the tensor, or its memory, may have been, and whether it was made there."""
    found: dict[Place, bool] = {}
    pending = [Place(tensor)]
    while pending:
        for place, is_origin in trace(pending.pop()):
            node = place.value.node
            # `to`, `contiguous` and their kin give the very tensor when there is nothing to do.
            is_view = gives_existing_memory(node) or node.kind == "aten::reshape" or place.path
            goes_on = is_origin and _is_derived(node) and (through_views or not is_view)
            if goes_on and place not in found:
                pending.append(Place(node.inputs[0], (), place.calls))
            found[place] = is_origin and not goes_on
    return found


def _is_derived(node: Node) -> bool:
    """Whether it is an operator whose results may be its first input, or views of that."""
    takes_tensor = bool(node.inputs) and isinstance(node.inputs[0].type, types.TensorType)
    return takes_tensor and node.operator is not None and not gives_new_tensors(node)


def _is_shared(e: Emitter, tensor: Value) -> bool:
    """Whether anything may hold it, apart from the variables that surely do."""
    places = _history(tensor)
    if len(places) > _LONGEST_HISTORY:
        return True
    for place, is_origin in places.items():
        node = place.value.node
        is_trusted = node.kind in CALLS and e.dialect.trusts_callees
        is_own = gives_new_tensors(node) or _is_derived(node) or is_trusted
        if is_origin and not is_own and place.value.type is not types.NONE:
            return True
    own = _identity(tensor)
    for value, is_whole in _held_tensors(e):
        is_other = not (is_whole and _identity(value) is own)
        if is_other and not places.keys().isdisjoint(_history(value)):
            return True
    return _is_stored(tensor)


def _is_stored(tensor: Value) -> bool:
    """Whether it may have been put in a container or an attribute that is still there."""
    return any(
        bool(place.value.name) if place.path else _is_kept(place.value, set())
        for place in _history(tensor)
    )


def _is_kept(value: Value, seen: set[Value]) -> bool:
    if value in seen:
        return False
    seen.add(value)
    for user, position in value.uses:
        if user.kind == "prim::SetAttr" or (position > 0 and stores_an_item(user)):
            return True
        if user.kind in _GATHERING and (user.output.name or _is_kept(user.output, seen)):
            return True
        if not position and _passes_on(user) and _is_kept(user.output, seen):
            return True
        if (function := callee(user)) and function.is_compiled:
            pairs = zip(call_arguments(user), function.graph.inputs)
            if any(given is value and _is_kept(parameter, seen) for given, parameter in pairs):
                return True
    return False


def _is_used_after(tensor: Value, node: Node) -> bool:
    """Whether anything after the node still takes it, as in `x, x.t_()`."""
    values = [_identity(tensor)]
    for value in values:
        passers = (u for u in value.users if u.kind in _GATHERING or _passes_on(u))
        values += [u.output for u in passers if u is not node and u.output not in values]
    users = {user for value in values for user in value.users}
    for outer in (node, *node.owners()):
        later = outer
        while later is not outer.block.exit:
            later = later.next
            if any(not users.isdisjoint((n, *(b.exit for b in n.blocks))) for n in later.walk()):
                return True
    return False


def _memory_sources(tensor: Value) -> set[Hashable]:
    """Where its memory comes from. Two reads of one attribute count as the same."""
    places = _history(tensor, through_views=True)
    made = [place.value for place, is_origin in places.items() if is_origin]
    return {v.node.attributes["name"] if v.made_by("prim::GetAttr") else v for v in made}


def _has_own_memory(e: Emitter, tensor: Value) -> bool:
    """Whether it is new, and neither a view of it nor a container with it is kept."""
    found, own = _memory_sources(tensor), _identity(tensor)
    others = [value for value, _ in _held_tensors(e) if _identity(value) is not own]
    are_new = all(isinstance(each, Value) and gives_new_tensors(each.node) for each in found)
    return (
        are_new and not _is_stored(tensor) and not any(found & _memory_sources(v) for v in others)
    )
