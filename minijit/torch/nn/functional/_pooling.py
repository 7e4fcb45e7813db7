"""Pooling."""

from __future__ import annotations

from typing import Any

from minijit.frontend.directives import inline
from minijit.torch._operators import aten
from minijit.torch._types import Array, Floats, Ints, OutputSize, Tensor

__all__ = [
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


@inline
def _stride(kernel_size: int | Ints, stride: int | Ints | None) -> int | Ints:
    if stride is None:
        return kernel_size
    return stride


@inline
def _each(value: int | Ints, rank: int) -> list[int]:
    if isinstance(value, int):
        return [value] * rank
    return [value[0]] * rank if len(value) == 1 else list(value)


@inline
def _output_size(input: Array, size: OutputSize, rank: int) -> int | Ints:
    """None stands for the input's own size."""
    if isinstance(size, int):
        return size
    sizes: list[int] = []
    for each in size:
        sizes.append(input.shape[len(sizes) - rank] if each is None else each)
    return sizes


@inline
def _with_or_without(pooled: tuple[Tensor, Tensor], return_indices: bool) -> Any:
    if return_indices:
        return pooled
    return pooled[0]


@inline
def _fraction(
    input: Array, rank: int, size: int | Ints | None, ratio: float | Floats | None
) -> list[int]:
    if size is not None:
        return _each(size, rank)
    if ratio is None:
        raise ValueError("give either `output_size` or `output_ratio`")
    elif isinstance(ratio, (int, float)):
        return [int(input.shape[dim - rank] * ratio) for dim in range(rank)]
    else:
        shares = list(ratio)
        return [int(input.shape[dim - rank] * shares[dim]) for dim in range(rank)]


def _samples(input: Array, rank: int, given: Array | None) -> Array:
    if given is not None:
        return given
    batch = input.shape[0] if input.ndim == rank + 2 else 1
    return aten.rand([batch, input.shape[-rank - 1], rank], dtype=input.dtype)


@inline
def _unpooled_size(
    input: Array,
    rank: int,
    kernel_size: int | Ints,
    stride: int | Ints | None,
    padding: int | Ints,
    output_size: Ints | None,
) -> list[int]:
    kernel, steps = _each(kernel_size, rank), _each(_stride(kernel_size, stride), rank)
    margins = _each(padding, rank)
    sizes = [
        (input.shape[n - rank] - 1) * steps[n] + kernel[n] - 2 * margins[n] for n in range(rank)
    ]
    if output_size is None:
        return sizes
    wanted = list(output_size)
    if len(wanted) != rank and len(wanted) != rank + 2:
        raise ValueError(f"`output_size` must have {rank} or {rank + 2} sizes, not {len(wanted)}")
    for n in range(rank):
        if abs(wanted[n - rank] - sizes[n]) >= steps[n]:
            raise ValueError(f"`output_size` {wanted} must be within a stride of {sizes}")
    return wanted[-rank:]


def _root_of_sum(means: Tensor, kernel: list[int], norm_type: float) -> Tensor:
    count = 1
    for size in kernel:
        count *= size
    return aten.pow(aten.mul(means, count), 1.0 / norm_type)


@inline
def max_pool1d(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each 1-d window, and if asked its position."""
    steps = _stride(kernel_size, stride)
    if return_indices:
        return aten.max_pool1d_with_indices(input, kernel_size, steps, padding, dilation, ceil_mode)
    return aten.max_pool1d(input, kernel_size, steps, padding, dilation, ceil_mode)


@inline
def max_pool1d_with_indices(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """The maximum of each 1-d window, and its position."""
    return max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


@inline
def max_pool2d(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each 2-d window, and if asked its position."""
    steps = _stride(kernel_size, stride)
    if return_indices:
        return aten.max_pool2d_with_indices(input, kernel_size, steps, padding, dilation, ceil_mode)
    return aten.max_pool2d(input, kernel_size, steps, padding, dilation, ceil_mode)


@inline
def max_pool2d_with_indices(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """The maximum of each 2-d window, and its position."""
    return max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


@inline
def max_pool3d(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each 3-d window, and if asked its position."""
    steps = _stride(kernel_size, stride)
    if return_indices:
        return aten.max_pool3d_with_indices(input, kernel_size, steps, padding, dilation, ceil_mode)
    return aten.max_pool3d(input, kernel_size, steps, padding, dilation, ceil_mode)


@inline
def max_pool3d_with_indices(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """The maximum of each 3-d window, and its position."""
    return max_pool3d(input, kernel_size, stride, padding, dilation, ceil_mode, True)


@inline
def adaptive_max_pool1d(input: Array, output_size: OutputSize, return_indices: bool = False) -> Any:
    """The maxima of 1-d windows chosen to give `output_size`, and if asked their positions."""
    return _with_or_without(adaptive_max_pool1d_with_indices(input, output_size), return_indices)


@inline
def adaptive_max_pool1d_with_indices(
    input: Array, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """The maxima of 1-d windows chosen to give `output_size`, and their positions."""
    return aten.adaptive_max_pool1d(input, _output_size(input, output_size, 1))


@inline
def adaptive_max_pool2d(input: Array, output_size: OutputSize, return_indices: bool = False) -> Any:
    """The maxima of 2-d windows chosen to give `output_size`, and if asked their positions."""
    return _with_or_without(adaptive_max_pool2d_with_indices(input, output_size), return_indices)


@inline
def adaptive_max_pool2d_with_indices(
    input: Array, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """The maxima of 2-d windows chosen to give `output_size`, and their positions."""
    return aten.adaptive_max_pool2d(input, _output_size(input, output_size, 2))


@inline
def adaptive_max_pool3d(input: Array, output_size: OutputSize, return_indices: bool = False) -> Any:
    """The maxima of 3-d windows chosen to give `output_size`, and if asked their positions."""
    return _with_or_without(adaptive_max_pool3d_with_indices(input, output_size), return_indices)


@inline
def adaptive_max_pool3d_with_indices(
    input: Array, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """The maxima of 3-d windows chosen to give `output_size`, and their positions."""
    return aten.adaptive_max_pool3d(input, _output_size(input, output_size, 3))


@inline
def adaptive_avg_pool2d(input: Array, output_size: OutputSize) -> Tensor:
    """The means of 2-d windows chosen to give `output_size`."""
    return aten.adaptive_avg_pool2d(input, _output_size(input, output_size, 2))


@inline
def adaptive_avg_pool3d(input: Array, output_size: OutputSize) -> Tensor:
    """The means of 3-d windows chosen to give `output_size`."""
    return aten.adaptive_avg_pool3d(input, _output_size(input, output_size, 3))


@inline
def fractional_max_pool2d(
    input: Array,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Floats | None = None,
    return_indices: bool = False,
    _random_samples: Array | None = None,
) -> Any:
    """The maxima of 2-d windows at random steps, and if asked their positions."""
    sizes, samples = (
        _fraction(input, 2, output_size, output_ratio),
        _samples(input, 2, _random_samples),
    )
    pooled = aten.fractional_max_pool2d(input, kernel_size, sizes, samples)
    return _with_or_without(pooled, return_indices)


@inline
def fractional_max_pool2d_with_indices(
    input: Array,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Floats | None = None,
    return_indices: bool = False,
    _random_samples: Array | None = None,
) -> tuple[Tensor, Tensor]:
    """The maxima of 2-d windows at random steps, and their positions."""
    return fractional_max_pool2d(
        input, kernel_size, output_size, output_ratio, True, _random_samples
    )


@inline
def fractional_max_pool3d(
    input: Array,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Floats | None = None,
    return_indices: bool = False,
    _random_samples: Array | None = None,
) -> Any:
    """The maxima of 3-d windows at random steps, and if asked their positions."""
    sizes, samples = (
        _fraction(input, 3, output_size, output_ratio),
        _samples(input, 3, _random_samples),
    )
    pooled = aten.fractional_max_pool3d(input, kernel_size, sizes, samples)
    return _with_or_without(pooled, return_indices)


@inline
def fractional_max_pool3d_with_indices(
    input: Array,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Floats | None = None,
    return_indices: bool = False,
    _random_samples: Array | None = None,
) -> tuple[Tensor, Tensor]:
    """The maxima of 3-d windows at random steps, and their positions."""
    return fractional_max_pool3d(
        input, kernel_size, output_size, output_ratio, True, _random_samples
    )


@inline
def max_unpool1d(
    input: Array,
    indices: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    output_size: Ints | None = None,
) -> Tensor:
    """Put the maxima from `max_pool1d` back at their positions, among zeros."""
    sizes = _unpooled_size(input, 1, kernel_size, stride, padding, output_size)
    columns, places = aten.unsqueeze(input, -1), aten.unsqueeze(indices, -1)
    return aten.squeeze(aten.max_unpool2d(columns, places, [sizes[0], 1]), -1)


@inline
def max_unpool2d(
    input: Array,
    indices: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    output_size: Ints | None = None,
) -> Tensor:
    """Put the maxima from `max_pool2d` back at their positions, among zeros."""
    sizes = _unpooled_size(input, 2, kernel_size, stride, padding, output_size)
    return aten.max_unpool2d(input, indices, sizes)


@inline
def max_unpool3d(
    input: Array,
    indices: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    output_size: Ints | None = None,
) -> Tensor:
    """Put the maxima from `max_pool3d` back at their positions, among zeros."""
    sizes = _unpooled_size(input, 3, kernel_size, stride, padding, output_size)
    return aten.max_unpool3d(input, indices, sizes, _stride(kernel_size, stride), padding)


@inline
def lp_pool1d(
    input: Array,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The p-norm of each 1-d window."""
    steps = _stride(kernel_size, stride)
    if abs(norm_type) == float("inf"):
        signed = aten.copysign(input, norm_type)  # the largest is then the extreme magnitude
        return aten.abs(aten.max_pool1d(signed, kernel_size, steps, 0, 1, ceil_mode))
    means = aten.avg_pool1d(aten.pow(input, norm_type), kernel_size, steps, 0, ceil_mode)
    return _root_of_sum(means, _each(kernel_size, 1), norm_type)


@inline
def lp_pool2d(
    input: Array,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The p-norm of each 2-d window."""
    steps = _stride(kernel_size, stride)
    if abs(norm_type) == float("inf"):
        signed = aten.copysign(input, norm_type)  # the largest is then the extreme magnitude
        return aten.abs(aten.max_pool2d(signed, kernel_size, steps, 0, 1, ceil_mode))
    means = aten.avg_pool2d(aten.pow(input, norm_type), kernel_size, steps, 0, ceil_mode)
    return _root_of_sum(means, _each(kernel_size, 2), norm_type)


@inline
def lp_pool3d(
    input: Array,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The p-norm of each 3-d window."""
    steps = _stride(kernel_size, stride)
    if abs(norm_type) == float("inf"):
        signed = aten.copysign(input, norm_type)  # the largest is then the extreme magnitude
        return aten.abs(aten.max_pool3d(signed, kernel_size, steps, 0, 1, ceil_mode))
    means = aten.avg_pool3d(aten.pow(input, norm_type), kernel_size, steps, 0, ceil_mode)
    return _root_of_sum(means, _each(kernel_size, 3), norm_type)
