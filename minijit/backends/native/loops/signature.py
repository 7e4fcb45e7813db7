"""What a kernel is specialised on: the types of its arguments, and how their memory is laid out.

Sizes are not, with two exceptions. A size of 1 is, because it broadcasts. So is a last dimension
of up to four, as in points, boxes and colours, because loops should not run along that.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minijit import types
from minijit.backends.native.loops.form.scheduling import SHORT
from minijit.backends.native.loops.lowering import tables
from minijit.backends.native.loops.lowering.lists import can_cross, can_hold
from minijit.backends.native.loops.lowering.values import (
    DTYPES,
    SCALAR_DTYPES,
    Opaque,
    Order,
    order_with,
    row_major,
)
from minijit.dtypes import Array, DType
from minijit.ir import Graph


class Packing(enum.Enum):
    DENSE = enum.auto()  # no gaps, with the dimensions in some order
    ROWS = enum.auto()  # the innermost dimension has no gaps
    ANY = enum.auto()


@dataclass(frozen=True)
class ArrayForm:
    dtype: DType
    sizes: tuple[int | None, ...]
    order: Order
    packing: Packing


@dataclass(frozen=True)
class UndefinedForm:
    """A None in place of a value that no path has defined yet, such as a loop's early result."""

    type: types.Type


# A tuple of forms stands for a tuple, a type for None, a number, a string, a list or a dict.
Form: TypeAlias = "ArrayForm | UndefinedForm | types.Type | Opaque | tuple[Form, ...]"


class Signature(NamedTuple):
    forms: tuple[Form, ...]
    overlaps: bool = False  # some of the arrays may share memory
    caution: int = 0  # see `Context.speculate`
    is_metered: bool = False  # see `Kernel.credit`


class MismatchError(Exception):
    """An argument is not what the graph says, or is an array that only numpy can read."""


def declared_form(type: types.Type, takes_lists: bool) -> Form | None:
    """The most usual form of a value of this type, or None if the type leaves too much open."""
    if isinstance(type, types.TensorType):
        if type.dtype is not None and type.dtype not in DTYPES:
            return Opaque(f"a {type.dtype} tensor")
        if type.dtype is None or type.shape is None:
            return None
        return ArrayForm(type.dtype, type.shape, row_major(len(type.shape)), Packing.DENSE)
    if isinstance(type, types.TupleType) and type.fields is None:
        forms = [declared_form(each, takes_lists) for each in type.elements]
        return None if None in forms else tuple(each for each in forms if each is not None)
    if type is types.NUMBER or isinstance(type, types.UnionType):
        return None
    if type in SCALAR_DTYPES or type is types.NONE:
        return type
    if takes_lists and (
        type is types.STR
        or (isinstance(type, types.ListType) and can_hold(type) and can_cross(type))
    ):
        return type
    return Opaque(f"a `{type.python}` from outside the region")


def declared_signature(graph: Graph, takes_lists: bool) -> Signature | None:
    forms = declared_form(types.TupleType(tuple(v.type for v in graph.inputs)), takes_lists)
    return Signature(forms) if isinstance(forms, tuple) else None


def is_checked(type: types.Type, takes_lists: bool) -> bool:
    """Whether a kernel makes sure that an argument has this type."""
    if isinstance(type, types.TupleType) and type.fields is None:
        return all(is_checked(each, takes_lists) for each in type.elements)
    return not isinstance(declared_form(type, takes_lists), Opaque | None)


def form_of(
    value: Any, type: types.Type, takes_lists: bool, is_stretch: bool, fixes_short: bool
) -> Form:
    """A stretch of a loop must take all that the region had made before it."""
    if is_stretch and value is None and not types.has_type(None, type):
        return UndefinedForm(type)
    if type is types.NUMBER or isinstance(type, types.UnionType):
        members = types.NUMBERS[:3] if type is types.NUMBER else types.members(type)
        fitting = [each for each in members if types.has_type(value, each)]
        if len(fitting) != 1 or fitting[0] is types.NUMBER:
            raise MismatchError
        type = fitting[0]
    if is_stretch and tables.list_types(type):
        return type
    if isinstance(type, types.TensorType) and (type.dtype is None or type.dtype in DTYPES):
        return _array_form(value, type, fixes_short)
    if isinstance(type, types.TupleType) and type.fields is None:
        if not isinstance(value, tuple) or len(value) != len(type.elements):
            raise MismatchError
        options = takes_lists, is_stretch, fixes_short
        return tuple(form_of(*pair, *options) for pair in zip(value, type.elements))
    form = declared_form(type, takes_lists)
    if form is None or (type in SCALAR_DTYPES and value.__class__.__name__ != str(type)):
        raise MismatchError
    return form


def _array_form(array: Any, declared: types.TensorType, fixes_short: bool) -> ArrayForm:
    if type(array) is not np.ndarray or array.dtype not in DTYPES or not array.flags.aligned:
        raise MismatchError
    if declared.ndim not in (None, array.ndim):
        raise MismatchError
    if declared.dtype is not None and declared.dtype != array.dtype:
        raise MismatchError
    sizes = [1 if size == 1 else None for size in array.shape]
    if fixes_short and array.ndim > 1 and 1 <= array.shape[-1] <= SHORT:
        sizes[-1] = array.shape[-1]
    for dim, size in enumerate(declared.shape or ()):
        sizes[dim] = sizes[dim] if size is None else size
    return ArrayForm(array.dtype, tuple(sizes), *_arrangement(array, sizes))


def _arrangement(array: Array, sizes: Sequence[int | None]) -> tuple[Order, Packing]:
    if array.flags.c_contiguous:
        return row_major(array.ndim), Packing.DENSE
    moving = [dim for dim in range(array.ndim) if array.shape[dim] > 1 and array.strides[dim]]
    order = order_with(sorted(moving, key=lambda dim: -abs(array.strides[dim])), array.ndim)
    if array.transpose(order).flags.c_contiguous:
        return order, Packing.DENSE
    innermost = [dim for dim in order if sizes[dim] != 1][-1]
    return order, Packing.ROWS if array.strides[innermost] == array.itemsize else Packing.ANY


def any_overlap(values: Sequence[Any]) -> bool:
    arrays = _arrays_in(values)
    return any(np.may_share_memory(a, b) for n, a in enumerate(arrays) for b in arrays[:n])


def _arrays_in(value: Any) -> list[Array]:
    if isinstance(value, tuple):
        return [array for each in value for array in _arrays_in(each)]
    return [value] if isinstance(value, np.ndarray) else []
