"""Between complex tensors and real ones."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from minijit.analysis.effects import only_reads
from minijit.backends.native.loops.form import arithmetic, complexes
from minijit.backends.native.loops.form.arithmetic import every, function
from minijit.backends.native.loops.form.expressions import (
    ONE,
    ZERO,
    Expr,
    constant,
    from_parts,
    select,
)
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Memory, Tensor, UnsupportedError
from minijit.backends.native.loops.rules.views import picked
from minijit.dtypes import COMPLEX64, DType, promote_types

_TWO = constant(2)


@rule("complex")
def of_parts(context: Context, real: Tensor, imag: Tensor) -> Tensor:
    sizes, first, second = context.broadcast([real.sizes, imag.sizes]), real.reader(), imag.reader()
    return context.define(
        context.result_dtype(), sizes, lambda at: from_parts(first(at), second(at))
    )


@rule("polar")
def polar(context: Context, abs: Tensor, angle: Tensor) -> Tensor:
    context.probe()
    real, imag = (
        context.map(abs.dtype, lambda r, a, name=name: r * function(name, a), abs, angle)
        for name in ("cos", "sin")
    )
    return of_parts(context, real, imag)


@rule("conj")
def conj(context: Context, self: Tensor) -> Tensor:
    return context.map(self.dtype, complexes.conjugate, self) if self.dtype.kind == "c" else self


def _reinterpreted(context: Context, tensor: Tensor, dtype: DType) -> Memory:
    (memory,) = context.memories([tensor])
    if memory.inputs and context.gives_written:  # the journal keeps elements of one size
        raise UnsupportedError("an argument is written, and is seen as both real and complex")
    return replace(memory, dtype=dtype, data=memory.address, offset=ZERO)


@rule("view_as_real")
def as_real(context: Context, self: Tensor) -> Tensor:
    sizes, order = (*self.sizes, _TWO), (*self.order, self.ndim)
    is_read = all(only_reads(*use) for each in context.node.outputs for use in each.uses)
    if is_read and not context.gives_written:  # nobody can tell a copy from the view
        dtype, read = context.result_dtype(), self.reader()

        def element(at: tuple[Expr, ...]) -> Expr:
            return select(at[-1].equals(0), read(at[:-1]).real, read(at[:-1]).imag)

        return context.define(dtype, sizes, element, order)
    memory = _reinterpreted(context, self, context.result_dtype())
    strides = (*(each * 2 for each in memory.strides), ONE)
    return Tensor.of(replace(memory, sizes=sizes, strides=strides, order=order, is_owner=False))


@rule("real", which=ZERO)
@rule("imag", which=ONE)
def part(context: Context, self: Tensor, *, which: Expr) -> Tensor:
    context.probe()
    return picked(as_real(context, self), self.ndim, which) if self.dtype.kind == "c" else self


@rule("view_as_complex")
def as_complex(context: Context, self: Tensor) -> Any:
    if self.dtype.kind != "f" or self.dtype.itemsize < 4 or not self.ndim:
        return NotImplemented
    context.frame.same_size(self.sizes[-1], _TWO)
    memory = _reinterpreted(context, self, promote_types(self.dtype, COMPLEX64))
    *pairs, step = memory.strides
    strides = tuple(arithmetic.divide_sizes(each, _TWO) for each in pairs)
    context.check(step.equals(1) & every((a * 2).equals(b) for a, b in zip(strides, pairs)))
    order = tuple(dim for dim in memory.order if dim < len(pairs))
    shape: dict[str, Any] = {"sizes": memory.sizes[:-1], "strides": strides, "order": order}
    return Tensor.of(replace(memory, **shape, is_owner=False))
