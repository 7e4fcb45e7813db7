"""What every type can do, and the types that have no parts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit import dtypes, limits, pickles
from minijit.diagnostics import CompileError


@pickles.stored
class Type:
    """A type of TorchScript. `str` spells it as graphs do, and `python` as annotations do."""

    __slots__ = ()
    size = 1  # how many types `walk` yields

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


class Compound(Type):
    """A type with parts. They may be shared, but comparing and printing visit them all."""

    def __post_init__(self) -> None:
        size = 1 + sum(part.size for part in self.parts)
        if size > limits.TYPE_SIZE:
            raise CompileError(f"a type would have more than {limits.TYPE_SIZE:,} parts")
        object.__setattr__(self, "size", size)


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
