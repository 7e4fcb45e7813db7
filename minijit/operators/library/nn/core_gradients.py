"""The gradients that core ATen has, for an exported program that differentiates itself.

Each gives every gradient, whatever its `output_mask` asks for: a program reads only those.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.core_aten import public

_MASKED = "bool[3] output_mask) -> (Tensor, Tensor, Tensor)"
_POOL = "Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding"


@op(
    "aten::embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights, "
    "SymInt padding_idx, bool scale_grad_by_freq) -> Tensor"
)
def embedding(grad: Array, indices: Array, rows: int, padding_idx: int, by_count: bool) -> Array:
    """The gradient of `embedding`'s weight."""
    result = np.zeros((rows, grad.shape[-1]), grad.dtype)
    np.add.at(result, indices, grad)
    if by_count:
        result /= np.bincount(indices.ravel(), minlength=rows).clip(1)[:, None]
    if padding_idx >= 0:
        result[padding_idx] = 0
    return result


@op(
    f"aten::max_pool2d_with_indices_backward({_POOL}, int[2] dilation, bool ceil_mode, "
    "Tensor indices) -> Tensor"
)
def max_pool(grad: Array, self: Array, *options: Any) -> Array:
    """The gradient of `max_pool2d`'s input."""
    planes = np.zeros((*self.shape[:-2], math.prod(self.shape[-2:])), grad.dtype)
    np.add.at(planes, (*np.indices(grad.shape, sparse=True)[:-2], options[-1]), grad)
    return planes.reshape(self.shape).copy()


def _spread(grad: Array, self: Array, pool: Any) -> Array:
    """Transpose an average, which is one matrix along each side. `pool` applies that of a side."""
    rows, columns = (pool(np.eye(self.shape[n], dtype=grad.dtype)[:, None], n) for n in (-2, -1))
    return np.asarray(rows[:, 0] @ grad @ columns[:, 0].T)


@op(
    f"aten::avg_pool2d_backward({_POOL}, bool ceil_mode, bool count_include_pad, "
    "int? divisor_override) -> Tensor"
)
def avg_pool(grad: Array, self: Array, kernel: Any, stride: Any, padding: Any, *rest: Any) -> Array:
    """The gradient of `avg_pool2d`'s input."""
    *flags, divisor = rest

    def pool(x: Array, side: int) -> Any:
        size, step, pad = (each[side % len(each)] for each in (kernel, stride or kernel, padding))
        return public("avg_pool2d", x, [1, size], [1, step], [0, pad], *flags, divisor and 1)

    return _spread(grad / (divisor or 1), self, pool)


@op("aten::_adaptive_avg_pool2d_backward(Tensor grad_output, Tensor self) -> Tensor")
def adaptive_avg_pool(grad: Array, self: Array) -> Array:
    """The gradient of `adaptive_avg_pool2d`'s input."""
    return _spread(grad, self, lambda x, n: public("adaptive_avg_pool2d", x, [1, grad.shape[n]]))


def _normalising(
    grad: Array, x: Array, mean: Array, rstd: Array, weight: Array | None, own: Any, shared: Any
) -> tuple[Array, Array, Array]:
    """Each statistic is over the dimensions `own`, and each weight serves those in `shared`."""
    standard, inner = (x - mean) * rstd, grad if weight is None else grad * weight
    along = standard * (inner * standard).mean(own, keepdims=True)
    result = rstd * (inner - inner.mean(own, keepdims=True) - along)
    return result, (grad * standard).sum(shared), grad.sum(shared)


@op(
    "aten::native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape, "
    f"Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, {_MASKED}"
)
def layer_norm(grad: Array, x: Array, shape: Any, mean: Array, rstd: Array, *rest: Any) -> Any:
    """The gradients of `layer_norm`'s input, weight and bias."""
    dims, outer = tuple(range(x.ndim)), x.ndim - len(shape)
    return _normalising(grad, x, mean, rstd, rest[0], dims[outer:], dims[:outer])


@op(
    "aten::native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, "
    f"Tensor? weight, SymInt N, SymInt C, SymInt HxW, int group, {_MASKED}"
)
def group_norm(grad: Array, x: Array, mean: Array, rstd: Array, weight: Any, *sizes: Any) -> Any:
    """The gradients of `group_norm`'s input, weight and bias."""
    batch, channels, places, groups, _ = sizes
    grouped = (each.reshape(batch, groups, channels // groups, places) for each in (grad, x))
    statistics = (each.reshape(batch, groups, 1, 1) for each in (mean, rstd))
    weight = None if weight is None else weight.reshape(groups, -1, 1)
    arguments: Any = (*grouped, *statistics, weight, (2, 3), (0, 3))
    shapes = (x.shape, channels, channels)
    return tuple(each.reshape(to).copy() for each, to in zip(_normalising(*arguments), shapes))


@op(
    "aten::convolution_backward(Tensor grad_output, Tensor input, Tensor weight, "
    "SymInt[]? bias_sizes, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
    f"SymInt[] output_padding, SymInt groups, {_MASKED}"
)
def convolution(grad: Array, x: Array, weight: Array, _: Any, *geometry: Any) -> Any:
    """The gradients of `convolution`'s input, weight and bias."""
    rank, (is_transposed, _, groups) = x.ndim - 2, geometry[3:6]
    stride, padding, dilation = (each * (rank // len(each)) for each in geometry[:3])

    def convolve(input: Array, kernel: Array, steps: Any, gaps: Any, *rest: Any) -> Any:
        return public("convolution", input, kernel, None, steps, padding, gaps, *rest, groups)

    def cropped(result: Any, like: Array) -> Any:
        return result[(..., *map(slice, like.shape[2:]))].copy()

    spare = [0 if is_transposed else each - 1 for each in stride]
    for_input = convolve(grad, weight, stride, dilation, not is_transposed, spare)
    # The weight's gradient is a convolution too, in which the batch is the channels.
    large, small = (grad, x) if is_transposed else (x, grad)
    split = large.reshape(len(x), groups, -1, *large.shape[2:]).swapaxes(0, 2)
    images = split.reshape(len(split), groups * len(x), *large.shape[2:])
    for_weight = convolve(images, small.swapaxes(0, 1), dilation, stride, False, [0] * rank)
    for_bias = grad.sum((0, *range(2, grad.ndim)))
    return cropped(for_input, x), cropped(for_weight.swapaxes(0, 1), weight), for_bias
