"""Look-up tables, bags of their rows, and one-hot vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import like
from minijit.operators.library.structure.indexing import check_indices
from minijit.operators.library.structure.picking import traced_indices
from minijit.operators.reducing import p_norm
from minijit.operators.shapes import require_rank, require_shape
from minijit.operators.variants import check_writable
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.types import TENSOR, TensorType, Type

_SUM, _MEAN, _MAX = range(3)


def _check(weight: Array, indices: Array) -> None:
    require_rank(weight, "weight", 2)
    if indices.dtype not in (dtypes.INT64, dtypes.INT32):
        raise RuntimeError(f"indices must be int64 or int32, not {indices.dtype}")
    check_indices(indices, len(weight))


@op(
    "aten::embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, "
    "bool scale_grad_by_freq=False, bool sparse=False) -> Tensor",
    infer=lambda weight, indices, *_: [TensorType(weight.dtype, (*indices.shape, weight.shape[1]))],
)
def embedding(weight: Array, indices: Array, *_: object) -> Array:
    """The row of `weight` for each of `indices`."""
    _check(weight, indices)
    return weight.take(indices, 0)


# PyTorch's schema hides the write, so that TorchScript drops the call. Eager PyTorch does not.
@op(
    "aten::_no_grad_embedding_renorm_(Tensor(a!) weight, Tensor input, float max_norm, "
    "float norm_type) -> Tensor(a!)",
    enforce_inplace={(0, 0)},
)
@op(
    "aten::embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type)"
    " -> Tensor(a!)",
    enforce_inplace={(0, 0)},
)
def embedding_renorm_(self: Array, indices: Array, max_norm: float, norm_type: float) -> Array:
    """Shrink those of the rows at `indices` whose norm is over `max_norm`. In place."""
    require_rank(self, "weight", 2)
    require_kind(self.dtype, FLOATING)
    _check(self, np.where(indices < 0, indices + len(self), indices))
    check_writable(self)
    rows = np.unique(indices)
    norms = p_norm(widened(self[rows]), norm_type, (1,), True)
    self[rows] *= np.where(norms > max_norm, max_norm / (norms + 1e-7), 1)
    return self


def _infer_bags(weight: Any, *_: Any) -> list[Type]:
    return [TensorType(weight.dtype, (None, weight.shape[1])), *[TENSOR] * 3]


def _decomposed_bags(
    weight: Traced,
    indices: Traced,
    offsets: Traced,
    _scale_grad: Traced,
    mode: Traced,
    _sparse: Traced,
    scales: Traced,
    include_last_offset: Traced,
    padding_idx: Traced = None,
) -> tuple[Traced, ...]:
    code = loops_of(weight)
    require_kind(weight.dtype, FLOATING)
    require_same_dtype(weight, scales)
    require(not any(map(code.is_wanted, (1, 2, 3))), "the other results are for training")
    require(mode == _SUM or (mode in (_MEAN, _MAX) and scales is None))
    table, starts = code.read_all([weight, offsets])
    (rows, width), (length,), (count,) = table.shape, code.shape(indices), starts.shape
    row, edge = traced_indices(code, indices, rows), traced_indices(code, offsets, length + 1)
    code.require(count > 0)
    is_falling = code.reduce("max", count - 1, lambda i: edge(i + 1) < edge(i))
    code.require(code.let(edge(0).equals(0) & ~is_falling))
    padding = None if padding_idx is None else code.number(padding_idx)
    if padding is not None:
        code.require((padding >= -rows) & (padding < rows))
        padding = code.where(padding < 0, padding + rows, padding)
    if scales is not None:
        code.require_shape(scales, [length])
        scales = code.read(scales, often=True)
    result = code.empty(weight.dtype, [count - int(bool(include_last_offset)), width])
    kind = "max" if mode == _MAX else "sum"

    def is_real(i: Traced) -> Traced:
        return code.number(True) if padding is None else row(i).differs(padding)

    def fill(bag: Traced) -> None:
        start = code.let(edge(bag))
        stop = code.where(bag + 1 < count, edge(code.minimum(bag + 1, count - 1)), length)
        size = real = code.let(stop - start)
        if padding is not None:
            real = code.let(code.reduce("sum", size, lambda i: is_real(start + i).to(dtypes.INT64)))

        def term(i: Traced, j: Traced) -> Traced:
            value = table[row(i), j] if scales is None else table[row(i), j] * scales[i]
            return code.where(is_real(i), value, code.identity(kind, weight.dtype))

        for (j,) in code.each([width]):
            total = code.reduce(kind, size, lambda i, j=j: term(start + i, j), j)
            total = total / real.to(weight.dtype) if mode == _MEAN else total
            result[bag, j] = code.where(real > 0, total, 0)

    for (bag,) in code.parallel(
        result.shape[:1], code.apply("quotient", length, count) * width * 4
    ):
        fill(bag)
    return result.tensor, *[offsets.zeros_like()] * 3


_BAGS: dict[str, Any] = {
    "infer": _infer_bags,
    "decomposition": _decomposed_bags,
    "traits": [Trait.MULTI_PASS],
}


@op(
    "aten::embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, "
    "bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, "
    "bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)",
    **_BAGS,
)
@op(
    "aten::embedding_bag(Tensor weight, Tensor indices, Tensor offsets, "
    "bool scale_grad_by_freq=False, int mode=0, bool sparse=False, "
    "Tensor? per_sample_weights=None, bool include_last_offset=False)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    **_BAGS,
)
def embedding_bag(
    weight: Array,
    indices: Array,
    offsets: Array,
    _scale_grad: bool,
    mode: int,
    _sparse: bool,
    per_sample_weights: Array | None,
    include_last_offset: bool,
    padding_idx: int | None = None,
) -> tuple[Array, Array, Array, Array]:
    """The sum, mean or maximum of each run of rows. The other results serve training."""
    _check(weight, indices)
    require_kind(weight.dtype, FLOATING)
    require_rank(offsets, "offsets", 1)
    indices = indices.ravel()
    edges = offsets if include_last_offset else np.append(offsets, len(indices))
    if not len(edges) or (len(offsets) and edges[0]) or (edges[1:] < edges[:-1]).any():
        raise RuntimeError(f"`offsets` must rise from 0 to at most {len(indices)}")
    if mode not in (_SUM, _MEAN, _MAX) or edges[-1] > len(indices):
        raise RuntimeError(f"cannot make bags in mode {mode} up to offset {edges[-1]}")
    rows = widened(weight.take(indices, 0))
    if per_sample_weights is not None:
        if mode != _SUM:
            raise RuntimeError("`per_sample_weights` is only for the mode 'sum'")
        require_same_dtype(weight, per_sample_weights)
        require_shape(per_sample_weights.ravel(), "per_sample_weights", indices.shape)
        rows *= per_sample_weights.reshape(-1, 1)
    bags = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    kept, rows = bags, rows[: len(bags)]
    if padding_idx is not None:
        if not -len(weight) <= padding_idx < len(weight):
            raise RuntimeError(f"`padding_idx` {padding_idx} is not one of {len(weight)} rows")
        is_real = indices[: len(bags)] != padding_idx % len(weight)
        kept, rows = bags[is_real], rows[is_real]
    sizes = np.bincount(kept, minlength=len(edges) - 1)
    result = np.zeros((len(sizes), weight.shape[1]), rows.dtype)
    combine = np.maximum if mode == _MAX else np.add
    result[sizes > 0] = combine.reduceat(rows, (sizes.cumsum() - sizes)[sizes > 0])
    if mode == _MEAN:
        result /= np.maximum(sizes, 1)[:, None]
    return like(result, weight), like(bags, indices), like(sizes, indices), np.zeros_like(offsets)


@op(
    "aten::one_hot(Tensor self, int num_classes=-1) -> Tensor",
    infer=lambda self, count: [TensorType(self.dtype, (*self.shape, count if count > 0 else None))],
)
def one_hot(self: Array, num_classes: int) -> Array:
    """For each element, a vector with a 1 at that position."""
    if self.dtype != dtypes.INT64:
        raise RuntimeError(f"classes must be int64, not {self.dtype}")
    if num_classes == -1 and self.size:
        num_classes = int(self.max()) + 1
    if num_classes < 1 or ((self < 0) | (self >= num_classes)).any():
        raise RuntimeError(f"classes must be from 0 to less than `num_classes`, {num_classes}")
    result = np.zeros((*self.shape, num_classes), dtypes.INT64)
    np.put_along_axis(result, self[..., None], 1, -1)
    return result
