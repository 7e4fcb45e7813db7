"""The top-level functions whose arguments are not those of any one operator.

Like `nn.functional`, each runs as it stands and also compiles.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit.dtypes import INT64
from minijit.frontend.directives import inline, is_scripting
from minijit.torch._operators import aten
from minijit.torch._types import Array, DType, Ints, Tensor

__all__ = [
    "asarray",
    "broadcast_shapes",
    "cdist",
    "from_numpy",
    "is_tensor",
    "lu",
    "nonzero",
    "norm",
    "pca_lowrank",
    "split",
    "stft",
    "svd_lowrank",
    "tensordot",
    "unique",
    "unique_consecutive",
    "unravel_index",
]


@inline
def _into(result: Tensor, out: Array | None) -> Tensor:
    if out is None:
        return result
    return aten.clone(result, out=out)


def from_numpy(array: Array) -> Tensor:
    """The array itself: a tensor is an ndarray."""
    return aten.as_tensor(array)


@inline
def asarray(obj: Any, *, dtype: DType | None = None, copy: bool | None = None) -> Tensor:
    """A tensor of numbers, or the tensor itself unless it is to be copied or converted."""
    result = aten.as_tensor(obj, dtype=dtype)
    return aten.clone(result) if copy is not None and copy else result


@inline
def is_tensor(obj: object) -> bool:
    """Whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


@inline
def broadcast_shapes(*shapes: int | Ints) -> list[int]:
    """The shape that tensors of these shapes broadcast to."""
    result: list[int] = []
    for shape in shapes:
        result = aten.broadcast_shapes(result, [shape] if isinstance(shape, int) else shape)
    return result


@inline
def nonzero(input: Array, *, out: Array | None = None, as_tuple: bool = False) -> Any:
    """A row of indices for each element that is not zero, or a vector for each dimension."""
    if as_tuple:
        return aten.nonzero_numpy(input)
    return aten.nonzero(input, out=out)


@inline
def split(tensor: Array, split_size_or_sections: int | Ints, dim: int = 0) -> list[Tensor]:
    """Views of consecutive pieces along `dim`, all of one size or of each of the sizes given."""
    return aten.split(tensor, split_size_or_sections, dim)


@inline
def norm(
    input: Array,
    p: float | str | None = "fro",
    dim: int | Ints | None = None,
    keepdim: bool = False,
    out: Array | None = None,
    dtype: DType | None = None,
) -> Tensor:
    """The p-norm over `dim`, or over all dimensions. `p` may also be "fro" or "nuc"."""
    if p is None:
        result = aten.linalg_vector_norm(input, 2, dim, keepdim, dtype=dtype)
    elif not isinstance(p, str):
        result = aten.linalg_vector_norm(input, p, dim, keepdim, dtype=dtype)
    elif p == "fro":
        result = aten.linalg_vector_norm(input, 2, dim, keepdim, dtype=dtype)
    elif dim is None:
        result = aten.linalg_matrix_norm(input, p, [0, 1], keepdim, dtype=dtype)
    elif isinstance(dim, int):
        raise RuntimeError(f"the norm '{p}' needs two dimensions")
    else:
        result = aten.linalg_matrix_norm(input, p, dim, keepdim, dtype=dtype)
    return _into(result, out)


@inline
def _chosen(found: tuple[Tensor, Tensor, Tensor], inverse: bool, counts: bool) -> Any:
    if inverse:
        if counts:
            return found[0], found[1], found[2]
        return found[0], found[1]
    if counts:
        return found[0], found[2]
    return found[0]


@inline
def unique(
    input: Array,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements or slices, and if asked where each one went and how many there are."""
    if dim is None:
        found = aten._unique2(input, sorted, return_inverse, return_counts)
    else:
        found = aten.unique_dim(input, dim, sorted, return_inverse, return_counts)
    return _chosen(found, return_inverse, return_counts)


@inline
def unique_consecutive(
    input: Array, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but it merges only neighbours."""
    found = aten.unique_consecutive(input, return_inverse, return_counts, dim)
    return _chosen(found, return_inverse, return_counts)


def _contract_ends(a: Array, b: Array, count: int) -> Tensor:
    if count < 0 or count > min(a.ndim, b.ndim):
        raise RuntimeError(f"cannot contract {count} dimensions of shapes {a.shape} and {b.shape}")
    return aten.tensordot(a, b, list(range(-count, 0)), list(range(count)))


@inline
def tensordot(
    a: Array,
    b: Array,
    dims: int | tuple[Ints, Ints] | list[list[int]] | Tensor = 2,
    out: Array | None = None,
) -> Tensor:
    """Sum products over the last `dims` dimensions of `a` and the first of `b`, or those listed."""
    if isinstance(dims, int):
        result = _contract_ends(a, b, dims)
    elif not isinstance(dims, Tensor):
        result = aten.tensordot(a, b, dims[0], dims[1])
    elif aten.numel(dims) == 1:
        result = _contract_ends(a, b, aten.Int(dims))
    else:
        result = aten.tensordot(a, b, [int(n) for n in dims[0]], [int(n) for n in dims[1]])
    return _into(result, out)


def cdist(
    x1: Array, x2: Array, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary"
) -> Tensor:
    """The p-norm distance from each row of `x1` to each row of `x2`."""
    if compute_mode == "use_mm_for_euclid_dist_if_necessary":
        return aten.cdist(x1, x2, p, None)
    if compute_mode == "use_mm_for_euclid_dist":
        return aten.cdist(x1, x2, p, 1)
    if compute_mode == "donot_use_mm_for_euclid_dist":
        return aten.cdist(x1, x2, p, 2)
    raise ValueError(f"'{compute_mode}' is not a compute mode")


def stft(
    input: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Array | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The Fourier transform of each frame of a signal. Frames are centred unless told otherwise."""
    return aten.stft(
        input,
        n_fft,
        hop_length,
        win_length,
        window,
        center,
        pad_mode,
        normalized,
        onesided,
        return_complex,
        align_to_window,
    )


@inline
def lu(A: Array, pivot: bool = True, get_infos: bool = False) -> Any:
    """The packed LU factors and the pivots, and with `get_infos` each matrix's status."""
    factors, pivots, infos = aten._lu_with_info(A, pivot, not get_infos)
    if get_infos:
        return factors, pivots, infos
    return factors, pivots


@inline
def unravel_index(indices: Array, shape: int | Ints) -> Sequence[Tensor]:
    """For each dimension of `shape`, the coordinates of these flat positions."""
    sizes = [shape] if isinstance(shape, int) else list(shape)
    if aten.is_floating_point(indices) or aten.is_complex(indices) or min(sizes + [0]) < 0:
        raise ValueError(f"expected integer positions, and no negative size in {sizes}")
    rest = aten.to(indices, INT64)
    coordinates: list[Tensor] = []
    for size in sizes[::-1]:
        coordinates.insert(0, aten.remainder(rest, size))
        rest = aten.floor_divide(rest, size)
    return coordinates if is_scripting() else tuple(coordinates)


def svd_lowrank(
    A: Array, q: int | None = 6, niter: int | None = 2, M: Array | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """About the first `q` columns of U, S and V of `A - M`, from a random subspace."""
    matrix = aten.alias(A) if M is None else aten.sub(A, M)
    probes = aten.randn([A.shape[-1], 6 if q is None else q], dtype=A.dtype)
    basis = aten.linalg_qr(aten.matmul(matrix, probes))[0]
    for _ in range(2 if niter is None else niter):
        probes = aten.linalg_qr(aten.matmul(aten.mH(matrix), basis))[0]
        basis = aten.linalg_qr(aten.matmul(matrix, probes))[0]
    u, s, vh = aten.linalg_svd(aten.matmul(aten.mH(basis), matrix), False)
    return aten.matmul(basis, u), s, aten.mH(vh)


def pca_lowrank(
    A: Array, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of rows less their mean: the columns of V are the principal directions."""
    most = min(A.shape[-2], A.shape[-1])
    rank = min(6, most) if q is None else q
    if rank < 0 or rank > most or niter < 0:
        raise ValueError(f"shape {A.shape} has no {rank} components after {niter} iterations")
    return svd_lowrank(A, rank, niter, aten.mean(A, [-2], True) if center else None)
