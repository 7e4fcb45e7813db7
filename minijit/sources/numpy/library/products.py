"""Products of vectors and matrices, and Fourier transforms."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from minijit.diagnostics import CompileError
from minijit.dtypes import COMPLEX128, FLOAT16, FLOAT64
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value
from minijit.sources.numpy.arrays import Array, Operand, emit, require
from minijit.sources.numpy.delegation import delegate
from minijit.sources.numpy.library.creation import array_of
from minijit.sources.numpy.library.reductions import axis_of
from minijit.sources.numpy.operands import integer, static
from minijit.sources.numpy.table import apply, delegates, lowers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def _alike(e: Emitter, *factors: Operand) -> list[Array]:
    given = [array_of(e, each) for each in factors]
    dtype = np.result_type(*(each.dtype for each in given))
    require(dtype.kind != "b" and dtype != FLOAT16)
    return [each.to(dtype) for each in given]


@lowers("matmul", or_delegates=True)
def matmul(e: Emitter, a: Operand, b: Operand, /) -> Array:
    first, second = _alike(e, a, b)
    return first.op("matmul", second)


@lowers("dot ndarray.dot", or_delegates=True)
def dot(e: Emitter, a: Operand, b: Operand) -> Array:
    first, second = _alike(e, a, b)
    require(first.ndim and 1 <= second.ndim <= 2)
    return first.op("matmul", second)


@lowers("inner", or_delegates=True)
def inner(e: Emitter, a: Operand, b: Operand, /) -> Array:
    return dot(e, a, apply(e, "transpose", b))


@lowers("vdot", or_delegates=True)
def vdot(e: Emitter, a: Operand, b: Operand, /) -> Array:
    return dot(e, apply(e, "ndarray.conj", array_of(e, a).flat()), array_of(e, b).flat())


@lowers("outer", or_delegates=True)
def outer(e: Emitter, a: Operand, b: Operand) -> Operand:
    return apply(e, "multiply.outer", array_of(e, a).flat(), array_of(e, b).flat())


@lowers("einsum", or_delegates=True)
def einsum(e: Emitter, subscripts: Operand, /, *operands: Operand, **options: Operand) -> Array:
    equation = static(e, subscripts, "the subscripts of `einsum`")
    if len(operands) == 1:
        example = np.zeros((2,) * array_of(e, operands[0]).ndim)
        if np.may_share_memory(example, np.einsum(equation, example)):
            message = "numpy code does not support an `einsum` that gives a view"
            raise CompileError(message, e.span, help="use `transpose` or `diagonal`")
    given = _alike(e, *operands)
    require(
        isinstance(equation, str) and given[0].dtype.kind in "fc" and options.keys() <= {"optimize"}
    )
    return emit(e, "einsum", equation, given)


def _transform(name: str, e: Emitter, a: Operand, *, axis: Operand = -1) -> Array:
    array = array_of(e, a)
    require(array.dtype in (FLOAT64, COMPLEX128))
    return array.op(f"fft_{name}", None, axis_of(e, axis, array.ndim))


for name in ("fft", "ifft", "rfft"):
    lowers(f"fft.{name}", or_delegates=True)(functools.partial(_transform, name))
delegates("tensordot vecdot")


@lowers("linalg.matrix_power", or_delegates=True)
def matrix_power(e: Emitter, a: Operand, n: Operand) -> Operand:
    """numpy computes it. A first power is the matrix itself, and an inverse is of floats."""
    matrix, count = array_of(e, a), integer(n)

    def power(base: Array) -> SugaredValue:
        found = delegate(e, "np.linalg.matrix_power", np.linalg.matrix_power, (base, count), {})
        return e.wrap(found.value)

    def of_any_sign() -> SugaredValue:
        if matrix.dtype.kind in "fc":
            return power(matrix)
        is_inverse = e.op("aten::lt", count, 0)
        return e.choose(is_inverse, lambda: power(matrix.to(FLOAT64)), lambda: power(matrix))

    def itself() -> SugaredValue:
        message = "only a square matrix has powers"
        e.require(e.op("aten::eq", *matrix.shape[-2:]), message, "builtins.ValueError")
        return e.wrap(matrix.value)

    require(matrix.ndim >= 2)
    if not isinstance(count, Value):
        return itself() if count == 1 else power(matrix)
    return e.choose(e.op("aten::eq", count, 1), itself, of_any_sign)
