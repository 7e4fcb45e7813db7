"""How types relate to one another and to values: unions, subtyping, unification and `type_of`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit import values
from minijit.types.basic import (
    ANY,
    ANY_CLASS,
    ANY_ENUM,
    BOOL,
    COMPLEX,
    DEVICE,
    FLOAT,
    GENERATOR,
    INT,
    NONE,
    NUMBER,
    NUMBERS,
    STR,
    TENSOR,
    Compound,
    Primitive,
    TensorType,
    Type,
    TypeVariable,
)
from minijit.types.containers import (
    DictType,
    FutureType,
    ListType,
    SequenceType,
    SetType,
    TupleType,
)
from minijit.types.declared import ClassType, EnumType

_TUPLES = TupleType | SequenceType
_TYPES_OF_CLASSES: dict[type, Type] = {
    bool: BOOL,
    int: INT,
    float: FLOAT,
    complex: COMPLEX,
    str: STR,
    type(None): NONE,
    np.ndarray: TENSOR,
    values.Device: DEVICE,
}


@dataclass(frozen=True, eq=False, repr=False)
class UnionType(Compound):
    """One of several types, in no order. `Optional[T]` is the union of T and None.

    Make them with `union` and `optional`.
    """

    members: tuple[Type, ...]

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.members

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return union(parts)

    @property
    def _is_optional(self) -> bool:
        return len(self.members) == 2 and NONE in self.members

    @property
    def python(self) -> str:
        if self._is_optional:
            return f"Optional[{without_none(self).python}]"
        return f"Union[{', '.join(each.python for each in self.members)}]"

    def __str__(self) -> str:
        if self._is_optional:
            return f"{without_none(self)}?"
        return f"Union({', '.join(map(str, self.members))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnionType) and set(self.members) == set(other.members)

    def __hash__(self) -> int:
        return hash(frozenset(self.members))


def members(type: Type) -> tuple[Type, ...]:
    return type.members if isinstance(type, UnionType) else (type,)


def union(types: Iterable[Type]) -> Type:
    kept: list[Type] = []
    for each in (member for type in types for member in members(type)):
        if not any(is_subtype(each, held) for held in kept):
            kept = [held for held in kept if not is_subtype(held, each)] + [each]
    return kept[0] if len(kept) == 1 else UnionType(tuple(kept))


def optional(type: Type) -> Type:
    return union((type, NONE))


def without_none(type: Type) -> Type:
    rest = [each for each in members(type) if each is not NONE]
    return union(rest) if rest else type


def erase(type: Type) -> Type:
    """The type with all that is known about its tensors forgotten."""
    if isinstance(type, TensorType):
        return TENSOR
    parts = tuple(map(erase, type.parts))
    # Making a union erases its members again, so each needless one would triple the time.
    return type if all(map(operator.is_, parts, type.parts)) else type.with_parts(parts)


def is_subtype(narrow: Type, wide: Type) -> bool:
    """Whether a value of type `narrow` is also one of type `wide`. All tensor types are alike."""
    if narrow is wide or wide is ANY:
        return True
    if isinstance(narrow, UnionType):
        return all(is_subtype(each, wide) for each in narrow.members)
    match wide:
        case TensorType():
            return isinstance(narrow, TensorType)
        case Primitive():
            return (
                (wide is NUMBER and narrow in NUMBERS)
                or (wide is ANY_ENUM and isinstance(narrow, EnumType))
                or (wide is ANY_CLASS and isinstance(narrow, ClassType))
            )
        case UnionType():
            return any(is_subtype(narrow, each) for each in wide.members)
        case TupleType() if isinstance(narrow, TupleType):
            return (
                len(narrow.elements) == len(wide.elements)
                and wide.fields in (None, narrow.fields)
                and wide.methods_from in (None, narrow.methods_from)
                and all(map(is_subtype, narrow.elements, wide.elements))
            )
        case SequenceType() if isinstance(narrow, TupleType | SequenceType):
            return all(is_subtype(each, wide.element) for each in narrow.parts)
        case FutureType() if isinstance(narrow, FutureType):
            return is_subtype(narrow.element, wide.element)
        case ClassType() if isinstance(narrow, ClassType):
            if wide.is_interface:
                return all(_implements(narrow, wide, name) for name in wide.method_names)
            return narrow.base is not None and is_subtype(narrow.base, wide)
    return type(narrow) is type(wide) and erase(narrow) == erase(wide)


def _implements(type: ClassType, interface: ClassType, name: str) -> bool:
    own, wanted = type.method(name), interface.method(name)
    if own is None or (own.is_compiling and own.declared is None):
        return False
    given, promised = own.schema, wanted.schema
    pairs = zip(promised.arguments[1:], given.arguments[1:])
    return (
        len(given.arguments) == len(promised.arguments)
        and all(is_subtype(passed.type, taken.type) for passed, taken in pairs)
        and is_subtype(given.returns[0].type, promised.returns[0].type)
    )


# One type for several: where branches meet, and for the variables of a schema.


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
    elif isinstance(formal, ListType | SequenceType) and isinstance(actual, _TUPLES):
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


# The types of values at run time.


def type_of(value: Any) -> Type:
    """The type of a script value. An empty container holds tensors, as in TorchScript."""
    if type(value) in _TYPES_OF_CLASSES:
        return _TYPES_OF_CLASSES[type(value)]
    match value:
        case tuple():
            return TupleType(tuple(map(type_of, value)), getattr(value, "_fields", None))
        case list() | set():
            holder = ListType if isinstance(value, list) else SetType
            return holder(union(map(type_of, value)) if value else TENSOR)
        case dict() if value:
            return DictType(union(map(type_of, value)), union(map(type_of, value.values())))
        case dict():
            return DictType(STR, TENSOR)
        case values.Instance():
            return value.type
        case values.Future():
            return FutureType(type_of(value.result))
        case np.random.Generator():
            return GENERATOR
    return ANY


def has_type(value: Any, expected: Type) -> bool:
    """Whether a script value is of a type. An empty container fits any type of its kind."""
    match expected:
        case UnionType():
            return any(has_type(value, each) for each in expected.members)
        case ListType() | SetType() | SequenceType():
            holder = {ListType: list, SetType: set}.get(type(expected), tuple)
            return isinstance(value, holder) and all(has_type(v, expected.element) for v in value)
        case DictType():
            return isinstance(value, dict) and all(
                has_type(key, expected.key) and has_type(item, expected.value)
                for key, item in value.items()
            )
        case TupleType():
            return (
                isinstance(value, tuple)
                and len(value) == len(expected.elements)
                and expected.fields in (None, getattr(value, "_fields", None))
                and all(map(has_type, value, expected.elements))
            )
        case EnumType():
            return isinstance(value, expected.python_class)
    if isinstance(value, list | set | dict | tuple):
        return expected is ANY
    return is_subtype(type_of(value), expected)


def own_type(value: Any, declared: Type) -> Type:
    """Which type a value has, of those that its declaration allows."""
    allowed = [each for each in members(declared) if each is not ANY]
    if len(allowed) > 1 or declared is NUMBER:
        allowed = [each for each in allowed if each is not NUMBER and has_type(value, each)]
    own = allowed[0] if allowed else type_of(value)
    return TupleType(own.parts * len(value)) if isinstance(own, SequenceType) else own
