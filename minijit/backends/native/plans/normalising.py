"""Plans for the normalisations, which are means and formulas."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from minijit.backends.native.kernels import standardising
from minijit.backends.native.loops.form.expressions import Expr, apply
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, pending, start
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.reductions import WORK_PER_TERM, average
from minijit.backends.native.plans.views import (
    CHANNELS_LAST,
    Ints,
    View,
    as_double,
    blocks,
    require,
)

_PATCH = 2048  # elements of rows that are normalised together


def layer_norm(
    plan: Plan, source: View, shape: Ints, weight: View | None, bias: View | None, eps: Any, *_: Any
) -> Pending:
    dims = _last_dims(source, shape)
    result = _standard_rows(plan, source, shape, eps, is_centred=True)
    if result is None:
        centre, scale = _statistics(plan, source, dims, eps)
        result = start(plan, source.seen_in(None)).then(_standard, centre, scale)
    return _affine(result, shape, weight, bias)


def rms_norm(plan: Plan, source: View, shape: Ints, weight: View | None, eps: Any) -> Pending:
    dims, eps = _last_dims(source, shape), float(np.finfo(plan.dtype).eps) if eps is None else eps
    result = _standard_rows(plan, source, shape, eps, is_centred=False)
    if result is None:
        squares = average(plan, source, dims, "squares", View.of(np.zeros((), plan.dtype)))
        result = start(plan, source.seen_in(None)).then(Expr.__mul__, _scale(plan, squares, eps))
    return _affine(result, shape, weight, None)


def _standard_rows(
    plan: Plan, source: View, shape: Ints, eps: View | float, is_centred: bool
) -> Pending | None:
    """Normalise over the last dimensions in one step, if they are dense and not too long."""
    require(source.dtype == plan.dtype)
    columns, work = math.prod(shape), source.size * WORK_PER_TERM
    rows = source.try_reshaped(source.size // columns, columns)
    if rows is None or not rows.runs_along(1) or columns > standardising.MOST_COLUMNS:
        return None

    def add_step(result: Pending) -> View:
        output, most = result.output(), min(blocks(_PATCH, columns), standardising.MOST_ROWS)
        output.reshaped(plan, 1, 1, *rows.shape).run(
            plan,
            standardising.standardiser(plan.dtype, is_centred),
            work,
            cut(rows.shape[0], wanted_tasks(work), 1, most),
            cut(columns, 1, plan.lanes),
            source=rows,
            eps=as_double(eps),
        )
        return output.result

    return pending(plan, source.shape, range(source.rank), add_step)


def group_norm(
    plan: Plan, source: View, groups: int, weight: View | None, bias: View | None, eps: Any, _: bool
) -> Pending:
    require(source.rank >= 2 and groups > 0 and source.shape[1] % groups == 0)
    batch, channels, *sizes = source.shape
    grouped, ones = source.reshaped(batch, groups, channels // groups, *sizes), [1] * len(sizes)
    centre, scale = (
        copying.reshaped(plan, each.expanded([*grouped.shape[:3], *ones]), batch, channels, *ones)
        for each in _statistics(plan, grouped, range(2, grouped.rank), eps)
    )
    result = start(plan, source.seen_in(CHANNELS_LAST if source.looks_channels_last else None))
    return _affine(result.then(_standard, centre, scale), [channels], weight, bias, ones)


def instance_norm(
    plan: Plan, source: View, weight: View | None, bias: View | None, *options: Any
) -> Pending:
    require(source.rank > 2 and source.size > source.shape[0] * source.shape[1])
    result = group_norm(plan, source, source.shape[1], weight, bias, options[4], False)
    return result._replace(order=tuple(range(source.rank)))


def batch_norm(plan: Plan, given: View | Pending, *arguments: Any) -> Pending:
    weight, bias, centre, variance, _, _, eps, _ = arguments
    source = start(plan, given)
    require(len(source.shape) >= 2 and centre and variance)
    shape, ones = source.shape[1:2], [1] * (len(source.shape) - 2)
    require(centre.shape == variance.shape == shape and centre.dtype == plan.dtype)
    centre, scale = (each.reshaped(*shape, *ones) for each in (centre, _scale(plan, variance, eps)))
    return _affine(source.then(_standard, centre, scale), shape, weight, bias, ones)


def _last_dims(source: View, shape: Ints) -> range:
    require(shape and source.shape[-len(shape) :] == tuple(shape))
    return range(source.rank - len(shape), source.rank)


def _statistics(plan: Plan, source: View, dims: Collection[int], eps: Any) -> tuple[View, View]:
    """The mean and the reciprocal of the deviation. Equal elements are exactly their mean."""
    centre = average(plan, source, dims, "elements", may_overflow=False)
    if plan.dtype.itemsize == 8:  # only the sum of float32s is exact enough
        error = average(plan, source, dims, "deviations", centre)
        centre = start(plan, centre).then(Expr.__add__, error).settle()
    return centre, _scale(plan, average(plan, source, dims, "squares", centre), eps)


def _scale(plan: Plan, variance: View, eps: View | float) -> View:
    return start(plan, variance).then(lambda x, eps: 1 / apply("sqrt", x + eps), eps).settle()


def _standard(x: Expr, centre: Expr, scale: Expr) -> Expr:
    return (x - centre) * scale


def _affine(
    result: Pending, shape: Ints, weight: View | None, bias: View | None, later_dims: Ints = ()
) -> Pending:
    for formula, operand in ((Expr.__mul__, weight), (Expr.__add__, bias)):
        if operand is not None:
            require(operand.shape == tuple(shape))
            result = result.then(formula, operand.reshaped(*shape, *later_dims))
    return result
