"""What the linear algebra operators share: checks, layout, and two kernels that numpy lacks.

Everything takes batches: the matrices are the last two dimensions.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import require_same_dtype
from minijit.operators.declare import K, op
from minijit.operators.shapes import describe
from minijit.operators.variants import outs

_SMALL = 8  # up to this size, working row by row beats halving the problem


def tuple_op(schema: str, **options: Any) -> Callable[[K], K]:
    """Declare an operator of several results, and an `out=` form that names them as it does."""
    results = re.findall(r"Tensor (\w+)", schema.rpartition("->")[2])
    return op(schema, variants=[outs(*results)], **options)


def check_matrices(first: Array, *others: Array, square: bool = False) -> None:
    """`first` must be matrices of a dtype that LAPACK has, and `others` of the same dtype."""
    if first.dtype.char not in "fdFD":
        raise RuntimeError(f"expected float32, float64 or complex matrices, not {first.dtype}")
    if first.ndim < 2 or (square and first.shape[-1] != first.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise RuntimeError(f"expected {kind}, but the shape is {describe(first)}")
    require_same_dtype(first, *others)


def check_system(a: Array, b: Array, left: bool = True) -> None:
    check_matrices(a, b, square=True)
    if b.ndim < 2 or b.shape[-2 if left else -1] != a.shape[-1]:
        equation = "AX = B" if left else "XA = B"
        raise RuntimeError(f"shapes {describe(a, b)} do not fit the equation {equation}")


def check_info(info: Array, problem: str) -> None:
    """Fail at the first matrix whose LAPACK status is not 0. `problem` has a {} for the status."""
    if info.any():
        place = np.argwhere(info)[0].tolist()
        which = f"matrix {place} of the batch" if place else "the matrix"
        raise RuntimeError(f"{which} {problem.format(info[tuple(place)])}")


def no_failures(a: Array) -> Array:
    return np.zeros(a.shape[:-2], dtypes.INT32)


def first_true(flags: Array) -> Array:
    """The first place along the last dimension that is true, counted from 1, or else 0."""
    ahead = np.logical_and.accumulate(~flags, -1).sum(-1)
    return np.where(flags.any(-1), ahead + 1, 0).astype(dtypes.INT32)


def by_columns(matrices: Array) -> Array:
    """The matrices laid out as LAPACK, and so PyTorch, leaves them."""
    return layouts.contiguous(matrices.mT).mT


def adjoint(matrices: Array) -> Array:
    return matrices.mT.conj()


def identities(like: Array) -> Array:
    return layouts.expanded(np.eye(like.shape[-2], dtype=like.dtype), (*like.shape[:-1], -1))


def batch_shape(*matrices: Array) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(each.shape[:-2] for each in matrices))
    except ValueError:
        raise RuntimeError(
            f"the batches of shapes {describe(*matrices)} do not broadcast"
        ) from None


def solve_triangle(a: Array, b: Array, upper: bool, unit: bool = False) -> Array:
    """X of AX = B, reading one triangle of A. A zero on the diagonal gives inf or NaN."""
    x = layouts.expanded(b, (*batch_shape(a, b), *b.shape[-2:])).copy()
    _substitute(a, x, upper, unit)
    return x


def _substitute(a: Array, x: Array, upper: bool, unit: bool) -> None:
    size = a.shape[-1]
    if size > _SMALL:
        first, second = (slice(size // 2), slice(size // 2, None))[:: -1 if upper else 1]
        _substitute(a[..., first, first], x[..., first, :], upper, unit)
        x[..., second, :] -= a[..., second, first] @ x[..., first, :]
        _substitute(a[..., second, second], x[..., second, :], upper, unit)
        return
    for row in reversed(range(size)) if upper else range(size):
        rest = slice(row) if upper else slice(row + 1, None)
        if not unit:
            x[..., row, :] /= a[..., row, row, None]
        x[..., rest, :] -= a[..., rest, row, None] * x[..., row, None, :]


def factor_lu(a: Array) -> tuple[Array, Array, Array]:
    """LAPACK's `getrf`: both triangles in one matrix, the row swaps from 1, and the status."""
    *batch, rows, columns = a.shape
    count = min(rows, columns)
    lu = a.copy().reshape(int(np.prod(batch)), rows, columns)
    swaps = np.zeros((len(lu), count), dtypes.INT32)
    _eliminate(lu, swaps, 0, count)
    _substitute(lu[:, :count, :count], lu[:, :count, count:], upper=False, unit=True)
    lu = lu.reshape(a.shape)
    return lu, swaps.reshape(*batch, count) + 1, first_true(lu.diagonal(0, -2, -1) == 0)


def _eliminate(lu: Array, swaps: Array, start: int, end: int) -> None:
    """Factor the columns from `start` to `end`, by halves so that BLAS does the work."""
    if end - start > _SMALL:
        middle = (start + end) // 2
        left, right = slice(start, middle), slice(middle, end)
        _eliminate(lu, swaps, start, middle)
        _substitute(lu[:, left, left], lu[:, left, right], upper=False, unit=True)
        lu[:, middle:, right] -= lu[:, middle:, left] @ lu[:, left, right]
        _eliminate(lu, swaps, middle, end)
        return
    each = np.arange(len(lu))
    for k in range(start, end):
        column: Any = lu[:, k:, k]
        sizes = abs(column.real) + abs(column.imag) if lu.dtype.kind == "c" else abs(column)
        swaps[:, k] = best = k + sizes.argmax(1)
        lu[each, best], lu[:, k] = lu[:, k].copy(), lu[each, best]
        pivot = lu[:, k, k, None]
        lu[:, k + 1 :, k] /= np.where(pivot == 0, 1, pivot)
        lu[:, k + 1 :, k + 1 : end] -= lu[:, k + 1 :, k, None] * lu[:, k, None, k + 1 : end]


def row_order(swaps: Array, rows: int) -> Array:
    """Which row of the matrix stands in each place after LAPACK's swaps."""
    if swaps.dtype != dtypes.INT32 or not ((swaps >= 1) & (swaps <= rows)).all():
        raise RuntimeError(f"pivots must be int32 and from 1 to {rows}, as lu_factor() gives them")
    flat = swaps.reshape(int(np.prod(swaps.shape[:-1])), swaps.shape[-1]) - 1
    order, each = np.tile(np.arange(rows), (len(flat), 1)), np.arange(len(flat))
    for k, other in enumerate(flat.T):
        order[each, other], order[:, k] = order[:, k].copy(), order[each, other]
    return order.reshape(*swaps.shape[:-1], rows)
