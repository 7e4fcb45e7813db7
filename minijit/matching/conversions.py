"""How a value of one type can stand where another is wanted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minijit import types
from minijit.ir import Builder, Value
from minijit.registry.operator import accepts
from minijit.types import BOOL, COMPLEX, DEVICE, FLOAT, INT, NONE, NUMBER, STR, TENSOR, Type

# What a step costs. Among overloads that fit, the cheapest wins.
RESHAPING, IMPLICIT, READING_A_TENSOR = 10, 100, 1000

_IMPLICIT: dict[tuple[Type, Type], str] = {
    (TENSOR, INT): "aten::IntImplicit",
    (TENSOR, FLOAT): "aten::FloatImplicit",
    (TENSOR, COMPLEX): "aten::ComplexImplicit",
    (TENSOR, NUMBER): "aten::ScalarImplicit",
    (NUMBER, FLOAT): "aten::Float",
    (NUMBER, INT): "aten::Int",
    (INT, FLOAT): "aten::Float",
    (BOOL, FLOAT): "aten::Float",
    (BOOL, INT): "aten::Int",
    (INT, COMPLEX): "aten::Complex",
    (FLOAT, COMPLEX): "aten::Complex",
    (STR, DEVICE): "aten::device",
}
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


def find_conversion(
    actual: Type, formal: Type, implicit: bool, only_read: bool = False
) -> Conversion | None:
    """`implicit` allows what the second round does. `only_read` is as for `accepts`."""
    if accepts(formal, plain(actual), only_read):
        if actual is NONE and isinstance(formal, types.UnionType):
            return Conversion(0, lambda build, value: _typed_none(build, value, formal))
        return _AS_IT_IS
    if isinstance(formal, types.UnionType):
        found = [find_conversion(actual, each, implicit, only_read) for each in formal.members]
        return min(filter(None, found), key=lambda each: each.cost, default=None)
    if {type(plain(actual)), type(formal)} == {types.ListType, types.SequenceType}:
        kind = "py::list" if isinstance(formal, types.ListType) else "py::tuple"
        copying = Conversion(
            RESHAPING, lambda build, value: build.node(kind, [value], [formal]).output
        )
        return copying if actual.parts == formal.parts else None
    if isinstance(actual, types.TupleType | ListDisplay):
        return _item_by_item(actual, formal, implicit)
    if implicit and (actual, formal) in _IMPLICIT:
        cost = READING_A_TENSOR if actual == TENSOR else IMPLICIT
        cost += formal is INT and actual is not BOOL  # it may drop a fraction
        return Conversion(cost, lambda build, value: _call(build, value, formal))
    return None


def convert_all(
    actuals: Sequence[Type], formals: Sequence[Type], implicit: bool
) -> list[Conversion] | None:
    found = [find_conversion(actual, formal, implicit) for actual, formal in zip(actuals, formals)]
    steps = [each for each in found if each is not None]
    return steps if len(steps) == len(actuals) == len(formals) else None


def _item_by_item(
    actual: types.TupleType | ListDisplay, formal: Type, implicit: bool
) -> Conversion | None:
    items = actual.items if isinstance(actual, ListDisplay) else actual.elements
    if isinstance(formal, types.ListType):
        kind, wanted = "prim::ListConstruct", (formal.element,) * len(items)
    elif isinstance(formal, types.TupleType) and isinstance(actual, types.TupleType):
        kind, wanted = "prim::TupleConstruct", formal.elements
    elif isinstance(formal, types.SequenceType):
        return _item_by_item(actual, types.TupleType((formal.element,) * len(items)), implicit)
    else:
        return None
    steps = convert_all(items, wanted, implicit)
    if steps is None:
        return None

    def emit(build: Builder, value: Value) -> Value:
        given = value.node.inputs if isinstance(actual, ListDisplay) else build.tuple_items(value)
        converted = [step.emit(build, item) for step, item in zip(steps, given)]
        return build.node(kind, converted, [formal]).output

    return Conversion(RESHAPING + sum(step.cost for step in steps), emit)


def _typed_none(build: Builder, value: Value, formal: Type) -> Value:
    return build.constant(None, formal) if value.is_constant and not value.name else value


def _call(build: Builder, value: Value, formal: Type) -> Value:
    kind = _IMPLICIT[types.erase(value.type), formal]
    if value.is_constant and value.type is not NUMBER and kind in _ON_CONSTANTS:
        return build.constant(_ON_CONSTANTS[kind](value.constant))
    return build.node(kind, [value], [formal]).output
