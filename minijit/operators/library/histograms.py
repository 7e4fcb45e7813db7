"""Counts of how many elements fall in each bin."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import FLOAT32, FLOAT64, INT64, Array
from minijit.operators.casting import FLOATING, INTEGER, cast, require_kind, widened
from minijit.operators.declare import op
from minijit.operators.shapes import checked_size
from minijit.operators.variants import OUT, outs
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.registry.inference import NotKnownError
from minijit.types import TensorType, Type


def _infer_bincount(self: Any, weights: Any, _: Any) -> list[Type]:
    if weights is not None:  # then the dtype depends on whether there are any
        raise NotKnownError
    return [TensorType(INT64, (None,))]


def _decomposed_bincount(self: Traced, weights: Traced, minlength: Traced) -> Traced:
    require_kind(self.dtype, INTEGER)
    require(minlength >= 0)
    code = loops_of(self)
    bins = code.read(self, often=True)
    (count,) = bins.shape
    last = code.let(code.reduce("max", count, lambda at: bins[at].to(INT64)))
    size = code.evaluator.wrap(code.let(code.maximum(last + 1, code.number(minlength))))
    if weights is None:
        return self.new_zeros([size], dtype=INT64).scatter_(0, self.to(INT64), 1, reduce="add")
    code.require(count > 0)
    sums = self.new_zeros([size], dtype=FLOAT64).index_add_(0, self.to(INT64), weights.to(FLOAT64))
    return sums.to(FLOAT32 if weights.dtype == FLOAT32 else FLOAT64)


@op(
    "aten::bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor",
    infer=_infer_bincount,
    variants=[OUT],
    decomposition=_decomposed_bincount,
)
def bincount(self: Array, weights: Array | None, minlength: int) -> Array:
    """How often each integer from 0 up occurs, or the sum of its weights."""
    require_kind(self.dtype, INTEGER)
    if self.ndim != 1 or minlength < 0 or self.min(initial=0) < 0:
        raise RuntimeError("this takes a vector of integers and a minlength, none of them negative")
    if weights is not None and weights.shape != self.shape:
        raise RuntimeError(
            f"{len(self)} elements cannot have weights of shape {list(weights.shape)}"
        )
    checked_size([int(self.max(initial=0)) + 1])
    counts = np.bincount(self, weights, minlength)
    if weights is None or not self.size:
        return cast(counts, INT64)
    return cast(counts, FLOAT32 if weights.dtype == FLOAT32 else FLOAT64)


def _range(x: Array, bins: int, given: list[float] | None, margin: float) -> tuple[float, float]:
    """The outer edges. An empty range is widened by `margin` each way."""
    low, high = given or ((float(x.min()), float(x.max())) if x.size else (0, 1))
    if bins < 1 or not -math.inf < low <= high < math.inf:
        raise RuntimeError(f"cannot divide the range from {low} to {high} into {bins} bins")
    checked_size([bins])
    return (low - margin, high + margin) if low == high else (low, high)


def _decomposed_histc(self: Traced, bins: Traced, min: Traced, max: Traced) -> Traced:
    require_kind(self.dtype, FLOATING)
    code = loops_of(self)
    x = code.read(code.dense(self).view([self.numel()]), often=True)
    ends = (x.tensor.min().item(), x.tensor.max().item()) if min == max else (min, max)
    low, high, count = (code.let(code.number(each).to(self.dtype)) for each in (*ends, bins))
    require(bins > 0)
    code.require((low < high) & ((high - low) * count < math.inf))

    def bin_of(at: Traced) -> Traced:
        is_inside, spare = (x[at] >= low) & (x[at] <= high), code.number(bins)
        found = code.where(is_inside, (x[at] - low) * count / (high - low), 0).to(INT64)
        return code.where(is_inside, code.minimum(found, spare - 1), spare)

    places = code.read(code.tabulate(INT64, x.shape, bin_of), often=True).tensor
    counts = self.new_zeros([bins + 1], dtype=INT64).scatter_(0, places, 1, reduce="add")
    return counts.narrow(0, 0, bins).to(self.dtype)


@op(
    "aten::histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor",
    infer=lambda self, bins, *_: [TensorType(self.dtype, (int(bins),))],
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_histc,
    variants=[OUT],
)
def histc(self: Array, bins: int, min: float, max: float) -> Array:
    """Counts in equal bins from `min` to `max`, or over the data's range if those are equal."""
    require_kind(self.dtype, FLOATING)
    x = widened(self).ravel()
    low, high = map(x.dtype.type, _range(x, bins, None if min == max else [min, max], 1))
    if low == high:  # too large for the margin to count
        low, high = np.nextafter(low, -math.inf), np.nextafter(high, math.inf)
    if np.isinf((high - low) * bins):
        x, low, high = cast(x, FLOAT64), float(low), float(high)
    found = ((x[(x >= low) & (x <= high)] - low) * bins / (high - low)).astype(INT64)
    return cast(np.bincount(np.minimum(found, bins - 1), minlength=bins), self.dtype)


def _edges(x: Array, bins: Any, given: list[float] | None) -> Array:
    if isinstance(bins, int):
        return np.linspace(*_range(x, bins, given, 0.5), bins + 1).astype(x.dtype)
    if bins.ndim != 1 or len(bins) < 2 or bins.dtype != x.dtype:
        raise RuntimeError(
            f"edges must be a {x.dtype} vector of at least two elements, "
            f"not {bins.dtype} of shape {list(bins.shape)}"
        )
    return np.array(bins)


def histogramdd(
    self: Array, bins: Any, range: list[float] | None, weight: Array | None, density: bool
) -> tuple[Array, list[Array]]:
    """Counts in a grid of bins, of points whose coordinates lie along the last dimension."""
    require_kind(self.dtype, FLOATING)
    if self.ndim < 2:
        raise RuntimeError(f"expected points in rows, but the shape is {list(self.shape)}")
    rank = self.shape[-1]
    bins = [bins] * rank if isinstance(bins, int) else bins
    if len(bins) != rank or (range is not None and len(range) != 2 * rank):
        raise RuntimeError(f"bins and range must be given for each of {rank} dimensions")
    columns = self.reshape(-1, rank).T
    if weight is not None and weight.size != columns.shape[1]:
        raise RuntimeError(f"{columns.shape[1]} points cannot have {weight.size} weights")
    edges = [
        _edges(column, each, range and range[2 * n : 2 * n + 2])
        for n, (column, each) in enumerate(zip(columns, bins))
    ]
    shape = [len(each) - 1 for each in edges]
    cells, inside = np.zeros(columns.shape[1], INT64), np.ones(columns.shape[1], bool)
    for column, each, size in zip(columns, edges, shape):
        inside &= (column >= each[0]) & (column <= each[-1])
        cells = cells * size + (np.searchsorted(each, column, "right") - 1).clip(0, size - 1)
    weights = None if weight is None else weight.ravel()[inside]
    counts: Any = np.bincount(cells[inside], weights, math.prod(shape)).reshape(shape)
    if density:
        counts = counts / counts.sum() / math.prod(np.ix_(*map(np.diff, edges)))
    return cast(counts, self.dtype), edges


def histogram(self: Array, bins: Any, *rest: Any) -> tuple[Array, Array]:
    """The counts in each bin, and the edges of the bins."""
    range = rest[0] if isinstance(bins, int) else None
    counts, (edges,) = histogramdd(self.reshape(-1, 1), [bins], range, *rest[-2:])
    return counts, edges


_WEIGHING = "Tensor? weight=None, bool density=False"
for form in (
    "bins_tensor(Tensor self, Tensor bins, *",
    "bin_ct(Tensor self, int bins=100, *, float[]? range=None",
):
    schema = f"aten::histogram.{form}, {_WEIGHING}) -> (Tensor hist, Tensor bin_edges)"
    op(schema, variants=[outs("hist", "bin_edges")])(histogram)
for overload, kind in (("", "int[]"), (".int_bins", "int"), (".TensorList_bins", "Tensor[]")):
    parameters = f"Tensor self, {kind} bins, float[]? range=None, {_WEIGHING}"
    op(f"aten::histogramdd{overload}({parameters}) -> (Tensor hist, Tensor[] bin_edges)")(
        histogramdd
    )
