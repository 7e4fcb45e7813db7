"""Sums, extremes, moments and scans."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from numpy.lib.array_utils import normalize_axis_tuple

from minijit.dtypes import BOOL, FLOAT16, FLOAT64, INT64, DType
from minijit.sources.numpy import arrays
from minijit.sources.numpy.arrays import UINT64, Array, Operand, require
from minijit.sources.numpy.library.creation import array_of
from minijit.sources.numpy.operands import dtype_of, static
from minijit.sources.numpy.table import Lowering, apply, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def axes_of(e: Emitter, axis: Operand, ndim: int) -> list[int]:
    """The dimensions that `axis` names. None names all."""
    known = range(ndim) if axis is None else static(e, axis, "`axis`")
    try:
        return list(normalize_axis_tuple(known, ndim))
    except (TypeError, ValueError) as error:
        raise arrays.NotLoweredError from error


def axis_of(e: Emitter, axis: Operand, ndim: int) -> int:
    require(axis is not None and not isinstance(axis, tuple | list))
    return axes_of(e, axis, ndim)[0]


def _reduced(name: str, a: Array, axis: Operand, keepdims: Operand) -> Array:
    axes = axes_of(a.e, axis, a.ndim)
    require(axes and a.dtype != FLOAT16)
    keeps = bool(static(a.e, keepdims, "`keepdims`"))
    if name != "prod":
        return a.op(name, axes, keeps)
    for dim in sorted(axes, reverse=True):
        a = a.op(name, dim, keeps)
    return a


def _total_dtype(a: Array, dtype: Operand) -> DType:
    usual = {"b": INT64, "i": INT64, "u": UINT64}.get(a.dtype.kind, a.dtype)
    chosen = dtype_of(a.e, dtype, usual)
    require(chosen != BOOL)
    return chosen


def _total(
    name: str,
    e: Emitter,
    a: Operand,
    axis: Operand = None,
    dtype: Operand = None,
    *,
    keepdims: Operand = False,
) -> Array:
    array = array_of(e, a)
    chosen = _total_dtype(array, dtype)
    return (
        _reduced(name, array.to(chosen).bits, axis, keepdims)
        .to(arrays.held(chosen))
        .typed(dtype=chosen)
    )


def _scan(name: str, e: Emitter, a: Operand, axis: Operand = None, dtype: Operand = None) -> Array:
    array = array_of(e, a).flat() if axis is None else array_of(e, a)
    chosen, dim = _total_dtype(array, dtype), axis_of(e, 0 if axis is None else axis, array.ndim)
    require(chosen != FLOAT16)
    scanned: Array = array.to(chosen).bits.op(name, dim)
    return scanned.to(arrays.held(chosen)).typed(dtype=chosen)


def _extreme(
    name: str, e: Emitter, a: Operand, axis: Operand = None, *, keepdims: Operand = False
) -> Array:
    array = array_of(e, a)
    require(array.dtype.kind != "c")
    return _reduced(name, array, axis, keepdims)


def _truth(
    name: str, e: Emitter, a: Operand, axis: Operand = None, *, keepdims: Operand = False
) -> Array:
    return _reduced(name, array_of(e, a).to(BOOL), axis, keepdims)


def _position(name: str, e: Emitter, a: Operand, axis: Operand = None) -> Array:
    array = array_of(e, a)
    require(array.ndim and array.dtype.kind in "iuf")
    return array.op(name, None if axis is None else axis_of(e, axis, array.ndim))


def _along_the_first(name: str, e: Emitter, array: Operand, axis: Operand = 0) -> Operand:
    require(array_of(e, array).ndim)
    return apply(e, name, array, axis)


# The functions and methods of each name, with their lowering, operator and ufunc.
_REDUCTIONS: list[tuple[str, Lowering, str, str]] = [
    ("sum", _total, "sum", "add.reduce"),
    ("prod", _total, "prod", "multiply.reduce"),
    ("cumsum", _scan, "cumsum", "add.accumulate"),
    ("cumprod", _scan, "cumprod", "multiply.accumulate"),
    ("max amax", _extreme, "amax", "maximum.reduce"),
    ("min amin", _extreme, "amin", "minimum.reduce"),
    ("any", _truth, "any", "logical_or.reduce"),
    ("all", _truth, "all", "logical_and.reduce"),
    ("argmax", _position, "argmax", ""),
    ("argmin", _position, "argmin", ""),
]
for names, lowering, operator, method in _REDUCTIONS:
    name = names.split()[0]
    lowers(f"{names} ndarray.{name}", or_delegates=True)(functools.partial(lowering, operator))
    lowers(method, or_delegates=True)(functools.partial(_along_the_first, name))


def _inexact(e: Emitter, a: Operand) -> Array:
    array = array_of(e, a)
    return array if array.dtype.kind in "fc" else array.to(FLOAT64)


@lowers("mean ndarray.mean", or_delegates=True)
def mean(e: Emitter, a: Operand, axis: Operand = None, *, keepdims: Operand = False) -> Array:
    return _reduced("mean", _inexact(e, a), axis, keepdims)


@lowers("average", or_delegates=True)
def average(e: Emitter, a: Operand, axis: Operand = None, *, keepdims: Operand = False) -> Array:
    found = mean(e, a, axis, keepdims=keepdims)
    if found.ndim:  # numpy divides by the result's size, to count what was averaged
        e.require(e.op("aten::ne", found.size, 0), "division by zero", "builtins.ZeroDivisionError")
    return found


@lowers("var ndarray.var", or_delegates=True)
def var(
    e: Emitter, a: Operand, axis: Operand = None, *, ddof: Operand = 0, keepdims: Operand = False
) -> Array:
    array = _inexact(e, a)
    require(array.dtype.kind == "f")
    squares = array.op("sub", mean(e, array, axis, keepdims=True)).op("square")
    sizes = [array.shape[dim] for dim in axes_of(e, axis, array.ndim)]
    count = functools.reduce(functools.partial(e.op, "aten::mul"), sizes)
    arrays.kind_of(ddof)
    freedom = e.op("prim::max", e.op("aten::sub", count, ddof), 0)
    return _reduced("sum", squares, axis, keepdims).op("div", freedom)


@lowers("std ndarray.std", or_delegates=True)
def std(
    e: Emitter, a: Operand, axis: Operand = None, *, ddof: Operand = 0, keepdims: Operand = False
) -> Array:
    return var(e, a, axis, ddof=ddof, keepdims=keepdims).op("sqrt")


@lowers("count_nonzero", or_delegates=True)
def count_nonzero(
    e: Emitter, a: Operand, axis: Operand = None, *, keepdims: Operand = False
) -> Array:
    return _reduced("sum", array_of(e, a).to(BOOL), axis, keepdims)


@lowers("ptp", or_delegates=True)
def ptp(e: Emitter, a: Operand, axis: Operand = None) -> Operand:
    return apply(e, "subtract", *(_extreme(name, e, a, axis) for name in ("amax", "amin")))


@lowers("trace ndarray.trace", or_delegates=True)
def trace(e: Emitter, a: Operand, offset: Operand = 0) -> Array:
    return _total("sum", e, apply(e, "diagonal", a, offset), -1)


@lowers("linalg.norm", or_delegates=True)
def norm(
    e: Emitter, x: Operand, ord: Operand = None, axis: Operand = None, keepdims: Operand = False
) -> Array:
    array = _inexact(e, x)
    count = len(axes_of(e, axis, array.ndim))
    require(array.dtype.kind == "f" and (axis is None or count <= 2))
    require(ord is None or (count == 1 and ord in (1, 2)))
    if ord == 1:
        return _reduced("sum", array.op("abs"), axis, keepdims)
    return _reduced("sum", array.op("square"), axis, keepdims).op("sqrt")
