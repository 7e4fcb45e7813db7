"""New arrays, and conversions to arrays."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from minijit import types
from minijit.dtypes import FLOAT64, INT64, DType
from minijit.frontend.constructs import displays
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import Array, Operand, code, emit, require
from minijit.sources.numpy.operands import dtype_of, integer, leaves, plain, static, sugar_of
from minijit.sources.numpy.table import apply, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def array_of(e: Emitter, data: Operand, dtype: DType | None = None) -> Array:
    """An operand as an array or a scalar, which is a copy only if it has to be."""
    if isinstance(data, Array):
        return data if dtype is None else data.to(dtype)
    if isinstance(data, tuple | list):
        return _from_items(e, data, dtype)
    if isinstance(data, Value) and isinstance(data.type, types.ListType):
        own = arrays.NUMBER_DTYPES.get(data.type.element)
        # An empty list is of floats, and other conversions check each number.
        require(own is not None and own == (FLOAT64 if dtype is None else dtype))
        tensor = e.op("aten::tensor", data, dtype=code(dtype or FLOAT64))
        return Array.of(e, tensor, arrays.ArrayType(dtype or FLOAT64, 1))
    is_narrowed = dtype is not None and may_not_fit(data, dtype)
    if dtype is not None and is_narrowed and not scalars.is_numpys(e, data):
        data = fitted(e, data, dtype)
    return array_of(e, arrays.from_number(e, data), dtype)


def may_not_fit(number: Operand, dtype: DType) -> bool:
    kind = arrays.kind_of(number)
    require(kind is not types.COMPLEX or dtype.kind in "cb")
    return dtype.kind in "iu" and kind is not types.BOOL and (kind, dtype) != (types.INT, INT64)


def fitted(e: Emitter, number: Operand, dtype: DType) -> Operand:
    """A number as an int, with the check that an integer dtype can hold it."""
    limits = np.iinfo(dtype)
    if isinstance(number, int) and limits.min <= number <= limits.max:
        return number
    whole = number if arrays.kind_of(number) is types.INT else e.op("aten::Int", number)
    bounds = (
        e.op("aten::ge", whole, limits.min),
        e.op("aten::le", whole, min(limits.max, 2**63 - 1)),
    )
    message = f"a Python integer is out of bounds for {dtype}"
    e.require(e.op("aten::__and__", *bounds), message, "builtins.OverflowError")
    return whole


def _from_items(e: Emitter, items: Operand, dtype: DType | None) -> Array:
    if not any(isinstance(each, Array | Value | SugaredValue) for each in leaves(items)):
        try:
            known = np.array(items, dtype)
        except (ValueError, TypeError, OverflowError) as error:
            raise arrays.NotLoweredError from error
        require(known.dtype in arrays.DTYPES)
        tensor = e.constant(known.view(arrays.held(known.dtype)))
        return Array.of(e, tensor, arrays.ArrayType(known.dtype, known.ndim)).move("clone")
    parts = [array_of(e, each, dtype) for each in items]
    common = np.result_type(*(each.dtype for each in parts))
    return emit(e, "stack", [each.to(common).bits for each in parts]).typed(dtype=common)


def sizes_of(shape: Operand) -> list[Operand]:
    return [integer(each) for each in (shape if isinstance(shape, tuple | list) else [shape])]


def _optional_dtype(e: Emitter, dtype: Operand) -> DType | None:
    return None if dtype is None else dtype_of(e, dtype, FLOAT64)


@lowers("asarray asanyarray")
def asarray(e: Emitter, a: Operand, dtype: Operand = None) -> Operand:
    if isinstance(a, Value) and a.type.parts:
        return apply(e, "array", a, dtype)
    found = array_of(e, a, _optional_dtype(e, dtype))
    return found.move("alias") if found.type.is_scalar else found


@lowers("array", or_delegates=True)
def array(e: Emitter, object: Operand, dtype: Operand = None, *, copy: Operand = True) -> Operand:
    found = array_of(e, object, _optional_dtype(e, dtype))
    if static(e, copy, "`copy`") is not True:
        return asarray(e, found)
    return found.move("clone") if found is object else found.typed(is_scalar=False)


@lowers("fromiter")
def fromiter(e: Emitter, iter: Operand, dtype: Operand) -> Operand:
    return apply(e, "array", displays.as_list(e, sugar_of(e, iter, e.span), e.span), dtype)


@lowers("ascontiguousarray")
def ascontiguousarray(e: Emitter, a: Operand, dtype: Operand = None) -> Array:
    found: Array = apply(e, "atleast_1d", array_of(e, a, _optional_dtype(e, dtype)))
    return found.move("contiguous")


@lowers("copy")
def copy(e: Emitter, a: Operand) -> Array:
    return array_of(e, a).move("clone")


@lowers("ndarray.copy")
def copy_method(e: Emitter, a: Operand) -> Operand:
    if not isinstance(a, Array):
        return a
    return a.move("clone", memory_format=arrays.CONTIGUOUS).typed(is_scalar=a.type.is_scalar)


@lowers("astype ndarray.astype")
def astype(e: Emitter, a: Operand, dtype: Operand, *, copy: Operand = True) -> Array:
    require(isinstance(a, Array))
    found: Array = a.to(dtype_of(e, dtype, FLOAT64))
    is_copied = found is a and static(e, copy, "`copy`") and not a.type.is_scalar
    return found.move("clone") if is_copied else found


@lowers("<scalar>")
def scalar(e: Emitter, dtype: DType, value: Operand = 0) -> Array:
    """The call of a scalar type, as in `np.float32(2)`."""
    found = array_of(e, value, dtype_of(e, dtype, FLOAT64))
    return found.typed(is_scalar=not found.ndim)


def _made(
    name: str, e: Emitter, shape: Operand, dtype: Operand = None, order: Operand = "C"
) -> Array:
    chosen, sizes = dtype_of(e, dtype, FLOAT64), sizes_of(shape)
    is_fortran = static(e, order, "`order`") == "F"
    require(is_fortran or order == "C")
    made = emit(e, name, sizes[::-1] if is_fortran else sizes, dtype=code(chosen))
    made = made.typed(dtype=chosen, is_scalar=False)
    return made.move("permute", list(range(made.ndim))[::-1]) if is_fortran else made


def _made_like(
    name: str, e: Emitter, a: Operand, dtype: Operand = None, *, shape: Operand = None
) -> Array:
    model = array_of(e, a)
    chosen = dtype_of(e, dtype, model.dtype)
    if shape is not None:
        return _made(name, e, shape, chosen)
    return model.bits.op(f"{name}_like", dtype=code(chosen)).typed(dtype=chosen, is_scalar=False)


for name in ("zeros", "ones", "empty"):
    lowers("empty ndarray" if name == "empty" else name)(functools.partial(_made, name))
    lowers(f"{name}_like")(functools.partial(_made_like, name))


def _filled(e: Emitter, target: Array, value: Operand) -> Array:
    if not isinstance(value, Array | tuple | list) and target.dtype.kind in "iu":
        is_float = (value.type if isinstance(value, Value) else types.type_of(value)) is types.FLOAT
        value = arrays.from_number(e, value) if is_float else value  # only an int is checked
    target.bits.op("copy_", array_of(e, value, target.dtype).bits)
    return target


@lowers("full")
def full(e: Emitter, shape: Operand, fill_value: Operand, dtype: Operand = None) -> Array:
    chosen = dtype_of(e, dtype, array_of(e, fill_value).dtype)
    return _filled(e, _made("empty", e, shape, chosen), fill_value)


@lowers("full_like")
def full_like(e: Emitter, a: Operand, fill_value: Operand, dtype: Operand = None) -> Array:
    return _filled(e, _made_like("empty", e, a, dtype), fill_value)


@lowers("eye", or_delegates=True)
def eye(e: Emitter, N: Operand, M: Operand = None, *, dtype: Operand = None) -> Array:
    chosen, sizes = dtype_of(e, dtype, FLOAT64), sizes_of([N, N if M is None else M])
    return emit(e, "eye", *sizes, dtype=code(chosen)).typed(dtype=chosen)


@lowers("identity")
def identity(e: Emitter, n: Operand, dtype: Operand = None) -> Array:
    return eye(e, n, dtype=dtype)


def counting(e: Emitter, count: Operand, dtype: DType = INT64) -> Array:
    return emit(e, "arange", count, dtype=code(INT64)).to(dtype)


@lowers("arange", or_delegates=True)
def arange(
    e: Emitter, start: Operand, /, stop: Operand = None, step: Operand = 1, dtype: Operand = None
) -> Array:
    bounds = (0, start, step) if stop is None else (start, stop, step)
    own = np.result_type(INT64, *(array_of(e, each).dtype for each in bounds))
    chosen, (first, last, stride) = dtype_of(e, dtype, own), map(plain, bounds)
    if all(arrays.kind_of(each) is types.INT for each in (first, last, stride)):
        require(chosen.itemsize >= 4)
        count = e.op("aten::__range_length", first, last, stride)
        return counting(e, count).op("mul", stride).op("add", first).to(chosen)

    require(chosen == FLOAT64 and not any(isinstance(each, Array) for each in bounds))
    count = e.op("aten::ceil", e.op("aten::div", e.op("aten::sub", last, first), stride))
    # numpy steps by the difference of the first two elements, which has been rounded.
    stride = e.op("aten::sub", e.op("aten::add", first, stride), first)
    return counting(e, e.op("prim::max", count, 0), FLOAT64).op("mul", stride).op("add", first)


@lowers("linspace", or_delegates=True)
def linspace(
    e: Emitter,
    start: Operand,
    stop: Operand,
    num: Operand = 50,
    endpoint: Operand = True,
    *,
    dtype: Operand = None,
) -> Array:
    chosen, count = dtype_of(e, dtype, FLOAT64), integer(num)
    require(
        chosen.kind == "f" and {*map(arrays.kind_of, (start, stop))} <= {types.INT, types.FLOAT}
    )
    has_end = static(e, endpoint, "`endpoint`")
    gaps = e.op("prim::max", e.op("aten::sub", count, int(has_end)), 1)
    step = e.op("aten::div", e.op("aten::sub", e.op("aten::Float", stop), start), gaps)
    points = counting(e, count, FLOAT64).op("mul", step).op("add", start)
    if has_end:
        points = emit(
            e, "where", counting(e, count).op("eq", gaps), array_of(e, stop, FLOAT64), points
        )
    return points.to(chosen)


def _along(vectors: list[Array], dims: list[int]) -> list[Array]:
    """Each vector along its own dimension, with sizes of 1 in the others."""
    sizes = ([-1 if n == dim else 1 for n in range(len(dims))] for dim in dims)
    return [each.move("reshape", own) for each, own in zip(vectors, sizes)]


def _spread(vectors: list[Array], dims: list[int]) -> list[Array]:
    sizes = [vectors[dims.index(dim)].size for dim in range(len(dims))]
    return [each.move("expand", sizes) for each in _along(vectors, dims)]


@lowers("meshgrid")
def meshgrid(
    e: Emitter, *xi: Operand, indexing: Operand = "xy", sparse: Operand = False
) -> Operand:
    vectors, dims = [array_of(e, each).flat() for each in xi], list(range(len(xi)))
    order, is_sparse = static(e, (indexing, sparse), "this option")
    require(order in ("xy", "ij"))
    dims[:2] = dims[:2][::-1] if order == "xy" else dims[:2]
    return tuple(copy_method(e, each) for each in (_along if is_sparse else _spread)(vectors, dims))


@lowers("ix_")
def ix(e: Emitter, *args: Operand) -> Operand:
    vectors = [array_of(e, each) for each in args]
    require(all(each.ndim == 1 and each.dtype.kind in "iu" for each in vectors))
    return tuple(_along(vectors, list(range(len(args)))))


@lowers("indices")
def indices(e: Emitter, dimensions: Operand, dtype: Operand = None) -> Array:
    require(dtype_of(e, dtype, INT64).kind != "b")
    vectors = [counting(e, each, dtype_of(e, dtype, INT64)) for each in sizes_of(dimensions)]
    return _from_items(e, _spread(vectors, list(range(len(vectors)))), None)


@lowers("fromfunction")
def fromfunction(
    e: Emitter, function: Operand, shape: Operand, *, dtype: Operand = float
) -> Operand:
    require(isinstance(function, SugaredValue))
    grid = indices(e, shape, dtype)
    given = [e.wrap(grid.move("select", 0, n).value) for n in range(grid.ndim - 1)]
    return function.call(e, given, {}, e.span)


def _grid(is_open: bool, e: Emitter, index: Operand) -> Operand:
    parts = index if isinstance(index, tuple) else (index,)
    require(all(isinstance(each, slice) for each in parts))
    vectors = list(map(functools.partial(_points, e), parts))
    common, dims = np.result_type(*(each.dtype for each in vectors)), list(range(len(parts)))
    vectors = [each.to(common) for each in vectors]
    if not isinstance(index, tuple):
        return vectors[0]
    return tuple(_along(vectors, dims)) if is_open else _from_items(e, _spread(vectors, dims), None)


def _points(e: Emitter, bounds: slice) -> Array:
    start, step = 0 if bounds.start is None else bounds.start, bounds.step
    if step is None or arrays.kind_of(step) is not types.COMPLEX:
        return arange(e, start, bounds.stop, 1 if step is None else step)
    return linspace(e, start, bounds.stop, e.op("aten::Int", e.op("prim::abs", step)))


lowers("mgrid")(functools.partial(_grid, False))
lowers("ogrid")(functools.partial(_grid, True))
