"""What operators that work along dimensions share: axes, accurate sums, and result types."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import COMPLEX64, FLOAT16, FLOAT32, FLOAT64, INT64, Array, DType
from minijit.operators.casting import double
from minijit.operators.declare import op
from minijit.operators.layouts import CONTIGUOUS, contiguous
from minijit.operators.shapes import Shape, wrap_dim, wrap_dims
from minijit.operators.variants import OUT
from minijit.registry.decomposition import Traced
from minijit.registry.inference import Infer
from minijit.types import TensorType, Type

Dims: TypeAlias = Sequence[int] | int | None
Axes: TypeAlias = tuple[int, ...]
Arrange: TypeAlias = Callable[..., tuple[Any, ...]]

PAIR = "(Tensor values, Tensor indices)"

_add_up: Callable[..., Any] = np.add.reduce  # `ndarray.sum` is slower to call
_SHORT_SUM = 64  # terms that can be added one by one without a visible loss
_SHORT_ROW = 16
_MANY = 2048  # elements from which the speed of a loop matters more than that of the call


def axes_of(dim: Dims, ndim: int) -> Axes:
    """numpy's axes for PyTorch's dimensions. None and [] mean all of them."""
    if isinstance(dim, int):
        axes: Axes = (wrap_dim(dim, ndim),)
    elif dim is None or not len(dim):
        return tuple(range(ndim))
    else:
        axes = (wrap_dim(dim[0], ndim),) if len(dim) == 1 else wrap_dims(dim, ndim)
    return axes if ndim else ()


def count_of(tensor: Array, axes: Axes) -> int:
    shape = tensor.shape
    return shape[axes[0]] if len(axes) == 1 else math.prod(shape[axis] for axis in axes)


def require_elements(tensor: Array, axes: Axes) -> None:
    if not tensor.size and not count_of(tensor, axes):
        # Which of the two PyTorch raises depends on whether a dimension was named.
        error = RuntimeError if len(axes) == tensor.ndim else IndexError
        raise error(
            f"cannot choose among no elements: dimensions {list(axes)} "
            f"of a tensor of shape {list(tensor.shape)}"
        )


def total(tensor: Array, axes: Axes, keepdim: bool = False) -> Any:
    """The sum in the tensor's own dtype, with an error that does not grow with its length."""
    dtype = tensor.dtype
    if dtype == FLOAT16:
        return total(tensor.astype(FLOAT32), axes, keepdim).astype(dtype)
    if dtype not in (FLOAT32, COMPLEX64) or tensor.size <= _SHORT_SUM:
        return _add_up(tensor, axes, dtype, keepdims=keepdim)
    count = count_of(tensor, axes)
    is_run = tensor.flags.c_contiguous and min(axes) == tensor.ndim - len(axes)
    if is_run and len(axes) == 1 and count <= 1024 and tensor.size >= _MANY:
        # A ufunc pays for each row; einsum does not, and keeps several partial sums.
        sums = np.einsum("...i->...", tensor)
        return sums[..., None] if keepdim else sums
    if is_run or count <= _SHORT_SUM:
        return _add_up(tensor, axes, dtype, keepdims=keepdim)
    if (columns := _narrow_columns(tensor, axes, keepdim)) is not None:
        return _add_up(columns, -1)
    # numpy adds pairwise only along the axis that is contiguous.
    return _add_up(tensor, axes, double(dtype), keepdims=keepdim).astype(dtype)


def p_norm(x: Array, p: float, axes: Axes, keepdim: bool = False) -> Any:
    """`sum(abs(x) ** p) ** (1 / p)`, or its limit for a `p` of zero or infinity."""
    if p == 0:
        return np.asarray(np.count_nonzero(x, axes, keepdims=keepdim), x.real.dtype)
    if count_of(x, axes) == 1:  # a power could overflow, and is not needed
        return np.abs(x if keepdim else x.squeeze(axes))
    if p == 2:
        return np.sqrt(total(squared(x), axes, keepdim))
    size = np.abs(x)
    if p == math.inf:
        return size.max(axes, keepdims=keepdim, initial=0)
    if p == -math.inf:
        return size.min(axes, keepdims=keepdim, initial=math.inf)
    return total(size if p == 1 else size**p, axes, keepdim) ** (1 / p)


def squared(x: Any) -> Any:
    """The square of each magnitude."""
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def is_nearly_constant(mean: Array, variance: Array) -> bool:
    """Whether anywhere the rounding of the mean would show in the deviations from it."""
    return bool(np.count_nonzero(np.sqrt(variance) * 1024 < np.abs(mean)))


def exact_mean(x: Array, axes: Axes) -> Any:
    """In double precision, with the dimensions kept. That of equal elements is that element."""
    x, count = x.astype(double(x.dtype)), count_of(x, axes)
    mean = total(x, axes, True) / count
    error = total(x - mean, axes, True) / count
    return mean + np.where(np.isfinite(error), error, 0)


def combined(ufunc: np.ufunc, x: Array, axes: Axes, keepdim: bool) -> Any:
    """`ufunc.reduce`, for a ufunc to which the order of the elements makes no difference."""
    if axes == (x.ndim - 1,) and 1 < x.shape[-1] <= _SHORT_ROW and x.size > 4096:
        # A reduction pays for each row, so take short ones a column at a time.
        result = functools.reduce(ufunc, np.moveaxis(x, -1, 0))
        return result[..., None] if keepdim else result
    if (columns := _narrow_columns(x, axes, keepdim)) is not None:
        return ufunc.reduce(columns, -1)
    return ufunc.reduce(x, axes, None, keepdims=keepdim)


def _narrow_columns(tensor: Array, axes: Axes, keepdim: bool) -> Array | None:
    """For a reduction down a few long columns, at which numpy is slow: a copy with them last."""
    kept = tensor.shape[len(axes) :]
    if tensor.size < _MANY or math.prod(kept) > 8 or axes != tuple(range(len(axes))) or not kept:
        return None
    columns = np.ascontiguousarray(tensor.reshape(-1, math.prod(kept)).T)
    return columns.reshape(*[1] * (len(axes) if keepdim else 0), *kept, -1)


def reduced_shape(shape: Shape, dim: Dims, keepdim: bool) -> Shape:
    axes = axes_of(dim, len(shape))
    if keepdim:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def reduced(*rules: Callable[..., DType]) -> Infer:
    """Inference for a kernel of (self, dim, keepdim, ...), with a rule for each result's dtype.

    A rule gets the dtype of `self` and the remaining arguments.
    """

    def infer(self: Any, dim: Dims = None, keepdim: bool = False, *rest: Any) -> list[Type]:
        shape = reduced_shape(self.shape, dim, keepdim)
        return [TensorType(rule(self.dtype, *rest), shape) for rule in rules]

    return infer


def own_dtype(dtype: DType, *_: Any) -> DType:
    return dtype


def index_dtype(*_: Any) -> DType:
    return INT64


def _rearranged(function: Callable[..., Any], arrange: Arrange, *given: Any) -> Any:
    return function(*arrange(*given))


def traced_count(self: Traced, axes: Axes) -> Traced:
    """In a decomposition, how many elements go into each result."""
    return math.prod(self.size(axis) for axis in axes)


def traced_exact_mean(self: Traced, axes: Axes) -> Traced:
    """`exact_mean` in a decomposition, in the tensor's own dtype: an estimate, and a correction."""
    if self.dtype == FLOAT64:
        mean = self.mean(axes, True)
        error = (self - mean).mean(axes, True)
        return mean + error.where(error.isfinite(), 0)
    # The first element saves a pass. Scaled before they are added, the rest cannot overflow.
    first = self
    for axis in axes:
        first = first.narrow(axis, 0, 1)
    return first + ((self - first) * (1 / traced_count(self, axes))).sum(axes, True)


def traced_result(kept: Traced, axes: Axes, keepdim: bool) -> Traced:
    """In a decomposition, a reduction's result, from one that has kept its dimensions."""
    result = kept if keepdim or not axes else kept.squeeze(axes)
    return result.clone(memory_format=CONTIGUOUS)


def overload(
    schema: str,
    kernel: Callable[..., Any],
    infer: Infer | None,
    arrange: Arrange | None = None,
    **options: Any,
) -> None:
    """Register one more way to call `kernel`.

    `arrange` turns its arguments into those that the kernel, `infer` and any decomposition take.
    """

    def run(*given: Any) -> Any:
        # numpy's reductions keep the order of the input's dimensions in memory. PyTorch's do not.
        result = kernel(*(given if arrange is None else arrange(*given)))
        return tuple(map(contiguous, result)) if type(result) is tuple else contiguous(result)

    options = {"doc": kernel.__doc__, "variants": [OUT], "infer": infer, **options}
    for name in ("infer", "decomposition"):
        if arrange is not None and options.get(name):
            options[name] = functools.partial(_rearranged, options[name], arrange)
    op(schema, **options)(run)
