"""Distances and similarities between vectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import shapes
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import composite, op
from minijit.operators.library.nn.common import like
from minijit.operators.reducing import p_norm, total
from minijit.operators.shapes import require_rank, shaped
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.types import TensorType, Type

_BLOCK = 1 << 18  # how many differences are held at a time
_FEW_ROWS = 25  # up to this many, PyTorch takes differences rather than a matrix product
_SHALLOW = 32  # up to so many coordinates, native code is quicker with differences too
_ALWAYS_MULTIPLY, _NEVER_MULTIPLY = 1, 2


def _decomposed_cdist(x1: Traced, x2: Traced, p: Traced, compute_mode: Traced) -> Traced:
    require_kind(x1.dtype, FLOATING)
    require_same_dtype(x1, x2)
    require(p >= 0 and compute_mode in (None, 0, _ALWAYS_MULTIPLY, _NEVER_MULTIPLY))
    require(x1.size(-1) == x2.size(-1))
    code = loops_of(x1)
    # With each coordinate of `x2` in a row, a vector holds the distances to neighbouring points.
    a, b = code.read_all([x1, code.dense(x2.mT())])
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if (depth.value is not None and 1 < depth.value <= 4) or p not in (1, 2, math.inf):
        return (b.tensor.unsqueeze(-3) - a.tensor.unsqueeze(-1)).linalg_vector_norm(p, [-2])
    code.require(depth > 0)
    result = code.empty(x1.dtype, [*code.broadcast(a.shape[:-2], b.shape[:-2]), rows, columns])

    def distance(lead: Traced, i: Traced, j: Traced) -> Traced:
        def term(k: Traced) -> Traced:
            gap = a[*lead, i, k] - b[*lead, k, j]
            return gap * gap if p == 2 else code.absolute(gap)

        total = code.reduce("max" if p == math.inf else "sum", depth, term, j)
        return code.apply("sqrt", total) if p == 2 else total

    may_multiply = p == 2 and compute_mode != _NEVER_MULTIPLY
    multiplies = (depth > _SHALLOW) & (code.maximum(rows, columns) > _FEW_ROWS) & may_multiply
    with code.when(~multiplies):
        for *lead, i in code.parallel(result.shape[:-1], columns * depth * 2):
            for (j,) in code.each([columns]):
                result[*lead, i, j] = distance(lead, i, j)
    if may_multiply:
        with code.otherwise():
            squares = (a.tensor @ b.tensor) * -2 + a.tensor.square().sum([-1], True)
            result.tensor.copy_((squares + b.tensor.square().sum([-2], True)).clamp(min=0).sqrt())
    return result.tensor


@op(
    "aten::cdist(Tensor x1, Tensor x2, float p=2., int? compute_mode=None) -> Tensor",
    infer=shaped(lambda a, b, *_: (*shapes.broadcast([a[:-2], b.shape[:-2]]), a[-2], b.shape[-2])),
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_cdist,
)
def cdist(x1: Array, x2: Array, p: float, compute_mode: int | None) -> Array:
    """The p-norm distance from each row of `x1` to each row of `x2`."""
    require_kind(x1.dtype, FLOATING)
    require_same_dtype(x1, x2)
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(f"rows of shapes {list(x1.shape)} and {list(x2.shape)} do not compare")
    if p < 0:
        raise RuntimeError(f"`p` must not be negative, but is {p}")
    if compute_mode not in (None, 0, _ALWAYS_MULTIPLY, _NEVER_MULTIPLY):
        raise RuntimeError(f"`compute_mode` must be 0, 1 or 2, not {compute_mode}")
    a, b = widened(x1), widened(x2)
    rows, columns = a.shape[-2], b.shape[-2]
    is_large = max(rows, columns) > _FEW_ROWS and compute_mode != _NEVER_MULTIPLY
    if p == 2 and (is_large or compute_mode == _ALWAYS_MULTIPLY):
        squares = (-2 * a) @ b.mT
        squares += np.vecdot(a, a)[..., None]
        squares += np.vecdot(b, b)[..., None, :]
        return like(np.sqrt(np.maximum(squares, 0, out=squares), out=squares), x1)
    lead = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    result = np.empty((*lead, rows, columns), x1.dtype)
    step = _BLOCK // max(math.prod(lead) * columns * a.shape[-1], 1) + 1
    for start in range(0, rows, step):
        differences = a[..., start : start + step, None, :] - b[..., None, :, :]
        result[..., start : start + step, :] = p_norm(differences, p, (differences.ndim - 1,))
    return result


@op("aten::pdist(Tensor self, float p=2.) -> Tensor")
def pdist(self: Array, p: float) -> Array:
    """The p-norm distance between each pair of rows: the upper triangle, row by row."""
    require_rank(self, "self", 2)
    return cdist(self, self, p, _NEVER_MULTIPLY)[np.triu_indices(len(self), 1)]


def _infer_similarity(x1: Any, x2: Any, dim: int, _: Any) -> list[Type]:
    shape = shapes.replaced(shapes.broadcast([x1.shape, x2.shape]), dim)
    return [TensorType(dtypes.promote_types(x1.dtype, x2.dtype), shape)]


def _decomposed_similarity(x1: Traced, x2: Traced, dim: int, eps: Traced) -> Traced:
    dtype, shape = dtypes.promote_types(x1.dtype, x2.dtype), (x1 * x2).size()
    a, b = (each.to(dtype).expand(shape) for each in (x1, x2))
    a, b = (each / each.linalg_vector_norm(2, [dim], True).clamp(min=eps) for each in (a, b))
    return (a * b).sum([dim])


@op(
    "aten::cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor",
    infer=_infer_similarity,
    decomposition=_decomposed_similarity,
)
def cosine_similarity(x1: Array, x2: Array, dim: int, eps: float) -> Array:
    """The cosine of the angle between the vectors along `dim`."""
    dtype = dtypes.promote_types(x1.dtype, x2.dtype)
    a, b = np.broadcast_arrays(*(widened(np.asarray(x, dtype)) for x in (x1, x2)))
    require_kind(a.dtype, FLOATING)
    dim = shapes.wrap_dim(dim, a.ndim)
    a, b = (x / np.maximum(p_norm(x, 2, (dim,), True), eps) for x in np.atleast_1d(a, b))
    return np.asarray(total(a * b, (dim,)), dtype, order="C")


@composite(
    "aten::pairwise_distance(Tensor x1, Tensor x2, float p=2., float eps=9.9999999999999995e-07, "
    "bool keepdim=False) -> Tensor"
)
def pairwise_distance(x1: Traced, x2: Traced, p: Traced, eps: Traced, keepdim: bool) -> Traced:
    """The p-norm of `x1 - x2 + eps` along the last dimension."""
    return (x1 - x2 + eps).linalg_vector_norm(p, [-1], keepdim)
