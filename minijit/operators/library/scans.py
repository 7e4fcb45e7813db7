"""Running totals along a dimension, and their opposites: differences and integrals."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import FLOAT64, INT64, Array, DType
from minijit.operators.casting import (
    FLOATING,
    INEXACT,
    NUMERIC,
    REAL,
    cast,
    converted,
    double,
    float_dtype,
    require_kind,
    summed_dtype,
)
from minijit.operators.declare import op
from minijit.operators.layouts import contiguous
from minijit.operators.library.arithmetic import complex_logaddexp
from minijit.operators.pointwise import Pointwise, Promote
from minijit.operators.reducing import PAIR, total
from minijit.operators.shapes import wrap_dim, wrap_dims
from minijit.operators.variants import OUT, OVER_SELF, outs, store
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.registry.inference import same_as_input
from minijit.types import TensorType, Type

_WIDE_ROW = 512  # elements
_COST_OF_A_STEP = 8  # in instructions
_MULTIPLY = Pointwise(np.multiply, Promote.KEEP, 2)


def _scan(ufunc: np.ufunc, self: Array, dim: int, dtype: int | None = None) -> Array:
    axis, result = wrap_dim(dim, self.ndim), summed_dtype(self.dtype, dtype)
    # Like PyTorch, carry the running value in double precision.
    carried = double(result) if result.kind in INEXACT else result
    terms = np.atleast_1d(converted(self, result))
    if axis < terms.ndim - 1 and math.prod(terms.shape[axis + 1 :]) >= _WIDE_ROW:
        return _scan_by_rows(ufunc, terms, axis, carried)
    running = ufunc.accumulate(terms.astype(carried, "C", copy=False), axis, carried)
    return cast(running, result).reshape(self.shape)


def _scan_by_rows(ufunc: np.ufunc, terms: Array, axis: int, carried: DType) -> Array:
    """numpy would go down one column after another, missing the cache at each step."""
    result = np.empty(terms.shape, terms.dtype)
    running = None
    for row, into in zip(np.moveaxis(terms, axis, 0), np.moveaxis(result, axis, 0)):
        into[...] = running = row.astype(carried) if running is None else ufunc(running, row)
    return result


def _scan_over(ufunc: np.ufunc, self: Array, dim: int, dtype: int | None) -> Array:
    own = dtypes.to_code(self.dtype)
    if dtype not in (None, own):
        raise RuntimeError(f"a {self.dtype} tensor cannot change its dtype in place")
    return store(_scan(ufunc, self, dim, own), self)


def _traced_scan(
    code: Traced,
    shape: Traced,
    dim: int,
    start: Sequence[Traced],
    step: Callable[..., Sequence[Traced]],
    results: Sequence[DType],
) -> list[Traced]:
    """A scan in a decomposition. `step(index, *states)` gives the next states.

    The first of those are the elements of the results, which have the dtypes `results`.
    """
    made = [code.empty(dtype, shape) for dtype in results]
    before, length, after = shape[:dim], shape[dim], shape[dim + 1 :]

    def advance(at: Traced, states: Sequence[Traced]) -> Sequence[Traced]:
        states = step(at, *states)
        for result, element in zip(made, states):
            result[at] = element
        return states

    # Whole rows advance at once, with their states in memory. One element has them in registers.
    rows = [code.empty(each.dtype, (*before, *after)) for each in start] if after else []
    for outer in code.parallel(before, length * code.product(after) * _COST_OF_A_STEP):
        if after:
            for inner in code.each(after):
                for row, first in zip(rows, start):
                    row[*outer, *inner] = first
        held = [code.let(first) for first in start]
        for (position,) in code.indices([length]):
            if not after:
                code.set_all(held, advance((*outer, position), held))
                continue
            for inner in code.each(after):
                states = advance((*outer, position, *inner), [row[*outer, *inner] for row in rows])
                for row, state in zip(rows, states):
                    row[*outer, *inner] = state
    return [each.tensor for each in made]


def _decomposed_total(kind: str, self: Traced, dim: int, dtype: int | None) -> Traced:
    code, result = loops_of(self), summed_dtype(self.dtype, dtype)
    require(result.kind != "c")
    start = code.identity(kind, FLOAT64 if result.kind == "f" else result)

    terms, dim = code.read(self.to(result)), wrap_dim(dim, self.dim())

    def step(at: Traced, total: Traced) -> list[Traced]:
        return [code.apply("add" if kind == "sum" else "mul", total, terms[at].to(start.dtype))]

    return _traced_scan(code, terms.shape, dim, [start], step, [result])[0]


def _decomposed_total_over(kind: str, self: Traced, dim: int, dtype: int | None) -> Traced:
    own = dtypes.to_code(self.dtype)
    require(dtype in (None, own))
    return self.copy_(_decomposed_total(kind, self, dim, own))


SCANS: list[tuple[str, np.ufunc, str]] = [("sum", np.add, "sum"), ("prod", np.multiply, "product")]
for name, ufunc, what in SCANS:
    parameters = "int dim, *, ScalarType? dtype=None"
    op(
        f"aten::cum{name}(Tensor self, {parameters}) -> Tensor",
        doc=f"The running {what} along `dim`.",
        infer=lambda self, dim, dtype: [TensorType(summed_dtype(self.dtype, dtype), self.shape)],
        variants=[outs("out", sets_dtype=True)],
        traits=[Trait.MULTI_PASS, Trait.LOOPS_OVER_HALVES],
        decomposition=functools.partial(_decomposed_total, name),
    )(functools.partial(_scan, ufunc))
    op(
        f"aten::cum{name}_(Tensor(a!) self, {parameters}) -> Tensor(a!)",
        doc=f"The running {what} along `dim`. In place.",
        decomposition=functools.partial(_decomposed_total_over, name),
        **OVER_SELF,
    )(functools.partial(_scan_over, ufunc))


def _decomposed_logcumsumexp(self: Traced, dim: int) -> Traced:
    """Each sum is `exp(peak) * (1 + rest)`. The scans leave what is costly to vectors."""
    require_kind(self.dtype, FLOATING)
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    terms = code.read(self, often=True)

    def peaks(at: Traced, _: Traced, peak: Traced) -> list[Traced]:
        return [peak, code.maximum(peak, terms[at])]

    lowest = code.identity("max", self.dtype)
    before = code.read(_traced_scan(code, terms.shape, dim, [lowest] * 2, peaks, [self.dtype])[0])

    def ratio(at: Traced) -> Traced:
        gap = code.absolute(terms[at].to(FLOAT64) - before[at].to(FLOAT64))
        return code.where(terms[at].equals(before[at]), 1, code.function("exp", -gap))

    ratios = code.read(code.tabulate(FLOAT64, terms.shape, ratio))

    def step(at: Traced, rest: Traced) -> list[Traced]:
        return [rest * code.where(terms[at] > before[at], ratios[at], 1) + ratios[at]]

    rests = code.read(_traced_scan(code, terms.shape, dim, [code.number(-1.0)], step, [FLOAT64])[0])

    def element(at: Traced) -> Traced:
        return code.maximum(before[at], terms[at]).to(FLOAT64) + code.function("log1p", rests[at])

    return code.tabulate(self.dtype, terms.shape, element)


@op(
    "aten::logcumsumexp(Tensor self, int dim) -> Tensor",
    infer=same_as_input(0),
    variants=[OUT],
    traits=[Trait.MULTI_PASS, Trait.LOOPS_OVER_HALVES],
    decomposition=_decomposed_logcumsumexp,
)
def logcumsumexp(self: Array, dim: int) -> Array:
    """`log(cumsum(exp(self)))`, without overflow."""
    require_kind(self.dtype, INEXACT)
    if self.dtype.kind == "f":
        return _scan(np.logaddexp, self, dim)
    axis = wrap_dim(dim, self.ndim)
    running = np.array(self, double(self.dtype), ndmin=1)
    rows = np.moveaxis(running, axis, 0)
    # There is no ufunc for complex numbers. The branch of the logarithm depends on the order.
    for index in range(1, len(rows)):
        rows[index] = complex_logaddexp(rows[index], rows[index - 1])
    return cast(running, self.dtype).reshape(self.shape)


def _running_extreme(ufunc: np.ufunc, self: Array, dim: int) -> tuple[Array, Array]:
    require_kind(self.dtype, REAL)
    axis, x = wrap_dim(dim, self.ndim), np.ascontiguousarray(self)
    values = ufunc.accumulate(x, axis)
    positions = np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis))
    records = np.where((x == values) | np.isnan(x), positions, 0)
    return values.reshape(self.shape), np.maximum.accumulate(records, axis).reshape(self.shape)


def _decomposed_extreme(kind: str, self: Traced, dim: int) -> tuple[Traced, Traced]:
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    terms = code.read(self)

    def step(at: Traced, peak: Traced, *place: Traced) -> list[Traced]:
        term, position = terms[at], at[dim]
        is_record = (term >= peak if kind == "max" else term <= peak) | code.is_nan(term)
        return [code.where(is_record, *pair) for pair in zip((term, position), (peak, *place))]

    start = [code.identity(kind, self.dtype), code.number(0)][: 1 + code.is_wanted(1)]
    values, *indices = _traced_scan(
        code, terms.shape, dim, start, step, [each.dtype for each in start]
    )
    return values, indices[0] if indices else values.zeros_like(dtype=INT64)


EXTREMES: list[tuple[str, np.ufunc]] = [("max", np.maximum), ("min", np.minimum)]
for name, ufunc in EXTREMES:
    op(
        f"aten::cum{name}(Tensor self, int dim) -> {PAIR}",
        doc=f"The running {name}imum along `dim`, and the last index at which it was met.",
        infer=lambda self, dim: [TensorType(self.dtype, self.shape), TensorType(INT64, self.shape)],
        variants=[outs("values", "indices")],
        traits=[Trait.MULTI_PASS, Trait.LOOPS_OVER_HALVES],
        decomposition=functools.partial(_decomposed_extreme, name),
    )(functools.partial(_running_extreme, ufunc))


def _axis_of(tensor: Any, dim: int) -> int:
    if not tensor.ndim:
        raise RuntimeError("this needs a tensor with at least one dimension")
    return wrap_dim(dim, tensor.ndim)


def _infer_diff(self: Any, n: int, dim: int, prepend: Any, append: Any) -> list[Type]:
    axis = _axis_of(self, dim)
    parts = [each for each in (prepend, self, append) if each is not None] if n else [self]
    lengths = [each.shape[axis] for each in parts]
    shape = list(self.shape)
    shape[axis] = None if None in lengths else max(sum(lengths) - n, 0)
    return [TensorType(dtypes.result_type(parts), tuple(shape))]


def _traced_diff(x: Traced, n: Traced, dim: int, *ends: Traced) -> Traced:
    require(n == 1 and all(each is None for each in ends))
    return x.narrow(dim, 1, x.size(dim) - 1) - x.narrow(dim, 0, x.size(dim) - 1)


@op(
    "aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) "
    "-> Tensor",
    infer=_infer_diff,
    decomposition=_traced_diff,
    traits=[Trait.DECOMPOSES_COMPLEX],
    variants=[OUT],
)
def diff(self: Array, n: int, dim: int, prepend: Array | None, append: Array | None) -> Array:
    """The differences between neighbours along `dim`, taken `n` times."""
    axis = _axis_of(self, dim)
    if n < 0:
        raise RuntimeError(f"n cannot be negative, but is {n}")
    parts = [each for each in (prepend, self, append) if each is not None]
    if len({(each.ndim, each.shape[:axis], each.shape[axis + 1 :]) for each in parts}) > 1:
        listed = " and ".join(str(list(each.shape)) for each in parts)
        raise RuntimeError(f"the shapes {listed} differ in more than dimension {axis}")
    if n == 0:
        return self.copy()
    if len(parts) > 1:
        self = np.concatenate(parts, axis, dtype=dtypes.result_type(parts), casting="unsafe")
    return np.diff(self, min(n, self.shape[axis] + 1), axis)


def _slope(x: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    require_kind(x.dtype, "ifc")
    if x.shape[axis] <= edge_order:
        raise RuntimeError(f"dimension {axis} of {list(x.shape)} is too short for this edge_order")
    dtype = float_dtype(dtypes.result_type([x, spacing]))
    if isinstance(spacing, np.ndarray):
        if spacing.shape != (x.shape[axis],):
            raise RuntimeError(
                f"coordinates of shape {list(spacing.shape)} do not fit "
                f"dimension {axis} of {list(x.shape)}"
            )
        spacing = spacing.astype(double(spacing.dtype))
    order: Any = edge_order
    return cast(
        np.gradient(x.astype(double(dtype), "C"), spacing, axis=axis, edge_order=order), dtype
    )


def gradient(self: Array, spacing: Any, dim: Any, edge_order: int) -> list[Array]:
    """The derivative along each dimension, by central differences."""
    if edge_order not in (1, 2):
        raise RuntimeError(f"edge_order is 1 or 2, not {edge_order}")
    dims = range(self.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    axes = wrap_dims(dims, self.ndim)
    if not isinstance(spacing, list):
        spacing = [1 if spacing is None else spacing] * len(axes)
    if len(spacing) != len(axes):
        raise RuntimeError(f"there are {len(spacing)} spacings for {len(axes)} dimensions")
    return [_slope(self, axis, each, edge_order) for axis, each in zip(axes, spacing)]


for overload, parameters in [
    ("scalarint", "Scalar? spacing=None, int? dim=None"),
    ("scalararray", "Scalar spacing, int[] dim"),
    ("scalarrayint", "Scalar[] spacing, int? dim=None"),
    ("scalarrayarray", "Scalar[] spacing, int[] dim"),
    ("tensorarrayint", "Tensor[] spacing, int? dim=None"),
    ("tensorarray", "Tensor[] spacing, int[] dim"),
]:
    op(f"aten::gradient.{overload}(Tensor self, *, {parameters}, int edge_order=1) -> Tensor[]")(
        gradient
    )
op(
    "aten::gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]",
    doc=gradient.__doc__ or "",
)(lambda self, dim, edge_order: gradient(self, None, dim, edge_order))


def _trapezoids(y: Array, x: Any, dim: int) -> tuple[Array, int]:
    """Twice the area of each, and their axis. `x` is the coordinates, or their spacing."""
    require_kind(y.dtype, NUMERIC)
    axis = _axis_of(y, dim)
    before = (slice(None),) * axis
    heights = y[(*before, slice(1, None))] + y[(*before, slice(None, -1))]
    if not isinstance(x, np.ndarray):
        x = x * 1.0
    elif x.ndim != 1:
        x = np.diff(np.array(x, ndmin=y.ndim), axis=axis)
    elif len(x) == y.shape[axis]:
        x = np.diff(x).reshape(-1, *[1] * (y.ndim - 1 - axis))
    else:
        raise RuntimeError(f"{len(x)} points do not fit dimension {dim} of {list(y.shape)}")
    return _MULTIPLY(heights, x), axis


def trapezoid(y: Array, x: Any, dim: int) -> Array:
    """The integral along `dim`, by the trapezoidal rule."""
    if not y.shape[_axis_of(y, dim)]:
        return np.asarray(y.sum(dim, y.dtype))
    if not isinstance(x, np.ndarray):
        require_kind(y.dtype, NUMERIC)
        y = cast(y, float_dtype(y.dtype))
    areas, axis = _trapezoids(y, x, dim)
    return contiguous(total(cast(areas, float_dtype(areas.dtype)), (axis,)) / 2)


def cumulative_trapezoid(y: Array, x: Any, dim: int) -> Array:
    """The running integral along `dim`, by the trapezoidal rule."""
    areas, axis = _trapezoids(y, x, dim)
    return _scan(np.add, cast(areas, float_dtype(areas.dtype)) / 2, axis)


INTEGRALS: list[tuple[str, Callable[..., Any], str]] = [
    ("trapezoid", trapezoid, "Scalar dx=1"),
    ("trapz", trapezoid, "float dx=1."),
    ("cumulative_trapezoid", cumulative_trapezoid, "Scalar dx=1"),
]
for name, integrate, step in INTEGRALS:
    op(f"aten::{name}.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor")(integrate)
    op(f"aten::{name}.dx(Tensor y, *, {step}, int dim=-1) -> Tensor")(integrate)
