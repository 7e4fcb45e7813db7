"""Batch, instance, layer, group, root-mean-square and weight normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import (
    along,
    like,
    require_parameters,
    require_sizes,
    traced_per_channel,
)
from minijit.operators.reducing import (
    Axes,
    axes_of,
    exact_mean,
    is_nearly_constant,
    p_norm,
    total,
    traced_exact_mean,
)
from minijit.operators.shapes import require_shape, wrap_dim
from minijit.operators.variants import store
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, require
from minijit.registry.inference import same_as_input

Maybe = Array | None
Three = tuple[Array, Array, Array]

_AFFINE = "Tensor input, Tensor? weight, Tensor? bias"
_RUNNING = f"{_AFFINE}, Tensor? running_mean, Tensor? running_var"
_THREE = "(Tensor, Tensor, Tensor)"


def _check(input: Array, shape: Sequence[int], **parameters: Maybe) -> None:
    require_kind(input.dtype, FLOATING)
    for name, parameter in parameters.items():
        if parameter is not None and (parameter.shape != shape or parameter.dtype != input.dtype):
            require_shape(parameter, name, shape)
            if (input.dtype, parameter.dtype) != (dtypes.FLOAT16, dtypes.FLOAT32):
                require_same_dtype(input, parameter)


def _channels(input: Array) -> int:
    if input.ndim < 2:
        raise RuntimeError(f"an input of shape {list(input.shape)} has no channel dimension")
    return int(input.shape[1])


def _centre(rows: Array) -> Three:
    """The rows less their means, and those means and the variances as columns."""
    rows = np.ascontiguousarray(rows)
    mean = np.add.reduce(rows, -1, keepdims=True) / max(rows.shape[-1], 1)
    centred, variance = _deviations(rows, mean)
    if is_nearly_constant(mean, variance) or not np.isfinite(variance).all():
        mean = like(exact_mean(rows, (rows.ndim - 1,)), rows)
        centred, variance = _deviations(rows, mean)
    return centred, mean, variance


def _deviations(rows: Array, mean: Array) -> tuple[Array, Array]:
    centred = rows - mean
    return centred, np.vecdot(centred, centred)[..., None] / rows.shape[-1]


def _scale_and_shift(x: Array, scale: Array, weight: Maybe, bias: Maybe) -> Array:
    """`x * scale * weight + bias`, in place, on a (batch, channel, rest) tensor."""
    x *= scale if weight is None else scale * weight[:, None]
    if bias is not None:
        x += bias[:, None]
    return x


def _blend(running: Maybe, observed: Array, momentum: float) -> None:
    if running is not None:
        store(running * (1 - momentum) + observed * momentum, running)


# The decompositions.


def _traced_affine(x: Traced, weight: Traced, bias: Traced) -> Traced:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _over_root_mean_square(x: Traced, axes: Axes, eps: Traced) -> Traced:
    return x * ((x * x).mean(axes, True) + eps).rsqrt()


def _standardised(x: Traced, axes: Axes, eps: Traced) -> Traced:
    return _over_root_mean_square(x - traced_exact_mean(x, axes), axes, eps)


def _last_axes(input: Traced, shape: Traced, *parameters: Traced) -> Axes:
    require(len(shape) > 0)
    require_sizes(input.size()[-len(shape) :], shape)
    require_parameters(input, shape, *parameters)
    return tuple(range(input.dim() - len(shape), input.dim()))


def _decomposed_layer_norm(
    input: Traced, shape: Traced, weight: Traced, bias: Traced, eps: Traced, _: bool
) -> Traced:
    x = _standardised(input, _last_axes(input, shape, weight, bias), eps)
    return _traced_affine(x, weight, bias).clone(memory_format=layouts.CONTIGUOUS)


def _decomposed_rms_norm(input: Traced, shape: Traced, weight: Traced, eps: Traced) -> Traced:
    axes = _last_axes(input, shape, weight)
    eps = float(np.finfo(input.dtype).eps) if eps is None else eps
    return _traced_affine(_over_root_mean_square(input, axes, eps), weight, None)


def _decomposed_batch_norm(input: Traced, *rest: Traced) -> Traced:
    *vectors, training, _momentum, eps, _cudnn = rest
    weight, bias, mean, variance = traced_per_channel(input, *vectors)
    require(not training and mean is not None and variance is not None)
    require(eps > 0)
    return _traced_affine(
        input - mean, _traced_affine((variance + eps).rsqrt(), weight, None), bias
    )


def _decomposed_group_norm(
    input: Traced, groups: Traced, weight: Traced, bias: Traced, eps: Traced, _: bool
) -> Traced:
    weight, bias = (
        None if each is None else each.unflatten(0, [groups, -1])
        for each in traced_per_channel(input, weight, bias)
    )
    x = _standardised(input.unflatten(1, [groups, -1]), tuple(range(2, input.dim() + 1)), eps)
    return _traced_affine(x, weight, bias).clone(memory_format=layouts.CONTIGUOUS).view_as(input)


# The kernels.


@op(
    f"aten::_native_batch_norm_legit({_AFFINE}, Tensor(a!) running_mean, Tensor(b!) running_var, "
    f"bool training, float momentum, float eps) -> {_THREE}"
)
@op(f"aten::native_batch_norm({_RUNNING}, bool training, float momentum, float eps) -> {_THREE}")
def native_batch_norm(
    input: Array,
    weight: Maybe,
    bias: Maybe,
    running_mean: Maybe,
    running_var: Maybe,
    training: bool,
    momentum: float,
    eps: float,
) -> Three:
    """`batch_norm`, and in training the batch's means and reciprocal standard deviations."""
    channels = _channels(input)
    statistics = {"running_mean": running_mean, "running_var": running_var}
    _check(input, (channels,), weight=weight, bias=bias, **statistics)
    if (running_mean is None) != (running_var is None):
        raise RuntimeError("give both `running_mean` and `running_var`, or neither")
    x = widened(input)
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("running statistics are needed outside training")
        scale = (1 if weight is None else weight) / np.sqrt(widened(running_var) + eps)
        shift = (0 if bias is None else bias) - running_mean * scale
        result = x * along(scale, 1, x.ndim)
        result += along(shift, 1, x.ndim)
        return like(result, input), np.empty(0, input.dtype), np.empty(0, input.dtype)
    x = x.reshape(len(x), channels, math.prod(x.shape[2:]))
    count = x.shape[0] * x.shape[2]
    mean = like(total(x, (2,)).sum(0, dtype=dtypes.FLOAT64) / count, x)
    centred = np.subtract(x, mean[:, None], order="C")
    variance = like(np.vecdot(centred, centred).sum(0, dtype=dtypes.FLOAT64) / count, x)
    if count:
        _blend(running_mean, mean, momentum)
        _blend(running_var, variance * count / (count - 1), momentum)
    scale = 1 / np.sqrt(variance + eps)
    result = _scale_and_shift(centred, scale[:, None], weight, bias).reshape(input.shape)
    return like(result, input), like(mean, input), like(scale, input)


@op(
    f"aten::batch_norm({_RUNNING}, bool training, float momentum, float eps, bool cudnn_enabled)"
    " -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_batch_norm,
    traits=[Trait.MULTI_PASS],
)
def batch_norm(*arguments: Any) -> Array:
    """Normalise each channel by its running statistics or, in training, by the batch's own."""
    input: Array = arguments[0]
    return native_batch_norm(*arguments[:8])[0] if input.size else input.copy()


@op(
    f"aten::_native_batch_norm_legit.no_stats({_AFFINE}, bool training, float momentum, float eps)"
    f" -> {_THREE}"
)
def batch_norm_without_statistics(input: Array, weight: Maybe, bias: Maybe, *rest: Any) -> Three:
    """`native_batch_norm` without running statistics."""
    return native_batch_norm(input, weight, bias, None, None, *rest)


@op(
    f"aten::_native_batch_norm_legit_no_training({_AFFINE}, Tensor running_mean, "
    f"Tensor running_var, float momentum, float eps) -> {_THREE}"
)
def batch_norm_without_training(*arguments: Any) -> Three:
    """`native_batch_norm` outside training."""
    *tensors, momentum, eps = arguments
    given: list[Any] = [*tensors, False, momentum, eps]
    return native_batch_norm(*given)


@op(
    f"aten::instance_norm({_RUNNING}, bool use_input_stats, float momentum, float eps, "
    "bool cudnn_enabled) -> Tensor",
    infer=same_as_input(0),
)
def instance_norm(
    input: Array,
    weight: Maybe,
    bias: Maybe,
    running_mean: Maybe,
    running_var: Maybe,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    _: bool,
) -> Array:
    """Normalise each channel of each sample by its own statistics, or by running ones."""
    if not use_input_stats:
        return batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps)
    channels, count = _channels(input), math.prod(input.shape[2:])
    statistics = {"running_mean": running_mean, "running_var": running_var}
    _check(input, (channels,), weight=weight, bias=bias, **statistics)
    centred, mean, variance = _centre(widened(input).reshape(len(input), channels, count))
    if input.size:
        _blend(running_mean, mean[..., 0].mean(0), momentum)
        _blend(running_var, variance[..., 0].mean(0) * count / (count - 1), momentum)
    result = _scale_and_shift(centred, 1 / np.sqrt(variance + eps), weight, bias)
    return like(result.reshape(input.shape), input)


def _rows(input: Array, shape: Sequence[int], weight: Maybe, bias: Maybe = None) -> Array:
    """The input with the normalised dimensions flattened into one."""
    shape = tuple(shape)
    if not shape or input.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"`normalized_shape` {list(shape)} is not the end of shape {list(input.shape)}"
        )
    if input.dtype.kind != "c" or bias is not None:
        _check(input, shape, weight=weight, bias=bias)
    return widened(input).reshape(*input.shape[: -len(shape)], math.prod(shape))


@op(
    "aten::native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, "
    f"Tensor? bias, float eps) -> {_THREE}"
)
def native_layer_norm(
    input: Array, normalized_shape: Sequence[int], weight: Maybe, bias: Maybe, eps: float
) -> Three:
    """`layer_norm`, with the means and the reciprocal standard deviations."""
    require_kind(input.dtype, FLOATING)
    centred, mean, variance = _centre(_rows(input, normalized_shape, weight, bias))
    scale = 1 / np.sqrt(variance + eps)
    centred *= scale
    result = centred.reshape(input.shape)
    if weight is not None:
        result *= weight
    if bias is not None:
        result += bias
    kept = mean.shape[:-1] + (1,) * len(normalized_shape)
    return like(result, input), like(mean, input).reshape(kept), like(scale, input).reshape(kept)


@op(
    "aten::layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, "
    "Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_layer_norm,
    traits=[Trait.MULTI_PASS],
)
def layer_norm(*arguments: Any) -> Array:
    """Give the last dimensions a mean of 0 and a variance of 1, then scale and shift them."""
    return native_layer_norm(*arguments[:5])[0]


@op(
    "aten::rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None)"
    " -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_rms_norm,
    traits=[Trait.MULTI_PASS],
)
def rms_norm(
    input: Array, normalized_shape: Sequence[int], weight: Maybe, eps: float | None
) -> Array:
    """Divide the last dimensions by their root mean square, then scale them."""
    require_shape(weight, "weight", normalized_shape)
    rows = _rows(input, normalized_shape, None)
    squares = np.vecdot(rows.conj(), rows)[..., None] / rows.shape[-1]
    scale = 1 / np.sqrt(squares + (np.finfo(rows.dtype).eps if eps is None else eps))
    result = (rows * scale).reshape(input.shape)
    if weight is not None:
        result *= weight
    return like(result, input)


@op(
    f"aten::native_group_norm({_AFFINE}, SymInt N, SymInt C, SymInt HxW, int group, float eps)"
    f" -> {_THREE}"
)
def native_group_norm(
    input: Array,
    weight: Maybe,
    bias: Maybe,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> Three:
    """`group_norm`, with the means and the reciprocal standard deviations."""
    if groups < 1 or channels % groups:
        raise RuntimeError(f"shape {list(input.shape)} does not divide into {groups} groups")
    _check(input, (channels,), weight=weight, bias=bias)
    centred, mean, variance = _centre(
        widened(input).reshape(batch, groups, channels // groups * area)
    )
    scale = 1 / np.sqrt(variance + eps)
    scales = scale.repeat(channels // groups, 1)
    result = _scale_and_shift(centred.reshape(batch, channels, area), scales, weight, bias)
    result = layouts.as_images(result.reshape(input.shape), input)
    return like(result, input), like(mean[..., 0], input), like(scale[..., 0], input)


@op(
    "aten::group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, "
    "float eps=1e-05, bool cudnn_enabled=True) -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_group_norm,
    traits=[Trait.MULTI_PASS],
)
def group_norm(input: Array, groups: int, weight: Maybe, bias: Maybe, eps: float, _: bool) -> Array:
    """Normalise each group of channels of each sample, then scale and shift each channel."""
    channels, area = _channels(input), math.prod(input.shape[2:])
    return native_group_norm(input, weight, bias, len(input), channels, area, groups, eps)[0]


@op("aten::norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor")
def norm_except_dim(v: Array, pow: int, dim: int) -> Array:
    """The norm of each slice along `dim`, or of the whole tensor if `dim` is -1."""
    require_kind(v.dtype, FLOATING)
    if dim == -1:
        return like(p_norm(widened(v), pow, axes_of(None, v.ndim)), v)
    others = tuple(each for each in range(v.ndim) if each != wrap_dim(dim, v.ndim))
    return like(p_norm(widened(v), pow, others, True), v)


@op("aten::_weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor", infer=same_as_input(0))
def weight_norm(v: Array, g: Array, dim: int) -> Array:
    """Rescale each slice of `v` along `dim` to the length in `g`."""
    return like(v * (g / norm_except_dim(widened(v), 2, dim)), v)
