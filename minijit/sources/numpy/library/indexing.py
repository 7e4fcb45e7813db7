"""Reading and writing by a subscript, and the functions that write to an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from minijit import types
from minijit.diagnostics import CompileError
from minijit.dtypes import BOOL, INT64, DType
from minijit.ir import Value
from minijit.sources.numpy import arrays
from minijit.sources.numpy.arrays import Array, Operand, require
from minijit.sources.numpy.library.creation import array_of, fitted, may_not_fit
from minijit.sources.numpy.operands import integer, operand_of, plain, static
from minijit.sources.numpy.table import apply, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


class _Place(NamedTuple):
    """What a subscript names: a view, and for `aten::index` the arrays that pick from it."""

    view: Array
    picks: list[Array | None]
    is_element: bool


def _part(e: Emitter, part: Operand) -> Operand:
    """One part of a subscript as None, `...`, a slice, an int, or an array of int64 or bools."""
    if part is None or part is ... or isinstance(part, slice):
        return part
    is_of_ints = isinstance(part, Value) and part.type == types.ListType(types.INT)
    if is_of_ints or isinstance(part, list | tuple):
        part = array_of(e, part, INT64 if is_of_ints or not part else None)
    if not isinstance(part, Array) or part.type.is_scalar:
        return integer(part)
    require(part.dtype.kind in "iu" or (part.dtype == BOOL and part.ndim))
    return part if part.dtype == BOOL else part.to(INT64)


def _dims_taken(part: Operand) -> int:
    if isinstance(part, Array) and part.dtype == BOOL:
        return part.ndim
    return 0 if part is None or part is ... else 1


def _place(e: Emitter, a: Array, index: Operand) -> _Place:
    require(isinstance(a, Array))
    parts = [_part(e, each) for each in (index if isinstance(index, tuple) else [index])]
    spare, dots = a.ndim - sum(map(_dims_taken, parts)), sum(each is ... for each in parts)
    if spare < 0 or dots > 1:
        raise CompileError(f"this subscript has too many indices for `{a.type}`", e.span)

    view, dim, picked = a, 0, dict[int, Array]()
    for part in parts:
        if part is ...:
            dim += spare
        elif isinstance(part, Array):
            picked[dim] = part
            dim += _dims_taken(part)
        elif part is None or isinstance(part, slice):
            view = view.move("unsqueeze", dim) if part is None else _sliced(view, dim, part)
            dim += 1
        else:
            view = view.move("select", dim, part)
    if not picked:
        return _Place(view, [], is_element=not view.ndim and not dots)

    # Beside an array an int picks too. If the picking parts are apart, their dimensions go first.
    places = [n for n, each in enumerate(parts) if isinstance(each, Array | Value | int)]
    if places[-1] - places[0] < len(places):
        return _Place(view, [*[None] * min(picked), *picked.values()], is_element=not dots)
    first = [dim + n for dim, each in picked.items() for n in range(_dims_taken(each))]
    order = first + [dim for dim in range(view.ndim) if dim not in first]
    return _Place(view.move("permute", order), [*picked.values()], is_element=False)


def _sliced(a: Array, dim: int, part: slice) -> Array:
    e = a.e
    start, stop = (None if each is None else integer(each) for each in (part.start, part.stop))
    step = 1 if part.step is None else integer(part.step)

    def forwards() -> Array:
        return a.move("slice", dim, start, stop, step)

    def backwards() -> Array:
        # Element `i` is element `-1 - i` of the reversed view.
        bounds = (None if each is None else _minus(e, -1, each) for each in (start, stop))
        return reversed_view(a, dim).move("slice", dim, *bounds, _minus(e, 0, step))

    if not isinstance(step, Value):
        return forwards() if step >= 0 else backwards()
    is_back = e.op("aten::lt", step, 0)
    chosen = e.choose(is_back, lambda: e.wrap(backwards().value), lambda: e.wrap(forwards().value))
    found: Array = operand_of(e, chosen)
    return found


def _minus(e: Emitter, a: int, b: Operand) -> Operand:
    return e.op("aten::sub", a, b) if isinstance(b, Value) else a - b


def reversed_view(a: Array, dim: int) -> Array:
    return a.move("py::reversed_view", dim)


@lowers("ndarray.__getitem__")
def read(e: Emitter, a: Array, index: Operand) -> Array:
    view, picks, is_element = _place(e, a, index)
    found = view.move("index", picks) if picks else view.move("alias") if view is a else view
    return found.typed(is_scalar=is_element and not found.ndim)


def _to_store(e: Emitter, value: Operand, dtype: DType, checks_scalars: bool = True) -> Array:
    """What is assigned to elements of a dtype. It is read before any of them is written."""
    is_scalar = value.type.is_scalar if isinstance(value, Array) else not _is_list(value)
    if is_scalar and checks_scalars and dtype.kind == "i":
        # numpy checks the range of any scalar that it stores as a signed integer.
        is_safe = isinstance(value, Array) and np.can_cast(value.dtype, dtype)
        if not is_safe and may_not_fit(number := plain(value), dtype):
            return arrays.from_number(e, fitted(e, number, dtype)).to(dtype)
    found = array_of(e, value, dtype)
    return found if is_scalar else found.detached()


def _is_list(value: Operand) -> bool:
    return isinstance(value, tuple | list) or (isinstance(value, Value) and bool(value.type.parts))


@lowers("ndarray.__setitem__")
def write(e: Emitter, a: Array, index: Operand, value: Operand) -> None:
    view, picks, is_element = _place(e, a, index)
    require(not a.type.is_scalar)
    new = _to_store(e, value, a.dtype, checks_scalars=not picks)
    if picks:
        view.bits.op("index_put_", picks, new.bits)
    else:
        require(not (is_element and new.ndim))
        view.bits.op("copy_", new.bits)


@lowers("<out>")
def write_out(
    e: Emitter, out: Operand, result: Operand, may_cast: bool, where: Operand = True
) -> Array:
    """Put a function's result into its `out`."""
    target: Array = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if not (isinstance(target, Array) and isinstance(result, Array)) or target.type.is_scalar:
        raise CompileError("numpy code supports `out` only for one array", e.span)
    fits = np.can_cast(result.dtype, target.dtype, "same_kind" if may_cast else "no")
    if not fits or result.ndim > target.ndim or (result.ndim < target.ndim and not may_cast):
        raise CompileError(f"a result of `{result.type}` cannot be put in `{target.type}`", e.span)
    new = result.to(target.dtype)
    target.bits.op("copy_", (new if where is True else apply(e, "where", where, new, target)).bits)
    return target


@lowers("ndarray.fill")
def fill(e: Emitter, a: Array, value: Operand) -> None:
    require(not array_of(e, value).ndim)
    write(e, a, ..., value)


@lowers("copyto")
def copyto(e: Emitter, dst: Operand, src: Operand, *, where: Operand = True) -> None:
    require(isinstance(dst, Array))
    is_narrowed = not isinstance(src, Array) and dst.dtype.kind in "iu"
    require(not is_narrowed or arrays.kind_of(src) is types.INT)
    write_out(e, dst, array_of(e, src, dst.dtype if is_narrowed else None).detached(), True, where)


@lowers("fill_diagonal")
def fill_diagonal(e: Emitter, a: Operand, val: Operand) -> None:
    require(isinstance(a, Array) and a.ndim == 2)
    fill(e, a.move("diagonal"), val)


@lowers("ndarray.sort")
def sort(e: Emitter, a: Array, axis: Operand = -1, kind: Operand = None) -> None:
    require(axis is not None)
    write(e, a, ..., apply(e, "sort", a, axis, kind))


@lowers("add.at")
def add_at(e: Emitter, a: Operand, indices: Operand, b: Operand) -> None:
    view, picks, _ = _place(e, a, indices)
    added = array_of(e, b)
    require(
        picks and (np.can_cast(added.dtype, a.dtype) or a.dtype.kind == added.dtype.kind == "i")
    )
    view.bits.op("index_put_", picks, added.to(a.dtype).detached().bits, True)


@lowers("take ndarray.take", or_delegates=True)
def take(e: Emitter, a: Operand, indices: Operand, axis: Operand = None) -> Array:
    source = array_of(e, a).flat() if axis is None else array_of(e, a)
    dim = normalize_axis_index(static(e, axis or 0, "`axis`"), source.ndim)
    positions = array_of(e, indices)
    require(positions.dtype.kind == "i")
    return read(e, source, (*[slice(None)] * dim, positions.typed(is_scalar=False)))


@lowers("nonzero ndarray.nonzero", or_delegates=True)
def nonzero(e: Emitter, a: Operand) -> Operand:
    array = array_of(e, a)
    require(array.ndim)
    found = array.to(BOOL).op("nonzero")
    return tuple(found.move("select", 1, dim) for dim in range(array.ndim))


lowers("flatnonzero")(lambda e, a: nonzero(e, array_of(e, a).flat())[0])


@lowers("ndarray.item")
def item(e: Emitter, a: Array) -> Value:
    return arrays.to_number(a)


@lowers("ndarray.tolist")
def tolist(e: Emitter, a: Array) -> Value:
    if not a.ndim:
        return arrays.to_number(a)
    require(a.dtype != arrays.UINT64)
    position = "ifbc".index(a.dtype.kind.replace("u", "i"))  # as `prim::tolist` counts them
    type: types.Type = (types.INT, types.FLOAT, types.BOOL, types.COMPLEX)[position]
    inputs = [a.to(arrays.NUMBER_DTYPES[type]).tensor, e.constant(a.ndim), e.constant(position)]
    for _ in range(a.ndim):
        type = types.ListType(type)
    return e.node("prim::tolist", inputs, [type]).output
