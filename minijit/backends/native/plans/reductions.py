"""Plans for sums, means and norms."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection

import numpy as np

from minijit.backends.native.kernels import reductions
from minijit.backends.native.loops.form.arithmetic import is_finite
from minijit.backends.native.loops.form.expressions import apply
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, combine, start
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import (
    Ints,
    View,
    blocks,
    require,
)
from minijit.dtypes import BOOL

WORK_PER_TERM = 16
_SHARES = 8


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
    result = average(plan, source, wrapped, of, zero, divides, divides)
    return result.reshaped(*shape).seen_in(None)


def decline_unless_finite(plan: Plan, source: View) -> None:
    """Leave the call to numpy if an element is infinite or NaN."""
    dims = range(source.rank)
    level = plan.prepare(source, "mean", lambda plan: mean(plan, source, dims, False, None))
    flag = combine(plan, BOOL, lambda x, flag: flag | ~is_finite(x), level, plan.declines)
    flag.settle(into=plan.declines)


def average(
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
    (outer, terms, inner), work = source.shape, source.size * WORK_PER_TERM
    # Threads share out the terms of one image, so that each reads what it has written.
    shares = math.gcd(terms, _SHARES) if outer == 1 < wanted_tasks(work) and terms > inner else 1
    if shares > 1:
        partial = plan.temporary((shares, 1, inner))
        source = source.reshaped(shares, terms // shares, inner)
        _add_means(plan, source, of, centre.expanded(partial.shape), partial, 1, divides)
        partial = partial.reshaped(1, shares, inner)
        source, of, terms, work = partial, "elements", shares, partial.size * WORK_PER_TERM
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
