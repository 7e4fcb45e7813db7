"""Decides when a value may be converted to a wider or simpler type without the program noticing.

An int that is passed for a float, or put in a list of floats, is converted, which keeps the graph's
types simple and its loops fast. But `1` differs from `1.0` in text, in a result and by a tensor's
dtype. So once the body is emitted the uses are followed, and if one would show the difference the
code restarts and keeps the int. An `or` that is only tested becomes a bool in the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.inference import guesses
from minijit.frontend.inference.provenance import Place, origins
from minijit.frontend.parsing import syntax
from minijit.ir import Function, Loop, Node, Value
from minijit.ir.primitives import CALLS, kinds
from minijit.matching.conversions import WAS_AN_INT, is_number_or_tensor
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_KEEPING_AN_INT = kinds("aten", "add sub mul neg floordiv remainder") | kinds("prim", "abs min max")
_TAKING_A_BOOL = ("prim::If", "prim::Loop", "aten::__not__", "prim::SetAttr", *CALLS)
_COMPARING = kinds("aten", "eq ne") | kinds("py", "compare_eq compare_ne compare_le compare_ge")
_SHOWING = ("print", "str", "repr", "format", "isinstance", "type")


def declared_as(e: Emitter, value: Value, declared: Type, what: str) -> Value:
    """Convert a value to its annotated type, but leave an int as it is if a float would show."""
    key = guesses.KeepsInt(e.span)
    is_widened = value.type in (types.INT, types.NUMBER) and declared is types.FLOAT
    if not is_widened or not e.dialect.keeps_eager_types:
        return e.convert(value, declared, what)
    if key in e.learnt:
        return value
    widened = e.convert(value, declared, what)
    keep_int_if_shown(e, widened, key)
    return widened


def keep_int_if_shown(e: Emitter, widened: Value, key: guesses.Flag) -> None:
    """Once the body is emitted, restart with `key` set if the int behind `widened` would show."""

    def check() -> None:
        if int_would_show(widened, has_declared_result=True):
            e.learnt.learn(key, True)

    e.defer(check)


def widens_its_result(function: Function) -> bool:
    """Whether a function may return an int that it has converted to a float."""
    if not function.is_compiled or function.graph.outputs[0].type is not types.FLOAT:
        return False
    made = origins(Place(function.graph.outputs[0]))
    return any(WAS_AN_INT in each.value.node.attributes for each in made)


def int_would_show(number: Value, has_declared_result: bool) -> bool:
    """Whether an int in this float's place would show in a tensor's dtype, a text or a result."""

    def keeps_it(node: Node, found: set[Value]) -> bool:
        are_whole = all(each in found or each.type is types.INT for each in node.inputs)
        return node.kind in _KEEPING_AN_INT and are_whole

    for user in _final_users(number, keeps_it):
        is_write = user.operator is not None and user.operator.schema.writes  # keeps the dtype
        gives = {types.erase(each.type) for each in user.outputs if not is_write}
        if user.kind in (*CALLS, "prim::Print", "py::print", "prim::ListConstruct"):
            return True
        if gives & {types.TENSOR, types.STR} or (_returns(user) and not has_declared_result):
            return True
    return False


def is_more_than_tested(truth: Value, has_declared_result: bool) -> bool:
    """Whether a bool that stands for an operand of `or` is used for more than its truth."""

    def is_a_flag(user: Node) -> bool:
        arguments = user.operator.schema.arguments if user.operator else ()
        is_taken = any(a.type is types.BOOL and v is truth for a, v in zip(arguments, user.inputs))
        return is_taken and not all(each.type in types.NUMBERS for each in user.inputs)

    return not all(
        has_declared_result if _returns(user) else user.kind in _TAKING_A_BOOL or is_a_flag(user)
        for user in _final_users(truth, lambda node, found: False)
    )


def is_compared(items: Value) -> bool:
    """Whether a list, or one that holds it, is an operand of a comparison."""
    users = _final_users(items, lambda node, found: node.kind == "prim::ListConstruct")
    return any(user.kind in _COMPARING for user in users)


def shows_its_type(function: syntax.Function, name: str) -> bool:
    """Whether a parameter is printed, has its class tested, or is itself an undeclared result."""

    def shown_by(node: syntax.Syntax) -> list[syntax.Syntax | None]:
        match node:
            case syntax.Field():
                return [node.value]
            case syntax.Jump() if function.returns is None:
                return [node.value]
            case syntax.Call() if getattr(node.callee, "name", "") in _SHOWING:
                return [*node.args]
        return []

    shown = (each for node in syntax.walk(function.body) for each in shown_by(node))
    return any(isinstance(each, syntax.Name) and each.name == name for each in shown)


def _returns(user: Node) -> bool:
    return user.kind == "prim::Return" and user.block.owner is None


def _final_users(value: Value, keeps: Callable[[Node, set[Value]], bool]) -> Iterator[Node]:
    """The users of a value, followed through branches, loops and the nodes that `keeps` it."""
    pending, found = [value], {value}
    for each in pending:
        for user, position in each.uses:
            onward = user.outputs if keeps(user, found) else _passed_on(user, position)
            if onward is None:
                yield user
            pending += [value for value in onward or () if value not in found]
            found.update(onward or ())


def _passed_on(user: Node, position: int) -> list[Value] | None:
    """The values that a node only hands one of its inputs on to. None if it does more with it."""
    if user.kind in ("prim::unchecked_cast", "prim::TupleConstruct"):
        return user.outputs
    owner = user.block.owner if user.kind == "prim::Return" else None
    if owner is not None and owner.kind != "prim::Loop":
        return [owner.outputs[position]]
    if owner is None and user.kind != "prim::Loop":
        return None
    loop = Loop(owner or user)
    # The carried values are the last inputs, both of the loop and of its body's exit.
    from_end = len(user.inputs) - position
    is_carried = from_end <= len(loop.parameters)
    return [loop.node.outputs[-from_end], loop.parameters[-from_end]] if is_carried else []


def unify(first: Type, second: Type) -> Type | None:
    """The type of a variable that is one or the other. Numbers and tensors keep their kinds."""
    if found := types.unify(first, second):
        return found
    members = [*types.members(first), *types.members(second)]
    if not is_number_or_tensor(types.without_none(types.union(members))):
        return None
    numbers = {each for each in members if each in types.NUMBERS}
    return types.erase(types.union([*members, *[types.NUMBER] * (len(numbers) > 1)]))


def held_type(value: Value) -> Type:
    """The type under which a container first tries to hold a value.

    A number that plain arithmetic makes of ints and floats counts as a float.
    """
    kinds, seen, pending = set[Type](), set[Value](), [value]
    while pending and value.type is types.NUMBER:
        for origin in {each.value for each in origins(Place(pending.pop()))} - seen:
            seen.add(origin)
            if origin.type is types.NUMBER and origin.node.kind in _KEEPING_AN_INT:
                pending += origin.node.inputs
            else:
                kinds.add(origin.type)
    return types.FLOAT if kinds == {types.INT, types.FLOAT} else value.type


def ints_would_show(container: Value, is_lenient: bool) -> bool:
    """Whether the ints in a container of floats would show, so that it has to hold numbers.

    If `is_lenient`, one that a loop of plain arithmetic fills is left as floats, for speed.
    """
    reached = _reached(container)
    users = [(user, value) for value in reached for user in value.users]
    holding = [container.node, *(user for user, value in users if value.type.parts)]
    if not any(WAS_AN_INT in each.node.attributes for node in holding for each in node.inputs):
        return False
    showing = [user for user, value in users if _shows_the_kind(user, value)]
    if not is_lenient:
        results = (each.type for user, _ in users for each in user.outputs)
        return bool(showing) or types.TENSOR in results
    slow = {loop for user in showing for loop in _loops_around(user)}
    is_in_fast_loop = any(_loops_around(node) - slow for node in holding[1:])
    return bool(showing) and not is_in_fast_loop


def items_would_show(container: Value) -> bool:
    """The same for a global list. One that is passed on whole has to keep its type."""
    users = [(user, value) for value in _reached(container) for user in value.users]
    is_passed_on = any(user.operator is None for user, value in users if value.type.parts)
    showing = (user for user, value in users if _shows_the_kind(user, value))
    return not is_passed_on and any(user.kind != "prim::Return" for user in showing)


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
    if (passed := _passed_on(user, position)) is not None:
        return passed
    is_passed_on = value.type.parts or user.operator is None or user.kind in _KEEPING_AN_INT
    declares_its_types = user.kind in (*CALLS, "prim::SetAttr")
    return user.outputs if is_passed_on and not declares_its_types else []


def _shows_the_kind(user: Node, value: Value) -> bool:
    if user.operator is None:
        return _returns(user)
    results = [types.erase(each.type) for each in user.outputs]
    is_operand = value.type is types.FLOAT and not user.operator.schema.writes
    is_text = results == [types.STR] or user.kind in ("prim::Print", "py::print")
    return is_text or (is_operand and types.TENSOR in results)


def _loops_around(node: Node) -> set[Node]:
    return {owner for owner in node.owners() if owner.kind == "prim::Loop"}
