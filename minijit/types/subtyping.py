"""Which types include which, and unions, which keep only their widest members."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass

from minijit.types.basic import (
    ANY,
    ANY_CLASS,
    ANY_ENUM,
    NONE,
    NUMBER,
    NUMBERS,
    TENSOR,
    Compound,
    Primitive,
    TensorType,
    Type,
)
from minijit.types.containers import FutureType, SequenceType, TupleType
from minijit.types.declared import ClassType, EnumType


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
