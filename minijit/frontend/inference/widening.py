"""Whether a program could tell that a value has been converted to another type.

An int that is passed for a float, or the operand of an `or` that is only tested, may as well be
converted, which keeps the graph's types simple. Where it could be told, the value keeps its type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.inference import guesses
from minijit.frontend.inference.provenance import Place, origins
from minijit.frontend.parsing import syntax
from minijit.ir import Function, Node, Value
from minijit.ir.primitives import kinds
from minijit.matching.conversions import WAS_AN_INT
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_KEEPING_AN_INT = kinds("aten", "add sub mul neg floordiv remainder") | kinds("prim", "abs min max")
_CALLS = ("prim::CallFunction", "prim::CallMethod")
_TAKING_A_BOOL = ("prim::If", "prim::Loop", "aten::__not__", "prim::SetAttr", *_CALLS)
_COMPARING = kinds("aten", "eq ne") | kinds("py", "compare_eq compare_ne compare_le compare_ge")
_SHOWING = ("print", "str", "repr", "format", "isinstance", "type")


def declared_as(e: Emitter, value: Value, declared: Type, what: str) -> Value:
    """The value as an annotation has it. An int is left one, if a float would show."""
    key = guesses.KeepsInt(e.span)
    is_widened = value.type in (types.INT, types.NUMBER) and declared is types.FLOAT
    if not is_widened or e.scope.definition.is_lenient:
        return e.convert(value, declared, what)
    if key in e.learnt:
        return value
    widened = e.convert(value, declared, what)
    learn_if_told(e, widened, key)
    return widened


def learn_if_told(e: Emitter, widened: Value, key: guesses.Flag) -> None:
    def check() -> None:
        if tells_an_int(widened, has_declared_result=True):
            e.learnt.learn(key, True)

    e.defer(check)


def widens_its_result(function: Function) -> bool:
    if not function.is_compiled or function.graph.outputs[0].type is not types.FLOAT:
        return False
    made = origins(Place(function.graph.outputs[0]))
    return any(WAS_AN_INT in each.value.node.attributes for each in made)


def tells_an_int(number: Value, has_declared_result: bool) -> bool:
    """Whether an int in this float's place would show in a tensor's dtype, a text or a result."""

    def keeps_it(node: Node, found: set[Value]) -> bool:
        are_whole = all(each in found or each.type is types.INT for each in node.inputs)
        return node.kind in _KEEPING_AN_INT and are_whole

    for user in _final_users(number, keeps_it):
        is_write = user.operator is not None and user.operator.schema.writes  # keeps the dtype
        gives = {types.erase(each.type) for each in user.outputs if not is_write}
        if user.kind in (*_CALLS, "prim::Print", "py::print", "prim::ListConstruct"):
            return True
        if gives & {types.TENSOR, types.STR} or (_returns(user) and not has_declared_result):
            return True
    return False


def tells_a_truth(truth: Value, has_declared_result: bool) -> bool:
    """Whether more is asked of this bool than a test would ask of any value."""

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
    if user.kind in ("prim::unchecked_cast", "prim::TupleConstruct"):
        return user.outputs
    owner = user.block.owner if user.kind == "prim::Return" else None
    if owner is not None and owner.kind != "prim::Loop":
        return [owner.outputs[position]]
    loop, place = (owner, position - 1) if owner else (user, position - 2)
    if loop.kind != "prim::Loop":
        return None
    return [loop.outputs[place], loop.blocks[0].inputs[place + 1]] if place >= 0 else []
