"""Plans for matrix products and linear layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from minijit.executors.native.dense import copying, dots, epilogue, gemm
from minijit.executors.native.dense.epilogue import Pending, Step
from minijit.executors.native.dense.plan import Plan
from minijit.executors.native.dense.views import Ints, View, broadcast_shape, require

_CALL_WORK = 60_000  # what it costs to call BLAS through numpy
_PACKING_WORK = 16  # for each element
_MANY_ROWS = 24
_NEAR_BYTES = 512  # rows no further apart are read as quickly as a panel


def matmul(plan: Plan, left: View, right: View) -> Pending:
    require(left.rank and right.rank and left.dtype == right.dtype == plan.dtype)
    kept = *left.shape[-2:-1], *right.shape[-1:] * (right.rank > 1)
    left = left if left.rank > 1 else left.reshaped(1, *left.shape)
    right = right if right.rank > 1 else right.reshaped(*right.shape, 1)
    require(left.shape[-1] == right.shape[-2])
    shape = (*broadcast_shape(left.shape[:-2], right.shape[:-2]), *kept)
    if right.shape[-1] == 1 and left.shape[-1] >= _MANY_ROWS and left.runs_along(-1):
        left, right = (
            right.transposed(),
            left.transposed(),
        )  # a row fills vectors; a column does not
    make = partial(_multiply, plan, left, right, shape)
    return Pending(plan.dtype, shape, tuple(range(len(shape))), make)


def _multiply(plan: Plan, left: View, right: View, shape: Ints, steps: Sequence[Step]) -> View:
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    lead = broadcast_shape(left.shape[:-2], right.shape[:-2])
    result = plan.temporary(shape)
    ending = epilogue.ending(plan, steps, result)
    batch: Ints = math.prod(lead[:-1]), math.prod(lead[-1:])
    left = copying.reshaped(plan, left.expanded((*lead, rows, depth)), *batch, rows, depth)
    right = copying.reshaped(plan, right.expanded((*lead, depth, columns)), *batch, depth, columns)
    for dim in (0, 1):
        right = right if right.strides[dim] else right.narrowed(dim, 0, 1)
    by_blas = _CALL_WORK + math.prod(batch) * max(
        rows * depth * columns * 1.1, (rows + columns) * depth * 4, _CALL_WORK / 20
    )
    if right.shape[:2] == (1, 1) and ending.try_reshaped(math.prod(batch) * rows, columns):
        batch, rows, left = (1, 1), math.prod(batch) * rows, left.reshaped(1, 1, *left.shape)
    ending = ending.reshaped(plan, *batch, rows, columns)
    is_near = right.runs_along(-1) and 0 < right.strides[-2] <= _NEAR_BYTES and rows < _MANY_ROWS
    is_in_place = is_near and not right.is_constant and columns % gemm.panel_width(plan) == 0
    packing = 0 if right.is_constant or is_in_place else right.size * _PACKING_WORK
    work = math.prod(batch) * gemm.cost(plan, rows, depth, columns) + packing
    by_dots = math.prod(batch) * dots.cost(plan, rows, depth, columns)
    flat = left.try_reshaped(*batch, rows, depth)
    if by_dots < work and flat and flat.runs_along(-1) and right.runs_along(-2):
        dots.multiply(plan, flat, right, ending)
        plan.gain += by_blas - min(by_dots, by_blas - _CALL_WORK)
    else:
        panels = gemm.in_place(plan, right) if is_in_place else gemm.packed(plan, right)
        gemm.multiply(plan, left, 1, panels, ending)
        plan.gain += by_blas - work + packing * (rows >= _MANY_ROWS)  # then BLAS packs too
    return result


def mm(plan: Plan, left: View, right: View) -> Pending:
    require(left.rank == right.rank == 2)
    return matmul(plan, left, right)


def bmm(plan: Plan, left: View, right: View) -> Pending:
    require(left.rank == right.rank == 3 and left.shape[0] == right.shape[0])
    return matmul(plan, left, right)


def addmm(plan: Plan, bias: View, left: View, right: View, *_: float) -> Pending:
    require(bias.dtype == plan.dtype)
    return mm(plan, left, right).then("add", bias)


def linear(plan: Plan, input: View, weight: View, bias: View | None) -> Pending:
    require(weight.rank in (1, 2))
    product = matmul(plan, input, weight.transposed() if weight.rank == 2 else weight)
    if bias is None:
        return product
    require(bias.dtype == plan.dtype and bias.shape == weight.shape[:-1])
    return product.then("add", bias)
