"""An array's attributes, its views, and joining and splitting."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from minijit import types
from minijit.dtypes import BOOL
from minijit.frontend.builtins import iterables, iterators
from minijit.frontend.constructs import displays
from minijit.frontend.emit import flow
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value
from minijit.sources.numpy import arrays
from minijit.sources.numpy.arrays import Array, ArrayType, Operand, emit, require
from minijit.sources.numpy.library.creation import array_of, sizes_of
from minijit.sources.numpy.library.indexing import read, reversed_view, write
from minijit.sources.numpy.library.reductions import axes_of, axis_of
from minijit.sources.numpy.library.ufuncs import array_or_number, common_dtype
from minijit.sources.numpy.operands import dtype_of, integer, static, sugar_of
from minijit.sources.numpy.table import apply, delegates, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

lowers("shape ndarray.shape")(lambda e, a: array_of(e, a).shape)
lowers("ndim ndarray.ndim")(lambda e, a: array_of(e, a).ndim)
lowers("size ndarray.size")(lambda e, a: array_of(e, a).size)
lowers("ndarray.itemsize")(lambda e, a: a.dtype.itemsize)
lowers("ndarray.nbytes")(lambda e, a: e.op("aten::mul", a.size, a.dtype.itemsize))
lowers("ndarray.dtype")(lambda e, a: a.dtype)
lowers("isscalar")(lambda e, element: array_of(e, element).type.is_scalar)
lowers("iscomplexobj")(lambda e, x: array_of(e, x).dtype.kind == "c")


@lowers("ndarray.__len__")
def length(e: Emitter, a: Operand) -> Value:
    require(isinstance(a, Array) and a.ndim)
    return e.op("aten::len", a.tensor)


@lowers("real ndarray.real")
def real(e: Emitter, val: Operand) -> Operand:
    if not isinstance(val, Array) and arrays.kind_of(val) is not types.BOOL:
        return e.op("py::real", val) if arrays.kind_of(val) is types.COMPLEX else val
    require(isinstance(val, Array))
    return val.op("real").typed(is_scalar=val.type.is_scalar) if val.dtype.kind == "c" else val


@lowers("imag ndarray.imag")
def imag(e: Emitter, val: Operand) -> Operand:
    if not isinstance(val, Array):
        kind = arrays.kind_of(val)
        require(kind in (types.COMPLEX, types.FLOAT))
        return e.op("py::imag", e.op("aten::Complex", val) if kind is types.FLOAT else val)
    found = val.op("imag") if val.dtype.kind == "c" else apply(e, "zeros_like", val)
    return found.typed(is_scalar=val.type.is_scalar)


@lowers("ndarray.view")
def view(e: Emitter, a: Array, dtype: Operand = None) -> Array:
    chosen = dtype_of(e, dtype, a.dtype)
    tensor = e.op("py::view_dtype", a.tensor, arrays.code(chosen))
    return Array.of(e, tensor, ArrayType(chosen, a.ndim, a.type.is_scalar))


@lowers("reshape")
def reshape(e: Emitter, a: Operand, /, shape: Operand) -> Array:
    return array_of(e, a).move("reshape", sizes_of(shape))


lowers("<reshape>")(lambda e, a, shape: a.move("view", sizes_of(shape)))


@lowers("ndarray.reshape")
def reshape_method(e: Emitter, a: Array, *shape: Operand) -> Array:
    return reshape(e, a, shape[0] if len(shape) == 1 else shape)


@lowers("ravel ndarray.ravel")
def ravel(e: Emitter, a: Operand) -> Array:
    return array_of(e, a).move("contiguous").flat()


@lowers("ndarray.flatten")
def flatten(e: Emitter, a: Array) -> Array:
    return a.move("clone", memory_format=arrays.CONTIGUOUS).flat()


@lowers("transpose permute_dims")
def transpose(e: Emitter, a: Operand, axes: Operand = None) -> Array:
    array = array_of(e, a)
    order = axes_of(e, axes, array.ndim)
    permuted = array.move("permute", order[::-1] if axes is None else order)
    return permuted.typed(is_scalar=isinstance(a, Array) and a.type.is_scalar)


@lowers("ndarray.transpose")
def transpose_method(e: Emitter, a: Array, *axes: Operand) -> Array:
    return transpose(e, a, axes[0] if len(axes) == 1 else axes or None)


@lowers("swapaxes ndarray.swapaxes")
def swapaxes(e: Emitter, a: Operand, axis1: Operand, axis2: Operand) -> Array:
    array = array_of(e, a)
    return array.move("transpose", axis_of(e, axis1, array.ndim), axis_of(e, axis2, array.ndim))


@lowers("moveaxis")
def moveaxis(e: Emitter, a: Operand, source: Operand, destination: Operand) -> Array:
    array = array_of(e, a)
    sources, places = (axes_of(e, each, array.ndim) for each in (source, destination))
    require(len(sources) == len(places))
    order = [dim for dim in range(array.ndim) if dim not in sources]
    for place, dim in sorted(zip(places, sources)):
        order.insert(place, dim)
    return array.move("permute", order)


@lowers("expand_dims")
def expand_dims(e: Emitter, a: Operand, axis: Operand) -> Array:
    array = array_of(e, a)
    added = len(axis) if isinstance(axis, tuple | list) else 1
    for dim in sorted(axes_of(e, axis, array.ndim + added)):
        array = array.move("unsqueeze", dim)
    return array


@lowers("squeeze ndarray.squeeze")
def squeeze(e: Emitter, a: Operand, axis: Operand = None) -> Operand:
    array = array_of(e, a)
    if axis is None and array.ndim:  # only running tells the rank
        ranks = [ArrayType(array.dtype, ndim) for ndim in range(array.ndim + 1)]
        return e.cast(e.op("aten::squeeze", array.tensor), types.union(ranks))
    for dim in sorted(axes_of(e, axis, array.ndim), reverse=True):
        is_single = e.op("aten::eq", array.shape[dim], 1)
        e.require(is_single, "only an axis of size 1 can be squeezed", "builtins.ValueError")
        array = array.move("select", dim, 0)
    return array


def _at_least(ndim: int, e: Emitter, a: Operand, /) -> Array:
    array = array_of(e, a)
    return expand_dims(e, array, tuple(range(ndim - array.ndim)))


lowers("atleast_1d")(functools.partial(_at_least, 1))
lowers("atleast_2d")(functools.partial(_at_least, 2))


@lowers("broadcast_to")
def broadcast_to(e: Emitter, array: Operand, shape: Operand) -> Array:
    return array_of(e, array).move("expand", sizes_of(shape)).read_only()


@lowers("flip")
def flip(e: Emitter, m: Operand, axis: Operand = None) -> Array:
    array = array_of(e, m)
    require(array.ndim)
    return functools.reduce(reversed_view, axes_of(e, axis, array.ndim), array)


lowers("ndarray.T")(lambda e, a: transpose(e, a))
lowers("ndarray.mT matrix_transpose")(lambda e, a: swapaxes(e, a, -1, -2))
lowers("flipud")(lambda e, m: flip(e, m, 0))
lowers("fliplr")(lambda e, m: flip(e, m, 1))


@lowers("rot90")
def rot90(e: Emitter, m: Operand, k: Operand = 1) -> Array:
    array = array_of(e, m)
    for _ in range(static(e, integer(k), "`k`") % 4 or 4):
        array = swapaxes(e, flip(e, array, 1), 0, 1)
    return array


@lowers("diagonal ndarray.diagonal")
def diagonal(
    e: Emitter, a: Operand, offset: Operand = 0, axis1: Operand = 0, axis2: Operand = 1
) -> Array:
    array = array_of(e, a)
    dims = axes_of(e, (axis1, axis2), array.ndim)
    return array.move("diagonal", static(e, integer(offset), "the offset"), *dims).read_only()


@lowers("diag")
def diag(e: Emitter, v: Operand, k: Operand = 0) -> Array:
    array = array_of(e, v)
    require(array.ndim in (1, 2))
    if array.ndim == 2:
        return diagonal(e, array, k)
    return array.move("diag_embed", static(e, integer(k), "`k`"))


def _triangle(name: str, e: Emitter, m: Operand, k: Operand = 0) -> Array:
    array = array_of(e, m)
    require(array.ndim >= 2)
    return array.move(name, integer(k))


lowers("tril", or_delegates=True)(functools.partial(_triangle, "tril"))
lowers("triu", or_delegates=True)(functools.partial(_triangle, "triu"))


@lowers("lib.stride_tricks.sliding_window_view")
def sliding_window_view(
    e: Emitter, x: Operand, window_shape: Operand, axis: Operand = None
) -> Array:
    array, sizes = array_of(e, x), sizes_of(window_shape)
    dims = axes_of(e, axis, array.ndim)
    require(sizes and len(dims) == len(sizes))
    for dim, size in zip(dims, sizes):
        array = array.move("unfold", dim, size, 1)
    return array.read_only()


@lowers("ndindex")
def ndindex(e: Emitter, *shape: Operand) -> Operand:
    sizes = sizes_of(shape[0] if len(shape) == 1 else shape)
    require(sizes)
    return iterables.product(e, *(iterables.make_range(e, sugar_of(e, n, e.span)) for n in sizes))


def _in_order(e: Emitter, a: Operand, with_places: bool) -> SugaredValue:
    array = e.wrap(array_of(e, a).value)
    places = ndindex(e, array_of(e, a).shape).iterate(e, e.span)

    def item(turn: Value) -> SugaredValue:
        place = places.item(turn)
        element = array.item(e, place, e.span)
        return displays.tuple_of(e, [place, element]) if with_places else element

    return iterators.Lazy.of(e, "an array's elements", places._replace(item=item))


lowers("<elements>")(lambda e, a: _in_order(e, a, with_places=False))
lowers("ndenumerate")(lambda e, arr: _in_order(e, arr, with_places=True))


@lowers("<flat>")
def write_flat(e: Emitter, a: Array, index: Operand, value: Operand) -> None:
    """`a.flat[index] = value`, for one value: numpy would repeat several."""
    require(not array_of(e, value).ndim)
    write(e, flat := ravel(e, a), index, value)
    is_copy = e.op("aten::__not__", e.op("aten::is_contiguous", a.tensor))
    flow.branch(e, is_copy, lambda: write(e, a, ..., reshape(e, flat, a.shape)), lambda: None)


# Joining and splitting. A list whose length only running tells is left to numpy.


def _parts(e: Emitter, items: Operand) -> list[Array]:
    require(isinstance(items, tuple | list) and items)
    given = [array_of(e, each) for each in items]
    dtype = np.result_type(*(each.dtype for each in given))
    return [each.to(dtype) for each in given]


def _joined(name: str, e: Emitter, parts: list[Array], dim: int) -> Array:
    require(len({each.ndim for each in parts}) == 1)
    return emit(e, name, [each.bits for each in parts], dim).typed(dtype=parts[0].dtype)


@lowers("concatenate", or_delegates=True)
def concatenate(e: Emitter, items: Operand, /, axis: Operand = 0) -> Array:
    require(
        isinstance(items, tuple | list) and all(isinstance(v, Array | list | tuple) for v in items)
    )
    parts = [each.flat() if axis is None else each for each in _parts(e, items)]
    return _joined("cat", e, parts, axis_of(e, axis or 0, parts[0].ndim))


@lowers("stack", or_delegates=True)
def stack(e: Emitter, items: Operand, /, axis: Operand = 0) -> Array:
    parts = _parts(e, items)
    return _joined("stack", e, parts, axis_of(e, axis, parts[0].ndim + 1))


@lowers("hstack", or_delegates=True)
def hstack(e: Emitter, tup: Operand) -> Array:
    parts = [_at_least(1, e, each) for each in _parts(e, tup)]
    return _joined("cat", e, parts, min(parts[0].ndim - 1, 1))


@lowers("vstack", or_delegates=True)
def vstack(e: Emitter, tup: Operand) -> Array:
    return _joined("cat", e, [_at_least(2, e, each) for each in _parts(e, tup)], 0)


def _columns(e: Emitter, parts: list[Array]) -> list[Array]:
    return [each if each.ndim > 1 else transpose(e, _at_least(2, e, each)) for each in parts]


@lowers("column_stack", or_delegates=True)
def column_stack(e: Emitter, tup: Operand) -> Array:
    return _joined("cat", e, _columns(e, _parts(e, tup)), 1)


def _listed(e: Emitter, index: Operand) -> list[Array]:
    """The parts of `np.r_[...]`, in which a number does not widen the arrays."""
    given = index if isinstance(index, tuple) else (index,)
    parts = [apply(e, "mgrid", v) if isinstance(v, slice) else array_or_number(e, v) for v in given]
    dtype = common_dtype(e, *parts)
    return [_at_least(1, e, array_of(e, each, dtype)) for each in parts]


lowers("r_")(lambda e, index: concatenate(e, _listed(e, index)))
lowers("c_")(lambda e, index: _joined("cat", e, _columns(e, _listed(e, index)), -1))


@lowers("append", or_delegates=True)
def append(e: Emitter, arr: Operand, values: Operand, axis: Operand = None) -> Array:
    return concatenate(e, _parts(e, (arr, values)), axis)


@lowers("array_split")
def array_split(e: Emitter, ary: Operand, indices_or_sections: Operand, axis: Operand = 0) -> Value:
    array, is_list = array_of(e, ary), isinstance(indices_or_sections, tuple | list)
    cuts = [sugar_of(e, each, e.span).as_value(e, e.span) for each in sizes_of(indices_or_sections)]
    given = e.list_of(cuts, types.INT) if is_list else cuts[0]
    pieces = e.op("aten::tensor_split", array.tensor, given, axis_of(e, axis, array.ndim))
    return e.cast(pieces, types.ListType(array.type))


@lowers("split")
def split(e: Emitter, ary: Operand, indices_or_sections: Operand, axis: Operand = 0) -> Value:
    if not isinstance(indices_or_sections, tuple | list):
        array = array_of(e, ary)
        size = array.shape[axis_of(e, axis, array.ndim)]
        is_even = e.op("aten::eq", e.op("aten::remainder", size, integer(indices_or_sections)), 0)
        e.require(is_even, "the array cannot be split into equal parts", "builtins.ValueError")
    return array_split(e, ary, indices_or_sections, axis)


lowers("vsplit")(lambda e, ary, cuts: split(e, ary, cuts, -max(array_of(e, ary).ndim, 2)))
lowers("hsplit")(lambda e, ary, cuts: split(e, ary, cuts, int(array_of(e, ary).ndim > 1)))


@lowers("roll", or_delegates=True)
def roll(e: Emitter, a: Operand, shift: Operand, axis: Operand = None) -> Array:
    array, shifts = array_of(e, a), sizes_of(shift)
    dims = axes_of(e, axis, array.ndim)
    require(len(shifts) == len(dims) and (axis is not None or array.ndim == 1))
    return array.move("roll", shifts, dims)


@lowers("repeat ndarray.repeat", or_delegates=True)
def repeat(e: Emitter, a: Operand, repeats: Operand, axis: Operand = None) -> Array:
    array = array_of(e, a).flat() if axis is None else array_of(e, a)
    if isinstance(repeats, Value) and repeats.type is types.FLOAT:  # as `2**n` may be
        repeats = e.op("aten::Int", repeats)
    dim, count, sizes = axis_of(e, axis or 0, array.ndim), integer(repeats), list(array.shape)
    e.require(e.op("aten::ge", count, 0), "`repeats` is negative", "builtins.ValueError")
    spread = array.move("unsqueeze", dim + 1).move(
        "expand", [*sizes[: dim + 1], count, *sizes[dim + 1 :]]
    )
    sizes[dim] = e.op("aten::mul", sizes[dim], count)
    return reshape(e, apply(e, "ndarray.copy", spread), sizes)


@lowers("tile", or_delegates=True)
def tile(e: Emitter, a: Operand, /, reps: Operand) -> Array:
    array, counts = array_of(e, a), sizes_of(reps)
    return array.move("repeat", [1] * (array.ndim - len(counts)) + counts)


@lowers("diff", or_delegates=True)
def diff(e: Emitter, a: Operand, n: Operand = 1, axis: Operand = -1) -> Array:
    array = array_of(e, a)
    require(n in range(8))
    before = [slice(None)] * axis_of(e, axis, array.ndim)
    for _ in range(n):
        pair = (read(e, array, (*before, each)) for each in (slice(1, None), slice(-1)))
        array = apply(e, "not_equal" if array.dtype == BOOL else "subtract", *pair)
    return array


@lowers("pad", or_delegates=True)
def pad(e: Emitter, array: Operand, pad_width: Operand, mode: Operand = "constant") -> Array:
    source = array_of(e, array)
    require(source.ndim and mode == "constant" and type(pad_width) is int and pad_width >= 0)
    return source.move("constant_pad_nd", [pad_width] * 2 * source.ndim)


delegates("block dstack")
