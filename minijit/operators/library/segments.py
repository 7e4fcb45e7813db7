"""Reductions over consecutive runs of a dimension."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, INTEGER, cast, require_kind, widened
from minijit.operators.declare import op
from minijit.operators.layouts import contiguous
from minijit.operators.shapes import describe, wrap_dim
from minijit.operators.variants import OUT

_REDUCTIONS: dict[str, tuple[np.ufunc, float]] = {
    "sum": (np.add, 0),
    "mean": (np.add, 0),
    "prod": (np.multiply, 1),
    "max": (np.maximum, -math.inf),
    "min": (np.minimum, math.inf),
}


def _edges(data: Array, lengths: Array | None, offsets: Array | None, axis: int) -> Array:
    """Where each run starts along `axis`, and where the last ends."""
    given = lengths if offsets is None else offsets
    if given is None:
        raise RuntimeError("give either `lengths` or `offsets`")
    require_kind(given.dtype, INTEGER)
    if not given.ndim or not data.ndim or given.shape[:-1] != data.shape[:axis]:
        raise RuntimeError(f"shapes {describe(data, given)} do not fit along dimension {axis}")
    edges = np.insert(given.cumsum(-1), 0, 0, -1) if offsets is None else offsets
    if (np.diff(edges) < 0).any() or ((edges < 0) | (edges > data.shape[axis])).any():
        raise RuntimeError(f"the runs do not fit dimension {axis} of shape {describe(data)}")
    return edges


@op(
    "aten::segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, "
    "Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
    variants=[OUT],
)
def segment_reduce(data: Array, reduce: str, *options: Any) -> Array:
    """The sum, mean, prod, max or min of each run, given by its length or its offset."""
    lengths, indices, offsets, axis, unsafe, initial = options
    require_kind(data.dtype, FLOATING)
    if reduce.removeprefix("a") not in _REDUCTIONS or indices is not None:
        raise RuntimeError(f"reduce is one of {', '.join(_REDUCTIONS)}, and `indices` is None")
    (combine, neutral), axis = _REDUCTIONS[reduce.removeprefix("a")], wrap_dim(axis, data.ndim)
    edges, size = _edges(data, lengths, offsets, axis), data.shape[axis]
    if offsets is None and not unsafe and (edges[..., -1] != size).any():
        raise RuntimeError(f"the lengths must add up to {size}")
    batch, rest = math.prod(data.shape[:axis]), data.shape[axis + 1 :]
    # With the rows end to end and a spare one after them, one `reduceat` does every run.
    rows = widened(data).reshape(batch * size, *rest)
    rows = np.concatenate([rows, np.zeros((1, *rest), rows.dtype)])
    starts = edges.reshape(batch, edges.shape[-1]) + np.arange(batch)[:, None] * size
    runs = combine.reduceat(rows, starts.ravel()).reshape(*starts.shape, *rest)[:, :-1]
    counts = np.diff(starts).reshape(*runs.shape[:2], *[1] * len(rest))
    runs = combine(np.where(counts > 0, runs, neutral), neutral if initial is None else initial)
    if reduce == "mean":
        runs = runs / (counts if initial is None else np.maximum(counts, 1))
    return cast(contiguous(runs), data.dtype).reshape(*edges.shape[:-1], runs.shape[1], *rest)
