"""The type of an array in numpy code, and `Array`, which emits operators on one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from minijit import dtypes, types
from minijit.analysis.effects import gives_new_tensors
from minijit.dtypes import BOOL, COMPLEX128, FLOAT64, INT64, DType
from minijit.ir import Value
from minijit.registry.inference import Unknown
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# What a lowering takes and gives: an `Array`, any other `Value` of the graph, a Python constant,
# or a tuple, list or slice of operands.
Operand: TypeAlias = Any
Path: TypeAlias = tuple[int | None, ...]

UINT64: DType = np.dtype(np.uint64)
# Operators take no unsigned integers wider than a byte, so their bits are held as signed ones.
_HELD_AS: dict[DType, DType] = {np.dtype(f"u{size}"): np.dtype(f"i{size}") for size in (2, 4, 8)}
DTYPES = {*dtypes.BY_DTYPE, *_HELD_AS}
NUMBER_DTYPES: dict[Type, DType] = {
    types.BOOL: BOOL,
    types.INT: INT64,
    types.FLOAT: FLOAT64,
    types.COMPLEX: COMPLEX128,
}
CLASSES: dict[Type, type] = {
    each: type(dtype.type().item()) for each, dtype in NUMBER_DTYPES.items()
}
READ_ONLY = "_read_only"  # the attribute of a node whose view numpy would not let be written
CONTIGUOUS = dtypes.MEMORY_FORMATS["contiguous_format"]


class NotLoweredError(Exception):
    """No operators do what this call does. numpy itself may still compute it."""


def require(condition: object) -> None:
    if not condition:
        raise NotLoweredError


def held(dtype: DType) -> DType:
    """The dtype of the tensor that holds an array of `dtype`."""
    return _HELD_AS.get(dtype, dtype)


def code(dtype: DType) -> int:
    return dtypes.to_code(held(dtype))


@dataclass(frozen=True, repr=False)
class ArrayType(Type):
    """An ndarray, or a numpy scalar that is held as a 0-d tensor which nothing writes to.

    It is no `TensorType`, so nothing that follows PyTorch's rules will take it. A finished graph
    has `Tensor` in its place.
    """

    dtype: DType
    ndim: int
    is_scalar: bool = False

    def __str__(self) -> str:
        return f"np.{self.dtype}" if self.is_scalar else f"ndarray[{self.dtype}, {self.ndim}-d]"


def kind_of(number: Operand) -> Type:
    """The type of a number, be it a constant or a value."""
    kind = number.type if isinstance(number, Value) else types.type_of(number)
    require(kind in NUMBER_DTYPES)
    return kind


@dataclass(frozen=True, eq=False)
class Array:
    """A value of an `ArrayType`, with the emitter that adds operators on it."""

    e: Emitter
    value: Value
    type: ArrayType

    @staticmethod
    def of(e: Emitter, tensor: Value, type: ArrayType) -> Array:
        return Array(e, e.cast(tensor, type), type)

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def ndim(self) -> int:
        return self.type.ndim

    @property
    def tensor(self) -> Value:
        cast = self.value.made_by("prim::unchecked_cast")
        is_direct = cast is not None and cast.inputs[0].type == types.TENSOR
        return self.value.node.inputs[0] if is_direct else self.e.cast(self.value, types.TENSOR)

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(self.e.op("aten::size", self.tensor, dim) for dim in range(self.ndim))

    @property
    def size(self) -> Value:
        return self.e.op("aten::numel", self.tensor)

    def typed(self, **changes: Any) -> Array:
        """The same tensor under another type."""
        return Array.of(self.e, self.tensor, replace(self.type, **changes))

    @property
    def bits(self) -> Array:
        return self.typed(dtype=held(self.dtype))

    def op(self, name: str, /, *args: Operand, **kwargs: Operand) -> Array:
        """Emit an operator that computes with the elements."""
        return emit(self.e, name, self, *args, **kwargs)

    def move(self, name: str, /, *args: Operand, **kwargs: Operand) -> Array:
        """Emit an operator that only views or copies the elements, so suits any dtype."""
        source = self.bits.op("clone") if self.type.is_scalar else self.bits
        return source.op(name, *args, **kwargs).typed(dtype=self.dtype, is_scalar=False)

    def read_only(self) -> Array:
        """Note that a new view must not be written."""
        self.tensor.node.attributes[READ_ONLY] = True
        return self

    def flat(self) -> Array:
        """The elements as a vector that is only to be read: it may be a view, or a copy."""
        return self if self.ndim == 1 else self.move("reshape", [self.size])

    def detached(self) -> Array:
        """The elements in memory that nothing else holds, so that no write can change them."""
        if gives_new_tensors(self.tensor.node) and not self.value.name and not self.value.uses:
            return self
        return self.bits.op("clone").typed(**vars(self.type))

    def to(self, dtype: DType) -> Array:
        """The elements cast as `astype` casts them. If that changes nothing, it is not a copy."""
        if dtype == self.dtype:
            return self
        if self.dtype in _HELD_AS:
            return self._unsigned_to(dtype)
        source = self
        if dtype == UINT64 and self.dtype.kind in "fc":
            real = self.to(FLOAT64)
            source = emit(self.e, "where", real.op("ge", 2.0**63), real.op("sub", 2.0**64), real)
        if dtype.kind == "u" and self.dtype.kind in "fc":
            source = source.to(INT64)
        return source.op("to", code(dtype), copy=True).typed(**vars(self.type) | {"dtype": dtype})

    def _unsigned_to(self, dtype: DType) -> Array:
        wide = self.bits.to(INT64)
        if self.dtype != UINT64:
            wide = wide.op("bitwise_and", int(np.iinfo(self.dtype).max))
        elif dtype.kind in "fc":  # each half is exact as a float, so the sum is rounded once
            high, low = wide.op("bitwise_right_shift", 32), wide
            high, low = (each.op("bitwise_and", 2**32 - 1).to(FLOAT64) for each in (high, low))
            wide = high.op("mul", 2.0**32).op("add", low)
        else:
            wide = wide.op("clone")
        return wide.to(dtype).typed(is_scalar=self.type.is_scalar)


def emit(e: Emitter, name: str, /, *args: Operand, **kwargs: Operand) -> Array:
    """Emit an operator that gives one tensor. Its contract tells the dtype and the rank."""
    facts: dict[Value, Any] = {}

    def passed(operand: Operand) -> Value:
        if isinstance(operand, Array):
            require(operand.dtype not in _HELD_AS)
            facts[tensor := operand.tensor] = types.TensorType(
                operand.dtype, (None,) * operand.ndim
            )
            return tensor
        if isinstance(operand, list | tuple):
            items = list(map(passed, operand))
            return e.list_of(items, types.union([each.type for each in items] or [types.INT]))
        return operand if isinstance(operand, Value) else e.constant(operand)

    def fact(value: Value) -> Any:
        if value.made_by("prim::ListConstruct") and len(value.uses) == 1 and not value.name:
            return list(map(fact, value.node.inputs))
        return facts.get(value, value.constant if value.is_constant else Unknown(value.type))

    keywords = {keyword: passed(each) for keyword, each in kwargs.items()}
    result = e.op(name if "::" in name else f"aten::{name}", *map(passed, args), **keywords)
    operator: Any = result.node.operator
    try:
        (found,) = operator.contract.infer(*map(fact, result.node.inputs))
    except (RuntimeError, IndexError) as error:  # it does not take these dtypes or ranks
        raise NotLoweredError from error
    return Array.of(e, result, ArrayType(found.dtype, found.ndim, is_scalar=not found.ndim))


def from_number(e: Emitter, number: Operand) -> Array:
    """A number as the numpy scalar of its own kind."""
    return emit(e, "scalar_tensor", number, dtype=code(NUMBER_DTYPES[kind_of(number)]))


def to_number(array: Array) -> Value:
    """The only element, as Python's number."""
    e, kind = array.e, array.dtype.kind
    if kind == "c":
        single = array.op("reshape", []) if array.ndim else array
        return e.op("aten::ComplexImplicit", single.tensor)
    if kind in "bf":
        return e.op("aten::Bool" if kind == "b" else "aten::Float", array.tensor)
    number = e.op("aten::Int", (array.to(INT64) if kind == "u" else array).tensor)
    if array.dtype == UINT64:
        message = "this uint64 does not fit in a 64-bit int"
        e.require(e.op("aten::ge", number, 0), message, "builtins.OverflowError")
    return number


def erased(type: Type) -> Type:
    """The type with `Tensor` for each `ArrayType` in it."""
    if isinstance(type, ArrayType):
        return types.TENSOR
    return type.with_parts(tuple(map(erased, type.parts))) if has_arrays(type) else type


def has_arrays(type: Type) -> bool:
    return any(isinstance(each, ArrayType) for each in type.walk())


def reader(
    type: Type, is_numpys: Callable[[Path, Type], bool] = lambda *_: False, path: Path = ()
) -> Callable[[Any], Any] | None:
    """A function that makes numpy's value of a script's. None if it is that already.

    `is_numpys` tells that of a kind of number at a path: a position, or None, in each container.
    """
    if isinstance(type, ArrayType):
        if type.dtype in _HELD_AS:
            return lambda tensor: tensor.view(type.dtype)[() if type.is_scalar else ...]
        return (lambda tensor: tensor[()]) if type.is_scalar else None
    if type in NUMBER_DTYPES:
        return NUMBER_DTYPES[type].type if is_numpys(path, type) else None
    if type is types.NUMBER:
        own = {CLASSES[kind]: v.type for kind, v in NUMBER_DTYPES.items() if is_numpys(path, kind)}
        return (lambda v: own[v.__class__](v) if v.__class__ in own else v) if own else None

    is_union, is_tuple = isinstance(type, types.UnionType), isinstance(type, types.TupleType)
    paths = (path if is_union else (*path, n if is_tuple else None) for n in range(len(type.parts)))
    found = [reader(part, is_numpys, each) for part, each in zip(type.parts, paths)]
    if not any(found):
        return None
    reads = [each or (lambda value: value) for each in found]
    if isinstance(type, types.TupleType):
        return lambda items: type.make(read(each) for read, each in zip(reads, items))
    if isinstance(type, types.DictType):
        return lambda table: {key: reads[1](each) for key, each in table.items()}
    if not is_union:
        return lambda items: items.__class__(map(reads[0], items))
    pairs = list(zip(type.parts, reads))
    return lambda value: next(read for part, read in pairs if _is_a(value, part))(value)


def _is_a(value: Any, type: Type) -> bool:
    if isinstance(type, ArrayType) and isinstance(value, np.ndarray):
        return bool(value.dtype == held(type.dtype)) and value.ndim == type.ndim
    return not isinstance(type, ArrayType) and types.has_type(value, erased(type))
