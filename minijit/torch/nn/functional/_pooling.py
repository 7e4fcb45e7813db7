"""Pooling.

A family that differs only in its rank is written once, as a template that uses `_RANK` and the
operators below. `_for_rank` copies it with other values for those globals. Unlike a factory of
closures, that leaves type checkers the signature.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from minijit.frontend.directives import inline
from minijit.torch._operators import Operator, aten
from minijit.torch._types import Array, Floats, Ints, OutputSize, Tensor

_F = TypeVar("_F", bound=Callable[..., Any])

# The templates' globals, and the operator that each stands for.
_RANK = 0
_WITH_INDICES = False  # whatever `return_indices` says
_max: Any = None
_max_with_indices: Any = None
_avg: Any = None
_adaptive_avg: Any = None
_adaptive_max: Any = None
_fractional_max: Any = None
_OPERATORS = {
    "_max": "aten::max_pool{}d",
    "_max_with_indices": "aten::max_pool{}d_with_indices",
    "_avg": "aten::avg_pool{}d",
    "_adaptive_avg": "aten::adaptive_avg_pool{}d",
    "_adaptive_max": "aten::adaptive_max_pool{}d",
    "_fractional_max": "aten::fractional_max_pool{}d",
}


def _for_rank(template: _F, rank: int, with_indices: bool = False) -> _F:
    """Make `max_pool2d` or `max_pool2d_with_indices` from `max_pool`, and so on."""
    operators = {name: Operator(pattern.format(rank)) for name, pattern in _OPERATORS.items()}
    scope = {**globals(), **operators, "_RANK": rank, "_WITH_INDICES": with_indices}
    copy: Any = FunctionType(template.__code__, scope, argdefs=template.__defaults__)
    suffix, when = ("_with_indices", "") if with_indices else ("", " if asked")
    copy.__name__ = copy.__qualname__ = f"{template.__name__}{rank}d{suffix}"
    copy.__doc__ = copy.__doc__.replace("N-d", f"{rank}-d").replace(" if asked", when)
    copy.__annotations__ = template.__annotations__
    return inline(copy)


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
    """The size to pool to, with each None replaced by the input's own size."""
    if isinstance(size, int):
        return size
    sizes: list[int] = []
    for each in size:
        sizes.append(input.shape[len(sizes) - rank] if each is None else each)
    return sizes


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


def _nearby_size(wanted: list[int], sizes: list[int], steps: list[int]) -> list[int]:
    """The last of the `wanted` sizes, which must be within a stride of `sizes`."""
    rank = len(sizes)
    if len(wanted) != rank and len(wanted) != rank + 2:
        raise ValueError(f"`output_size` must have {rank} or {rank + 2} sizes, not {len(wanted)}")
    for n in range(rank):
        if abs(wanted[n - rank] - sizes[n]) >= steps[n]:
            raise ValueError(f"`output_size` {wanted} must be within a stride of {sizes}")
    return wanted[-rank:]


# The templates.


def max_pool(
    input: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each N-d window, and if asked its position."""
    steps = _stride(kernel_size, stride)
    if _WITH_INDICES or return_indices:
        return _max_with_indices(input, kernel_size, steps, padding, dilation, ceil_mode)
    return _max(input, kernel_size, steps, padding, dilation, ceil_mode)


def adaptive_max_pool(input: Array, output_size: OutputSize, return_indices: bool = False) -> Any:
    """The maxima of N-d windows chosen to give `output_size`, and if asked their positions."""
    pooled = _adaptive_max(input, _output_size(input, output_size, _RANK))
    return pooled if _WITH_INDICES or return_indices else pooled[0]


def fractional_max_pool(
    input: Array,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Floats | None = None,
    return_indices: bool = False,
    _random_samples: Array | None = None,
) -> Any:
    """The maxima of N-d windows at random steps, and if asked their positions."""
    sizes = _fraction(input, _RANK, output_size, output_ratio)
    pooled = _fractional_max(input, kernel_size, sizes, _samples(input, _RANK, _random_samples))
    return pooled if _WITH_INDICES or return_indices else pooled[0]


def lp_pool(
    input: Array,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The p-norm of each N-d window."""
    steps = _stride(kernel_size, stride)
    if abs(norm_type) == float("inf"):
        signed = aten.copysign(input, norm_type)  # the largest is then the extreme magnitude
        return aten.abs(_max(signed, kernel_size, steps, 0, 1, ceil_mode))
    means = _avg(aten.pow(input, norm_type), kernel_size, steps, 0, ceil_mode)
    count = 1
    for size in _each(kernel_size, _RANK):
        count *= size
    return aten.pow(aten.mul(means, count), 1.0 / norm_type)


def adaptive_avg_pool(input: Array, output_size: OutputSize) -> Tensor:
    """The means of N-d windows chosen to give `output_size`."""
    return _adaptive_avg(input, _output_size(input, output_size, _RANK))


def max_unpool(
    input: Array,
    indices: Array,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = 0,
    output_size: Ints | None = None,
) -> Tensor:
    """Put the maxima of an N-d pooling back at their positions, among zeros."""
    kernel, steps = _each(kernel_size, _RANK), _each(_stride(kernel_size, stride), _RANK)
    margins = _each(padding, _RANK)
    sizes = [
        (input.shape[n - _RANK] - 1) * steps[n] + kernel[n] - 2 * margins[n] for n in range(_RANK)
    ]
    if output_size is not None:
        sizes = _nearby_size(list(output_size), sizes, steps)
    if _RANK == 1:
        columns, places = aten.unsqueeze(input, -1), aten.unsqueeze(indices, -1)
        return aten.squeeze(aten.max_unpool2d(columns, places, [sizes[0], 1]), -1)
    if _RANK == 2:
        return aten.max_unpool2d(input, indices, sizes)
    return aten.max_unpool3d(input, indices, sizes, steps, margins)


max_pool1d, max_pool2d, max_pool3d = (_for_rank(max_pool, n) for n in (1, 2, 3))
max_pool1d_with_indices = _for_rank(max_pool, 1, with_indices=True)
max_pool2d_with_indices = _for_rank(max_pool, 2, with_indices=True)
max_pool3d_with_indices = _for_rank(max_pool, 3, with_indices=True)
adaptive_max_pool1d = _for_rank(adaptive_max_pool, 1)
adaptive_max_pool2d = _for_rank(adaptive_max_pool, 2)
adaptive_max_pool3d = _for_rank(adaptive_max_pool, 3)
adaptive_max_pool1d_with_indices = _for_rank(adaptive_max_pool, 1, with_indices=True)
adaptive_max_pool2d_with_indices = _for_rank(adaptive_max_pool, 2, with_indices=True)
adaptive_max_pool3d_with_indices = _for_rank(adaptive_max_pool, 3, with_indices=True)
fractional_max_pool2d = _for_rank(fractional_max_pool, 2)
fractional_max_pool3d = _for_rank(fractional_max_pool, 3)
fractional_max_pool2d_with_indices = _for_rank(fractional_max_pool, 2, with_indices=True)
fractional_max_pool3d_with_indices = _for_rank(fractional_max_pool, 3, with_indices=True)
lp_pool1d, lp_pool2d, lp_pool3d = (_for_rank(lp_pool, n) for n in (1, 2, 3))
adaptive_avg_pool2d, adaptive_avg_pool3d = (_for_rank(adaptive_avg_pool, n) for n in (2, 3))
max_unpool1d, max_unpool2d, max_unpool3d = (_for_rank(max_unpool, n) for n in (1, 2, 3))

del max_pool, adaptive_max_pool, fractional_max_pool, lp_pool, adaptive_avg_pool, max_unpool
