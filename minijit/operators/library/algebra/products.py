"""Products of matrices and vectors, through BLAS wherever the dtype has it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType, Scalar
from minijit.operators import layouts, shapes
from minijit.operators.casting import INEXACT, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.reducing import total
from minijit.operators.shapes import Shape, describe, shaped, wrap_dim, wrap_dims
from minijit.operators.variants import IN_PLACE, OUT, UNCAST_OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, require
from minijit.types import TensorType, Type


def check_dtypes(first: Array, *others: Array) -> None:
    """Require one dtype other than bool, since matrix products do not promote."""
    require_same_dtype(first, *others)
    if first.dtype.kind == "b":
        raise RuntimeError("bool tensors cannot be multiplied as matrices")


def matmul_shape(first: Shape, second: Shape) -> Shape:
    columns = second[-1:] if len(second) > 1 else ()
    return (*shapes.broadcast([first[:-2], second[:-2]]), *first[-2:-1], *columns)


_multiplied = shaped(lambda shape, other: matmul_shape(shape, other.shape))


@op(
    "aten::matmul(Tensor self, Tensor other) -> Tensor",
    infer=_multiplied,
    variants=[OUT],
    aliases=["linalg_matmul"],
)
def matmul(self: Array, other: Array) -> Array:
    """The matrix product. Leading dimensions broadcast, and a vector counts as a row or column."""
    dtype = self.dtype
    if dtype is not other.dtype or dtype.char not in "fd":
        check_dtypes(self, other)
        if dtype == dtypes.FLOAT16:
            return matmul(widened(self), widened(other)).astype(dtype)
    try:
        if self.ndim > 2 and 0 < other.ndim <= 2:
            # One large product is much quicker than numpy's loop over small ones.
            rows = self.reshape(math.prod(self.shape[:-1]), self.shape[-1])
            return (rows @ other).reshape(self.shape[:-1] + other.shape[1:])
        return np.asarray(np.matmul(self, other, order="C"))
    except ValueError:
        raise RuntimeError(f"shapes {describe(self, other)} cannot be multiplied") from None


def _of_ranks(first: int, second: int) -> Callable[[Array, Array], Array]:
    def multiply(self: Array, other: Array) -> Array:
        if self.ndim != first or other.ndim != second or self.shape[:-2] != other.shape[:-2]:
            batch = " and one batch size" if first == 3 else ""
            raise RuntimeError(
                f"expected {first} and {second} dimensions{batch}, "
                f"but the shapes are {describe(self, other)}"
            )
        return matmul(self, other)

    return multiply


mm, bmm, mv, dot = _of_ranks(2, 2), _of_ranks(3, 3), _of_ranks(2, 1), _of_ranks(1, 1)

for name, second, kernel, doc in (
    ("mm", "mat2", mm, "The product of two matrices."),
    ("bmm", "mat2", bmm, "The product of each pair of matrices in two batches."),
    ("mv", "vec", mv, "The product of a matrix and a vector."),
    ("dot", "tensor", dot, "The inner product of two vectors."),
    ("vdot", "other", lambda a, b: dot(a.conj(), b), "The inner product, conjugating the first."),
):
    schema = f"aten::{name}(Tensor self, Tensor {second}) -> Tensor"
    op(schema, doc=doc, infer=_multiplied, variants=[UNCAST_OUT if second == "mat2" else OUT])(
        kernel
    )


def _promoted(self: Array, other: Array) -> tuple[Array, Array]:
    dtype = dtypes.result_type((self, other))
    return self.astype(dtype, copy=False), other.astype(dtype, copy=False)


def _outer_type(self: Any, vec2: Any) -> list[Type]:
    return [TensorType(dtypes.result_type((self, vec2)), (*self.shape, *vec2.shape))]


def _decomposed_outer(self: Traced, vec2: Traced) -> Traced:
    require(self.dim() == 1 and vec2.dim() == 1)
    return self.unsqueeze(1) * vec2


@op(
    "aten::outer(Tensor self, Tensor vec2) -> Tensor",
    infer=_outer_type,
    variants=[OUT],
    aliases=["ger"],
    decomposition=_decomposed_outer,
    traits=[Trait.DECOMPOSES_COMPLEX],
)
def outer(self: Array, vec2: Array) -> Array:
    """The matrix of the products of each element of one vector with each of another."""
    if self.ndim != 1 or vec2.ndim != 1:
        raise RuntimeError(f"expected two vectors, but the shapes are {describe(self, vec2)}")
    return np.multiply.outer(*_promoted(self, vec2))


def _summed_bmm(batch1: Array, batch2: Array) -> Array:
    return np.asarray(total(bmm(batch1, batch2), (0,)))


def _scaled(array: Array, factor: Scalar, dtype: DType) -> Array:
    array = array.astype(dtype, copy=False)
    return array if factor == 1 else array * layouts.copied(np.array(factor), dtype)


def _declare_added(
    name: str, operands: str, multiply: Callable[..., Array], rule: Callable[..., Shape], what: str
) -> None:
    def dtype_of(*tensors: Any) -> DType:
        return dtypes.result_type(tensors) if multiply is outer else tensors[0].dtype

    def kernel(self: Array, first: Array, second: Array, beta: Scalar, alpha: Scalar) -> Array:
        if multiply is not outer:
            check_dtypes(self, first, second)
        dtype = dtype_of(self, first, second)
        if multiply is outer and dtype.kind in "ui" and float in (type(alpha), type(beta)):
            raise RuntimeError(f"a {dtype} tensor cannot be scaled by {alpha} and {beta}")
        product = multiply(widened(first), widened(second))
        wide = dtypes.promote_types(dtype, product.dtype)
        result, added = _scaled(product, alpha, wide), layouts.expanded(self, product.shape)
        if beta != 0:  # otherwise even NaN in `self` is ignored
            result += added if beta == 1 and wide == self.dtype else _scaled(self, beta, wide)
        return result.astype(dtype, copy=False)

    op(
        f"aten::{name}(Tensor self, {operands}, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        doc=f"`beta * self`, plus `alpha` times {what}.",
        infer=lambda self, a, b, *_: [TensorType(dtype_of(self, a, b), rule(a.shape, b.shape))],
        variants=[IN_PLACE, UNCAST_OUT if multiply is mm else OUT],
    )(kernel)


_BATCHES = "Tensor batch1, Tensor batch2"
_declare_added("addmm", "Tensor mat1, Tensor mat2", mm, matmul_shape, "a matrix product")
_declare_added("addmv", "Tensor mat, Tensor vec", mv, matmul_shape, "a matrix-vector product")
_declare_added("addr", "Tensor vec1, Tensor vec2", outer, lambda a, b: a + b, "an outer product")
_declare_added("baddbmm", _BATCHES, bmm, matmul_shape, "a batch of matrix products")
_declare_added(
    "addbmm", _BATCHES, _summed_bmm, lambda a, b: (a[1], b[2]), "the sum of a batch of products"
)


def _others(shape: Sequence[Any], dims: Sequence[int]) -> list[Any]:
    dropped = wrap_dims(dims, len(shape))
    return [size for dim, size in enumerate(shape) if dim not in dropped]


@shaped_op(
    "aten::tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
    lambda shape, other, a, b: _others(shape, a) + _others(other.shape, b),
)
def tensordot(self: Array, other: Array, dims_self: list[int], dims_other: list[int]) -> Array:
    """The sum of products over pairs of dimensions, one from each tensor."""
    check_dtypes(self, other)
    mine, theirs = wrap_dims(dims_self, self.ndim), wrap_dims(dims_other, other.ndim)
    first, second = widened(self), widened(other)
    for a, b in zip(mine, theirs):
        if first.shape[a] == 1:  # a size of 1 broadcasts
            second = total(second, (b,), True)
        elif second.shape[b] == 1:
            first = total(first, (a,), True)
    if [first.shape[a] for a in mine] != [second.shape[b] for b in theirs]:
        raise RuntimeError(
            f"dimensions {dims_self} and {dims_other} of shapes {describe(self, other)} differ"
        )
    return np.tensordot(first, second, (mine, theirs)).astype(self.dtype, copy=False)


def _inner_type(self: Any, other: Any) -> list[Type]:
    shape = (*self.shape[:-1], *other.shape[:-1]) if self.ndim and other.ndim else None
    dtype = dtypes.result_type((self, other))
    return [TensorType(dtype, (*self.shape, *other.shape) if shape is None else shape)]


@op("aten::inner(Tensor self, Tensor other) -> Tensor", infer=_inner_type, variants=[OUT])
def inner(self: Array, other: Array) -> Array:
    """The sum of products over the last dimension of each tensor."""
    if not self.ndim or not other.ndim:
        return np.asarray(np.multiply(*_promoted(self, other)))
    if self.shape[-1] != other.shape[-1]:
        raise RuntimeError(f"shapes {describe(self, other)} differ in their last dimension")
    return tensordot(self, other, [-1], [-1])


@op("aten::kron(Tensor self, Tensor other) -> Tensor", variants=[OUT])
def kron(self: Array, other: Array) -> Array:
    """The Kronecker product: a copy of `other` for each element of `self`, scaled by it."""
    dtype = dtypes.promote_types(self.dtype, other.dtype)
    if not self.ndim and not other.ndim:
        return np.asarray(self.astype(dtype) * other.astype(dtype))
    rank = max(self.ndim, other.ndim)
    first, second = (np.array(each, dtype, copy=None, ndmin=rank) for each in (self, other))
    return layouts.contiguous(np.kron(first, second))


def _crossed(shape: Shape, other: Any, dim: Any) -> Shape:
    return shapes.broadcast([shape, other.shape])


def _traced_cross(x: Traced, y: Traced, dim: Traced) -> Traced:
    require(dim is not None and (x.dtype, x.dim()) == (y.dtype, y.dim()))
    for each in (x, y):
        require(each.size(dim) == 3)
    a, b = ([each.select(dim, n % 3) for n in range(5)] for each in (x, y))
    return x.call("aten::stack", [a[n + 1] * b[n + 2] - a[n + 2] * b[n + 1] for n in range(3)], dim)


_cross_op = functools.partial(shaped_op, rule=_crossed, decomposition=_traced_cross)


@_cross_op("aten::linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor")
@_cross_op("aten::cross(Tensor self, Tensor other, int? dim=None) -> Tensor")
def cross(self: Array, other: Array, dim: int | None) -> Array:
    """The cross product of the 3-vectors along `dim`, or else the first dimension of size 3."""
    check_dtypes(self, other)
    if dim is None:
        dim = self.shape.index(3) if 3 in self.shape else 0
    dim = wrap_dim(dim, self.ndim)
    if not 0 < self.ndim == other.ndim or self.shape[dim] != 3 or other.shape[dim] != 3:
        raise RuntimeError(
            f"shapes {describe(self, other)} must be of one rank, with size 3 in dimension {dim}"
        )
    shape: Any = shapes.broadcast([self.shape, other.shape])
    result = np.empty(shape, self.dtype)
    a, b, c = (each.swapaxes(0, dim) for each in (widened(self), widened(other), result))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        c[i] = a[j] * b[k] - a[k] * b[j]
    return result


@shaped_op(
    "aten::linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor",
    lambda shape, y, dim: shapes.replaced(shapes.broadcast([shape, y.shape]), dim),
)
def vecdot(x: Array, y: Array, dim: int) -> Array:
    """The inner products of the vectors along `dim`, conjugating those of `x`."""
    require_same_dtype(x, y)
    require_kind(x.dtype, INEXACT)
    rank = len(shapes.broadcast([x.shape, y.shape]))
    products = np.atleast_1d(widened(x).conj() * widened(y))
    return np.asarray(total(products, (wrap_dim(dim, rank),)), x.dtype, order="C")


@op("aten::linalg_multi_dot(Tensor[] tensors) -> Tensor", variants=[OUT])
def multi_dot(tensors: Sequence[Array]) -> Array:
    """The product of a chain of matrices, multiplied in the cheapest order."""
    if len(tensors) < 2:
        raise RuntimeError(f"a chain needs at least 2 matrices, not {len(tensors)}")
    check_dtypes(*tensors)
    ends, middle = (tensors[0], tensors[-1]), tensors[1:-1]
    if any(each.ndim not in (1, 2) for each in ends) or any(each.ndim != 2 for each in middle):
        raise RuntimeError(f"expected matrices, but the shapes are {describe(*tensors)}")
    try:
        product = np.linalg.multi_dot([widened(each) for each in tensors])
    except ValueError:
        raise RuntimeError(f"shapes {describe(*tensors)} cannot be multiplied") from None
    return np.asarray(product, tensors[0].dtype)


@op("aten::chain_matmul(Tensor[] matrices) -> Tensor", variants=[OUT])
def chain_matmul(matrices: Sequence[Array]) -> Array:
    """The product of one or more matrices, multiplied in the cheapest order."""
    if any(each.ndim != 2 for each in matrices):
        raise RuntimeError(f"expected matrices, but the shapes are {describe(*matrices)}")
    return layouts.copied(matrices[0]) if len(matrices) == 1 else multi_dot(matrices)


@op("aten::_int_mm(Tensor self, Tensor mat2) -> Tensor", variants=[OUT])
def int_mm(self: Array, mat2: Array) -> Array:
    """The int32 product of two matrices of bytes."""
    if self.dtype not in (dtypes.INT8, dtypes.UINT8) or mat2.dtype != dtypes.INT8:
        raise RuntimeError(f"expected int8 matrices, not {self.dtype} and {mat2.dtype}")
    # Exact, and unlike a product of integers it goes through BLAS.
    product = mm(self.astype(dtypes.FLOAT64), mat2.astype(dtypes.FLOAT64))
    return product.astype(dtypes.INT64).astype(dtypes.INT32)
