"""Alias analysis on a graph that is still being emitted: who else may hold a tensor?

An ndarray cannot change its shape or its memory. So `x.t_()` makes a new one, which is right only
if every holder of the old one is a variable that can be rebound.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import gives_existing_memory, gives_new_tensors
from minijit.frontend.emit.scopes import Key
from minijit.frontend.inference.provenance import Place, stores_an_item, trace
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, Variable
from minijit.frontend.sugar.static import Group, Table
from minijit.ir import Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.ir.primitives import CALLS

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_GATHERING = ("prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct")
_LONGEST_HISTORY = 64  # each reshaping adds to it, so going on would take quadratic time


def identity(value: Value) -> Value:
    """The value that first stood for the same ndarray: `x.add_(1)` is `x`."""
    while _passes_on(value.node):
        value = value.node.inputs[0]
    return value


def _passes_on(node: Node) -> bool:
    operator = node.operator if node.inputs and len(node.outputs) == 1 else None
    is_same = operator and not operator.reshapes and operator.schema.arguments[0].is_written
    return bool(is_same) or node.kind == "prim::unchecked_cast"


def names(e: Emitter, tensor: Value) -> list[Key]:
    """The variables that surely hold it."""
    same = identity(tensor)
    return [
        key
        for key, held in e.state.variables.items()
        if isinstance(held, Variable) and identity(held.value) is same
    ]


def held_tensors(e: Emitter) -> Iterator[tuple[Value, bool]]:
    """Each tensor that a variable has, and whether it is that variable's whole value."""
    for held in list(e.state.variables.values()):
        for value in _values(held):
            if types.TENSOR in types.members(types.erase(value.type)):
                yield value, isinstance(held, Variable)


def _values(held: SugaredValue) -> Iterator[Value]:
    if isinstance(held, Variable | GraphValue):
        yield held.value
    elif isinstance(held, Group | Table):
        for each in held.items if isinstance(held, Group) else held.entries.values():
            yield from _values(each)


def history(tensor: Value, through_views: bool = False) -> dict[Place, bool]:
    """Each place where the tensor, or its memory, may have been, and whether it was made there."""
    found: dict[Place, bool] = {}
    pending = [Place(tensor)]
    while pending:
        for place, is_origin in trace(pending.pop()):
            node = place.value.node
            # `to`, `contiguous` and their kin give the very tensor when there is nothing to do.
            is_view = gives_existing_memory(node) or node.kind == "aten::reshape" or place.path
            goes_on = is_origin and is_derived(node) and (through_views or not is_view)
            if goes_on and place not in found:
                pending.append(Place(node.inputs[0], (), place.calls))
            found[place] = is_origin and not goes_on
    return found


def is_derived(node: Node) -> bool:
    """Whether it is an operator whose results may be its first input, or views of that."""
    takes_tensor = bool(node.inputs) and isinstance(node.inputs[0].type, types.TensorType)
    return takes_tensor and node.operator is not None and not gives_new_tensors(node)


def is_shared(e: Emitter, tensor: Value) -> bool:
    """Whether anything may hold it, apart from the variables that surely do."""
    places = history(tensor)
    if len(places) > _LONGEST_HISTORY:
        return True
    for place, is_origin in places.items():
        node = place.value.node
        is_trusted = node.kind in CALLS and e.dialect.trusts_callees
        is_own = gives_new_tensors(node) or is_derived(node) or is_trusted
        if is_origin and not is_own and place.value.type is not types.NONE:
            return True
    own = identity(tensor)
    for value, is_whole in held_tensors(e):
        is_other = not (is_whole and identity(value) is own)
        if is_other and not places.keys().isdisjoint(history(value)):
            return True
    return is_stored(tensor)


def is_stored(tensor: Value) -> bool:
    """Whether it may have been put in a container or an attribute that is still there."""
    return any(
        bool(place.value.name) if place.path else _is_kept(place.value, set())
        for place in history(tensor)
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


def is_used_after(tensor: Value, node: Node) -> bool:
    """Whether anything after the node still takes it, as in `x, x.t_()`."""
    values = [identity(tensor)]
    for value in values:
        passers = (u for u in value.users if u.kind in _GATHERING or _passes_on(u))
        values += [u.output for u in passers if u is not node and u.output not in values]
    users = {user for value in values for user in value.users}
    outer: Node | None = node
    while outer is not None:
        later = outer
        while later is not outer.block.exit:
            later = later.next
            if any(not users.isdisjoint((n, *(b.exit for b in n.blocks))) for n in later.walk()):
                return True
        outer = outer.block.owner
    return False


def rebind(e: Emitter, old: Value, new: Value) -> None:
    for key in names(e, old):
        e.bind(key, e.wrap(new))


def roots(tensor: Value) -> set[Hashable]:
    """Where its memory comes from. Two reads of one attribute count as the same."""
    places = history(tensor, through_views=True)
    made = [place.value for place, is_origin in places.items() if is_origin]
    return {v.node.attributes["name"] if v.made_by("prim::GetAttr") else v for v in made}


def has_own_memory(e: Emitter, tensor: Value) -> bool:
    """Whether it is new, and neither a view of it nor a container with it is kept."""
    found, own = roots(tensor), identity(tensor)
    others = [value for value, _ in held_tensors(e) if identity(value) is not own]
    are_new = all(isinstance(each, Value) and gives_new_tensors(each.node) for each in found)
    return are_new and not is_stored(tensor) and not any(found & roots(v) for v in others)
