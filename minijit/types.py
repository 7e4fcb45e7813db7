"""The types of script values, and how they relate.

`str(type)` is the spelling of graphs and schemas (`int[]`), and `type.python` that of source and
error messages (`List[int]`). Types are immutable and compare by value, except for classes and
enums, of which each is only itself.
"""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from minijit import dtypes, values


class Type:
    __slots__ = ()

    @property
    def python(self) -> str:
        return str(self)

    @property
    def parts(self) -> tuple[Type, ...]:
        """The types directly inside this one."""
        return ()

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return self

    def walk(self) -> Iterator[Type]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def __repr__(self) -> str:
        return f"<type {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Primitive(Type):
    """A type without parts. There is one object of each, so `is` compares them."""

    name: str
    python_name: str = ""

    @property
    def python(self) -> str:
        return self.python_name or self.name

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _primitive, (self.name,)


INT = Primitive("int")
FLOAT = Primitive("float")
BOOL = Primitive("bool")
COMPLEX = Primitive("complex")
NUMBER = Primitive("Scalar", "number")  # any of the four above
STR = Primitive("str")
NONE = Primitive("NoneType", "None")
ANY = Primitive("Any")
DEVICE = Primitive("Device")
GENERATOR = Primitive("Generator")
EXCEPTION = Primitive("Exception")
ANY_ENUM = Primitive("AnyEnumType")
ANY_CLASS = Primitive("AnyClassType")
NUMBERS = (BOOL, INT, FLOAT, COMPLEX, NUMBER)
PRIMITIVES = {
    each.name: each
    for each in (*NUMBERS, STR, NONE, ANY, DEVICE, GENERATOR, EXCEPTION, ANY_ENUM, ANY_CLASS)
}


def _primitive(name: str) -> Primitive:
    return PRIMITIVES[name]


@dataclass(frozen=True, repr=False)
class TensorType(Type):
    """A tensor, with whatever is known of it. None stands for an unknown dtype, rank or size."""

    dtype: Any = None
    shape: tuple[int | None, ...] | None = None
    details: str = ""  # strides, device and so on, kept from graph text only to print them again

    def __post_init__(self) -> None:
        if self.dtype is not None:
            object.__setattr__(self, "dtype", np.dtype(self.dtype))
        if self.shape is not None:
            object.__setattr__(self, "shape", tuple(self.shape))

    def __eq__(self, other: object) -> bool:
        # numpy takes None for float64 when it compares dtypes.
        if not isinstance(other, TensorType) or (self.dtype is None) != (other.dtype is None):
            return False
        return (self.dtype, self.shape, self.details) == (other.dtype, other.shape, other.details)

    @property
    def ndim(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def python(self) -> str:
        return "Tensor"

    def __str__(self) -> str:
        if self.dtype is None or self.shape is None:
            return "Tensor"
        sizes = ["*" if size is None else str(size) for size in self.shape]
        inside = ", ".join([*sizes, self.details] if self.details else sizes)
        return f"{dtypes.BY_DTYPE[self.dtype].title}({inside})"


TENSOR = TensorType()


@dataclass(frozen=True, repr=False)
class _Holder(Type):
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
class DictType(Type):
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
class TupleType(Type):
    """A tuple, or with `fields` a NamedTuple. One with a `name` was declared as a class."""

    elements: tuple[Type, ...]
    fields: tuple[str, ...] | None = None
    name: str = field(default="", compare=False)
    declared_class: type | None = field(default=None, compare=False)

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
        return TupleType, (self.elements, self.fields, self.name, _portable(self.declared_class))


@dataclass(frozen=True, eq=False, repr=False)
class UnionType(Type):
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


@dataclass(frozen=True, repr=False)
class TypeVariable(Type):
    """The `t` in the schema `aten::append(t[] self, t el)`."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class OpaqueType(Type):
    """A type that a text names but does not define. No value has it."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class FunctionType(Type):
    """The type of the constant that names a callee: an `ir.Function`, or None in graph text."""

    function: Any = None

    def __str__(self) -> str:
        return "Function"


class EnumType(Type):
    """An enum. Its values are the members of `python_class`."""

    def __init__(self, name: str, python_class: type[enum.Enum], value_type: Type) -> None:
        self.name, self.python_class, self.value_type = name, python_class, value_type

    @property
    def python(self) -> str:
        return self.name.rpartition(".")[2]

    def __str__(self) -> str:
        return f"Enum<{self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if _portable(self.python_class):
            return EnumType, (self.name, self.python_class, self.value_type)
        members = {member.name: member.value for member in self.python_class}
        return declare_enum, (self.name, members, self.value_type)


def declare_enum(name: str, members: Mapping[str, Any], value_type: Type) -> EnumType:
    """An enum that no Python class stands behind."""
    made = values.enum_class(name.rpartition(".")[2], tuple(members.items()))
    return EnumType(name, made, value_type)


class ClassType(Type):
    """A script class or module. Its values are `values.Instance`s.

    `define(name)` gives the `ir.Function` of a method, or None. It is asked once for each name,
    so that only the methods in use are ever compiled.
    """

    def __init__(self, name: str, define: Callable[[str], Any] | None = None) -> None:
        self.name = name
        self.define = define
        self.attributes: dict[str, Type] = {}
        self.constants: dict[str, Any] = {}
        self.methods: dict[str, Any] = {}
        self.python_class: type | None = None  # what instances become outside a script
        self.base: ClassType | None = None
        self.subclasses: list[ClassType] = []
        self.declare_subclass: Callable[[type], ClassType] | None = None  # for a Python subclass
        self.expects_subclasses = False  # the text that defines it has some, not yet declared
        self.is_sealed = False  # code relies on its having no subclasses, so it can get none
        self.is_module = False
        self.is_interface = False  # any class with its methods will do
        self.method_names: list[str] = []  # what is listed, saved and pickled, compiled or not
        self.origin: Any = None  # the code of the archive that it was loaded from
        # Of a module: which attributes are weights, and which methods run around a call to it.
        self.parameters: list[str] = []
        self.buffers: list[str] = []
        self.pre_hooks: list[str] = []
        self.hooks: list[str] = []

    @property
    def is_final(self) -> bool:
        """Whether every value of this type has exactly these methods."""
        watched = self.python_class if self.declare_subclass else None
        may_grow = self.expects_subclasses or bool(watched and watched.__subclasses__())
        self.is_sealed = self.is_sealed or not (self.subclasses or self.is_interface or may_grow)
        return self.is_sealed

    def method(self, name: str) -> Any:
        if name not in self.methods and self.define is not None:
            function = self.define(name)
            if function is not None:
                self.methods.setdefault(name, function)
        return self.methods.get(name)

    @property
    def python(self) -> str:
        return self.name.rpartition(".")[2]

    def __str__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        if self.origin is not None:  # its text travels with it
            return {**self.__dict__, "methods": {}}
        for name in self.method_names:
            self.method(name).compile()
        compiled = {name: each for name, each in self.methods.items() if each.is_compiled}
        portable = _portable(self.python_class)
        return {
            **self.__dict__,
            "define": None,
            "declare_subclass": None,
            "methods": compiled,
            "python_class": portable,
        }


def _portable(python_class: type | None) -> type | None:
    """The class, if pickle could find it again by its name, and without PyTorch."""
    if python_class is None or python_class.__module__.partition(".")[0] == "torch":
        return None
    found: Any = sys.modules.get(python_class.__module__)
    for step in python_class.__qualname__.split("."):
        found = getattr(found, step, None)
    return python_class if found is python_class else None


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
    return type.with_parts(tuple(map(erase, type.parts))) if type.parts else type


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
            return (
                first.with_parts(unified) if first.fields == second.fields else TupleType(unified)
            )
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
    return is_subtype(type_of(value), expected)
