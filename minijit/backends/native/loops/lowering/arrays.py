"""Reads an ndarray's struct, and declines unless it has the form that the kernel is for."""

from __future__ import annotations

from collections.abc import Sequence

from minijit import types
from minijit.backends.native.llvm import layout
from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.arithmetic import absolute
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, apply, constant
from minijit.backends.native.loops.form.statements import word
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.frame import Frame
from minijit.backends.native.loops.lowering.heap import dtype_object
from minijit.backends.native.loops.lowering.values import (
    OVERLAPPING,
    Memory,
    Order,
    UnsupportedError,
    dense_strides,
    row_major,
)
from minijit.backends.native.loops.signature import ArrayForm, Packing
from minijit.dtypes import BOOL, INT32, INT64, DType


def unbox_argument(frame: Frame, array: Expr, form: ArrayForm, may_overlap: bool) -> Memory:
    position, rank = len(frame.inputs), len(form.sizes)
    _check_type(frame, array, form.dtype, rank)
    sizes: list[Expr] = []
    for dim, fixed in enumerate(form.sizes):
        size = frame.let(_size(array, dim), early=True)
        known = frame.decisions.equal.get((position, dim), fixed)
        if known is None:
            frame.input_sizes[size] = position, dim
        elif isinstance(known, int):
            known = constant(known)
        else:
            known = (sizes if known[0] == position else frame.inputs[known[0]].sizes)[known[1]]
        sizes.append(size if known is None else known)
        frame.check(size.equals(sizes[-1]))
    strides = list(dense_strides(sizes, form.order))
    moving = [dim for dim in form.order if sizes[dim] is not ONE]
    if form.packing is Packing.DENSE and form.order == row_major(rank):
        frame.check(_is_contiguous(array))
        moving = []
    for dim in moving:
        stride = _stride(frame, array, dim, form.dtype)
        if form.packing is Packing.DENSE or (form.packing is Packing.ROWS and dim == moving[-1]):
            frame.check(stride.equals(strides[dim]) | (sizes[dim] <= 1))
        else:
            strides[dim] = frame.let(stride, early=True)
    if form.packing is not Packing.DENSE:
        _check_order(frame, sizes, strides, form.order)
    if may_overlap and form.dtype.kind == "c":  # they may share half an element
        raise UnsupportedError("complex arguments overlap, and one may be written")
    data = frame.let(word(array, layout.ARRAY_DATA), early=True)
    origins = frozenset([position, OVERLAPPING] if may_overlap else [position])
    memory = Memory(form.dtype, tuple(sizes), tuple(strides), form.order, data, array, origins)
    frame.inputs.append(memory)
    return memory


def unbox_item(context: Context, array: Expr, type: types.TensorType, any_order: bool) -> Memory:
    """An array from a list. `any_order` says that no result's layout follows its own."""
    assert type.dtype is not None and type.shape is not None
    frame, order = context.frame, row_major(len(type.shape))
    _check_type(frame, array, type.dtype, len(order))
    sizes = tuple(frame.let(_size(array, dim)) for dim in order)
    sizes = tuple(
        size if fixed is None else frame.same_size(size, constant(fixed))
        for size, fixed in zip(sizes, type.shape)
    )
    strides = dense_strides(sizes, order)
    if not context.speculate(_is_contiguous(array)):
        given = (frame.let(_stride(frame, array, dim, type.dtype)) for dim in order)
        strides = tuple(ZERO if size is ONE else each for size, each in zip(sizes, given))
        if not any_order:
            _check_order(frame, sizes, strides, order)
    data = frame.let(word(array, layout.ARRAY_DATA))
    return Memory(type.dtype, sizes, strides, order, data, array, frozenset(["listed"]))


def _check_type(frame: Frame, array: Expr, dtype: DType, rank: int) -> None:
    frame.check(frame.call("minijit.is_array", array, dtype_object(dtype), rank, gives=BOOL))


def _check_order(
    frame: Frame, sizes: Sequence[Expr], strides: Sequence[Expr], order: Order
) -> None:
    """Results are laid out in this order, which decides whether a `reshape` of one is a view."""
    is_expanded = [stride.equals(0) for stride in strides]
    for place, outer in enumerate(order):
        if place != outer:  # an expanded dimension keeps its place
            frame.check(~is_expanded[outer] | (sizes[outer] <= 1))
        for inner in order[place + 1 :]:
            is_free = is_expanded[outer] | (sizes[outer] <= 1) | (sizes[inner] <= 1)
            long, short = absolute(strides[outer]), absolute(strides[inner])
            frame.check(is_free | (long >= short if outer < inner else long > short))


def _size(array: Expr, dim: int) -> Expr:
    return word(word(array, layout.ARRAY_SHAPE), dim * WORD)


def _stride(frame: Frame, array: Expr, dim: int, dtype: DType) -> Expr:
    in_bytes = word(word(array, layout.ARRAY_STRIDES), dim * WORD)
    if dtype.kind == "c":  # it is aligned as its parts are
        frame.check((in_bytes & (dtype.itemsize - 1)).equals(0))
    return apply("shift_right", in_bytes, dtype.itemsize.bit_length() - 1)


def _is_contiguous(array: Expr) -> Expr:
    return (word(array, layout.ARRAY_FLAGS, INT32).to(INT64) & layout.C_CONTIGUOUS).differs(0)
