"""Whether it shows that a container of floats has taken in ints.

`[1, 0.5]` is a list of floats, which loops can be compiled for. Where the int would be told from
1.0 (in text, in a result, or by a tensor's dtype) it has to be a list of numbers instead.
"""

from __future__ import annotations

from collections.abc import Iterator

from minijit import types
from minijit.frontend.inference.provenance import Place, origins
from minijit.ir import Node, Value
from minijit.matching.conversions import WAS_AN_INT
from minijit.types import Type

_CALLS = ("prim::CallFunction", "prim::CallMethod", "prim::SetAttr")  # which declare their types
_KEEPING_THE_KIND = (
    *("aten::add", "aten::sub", "aten::mul", "aten::floordiv", "aten::remainder", "aten::neg"),
    *("prim::abs", "prim::min", "prim::max"),
)


def held_type(value: Value) -> Type:
    """The type under which a container first tries to hold a value.

    A number that plain arithmetic makes of ints and floats counts as a float.
    """
    kinds, seen, pending = set[Type](), set[Value](), [value]
    while pending and value.type is types.NUMBER:
        for origin in {each.value for each in origins(Place(pending.pop()))} - seen:
            seen.add(origin)
            if origin.type is types.NUMBER and origin.node.kind in _KEEPING_THE_KIND:
                pending += origin.node.inputs
            else:
                kinds.add(origin.type)
    return types.FLOAT if kinds == {types.INT, types.FLOAT} else value.type


def would_show(container: Value) -> bool:
    """A table that a loop of plain arithmetic fills is left as floats, for the sake of speed."""
    reached = _reached(container)
    users = [(user, value) for value in reached for user in value.users]
    holding = [container.node, *(user for user, value in users if value.type.parts)]
    if not any(WAS_AN_INT in each.node.attributes for node in holding for each in node.inputs):
        return False
    telling = [user for user, value in users if _tells_the_kind(user, value)]
    slow = {loop for user in telling for loop in _loops_around(user)}
    is_in_fast_loop = any(set(_loops_around(node)) - slow for node in holding[1:])
    return bool(telling) and not is_in_fast_loop


def items_would_show(container: Value) -> bool:
    """For a container that is only read here. What is passed on whole has to keep its type."""
    users = [(user, value) for value in _reached(container) for user in value.users]
    is_passed_on = any(user.operator is None for user, value in users if value.type.parts)
    telling = (user for user, value in users if _tells_the_kind(user, value))
    return not is_passed_on and any(user.kind != "prim::Return" for user in telling)


def _reached(start: Value) -> set[Value]:
    """The values that may be the container, its items, or ints that are computed from those."""
    reached, pending = set[Value](), [start]
    while pending:
        value = pending.pop()
        if value not in reached and types.FLOAT in value.type.walk():
            reached.add(value)
            pending += [each for use in value.uses for each in _results(value, *use)]
    return reached


def _results(value: Value, user: Node, position: int) -> list[Value]:
    owner = user.block.owner if user.kind == "prim::Return" else user
    if owner is not None and owner.kind == "prim::Loop":
        carried = position - (2 if owner is user else 1)
        return [owner.outputs[carried], owner.blocks[0].inputs[carried + 1]]
    if owner is not None and owner is not user:
        return owner.outputs[position : position + 1]
    is_passed_on = value.type.parts or user.operator is None or user.kind in _KEEPING_THE_KIND
    return user.outputs if is_passed_on and user.kind not in _CALLS else []


def _tells_the_kind(user: Node, value: Value) -> bool:
    if user.operator is None:
        return user.kind == "prim::Return" and user.block.owner is None
    results = [types.erase(each.type) for each in user.outputs]
    is_operand = value.type is types.FLOAT and not user.operator.schema.writes
    is_text = results == [types.STR] or user.kind in ("prim::Print", "py::print")
    return is_text or (is_operand and types.TENSOR in results)


def _loops_around(node: Node) -> Iterator[Node]:
    owner = node.block.owner
    while owner is not None:
        if owner.kind == "prim::Loop":
            yield owner
        owner = owner.block.owner
