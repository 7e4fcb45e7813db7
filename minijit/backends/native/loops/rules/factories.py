"""New tensors, copies and conversions, and the writes that fill a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit import dtypes
from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, constant, select
from minijit.backends.native.loops.lowering import heap, lists
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import (
    NUMBER_DTYPES,
    Items,
    List,
    Tensor,
    UnsupportedError,
    dense_strides,
    row_major,
)
from minijit.backends.native.loops.rules.numbers import to_int
from minijit.backends.native.loops.rules.pointwise import fill_value as as_filler
from minijit.backends.native.loops.rules.views import picked
from minijit.dtypes import COMPLEX128, FLOAT64, INT64, DType
from minijit.operators.layouts import CONTIGUOUS, PRESERVE


def _dtype(code: int | None, default: DType) -> DType:
    try:
        return default if code is None else dtypes.from_code(code)
    except RuntimeError as error:
        raise UnsupportedError(str(error)) from None


def _usual_dtype(number: Expr) -> DType:
    return {FLOAT64: dtypes.FLOAT32, COMPLEX128: dtypes.COMPLEX64}.get(number.dtype, number.dtype)


@rule("zeros full empty new_zeros new_full new_empty")
@rule("ones new_ones", otherwise=ONE)
def filled(
    context: Context,
    size: list[Expr],
    dtype: int | None,
    self: Tensor | None = None,
    fill_value: Expr | None = None,
    *,
    otherwise: Expr = ZERO,
) -> Tensor:
    usual = dtypes.FLOAT32 if fill_value is None else _usual_dtype(fill_value)
    chosen = _dtype(dtype, usual if self is None else self.dtype)
    context.frame.check_shape(size)
    value = context.exactly(otherwise if fill_value is None else fill_value, chosen)
    return context.define(chosen, size, lambda _: value)


@rule("zeros_like full_like empty_like")
@rule("ones_like", otherwise=ONE)
def filled_like(
    context: Context,
    self: Tensor,
    dtype: int | None,
    fill_value: Expr | None = None,
    *,
    otherwise: Expr = ZERO,
) -> Tensor:
    chosen = _dtype(dtype, self.dtype)
    value = context.exactly(otherwise if fill_value is None else fill_value, chosen)
    return context.define(chosen, self.sizes, lambda _: value, self.order)


@rule("scalar_tensor")
def scalar_tensor(context: Context, s: Expr, dtype: int | None) -> Tensor:
    value = context.exactly(s, context.result_dtype())
    return context.define(value.dtype, (), lambda _: value)


@rule("tensor as_tensor")
def of_number(context: Context, t: Expr, dtype: int | None) -> Tensor:
    return context.define(context.result_dtype(), (), lambda _: t)


@rule("tensor as_tensor")
def of_list(context: Context, data: Items | List, dtype: int | None) -> Any:
    frame = context.frame
    if isinstance(data, List):
        kind = data.type.element
        if kind not in NUMBER_DTYPES:
            return NotImplemented
        count = frame.let(heap.field(data.header, heap.LENGTH))
        usual = _usual_dtype(constant(0, NUMBER_DTYPES[kind]))
        result = context.allocate(_dtype(dtype, usual), [count])
        with frame.count(count) as position:
            number = lists.from_word(kind, heap.item(data.header, position))
            frame.assign(result.reader()((position,)), number.to(result.dtype))
        return result
    example = context.probe()
    result = context.allocate(example.dtype, [constant(each) for each in example.shape])
    _store_items(context, result, data)
    return result


def _store_items(context: Context, target: Tensor, data: Any) -> None:
    if isinstance(data, Expr):
        context.frame.assign(target.reader()(()), data.to(target.dtype))
        return
    for position, each in enumerate(data.values):
        _store_items(context, picked(target, 0, constant(position)), each)


@rule("arange")
def arange(
    context: Context, end: Expr, dtype: int | None, start: Expr = ZERO, step: Expr | None = None
) -> Any:
    stride = constant(1) if step is None else step
    is_whole = all(each.dtype == INT64 for each in (start, end, stride))
    chosen = _dtype(dtype, INT64 if is_whole else dtypes.FLOAT32)
    if chosen.kind not in ("iuf" if is_whole else "f") or COMPLEX128 in (
        start.dtype,
        end.dtype,
        stride.dtype,
    ):
        return NotImplemented
    if not is_whole:
        start, end, stride = (each.to(FLOAT64) for each in (start, end, stride))
    small = arithmetic.every((each < 2**52) & (each > -(2**52)) for each in (start, end, stride))
    context.check(small & select(stride > 0, end >= start, (stride < 0) & (end <= start)))
    if not is_whole:
        count = context.snapshot(to_int(context, (end - start) / stride, "ceil"))
    else:
        count = end - start if stride.value == 1 else -arithmetic.floor_divide(start - end, stride)
    context.frame.check_shape([count])
    return context.define(chosen, [count], lambda at: start + at[0].to(start.dtype) * stride)


@rule("linspace")
def linspace(context: Context, start: Expr, end: Expr, steps: Expr, dtype: int | None) -> Any:
    chosen, first, last = _dtype(dtype, dtypes.FLOAT32), start.to(FLOAT64), end.to(FLOAT64)
    if chosen.kind != "f" or COMPLEX128 in (start.dtype, end.dtype):
        return NotImplemented
    context.frame.check_shape([steps])
    context.check((steps > 1) & arithmetic.is_finite(last - first))
    step = (last - first) / (steps - 1).to(FLOAT64)

    def element(at: tuple[Expr, ...]) -> Expr:
        left = steps - 1 - at[0]  # from the nearer end, so that both are exact
        return select(
            at[0] < left, first + step * at[0].to(FLOAT64), last - step * left.to(FLOAT64)
        )

    return context.define(chosen, [steps], element)


@rule("eye")
def eye(context: Context, n: Expr, dtype: int | None, m: Expr | None = None) -> Tensor:
    sizes = [n, n if m is None else m]
    context.frame.check_shape(sizes)
    return context.define(_dtype(dtype, dtypes.FLOAT32), sizes, lambda at: at[0].equals(at[1]))


@rule("clone")
def clone(context: Context, self: Tensor, memory_format: int | None) -> Any:
    if memory_format not in (None, PRESERVE, CONTIGUOUS):
        return NotImplemented
    order = None if memory_format == CONTIGUOUS else self.order
    return context.define(self.dtype, self.sizes, self.reader(), order)


@rule("contiguous")
def contiguous(context: Context, self: Tensor) -> Tensor:
    dense = dense_strides(self.sizes, row_major(self.ndim))  # as a later `view` needs them
    if context.copies(
        self, ~self.is_contiguous, arithmetic.every(map(Expr.equals, self.strides, dense))
    ):
        return context.define(self.dtype, self.sizes, self.reader())
    context.check(self.is_contiguous)
    return self


@rule("to type_as")
def converted(
    context: Context,
    self: Tensor,
    dtype: int | None = None,
    other: Tensor | None = None,
    copy: bool = False,
) -> Tensor:
    chosen = context.result_dtype()
    if chosen == self.dtype and not copy:
        return self
    return context.define(chosen, self.sizes, self.reader(), self.order)


@rule("copy_")
def copy_(context: Context, self: Tensor, src: Tensor) -> Tensor:
    while src.ndim > self.ndim:
        context.check(src.sizes[0].equals(1))
        src = picked(src, 0, ZERO)
    context.stretch(src, self.sizes)
    context.refuse_overlap(self, src)
    context.write(self, src.reader())
    return self


@rule("copy_")
def copy_number(context: Context, self: Tensor, other: Expr) -> Tensor:
    context.write(self, lambda _: other)
    return self


@rule("fill_ zero_")
def fill_(context: Context, arguments: Sequence[Any]) -> Any:
    target, value = (*arguments, ZERO)[:2]
    if not (isinstance(target, Tensor) and isinstance(value, Tensor | Expr)):
        return NotImplemented
    filler = as_filler(context, value, target.dtype)
    context.write(target, lambda _: filler)
    return target
