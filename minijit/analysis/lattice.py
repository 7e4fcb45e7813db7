"""What inference knows of a value, in the form that an operator's `infer` takes.

A fact is a `TensorType`, a plain constant, a list or tuple of facts, or an `Unknown`. `NEVER` is
the fact of a value that no run produces.
"""

from __future__ import annotations

import enum
from typing import Any, TypeAlias

import numpy as np

from minijit import types
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type
from minijit.values import Device

Fact: TypeAlias = Any

NEVER: Fact = object()
_PLAIN = (int, float, bool, complex, str, type(None), Device, enum.Enum)
_LONGEST_LIST = 256


def of_type(type: Type) -> Fact:
    if isinstance(type, TensorType):
        return type
    if isinstance(type, types.TupleType):
        return tuple(map(of_type, type.elements))
    return None if type is types.NONE else Unknown(type)


def of_constant(value: Any, type: Type) -> Fact:
    if isinstance(value, _PLAIN):
        return of_type(type) if isinstance(type, types.FunctionType) else value
    if isinstance(value, np.ndarray):
        # A quantised tensor's dtype is left unknown, so that no `infer` or backend takes it up.
        return TensorType(None if value.dtype.names else value.dtype, value.shape)
    if isinstance(value, tuple) and isinstance(type, types.TupleType):
        return tuple(map(of_constant, value, type.elements))
    if isinstance(value, list) and isinstance(type, types.ListType) and len(value) < _LONGEST_LIST:
        return [of_constant(item, type.element) for item in value]
    return Unknown(type)


def is_constant(fact: Fact) -> bool:
    if type(fact) in (list, tuple):
        return all(map(is_constant, fact))
    return type(fact) is not Unknown and isinstance(fact, _PLAIN)


def is_same(first: Fact, second: Fact) -> bool:
    if type(first) is not type(second):
        return False
    if type(first) is Unknown:
        return bool(first.type == second.type)
    if type(first) in (list, tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    # 0.0 equals -0.0, and nan does not equal itself.
    return repr(first) == repr(second) if type(first) in (float, complex) else bool(first == second)


def join(first: Fact, second: Fact, declared: Type) -> Fact:
    """What is known of a value that is one or the other."""
    if first is NEVER or second is NEVER:
        return second if first is NEVER else first
    if first is second or is_same(first, second):
        return first
    kind = type(first)
    if kind is type(second) is TensorType:
        return _join_tensors(first, second)
    if kind is type(second) and kind in (list, tuple) and len(first) == len(second):
        if kind is list and isinstance(declared, types.ListType):
            return [join(a, b, declared.element) for a, b in zip(first, second)]
        if kind is tuple and isinstance(declared, types.TupleType):
            return tuple(map(join, first, second, declared.elements))
    return of_type(join_types(type_of(first, declared), type_of(second, declared), declared))


def join_types(first: Type, second: Type, declared: Type) -> Type:
    if first == second:
        return first
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        return _join_tensors(first, second)
    match first, second:
        case types.ListType(TensorType() as one), types.ListType(TensorType() as other):
            return types.ListType(_join_tensors(one, other))
    return declared


def _join_tensors(first: TensorType, second: TensorType) -> TensorType:
    shape = None
    if first.shape is not None and second.shape is not None and first.ndim == second.ndim:
        shape = tuple(a if a == b else None for a, b in zip(first.shape, second.shape))
    # numpy takes None for float64 when it compares dtypes.
    is_one = first.dtype is not None and second.dtype is not None and first.dtype == second.dtype
    return TensorType(first.dtype if is_one else None, shape)


def type_of(fact: Fact, declared: Type) -> Type:
    """The declared type, made as narrow as the fact allows."""
    kind = type(fact)
    if kind is TensorType:
        return fact  # type: ignore[no-any-return]
    if kind is Unknown:  # a method is called through an interface, and not through a union
        is_interface = isinstance(declared, types.ClassType) and fact.type.parts
        return declared if is_interface else fact.type
    if kind is tuple or kind is list:
        holder = types.TupleType if kind is tuple else types.ListType
        fitting = [each for each in types.members(declared) if isinstance(each, holder)]
        if len(fitting) != 1:
            return declared
        (own,) = fitting
        if isinstance(own, types.TupleType):
            is_whole = len(fact) == len(own.parts)
            return own.with_parts(tuple(map(_item_type, fact, own.parts))) if is_whole else declared
        if fact and own.parts == (types.TENSOR,):
            return types.ListType(common_item(fact, types.TENSOR))
        return own
    if fact is NEVER or isinstance(fact, enum.Enum):
        return declared
    return types.type_of(fact)


def _item_type(fact: Fact, declared: Type) -> Type:
    """Only the tensors in a tuple are refined: it stays the type that its users were given."""
    narrow = type_of(fact, declared)
    return narrow if types.erase(narrow) == declared else declared


def common_item(items: Any, declared: Type) -> Fact:
    """What is known of any one of these."""
    common = NEVER
    for item in items:
        common = join(common, item, declared)
    return of_type(declared) if common is NEVER else common
