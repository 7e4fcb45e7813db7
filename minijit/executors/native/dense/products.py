"""Plans for matrix products and linear layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from minijit.executors.native.dense import copying, epilogue, gemm
from minijit.executors.native.dense.epilogue import Pending, Step
from minijit.executors.native.dense.plan import Plan
from minijit.executors.native.dense.views import Ints, View, broadcast_shape, require

_CALL_WORK = 60_000  # what it costs to call BLAS through numpy
_NEAR_BYTES = 512  # rows no further apart are read as quickly as a panel


def matmul(plan: Plan, left: View, right: View) -> Pending:
    require(left.rank and right.rank and left.dtype == right.dtype == plan.dtype)
    kept = *left.shape[-2:-1], *right.shape[-1:] * (right.rank > 1)
    left = left if left.rank > 1 else left.reshaped(1, *left.shape)
    right = right if right.rank > 1 else right.reshaped(*right.shape, 1)
    require(left.shape[-1] == right.shape[-2])
    shape = (*broadcast_shape(left.shape[:-2], right.shape[:-2]), *kept)
    make = partial(_multiply, plan, left, right, shape)
    return Pending(plan.dtype, shape, tuple(range(len(shape))), make)


def _multiply(plan: Plan, left: View, right: View, shape: Ints, steps: Sequence[Step]) -> View:
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    lead = broadcast_shape(left.shape[:-2], right.shape[:-2])
    result = plan.temporary(shape)
    ending = epilogue.ending(plan, steps, result)
    left = left.expanded((*lead, rows, depth))
    batch = (math.prod(lead[:-1]), math.prod(lead[-1:]))
    if math.prod(right.shape[:-2]) == 1:
        flat = (1, 1, math.prod(batch) * rows)
        left, right = copying.reshaped(plan, left, 1, 1, *batch, rows, depth), _shared(right)
        if ending.try_reshaped(*flat, columns):
            *batch, rows = flat  # type: ignore[assignment]
        else:
            left = left.reshaped(*batch, rows, depth)
    else:
        left = copying.reshaped(plan, left, *batch, rows, depth)
        right = copying.reshaped(
            plan, right.expanded((*lead, depth, columns)), *batch, depth, columns
        )
        for dim in (0, 1):
            right = right if right.strides[dim] else right.narrowed(dim, 0, 1)
    ending = ending.reshaped(plan, *batch, rows, columns)
    gemm.multiply(plan, left, 1, _panels(plan, right, rows), ending)
    fetching = (rows + columns) * depth * 4
    by_blas = max(rows * depth * columns * 1.1, fetching) + _CALL_WORK / 20
    plan.gain += _CALL_WORK + math.prod(batch) * (by_blas - gemm.cost(plan, rows, depth, columns))
    return result


def _shared(right: View) -> View:
    return right.reshaped(1, 1, *right.shape[-2:])


def _panels(plan: Plan, right: View, rows: int) -> View:
    if not right.is_constant:
        fits = right.runs_along(-1) and right.shape[-1] % gemm.panel_width(plan) == 0
        if fits and 0 < right.strides[-2] <= _NEAR_BYTES:
            return gemm.in_place(plan, right)
        plan.gain -= (
            right.size * copying.WORK_PER_ELEMENT * (rows < 32)
        )  # with more, BLAS packs too
    return gemm.packed(plan, right)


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
