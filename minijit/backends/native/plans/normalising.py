"""Plans for sums, means and softmax, and for the normalisations, which are means and formulas."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from minijit.backends.native.kernels import reductions, standardising
from minijit.backends.native.loops.form.arithmetic import is_finite
from minijit.backends.native.loops.form.expressions import Expr, apply
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, combine, pending, settled, start
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import (
    CHANNELS_LAST,
    Ints,
    View,
    as_double,
    blocks,
    require,
)
from minijit.dtypes import BOOL

_WORK_PER_TERM, _WORK_PER_SCORE = 16, 30
_SHARES = 8
_PATCH = 2048  # elements of rows that are normalised together


def mean(plan: Plan, source: View, dims: Ints, keeps: bool, dtype: None) -> View:
    return _reduced(plan, source, dims, keeps, "elements", divides=True)


def total(plan: Plan, source: View, dims: Ints, keeps: bool, dtype: None) -> View:
    return _reduced(plan, source, dims, keeps, "elements", divides=False)


def length(plan: Plan, source: View, _: float, dims: Ints, keeps: bool, dtype: None) -> Pending:
    """The Euclidean norm."""
    squares = _reduced(plan, source, dims, keeps, "squares", divides=False)
    return start(plan, squares).then(lambda x: apply("sqrt", x))


def _reduced(
    plan: Plan, source: View, dims: Ints, keeps: bool, of: reductions.Terms, divides: bool
) -> View:
    require(all(-source.rank <= dim < source.rank for dim in dims))
    wrapped = {dim % source.rank for dim in dims}
    require(len(wrapped) == len(dims))
    shape = [1 if dim in wrapped else size for dim, size in enumerate(source.shape)]
    shape = shape if keeps else [size for dim, size in enumerate(shape) if dim not in wrapped]
    zero = View.of(np.zeros((), plan.dtype)) if of == "squares" else None
    result = _average(plan, source, wrapped, of, zero, divides, divides)
    return result.reshaped(*shape).seen_in(None)


def decline_unless_finite(plan: Plan, source: View) -> None:
    """Leave the call to numpy if an element is infinite or NaN."""
    dims = range(source.rank)
    level = plan.prepare(source, "mean", lambda plan: mean(plan, source, dims, False, None))
    flag = combine(plan, BOOL, lambda x, flag: flag | ~is_finite(x), level, plan.declines)
    flag.settle(into=plan.declines)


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
        squares = _average(plan, source, dims, "squares", View.of(np.zeros((), plan.dtype)))
        result = start(plan, source.seen_in(None)).then(Expr.__mul__, _scale(plan, squares, eps))
    return _affine(result, shape, weight, None)


def _standard_rows(
    plan: Plan, source: View, shape: Ints, eps: View | float, is_centred: bool
) -> Pending | None:
    """Normalise over the last dimensions in one step, if they are dense and not too long."""
    require(source.dtype == plan.dtype)
    columns, work = math.prod(shape), source.size * _WORK_PER_TERM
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
    centre = _average(plan, source, dims, "elements", may_overflow=False)
    if plan.dtype.itemsize == 8:  # only the sum of float32s is exact enough
        error = _average(plan, source, dims, "deviations", centre)
        centre = start(plan, centre).then(Expr.__add__, error).settle()
    return centre, _scale(plan, _average(plan, source, dims, "squares", centre), eps)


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


def _average(
    plan: Plan,
    source: View,
    dims: Collection[int],
    of: reductions.Terms,
    centre: View | None = None,
    may_overflow: bool = True,
    divides: bool = True,
) -> View:
    """The mean over `dims`, which stay with a size of 1, or unless it `divides`, the sum.

    If it `may_overflow`, it is infinite where the dtype cannot hold the sum, as in PyTorch.
    """
    require(source.dtype == plan.dtype)
    count = math.prod(source.shape[dim] for dim in dims) if may_overflow else 1
    # Each run of reduced dimensions that are neighbours in memory takes a step, the largest first.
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

        centres = flat(centre.expanded(shape) if centre else result)
        all_terms = count if not runs or run is runs[-1] else 1
        _add_means(plan, flat(source), of, centres, flat(result), all_terms, divides)
        source, of, centre = result, "elements", None
    return source


def _add_means(
    plan: Plan,
    source: View,
    of: reductions.Terms,
    centre: View,
    result: View,
    all_terms: int,
    divides: bool,
) -> None:
    """Average (outer, terms, columns) over its terms."""
    (outer, terms, inner), work = source.shape, source.size * _WORK_PER_TERM
    # Threads share out the terms of one image, so that each reads what it has written.
    shares = math.gcd(terms, _SHARES) if outer == 1 < wanted_tasks(work) and terms > inner else 1
    if shares > 1:
        partial = plan.temporary((shares, 1, inner))
        source = source.reshaped(shares, terms // shares, inner)
        _add_means(plan, source, of, centre.expanded(partial.shape), partial, 1, divides)
        partial = partial.reshaped(1, shares, inner)
        source, of, terms, work = partial, "elements", shares, partial.size * _WORK_PER_TERM
    columns = cut(
        inner, blocks(min(wanted_tasks(work), 2), outer), plan.lanes, reductions.MOST_COLUMNS
    )
    pieces = cut(outer * columns.number, wanted_tasks(work))
    plan.run(
        reductions.means(plan.dtype, of, inner == 1, plan.lanes_for(inner)),
        pieces.number,
        work,
        source=source,
        centre=centre,
        result=result,
        pieces=pieces,
        columns=columns,
        terms=terms,
        divisor=terms if divides else 1,
        all_terms=all_terms,
    )


def softmax(kind: str, plan: Plan, scores: View | Pending, dim: int, *_: Any) -> View:
    """Plan a softmax of the kernel's `kind`. It overwrites scores that are still pending."""
    rank, source = len(scores.shape), settled(scores)
    require(-rank <= dim < rank and source.dtype == plan.dtype)
    order = [*(each for each in source.memory_order if each != dim % rank), dim % rank]
    columns, work = source.shape[dim], source.size * _WORK_PER_SCORE
    rows, later = source.size // columns, math.prod(source.shape[dim % rank + 1 :])
    if columns <= reductions.MOST_TERMS_ACROSS and later >= 4 * plan.lanes:
        return _softmax_across(kind, plan, source, (rows // later, columns, later))
    flat = source.permuted(*order).try_reshaped(rows, columns)
    is_private = isinstance(scores, Pending)
    if flat is None or not flat.runs_along(1):
        source, is_private = copying.copied(plan, source, order), True
    result = source if is_private else plan.temporary(source.shape, order)
    by_rows = cut(rows, wanted_tasks(work))
    plan.run(
        reductions.softmax(plan.dtype, kind),
        by_rows.number,
        work,
        source=source.permuted(*order).reshaped(rows, columns),
        result=result.permuted(*order).reshaped(rows, columns),
        rows=by_rows,
        columns=columns,
    )
    return result.seen_in(None)


def _softmax_across(kind: str, plan: Plan, source: View, shape: tuple[int, int, int]) -> View:
    """A softmax over the few channels of many pixels, with the pixels in the vectors."""
    planes = source.try_reshaped(*shape)
    if planes is None or not planes.runs_along(2):
        result = planes = copying.copied(plan, source).reshaped(*shape)
    else:
        result = plan.temporary(shape)
    work = source.size * _WORK_PER_SCORE
    columns = cut(shape[2], blocks(wanted_tasks(work), shape[0]), plan.lanes)
    pieces = cut(shape[0] * columns.number, wanted_tasks(work))
    plan.run(
        reductions.softmax_across(plan.dtype, kind),
        pieces.number,
        work,
        source=planes,
        result=result,
        pieces=pieces,
        columns=columns,
        terms=shape[1],
    )
    return result.reshaped(*source.shape).seen_in(None)
