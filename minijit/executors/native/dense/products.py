"""Plans for matrix products, linear layers and recurrent cells.

A planner takes the plan, the epilogue's steps and the operator's arguments in the schema's order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from minijit.executors.native.dense import copying, epilogue, gemm
from minijit.executors.native.dense.epilogue import Step, step
from minijit.executors.native.dense.plan import Plan
from minijit.executors.native.dense.views import View, broadcast_shape, require

_CALL_WORK = 60_000  # what it costs to call BLAS through numpy
_NEAR_BYTES = 512  # rows no further apart are read as quickly as a panel


def matmul(plan: Plan, steps: Sequence[Step], left: View, right: View) -> View:
    require(left.rank and right.rank and left.dtype == right.dtype == plan.dtype)
    kept_rows, kept_columns = left.shape[-2:-1], right.shape[-1:] * (right.rank > 1)
    left = left if left.rank > 1 else left.reshaped(1, *left.shape)
    right = right if right.rank > 1 else right.reshaped(*right.shape, 1)
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    require(depth == right.shape[-2])
    lead = broadcast_shape(left.shape[:-2], right.shape[:-2])
    result = plan.temporary((*lead, *kept_rows, *kept_columns))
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
    return result._replace(seen_order=epilogue.seen_order(steps, result.shape, result.order))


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


def mm(plan: Plan, steps: Sequence[Step], left: View, right: View) -> View:
    require(left.rank == right.rank == 2)
    return matmul(plan, steps, left, right)


def bmm(plan: Plan, steps: Sequence[Step], left: View, right: View) -> View:
    require(left.rank == right.rank == 3 and left.shape[0] == right.shape[0])
    return matmul(plan, steps, left, right)


def addmm(
    plan: Plan,
    steps: Sequence[Step],
    bias: View,
    left: View,
    right: View,
    beta: float,
    alpha: float,
) -> View:
    require(beta == alpha == 1 and bias.dtype == plan.dtype)
    return mm(plan, [step("add", bias), *steps], left, right)


def linear(plan: Plan, steps: Sequence[Step], input: View, weight: View, bias: View | None) -> View:
    require(weight.rank == 2)
    if bias is not None:
        require(bias.dtype == plan.dtype and bias.shape == weight.shape[:1])
        steps = [step("add", bias), *steps]
    return matmul(plan, steps, input, weight.transposed())


def _gates(sums: View, state: View, count: int) -> list[View]:
    require(state.rank == 2 and sums.shape == (state.shape[0], count * state.shape[1]))
    return [sums.narrowed(1, n * state.shape[1], state.shape[1]) for n in range(count)]


def lstm_cell(
    plan: Plan,
    _: Sequence[Step],
    input: View,
    state: list[View],
    w_ih: View,
    w_hh: View,
    b_ih: View | None,
    b_hh: View | None,
) -> tuple[View, View]:
    require(len(state) == 2 and state[0].shape == state[1].shape)
    hidden, cell = state
    from_input = linear(plan, [], input, w_ih, b_ih)
    sums = linear(plan, [step("add", from_input)], hidden, w_hh, b_hh)
    require(sums.shape == from_input.shape)
    entry, forget, fresh, exit = _gates(sums, hidden, 4)
    update = [step("tanh"), step("gated", entry), step("add_gated", forget, cell)]
    cell = epilogue.pointwise(plan, fresh, update)
    return epilogue.pointwise(plan, cell, [step("tanh"), step("gated", exit)]), cell


def gru_cell(
    plan: Plan,
    _: Sequence[Step],
    input: View,
    hidden: View,
    w_ih: View,
    w_hh: View,
    b_ih: View | None,
    b_hh: View | None,
) -> View:
    from_input, from_hidden = (
        linear(plan, [], input, w_ih, b_ih),
        linear(plan, [], hidden, w_hh, b_hh),
    )
    input_fresh = _gates(from_input, hidden, 3)[2]
    hidden_fresh = _gates(from_hidden, hidden, 3)[2]
    sums = epilogue.pointwise(plan, from_input, [step("add", from_hidden)])
    reset, keep, _unused = _gates(sums, hidden, 3)
    update = [
        step("gated", reset),
        step("add", input_fresh),
        step("tanh"),
        step("blend", keep, hidden),
    ]
    return epilogue.pointwise(plan, hidden_fresh, update)
