"""Resizing, sampling and unfolding."""

from __future__ import annotations

from minijit.frontend.directives import inline
from minijit.torch._operators import aten
from minijit.torch._types import Array, Floats, Ints, Tensor


@inline
def _sizes(size: int | Ints | None, rank: int) -> list[int] | None:
    if size is None:
        return None
    if isinstance(size, int):
        return [size] * rank
    return [int(each) for each in size]


@inline
def _factors(factor: float | Floats | None, rank: int) -> list[float] | None:
    if factor is None:
        return None
    if isinstance(factor, (int, float)):
        return [float(factor)] * rank
    return [float(each) for each in factor]


def _scaled(input: Array, factors: list[float]) -> list[int]:
    if len(factors) != input.ndim - 2:
        raise ValueError(f"shape {input.shape} needs {input.ndim - 2} factors, not {factors}")
    return [int(input.shape[dim + 2] * factors[dim]) for dim in range(len(factors))]


def _average(input: Array, sizes: list[int]) -> Tensor:
    if input.ndim == 3:
        return aten.adaptive_avg_pool1d(input, sizes)
    if input.ndim == 4:
        return aten.adaptive_avg_pool2d(input, sizes)
    return aten.adaptive_avg_pool3d(input, sizes)


def _pick(
    input: Array, sizes: list[int] | None, factors: list[float] | None, exact: bool
) -> Tensor:
    if exact:
        if input.ndim == 3:
            return aten._upsample_nearest_exact1d(input, sizes, factors)
        if input.ndim == 4:
            return aten._upsample_nearest_exact2d(input, sizes, factors)
        return aten._upsample_nearest_exact3d(input, sizes, factors)
    if input.ndim == 3:
        return aten.upsample_nearest1d(input, sizes, factors)
    if input.ndim == 4:
        return aten.upsample_nearest2d(input, sizes, factors)
    return aten.upsample_nearest3d(input, sizes, factors)


def _resize(
    input: Array,
    sizes: list[int] | None,
    factors: list[float] | None,
    mode: str,
    align_corners: bool | None,
    recompute: bool | None,
    antialias: bool,
) -> Tensor:
    if (sizes is None) == (factors is None):
        raise ValueError("give either `size` or `scale_factor`")
    if sizes is not None and len(sizes) != input.ndim - 2:
        raise ValueError(f"shape {input.shape} needs {input.ndim - 2} sizes, not {sizes}")
    if factors is not None and (mode == "area" or (recompute is not None and recompute)):
        sizes = _scaled(input, factors)
        factors = None
    aligned = align_corners is not None and align_corners
    if antialias:
        if mode == "bilinear":
            return aten._upsample_bilinear2d_aa(input, sizes, aligned, factors)
        if mode == "bicubic":
            return aten._upsample_bicubic2d_aa(input, sizes, aligned, factors)
        if mode == "lanczos":
            return aten._upsample_lanczos2d_aa(input, sizes, aligned, factors)
        raise ValueError(f"the mode '{mode}' cannot antialias")
    if mode == "linear":
        return aten.upsample_linear1d(input, sizes, aligned, factors)
    if mode == "bilinear":
        return aten.upsample_bilinear2d(input, sizes, aligned, factors)
    if mode == "trilinear":
        return aten.upsample_trilinear3d(input, sizes, aligned, factors)
    if mode == "bicubic":
        return aten.upsample_bicubic2d(input, sizes, aligned, factors)
    if mode != "nearest" and mode != "nearest-exact" and mode != "area":
        raise NotImplementedError(f"there is no mode '{mode}' without antialiasing")
    if align_corners is not None:
        raise ValueError(f"`align_corners` has no meaning in the mode '{mode}'")
    if mode == "area" and sizes is not None:
        return _average(input, sizes)
    return _pick(input, sizes, factors, mode == "nearest-exact")


@inline
def interpolate(
    input: Array,
    size: int | Ints | None = None,
    scale_factor: float | Floats | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to a size or by a factor."""
    sizes, factors = _sizes(size, input.ndim - 2), _factors(scale_factor, input.ndim - 2)
    return _resize(input, sizes, factors, mode, align_corners, recompute_scale_factor, antialias)


@inline
def upsample(
    input: Array,
    size: int | Ints | None = None,
    scale_factor: float | Floats | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The old name of `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


@inline
def upsample_nearest(
    input: Array, size: int | Ints | None = None, scale_factor: float | Floats | None = None
) -> Tensor:
    """`interpolate` in the mode "nearest"."""
    return interpolate(input, size, scale_factor)


@inline
def upsample_bilinear(
    input: Array, size: int | Ints | None = None, scale_factor: float | Floats | None = None
) -> Tensor:
    """`interpolate` in the mode "bilinear", with the corners aligned."""
    return interpolate(input, size, scale_factor, "bilinear", True)


def _code(name: str, choices: list[str]) -> int:
    if name not in choices:
        raise ValueError(f"expected one of {choices}, but got: '{name}'")
    return choices.index(name)


def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first."""
    method = _code(mode, ["bilinear", "nearest", "bicubic"])
    padding = _code(padding_mode, ["zeros", "border", "reflection"])
    aligned = align_corners is not None and align_corners
    return aten.grid_sampler(input, grid, method, padding, aligned)


def affine_grid(theta: Array, size: Ints, align_corners: bool | None = None) -> Tensor:
    """The grid that `grid_sample` needs to apply each affine map of `theta`."""
    return aten.affine_grid_generator(theta, size, align_corners is not None and align_corners)


@inline
def unfold(
    input: Array,
    kernel_size: int | Ints,
    dilation: int | Ints = 1,
    padding: int | Ints = 0,
    stride: int | Ints = 1,
) -> Tensor:
    """Each window of an image, with all its channels, as a column."""
    return aten.im2col(input, kernel_size, dilation, padding, stride)


@inline
def fold(
    input: Array,
    output_size: int | Ints,
    kernel_size: int | Ints,
    dilation: int | Ints = 1,
    padding: int | Ints = 0,
    stride: int | Ints = 1,
) -> Tensor:
    """Add columns back into the windows of an image: the adjoint of `unfold`."""
    return aten.col2im(input, output_size, kernel_size, dilation, padding, stride)
