"""The types of values that hold other values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from minijit import values
from minijit.builtin_types import with_own_members
from minijit.types.basic import Compound, Type
from minijit.types.portable import portable_class


@dataclass(frozen=True, repr=False)
class _Holder(Compound):
    """A type with one part."""

    element: Type
    title: ClassVar[str]
    spelling: ClassVar[str]

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.element,)

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return type(self)(*parts)

    @property
    def python(self) -> str:
        return f"{self.title}[{self.element.python}]"

    def __str__(self) -> str:
        return self.spelling.format(self.element)


class ListType(_Holder):
    title, spelling = "List", "{}[]"


class SetType(_Holder):
    title, spelling = "Set", "Set({})"


class SequenceType(_Holder):
    """A tuple of any length."""

    title, spelling = "Tuple", "Sequence({})"

    @property
    def python(self) -> str:
        return f"Tuple[{self.element.python}, ...]"


class FutureType(_Holder):
    title, spelling = "Future", "Future[{}]"


@dataclass(frozen=True, repr=False)
class DictType(Compound):
    key: Type
    value: Type

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.key, self.value)

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return DictType(*parts)

    @property
    def python(self) -> str:
        return f"Dict[{self.key.python}, {self.value.python}]"

    def __str__(self) -> str:
        return f"Dict({self.key}, {self.value})"


@dataclass(frozen=True, repr=False)
class TupleType(Compound):
    """A tuple, or with `fields` a NamedTuple. One with a `name` was declared as a class."""

    elements: tuple[Type, ...]
    fields: tuple[str, ...] | None = None
    name: str = field(default="", compare=False)
    declared_class: type | None = field(default=None, compare=False)
    methods_from: type | None = field(init=False)  # so that classes that act differently differ

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "methods_from", with_own_members(self.declared_class))

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.elements

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return TupleType(parts, self.fields, self.name, self.declared_class)

    @property
    def make(self) -> Callable[[Iterable[Any]], tuple[Any, ...]]:
        """Makes a value of this type from its items."""
        if self.fields is None:
            return tuple
        name = self.name.rpartition(".")[2] or "Result"
        made: Any = self.declared_class or values.named_tuple_class(name, self.fields)
        return made._make  # type: ignore[no-any-return]

    @property
    def python(self) -> str:
        inside = ", ".join(each.python for each in self.elements) or "()"
        return self.name.rpartition(".")[2] or f"Tuple[{inside}]"

    def __str__(self) -> str:
        if self.fields is None:
            return f"({', '.join(map(str, self.elements))})"
        inside = ", ".join(f"{name} : {each}" for name, each in zip(self.fields, self.elements))
        return f"NamedTuple({inside})"

    def __reduce__(self) -> tuple[Any, ...]:
        cls = portable_class(self.declared_class)
        return TupleType, (self.elements, self.fields, self.name, cls)
