"""Finding one type for several: where branches meet, and for the variables of a schema."""

from __future__ import annotations

from collections.abc import Mapping

from minijit.types.basic import NONE, NUMBER, NUMBERS, TENSOR, Type, TypeVariable
from minijit.types.containers import ListType, SequenceType, TupleType
from minijit.types.declared import ClassType
from minijit.types.subtyping import (
    UnionType,
    erase,
    is_subtype,
    members,
    optional,
    union,
    without_none,
)


def unify(first: Type, second: Type) -> Type | None:
    """The type of a value that is one or the other, if they agree without a declared Union."""
    if first == second:
        return first
    first, second = erase(first), erase(second)
    for narrow, wide in ((first, second), (second, first)):
        if is_subtype(narrow, wide):
            return wide
    if NONE in members(first) or NONE in members(second):
        if NONE in (first, second):
            return union((first, second))
        inner = unify(without_none(first), without_none(second))
        return inner and optional(inner)
    if first in NUMBERS and second in NUMBERS:
        return NUMBER
    if isinstance(first, TupleType) and isinstance(second, TupleType):
        pairs = [unify(a, b) for a, b in zip(first.elements, second.elements)]
        unified = tuple(each for each in pairs if each is not None)
        if len(first.elements) == len(second.elements) == len(unified):
            are_alike = (first.fields, first.methods_from) == (second.fields, second.methods_from)
            return first.with_parts(unified) if are_alike else TupleType(unified)
    if all(isinstance(each, TupleType | SequenceType) for each in (first, second)):
        held = {*first.parts, *second.parts}
        return SequenceType(held.pop()) if len(held) == 1 else None
    if isinstance(first, ClassType) and first.base is not None:
        return unify(first.base, second)
    return None


def bind(formal: Type, actual: Type, bindings: dict[str, Type]) -> None:
    """Give the variables of `formal` that have no type yet the ones that `actual` has there."""
    if isinstance(formal, TypeVariable):
        bindings.setdefault(formal.name, erase(actual))
    elif isinstance(formal, UnionType):
        if actual is not NONE:
            for member in formal.members:
                bind(member, without_none(actual), bindings)
    elif isinstance(formal, ListType | SequenceType) and isinstance(
        actual, TupleType | SequenceType
    ):
        element: Type | None = actual.parts[0] if actual.parts else TENSOR
        for each in actual.parts:
            element = element and unify(element, each)
        bind(formal.element, element or actual.parts[0], bindings)
    elif type(formal) is type(actual):
        for formal_part, actual_part in zip(formal.parts, actual.parts):
            bind(formal_part, actual_part, bindings)


def substitute(type: Type, bindings: Mapping[str, Type]) -> Type:
    if isinstance(type, TypeVariable):
        return bindings.get(type.name, type)
    if not bindings or not type.parts:
        return type
    return type.with_parts(tuple(substitute(part, bindings) for part in type.parts))
