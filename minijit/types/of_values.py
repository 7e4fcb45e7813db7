"""The types of values at run time."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import values
from minijit.types.basic import (
    ANY,
    BOOL,
    COMPLEX,
    DEVICE,
    FLOAT,
    GENERATOR,
    INT,
    NONE,
    NUMBER,
    STR,
    TENSOR,
    Type,
)
from minijit.types.containers import (
    DictType,
    FutureType,
    ListType,
    SequenceType,
    SetType,
    TupleType,
)
from minijit.types.declared import EnumType
from minijit.types.subtyping import UnionType, is_subtype, members, union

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
