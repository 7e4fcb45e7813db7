"""Plans for means, and for the normalisations that are means followed by pointwise steps."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from functools import cache
from typing import Any, Literal

import numpy as np

from minijit.backends.native.llvm.assembler import Term, vector
from minijit.backends.native.plans import copying, pointwise
from minijit.backends.native.plans.epilogue import Pending, settled
from minijit.backends.native.plans.images import looks_channels_last
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Span, Task
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, blocks, require
from minijit.dtypes import DType

Terms = Literal["elements", "deviations", "squares"]  # the last two are about a centre
_WORK_PER_TERM = 16
_MOST_COLUMNS = 512


def mean(plan: Plan, source: View, dims: Ints, keeps: bool, dtype: None) -> View:
    require(all(-source.rank <= dim < source.rank for dim in dims))
    wrapped = {dim % source.rank for dim in dims}
    require(len(wrapped) == len(dims))
    shape = [1 if dim in wrapped else size for dim, size in enumerate(source.shape)]
    shape = shape if keeps else [size for dim, size in enumerate(shape) if dim not in wrapped]
    return _average(plan, source, wrapped, "elements").reshaped(*shape).seen_in(None)


def average_all(rank: int, plan: Plan, source: View, sizes: Ints) -> View:
    require(source.rank - rank in (1, 2) and len(sizes) == rank)
    return mean(plan, source, range(-rank, 0), True, None)


def layer_norm(
    plan: Plan, source: View, shape: Ints, weight: View | None, bias: View | None, eps: Any, *_: Any
) -> Pending:
    dims = _last_dims(source, shape)
    centre = _centre(plan, source, dims)
    scale = _scale(plan, _average(plan, source, dims, "squares", centre), eps)
    return _affine(_standard(plan, source, centre, scale), shape, weight, bias, 0, None)


def rms_norm(plan: Plan, source: View, shape: Ints, weight: View | None, eps: Any) -> Pending:
    zero = View.of(np.zeros((), plan.dtype))
    squares = _average(plan, source, _last_dims(source, shape), "squares", zero)
    scale = _scale(plan, squares, float(np.finfo(plan.dtype).eps) if eps is None else eps)
    return _affine(pointwise.start(plan, source).then("mul", scale), shape, weight, None, 0, None)


def group_norm(
    plan: Plan, source: View, groups: int, weight: View | None, bias: View | None, eps: Any, _: bool
) -> Pending:
    require(source.rank >= 2 and groups > 0 and source.shape[1] % groups == 0)
    batch, channels, *sizes = source.shape
    grouped = source.reshaped(batch, groups, channels // groups, *sizes)
    dims, ones = range(2, grouped.rank), [1] * len(sizes)
    centre = _centre(plan, grouped, dims)
    scale = _scale(plan, _average(plan, grouped, dims, "squares", centre), eps)
    centre, scale = (
        copying.reshaped(plan, each.expanded([*grouped.shape[:3], *ones]), batch, channels, *ones)
        for each in (centre, scale)
    )
    order = CHANNELS_LAST if looks_channels_last(source) else None
    result = _standard(plan, source, centre, scale)
    return _affine(result, [channels], weight, bias, len(sizes), order)


def instance_norm(
    plan: Plan, source: View, weight: View | None, bias: View | None, *options: Any
) -> Pending:
    require(source.rank > 2 and source.size > source.shape[0] * source.shape[1])
    result = group_norm(plan, source, source.shape[1], weight, bias, options[4], False)
    return result._replace(order=tuple(range(source.rank)))


def batch_norm(plan: Plan, source: View, *arguments: Any) -> Pending:
    weight, bias, centre, variance, _, _, eps, _ = arguments
    require(source.rank >= 2 and centre and variance)
    shape, ones = source.shape[1:2], [1] * (source.rank - 2)
    require(centre.shape == variance.shape == shape and centre.dtype == plan.dtype)
    centre, scale = (each.reshaped(*shape, *ones) for each in (centre, _scale(plan, variance, eps)))
    result = _standard(plan, source, centre, scale)
    return _affine(result, shape, weight, bias, len(ones), source.order)


def _last_dims(source: View, shape: Ints) -> range:
    require(shape and source.shape[-len(shape) :] == tuple(shape))
    return range(source.rank - len(shape), source.rank)


def _scale(plan: Plan, variance: View, eps: View | float) -> View:
    scale: View = settled(pointwise.start(plan, variance).then("add", eps).then("rsqrt"))
    return scale


def _standard(plan: Plan, source: View, centre: View, scale: View) -> Pending:
    return pointwise.start(plan, source).then("sub", centre).then("mul", scale)


def _affine(
    result: Pending,
    shape: Ints,
    weight: View | None,
    bias: View | None,
    later_dims: int,
    order: Ints | None,
) -> Pending:
    for name, operand in (("mul", weight), ("add", bias)):
        if operand is not None:
            require(operand.shape == tuple(shape))
            result = result.then(name, operand.reshaped(*shape, *[1] * later_dims))
    return result._replace(order=tuple(order or range(len(result.shape))))


def _centre(plan: Plan, source: View, dims: Collection[int]) -> View:
    """The mean to measure deviations from. That of equal elements is that element."""
    centre = _average(plan, source, dims, "elements", may_overflow=False)
    if plan.dtype.itemsize < 8:  # its sum was exact enough
        return centre
    error = _average(plan, source, dims, "deviations", centre)
    corrected: View = settled(pointwise.start(plan, centre).then("add", error))
    return corrected


def _average(
    plan: Plan,
    source: View,
    dims: Collection[int],
    of: Terms,
    centre: View | None = None,
    may_overflow: bool = True,
) -> View:
    """The mean over `dims`, which stay with a size of 1.

    If it `may_overflow`, it is infinite where the dtype cannot hold the sum, as in PyTorch.
    """
    count = math.prod(source.shape[dim] for dim in dims) if may_overflow else 1
    order = [dim for dim in source.memory_order if source.shape[dim] > 1]
    runs = [list(run) for is_in, run in itertools.groupby(order, dims.__contains__) if is_in]
    order += [dim for dim in range(source.rank) if dim not in order]
    runs.sort(key=lambda run: -math.prod(source.shape[dim] for dim in run))
    for run in runs or [[]]:
        shape = [1 if dim in run else size for dim, size in enumerate(source.shape)]
        result = plan.temporary(shape, order)
        outer = math.prod(shape[dim] for dim in order[: order.index(run[0]) if run else None])
        inner = result.size // outer

        def flat(view: View, outer: int = outer, inner: int = inner) -> View:
            sizes = outer, view.size // (outer * inner), inner
            seen = view.permuted(*order).try_reshaped(*sizes)
            if seen and seen.runs_along(1 if inner == 1 else 2):
                return seen
            return copying.copied(plan, view, order).permuted(*order).reshaped(*sizes)

        about = centre and flat(centre.expanded(shape))
        is_last = not runs or run is runs[-1]
        _sum(plan, flat(source), of, about, flat(result), count if is_last else 1)
        source, of, centre = result, "elements", None
    return source


def _sum(
    plan: Plan, source: View, of: Terms, centre: View | None, result: View, all_terms: int
) -> None:
    require(source.dtype == plan.dtype)
    (outer, terms, columns), work = source.shape, source.size * _WORK_PER_TERM
    width = block_size(
        columns, blocks(min(wanted_tasks(work), 2), outer), plan.lanes, _MOST_COLUMNS
    )
    count = outer * blocks(columns, width)
    size = block_size(count, wanted_tasks(work))
    plan.run(
        _mean_task(plan.dtype, of, columns == 1),
        blocks(count, size),
        work,
        **strided_fields("source", source),
        **strided_fields("centre", centre or result),
        **strided_fields("result", result),
        **block_fields("pieces", count, size),
        **block_fields("columns", columns, width),
        terms=terms,
        all_terms=all_terms,
    )


@cache
def _mean_task(dtype: DType, of: Terms, is_one_column: bool) -> Compiled:
    """Sums are kept in float64, so that their order hardly matters."""
    task = Task("mean", dtype)
    element, wide, terms = task.element, vector("double", task.lanes), task.word("terms")
    divisor = terms.cast("sitofp", "double")

    def term(span: Span, row: Term, centre: Term) -> Term:
        value = span.load(row, element)
        if of != "elements":
            value = value - centre
            value = value * value if of == "squares" else value
            value = value if span.mask is None else span.mask.choose(value, 0)
        return value.cast("fpext", "double")

    def mean_of(totals: Term) -> Term:
        means = totals / divisor.splat(totals.lanes)
        if element == "double":
            return means
        all_terms = task.word("all_terms").cast("sitofp", "double").splat(totals.lanes)
        whole = (means * all_terms).cast("fptrunc", element)
        return abs(whole).equals(math.inf).choose(whole, means.cast("fptrunc", element))

    first, count = task.block(task.parameters[1], "pieces")
    with task.loop(first + count, first) as piece:
        outer, block = task.position(piece, "columns_blocks")
        left, columns = task.block(block, "columns")
        centres, results = (task.pointer(name, outer, 0, left) for name in ("centre", "result"))
        if is_one_column:
            total, centre = task.variable(0, wide), centres.load(element).splat(task.lanes)
            for span in task.spans(terms):
                total.value += term(span, task.pointer("source", outer), centre)
            results.store(mean_of(total.value.fold(Term.__add__)))
        else:
            totals = task.stack("double", _MOST_COLUMNS + task.lanes)
            with task.loop(columns, step=task.lanes) as column:
                totals.at(column, "double").store(task.constant(0, wide))
            with task.loop(terms) as row:
                start = task.pointer("source", outer, row, left)
                for span in task.spans(columns):
                    at = totals.at(span.start, "double")
                    at.store(at.load(wide) + term(span, start, span.load(centres, element)))
            for span in task.spans(columns):
                span.store(results, mean_of(totals.at(span.start, "double").load(wide)))
    return task.compile()
