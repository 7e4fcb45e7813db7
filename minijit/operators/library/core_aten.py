"""What `torch.export` decomposes other operators to, and programs do not call themselves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.registry import REGISTRY

_MAYBE = "Tensor? weight, Tensor? bias"
_FOUR = "(Tensor, Tensor, Tensor, Tensor)"
_SCALINGS = (0, 0.5, 1)  # the power of a transform's length that each `normalization` divides by


def public(name: str, *arguments: Any) -> Any:
    """Run the overload of a public operator that takes just these arguments."""
    overloads = REGISTRY.operators_for(f"aten::{name}")
    fitting = (each for each in overloads if len(each.schema.arguments) == len(arguments))
    return next(fitting).run(*arguments)


@op("aten::sym_is_contiguous(Tensor self, MemoryFormat memory_format=0) -> SymBool")
def sym_is_contiguous(self: Array, memory_format: int) -> Any:
    """`is_contiguous`."""
    return public("is_contiguous", self, memory_format)


@op("aten::_conj_physical(Tensor self) -> Tensor")
def conj_physical(self: Array) -> Any:
    """The complex conjugate, as a new tensor."""
    return np.array(self.conj())


@op("aten::_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor")
def cdist_forward(*arguments: Any) -> Any:
    """`cdist`."""
    return public("cdist", *arguments)


@op("aten::_pdist_forward(Tensor self, float p=2.) -> Tensor")
def pdist_forward(*arguments: Any) -> Any:
    """`pdist`."""
    return public("pdist", *arguments)


def embedding_bag(*arguments: Any) -> Any:
    """`embedding_bag`, where a `padding_idx` of -1 is none."""
    return public("embedding_bag", *arguments[:-1], None if arguments[-1] < 0 else arguments[-1])


for _name in ("_embedding_bag", "_embedding_bag_forward_only"):
    op(
        f"aten::{_name}(Tensor weight, Tensor indices, Tensor offsets, "
        "bool scale_grad_by_freq=False, int mode=0, bool sparse=False, "
        "Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1)"
        f" -> {_FOUR}"
    )(embedding_bag)


@op(
    f"aten::_native_batch_norm_legit_functional(Tensor input, {_MAYBE}, Tensor running_mean, "
    "Tensor running_var, bool training, float momentum, float eps)"
    " -> (Tensor, Tensor, Tensor, Tensor running_mean_out, Tensor running_var_out)"
)
def batch_norm_functional(input: Array, weight: Any, bias: Any, *rest: Any) -> Any:
    """`native_batch_norm`, and the running statistics as it would leave them."""
    running = [each.copy() for each in rest[:2]]
    return *public("native_batch_norm", input, weight, bias, *running, *rest[2:]), *running


@op(
    "aten::_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, "
    "int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor"
)
def trilinear(*arguments: Any) -> Array:
    """The product of three tensors, each given new dimensions, summed along `sumdim`."""
    rank = arguments[0].ndim + len(arguments[3])
    *named, kept = ([n for n in range(rank) if n not in dims] for dims in arguments[3:7])
    operands = (each for pair in zip(arguments, named) for each in pair)
    return np.array(np.einsum(*operands, kept, optimize=True), order="C")


def _scaled(spectrum: Array, sizes: Any, normalization: int) -> Array:
    scale = math.prod(sizes) ** -_SCALINGS[normalization]
    return layouts.contiguous(spectrum * scale)


@op("aten::_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor")
def fft_c2c(self: Array, dim: list[int], normalization: int, forward: bool) -> Array:
    """`fftn` or `ifftn`. `normalization` divides by the length to the power 0, ½ or 1."""
    name, unscaled = ("fft_fftn", "backward") if forward else ("fft_ifftn", "forward")
    result = public(name, self, None, dim, unscaled)
    return _scaled(result, [self.shape[each] for each in dim], normalization)


@op("aten::_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor")
def fft_r2c(self: Array, dim: list[int], normalization: int, onesided: bool) -> Array:
    """`rfftn`, or the whole spectrum."""
    result = public("fft_rfftn" if onesided else "fft_fftn", self, None, dim, "backward")
    return _scaled(result, [self.shape[each] for each in dim], normalization)


@op("aten::_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor")
def fft_c2r(self: Array, dim: list[int], normalization: int, last_dim_size: int) -> Array:
    """`irfftn`."""
    sizes = [*(self.shape[each] for each in dim[:-1]), last_dim_size]
    return _scaled(public("fft_irfftn", self, sizes, dim, "forward"), sizes, normalization)


@op(
    "aten::_linalg_check_errors(Tensor info, str api_name, *, bool is_matrix) -> ()",
    side_effects=True,
)
def check_errors(info: Array, api_name: str, _: bool) -> None:
    """Fail if a factorisation did, for any matrix."""
    if info.any():
        raise RuntimeError(f"{api_name} failed: a matrix is singular, or not positive definite")


def _factors(a: Array) -> Any:
    return public("linalg_lu_factor_ex", a, True, False)[:2]


@op("aten::_linalg_det(Tensor A) -> (Tensor result, Tensor LU, Tensor pivots)")
def det(a: Array) -> Any:
    """`linalg.det`, and the LU factors."""
    return public("linalg_det", a), *_factors(a)


@op("aten::_linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)")
def slogdet(a: Array) -> Any:
    """`linalg.slogdet`, and the LU factors."""
    return *public("linalg_slogdet", a), *_factors(a)


@op(
    "aten::_linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False)"
    " -> (Tensor result, Tensor LU, Tensor pivots, Tensor info)"
)
def solve(a: Array, *rest: Any) -> Any:
    """`linalg.solve_ex`, and the LU factors."""
    result, info = public("linalg_solve_ex", a, *rest)
    return result, *_factors(a), info


@op(
    'aten::_linalg_eigh(Tensor A, str UPLO="L", bool compute_v=True)'
    " -> (Tensor eigenvalues, Tensor eigenvectors)"
)
def eigh(a: Array, triangle: str, compute_v: bool) -> Any:
    """`linalg.eigh`, whose vectors are empty unless they are asked for."""
    values, vectors = public("linalg_eigh", a, triangle)
    return values, vectors if compute_v else np.empty(0, a.dtype)


@op(
    "aten::_linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, "
    "str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)"
)
def svd(a: Array, full_matrices: bool, compute_uv: bool, driver: str | None) -> Any:
    """`linalg.svd`, whose vectors are empty unless they are asked for."""
    if compute_uv:
        return public("linalg_svd", a, full_matrices, driver)
    return np.empty(0, a.dtype), public("linalg_svdvals", a, driver), np.empty(0, a.dtype)
