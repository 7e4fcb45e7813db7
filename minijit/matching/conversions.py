"""How a value of one type can stand where another is wanted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from minijit import types
from minijit.builtin_types import with_own_members
from minijit.ir import Builder, Value
from minijit.registry.operator import accepts
from minijit.types import BOOL, COMPLEX, DEVICE, FLOAT, INT, NONE, NUMBER, STR, TENSOR, Type

# What a step costs. Among overloads that fit, the cheapest wins.
RESHAPING, IMPLICIT, READING_A_TENSOR = 10, 100, 1000
# Attributes of the nodes that make a list of a tuple, and a float of what may be an int.
WAS_A_TUPLE, WAS_AN_INT = "_was_a_tuple", "_was_an_int"

_IMPLICIT: dict[tuple[Type, Type], str] = {
    (TENSOR, INT): "aten::IntImplicit",
    (TENSOR, FLOAT): "aten::FloatImplicit",
    (TENSOR, COMPLEX): "aten::ComplexImplicit",
    (TENSOR, NUMBER): "aten::ScalarImplicit",
    (NUMBER, FLOAT): "aten::Float",
    (NUMBER, INT): "aten::Int",
    (NUMBER, COMPLEX): "aten::Complex",
    (NUMBER, BOOL): "aten::ne",
    (INT, FLOAT): "aten::Float",
    (BOOL, FLOAT): "aten::Float",
    (BOOL, INT): "aten::Int",
    (INT, COMPLEX): "aten::Complex",
    (FLOAT, COMPLEX): "aten::Complex",
    (STR, DEVICE): "aten::device",
}
# The kinds of number that would not be the same number as one of these types.
_CHANGED_BY: dict[Type, list[Type]] = {INT: [FLOAT, COMPLEX], BOOL: [INT, FLOAT, COMPLEX]}
_ON_CONSTANTS = {"aten::Float": float, "aten::Int": int}


@dataclass(frozen=True, repr=False)
class ListDisplay(types.ListType):
    """The type of `[a, b]` written in the call itself, whose items can still be converted."""

    items: tuple[Type, ...]


class Conversion(NamedTuple):
    cost: int
    emit: Callable[[Builder, Value], Value]


_AS_IT_IS = Conversion(0, lambda build, value: value)


def operand_type(value: Value) -> Type:
    type = types.erase(value.type)
    display = value.made_by("prim::ListConstruct")
    if display and not value.uses and not value.name:
        return ListDisplay(type.parts[0], tuple(map(operand_type, display.inputs)))
    return type


def plain(type: Type) -> Type:
    return types.ListType(type.element) if isinstance(type, ListDisplay) else type


def is_number_or_tensor(type: Type) -> bool:
    """Whether it is the type of what is a number on one path, and a tensor on another."""
    members = set(types.members(types.erase(type)))
    return TENSOR in members and len(members) > 1 and members <= {TENSOR, *types.NUMBERS}


def find_conversion(
    actual: Type, formal: Type, implicit: bool, only_read: bool = False
) -> Conversion | None:
    """The cheapest way to pass an `actual` for a `formal`, or None.

    `implicit` also allows conversions that change the value. `only_read` is as for `accepts`.
    """
    if accepts(formal, plain(actual), only_read):
        if actual is NONE and isinstance(formal, types.UnionType):
            return Conversion(0, lambda build, value: _typed_none(build, value, formal))
        return _AS_IT_IS
    if implicit and is_number_or_tensor(actual):
        return _number_or_tensor(actual, formal)
    if isinstance(formal, types.UnionType):
        found = [find_conversion(actual, each, implicit, only_read) for each in formal.members]
        return min(filter(None, found), key=lambda each: each.cost, default=None)
    if {type(plain(actual)), type(formal)} == {types.ListType, types.SequenceType}:
        kind = "py::list" if isinstance(formal, types.ListType) else "py::tuple"
        marks: dict[str, Any] = {WAS_A_TUPLE: kind == "py::list"}
        copying = Conversion(
            RESHAPING, lambda build, value: build.node(kind, [value], [formal], **marks).output
        )
        return copying if actual.parts == formal.parts else None
    if isinstance(actual, types.TupleType | ListDisplay):
        return _item_by_item(actual, formal, implicit)
    if implicit and (actual, formal) in _IMPLICIT:
        cost = READING_A_TENSOR if actual == TENSOR else IMPLICIT
        cost += formal is INT and actual is not BOOL  # it may drop a fraction
        cost += 2 * RESHAPING * (actual is NUMBER and formal in (BOOL, COMPLEX))
        return Conversion(cost, lambda build, value: _call(build, value, formal))
    return None


def _item_by_item(
    actual: types.TupleType | ListDisplay, formal: Type, implicit: bool
) -> Conversion | None:
    items = actual.items if isinstance(actual, ListDisplay) else actual.elements
    if isinstance(formal, types.ListType):
        kind, wanted = "prim::ListConstruct", (formal.element,) * len(items)
    elif isinstance(formal, types.TupleType) and isinstance(actual, types.TupleType):
        own, theirs = (with_own_members(each.declared_class) for each in (actual, formal))
        if own and theirs and own is not theirs:
            return None
        kind, wanted = "prim::TupleConstruct", formal.elements
    elif isinstance(formal, types.SequenceType):
        return _item_by_item(actual, types.TupleType((formal.element,) * len(items)), implicit)
    else:
        return None
    steps = [step for pair in zip(items, wanted) if (step := find_conversion(*pair, implicit))]
    if not len(steps) == len(items) == len(wanted):
        return None

    def emit(build: Builder, value: Value) -> Value:
        given = value.node.inputs if isinstance(actual, ListDisplay) else build.tuple_items(value)
        converted = [step.emit(build, item) for step, item in zip(steps, given)]
        node = build.node(kind, converted, [formal])
        if isinstance(actual, types.TupleType) and isinstance(formal, types.ListType):
            node.attributes[WAS_A_TUPLE] = True
        return node.output

    return Conversion(RESHAPING + sum(step.cost for step in steps), emit)


def _number_or_tensor(actual: Type, formal: Type) -> Conversion | None:
    """Convert what may be a number or a tensor. A number raises where only a tensor will do."""
    number = types.union(each for each in types.members(actual) if each in types.NUMBERS)
    sides = [TENSOR, NUMBER if isinstance(number, types.UnionType) else number]
    steps = [find_conversion(each, formal, implicit=True) for each in sides]
    if steps[0] is None:
        return None

    def emit(build: Builder, value: Value) -> Value:
        test = build.node("prim::isinstance", [value], [BOOL], types=[TENSOR])
        choice = build.node("prim::If", test.outputs, [formal])
        for side, step in zip(sides, steps):
            with build.at(block := choice.add_block()):
                if step is None:
                    _raise(build, f"expected a `{formal.python}`, but this is a number")
                converted = step and step.emit(build, build.cast(value, side))
                block.outputs = [converted or build.uninitialized(formal)]
        return choice.output

    return Conversion(IMPLICIT + steps[0].cost, emit)


def _raise(build: Builder, message: str) -> None:
    build.node("prim::RaiseException", map(build.constant, (message, "builtins.TypeError")))


def _check_kind(build: Builder, number: Value, formal: Type) -> None:
    test = build.node("prim::isinstance", [number], [BOOL], types=_CHANGED_BY[formal])
    choice = build.node("prim::If", test.outputs)
    with build.at(choice.add_block()):
        _raise(build, f"expected `{formal.python}`, but this is another kind of number")
    choice.add_block()


def _typed_none(build: Builder, value: Value, formal: Type) -> Value:
    return build.constant(None, formal) if value.is_constant and not value.name else value


def _call(build: Builder, value: Value, formal: Type) -> Value:
    result = _converted(build, value, formal)
    if formal is FLOAT and value.type in types.NUMBERS:
        result.node.attributes[WAS_AN_INT] = True
    return result


def _converted(build: Builder, value: Value, formal: Type) -> Value:
    kind = _IMPLICIT[types.erase(value.type), formal]
    if value.is_constant and value.type is not NUMBER and kind in _ON_CONSTANTS:
        return build.constant(_ON_CONSTANTS[kind](value.constant))
    if value.type is NUMBER and formal in _CHANGED_BY:
        _check_kind(build, value, formal)
    inputs = [value, build.constant(0)] if formal is BOOL else [value]
    return build.node(kind, inputs, [formal]).output
