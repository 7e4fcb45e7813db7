"""Convolutions of any rank, as matrix products over the windows of the input."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import NUMERIC, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn import windows
from minijit.operators.library.nn.common import along, like, per_dim
from minijit.operators.library.nn.windows import Slide
from minijit.operators.shapes import Ints, require_rank, require_shape
from minijit.types import TensorType, Type

# How many elements of the windows are copied out at a time: few enough to stay in the cache.
_BLOCK = 1 << 18
# Below this many columns a product spends its time in repacking the weights.
_FEWEST_COLUMNS = 1024


def window_of(weight: Any, stride: Ints, padding: Ints | str, dilation: Ints) -> list[Slide]:
    if not isinstance(padding, str):
        return windows.slides(weight.shape[2:], stride, padding, dilation)
    window = windows.slides(weight.shape[2:], stride, [0], dilation)
    if padding == "valid":
        return window
    if padding != "same":
        raise RuntimeError(f"padding must be 'valid' or 'same', not {padding!r}")
    if max(stride) > 1:
        raise RuntimeError("padding='same' needs a stride of 1")
    return [each._replace(before=(each.extent - 1) // 2, after=each.extent // 2) for each in window]


def transposed_sizes(shape: Sequence[Any], window: list[Slide], extra: Ints) -> list[Any]:
    extra = per_dim(extra, len(window), "output_padding")
    if any(not 0 <= n < max(each.stride, each.dilation) for each, n in zip(window, extra)):
        raise RuntimeError(f"output padding {extra} must be less than the stride or the dilation")
    sizes = [
        None if count is None else each.spanned(count) - each.before - each.after + more
        for each, count, more in zip(window, shape[-len(window) :], extra)
    ]
    if any(size is not None and size < 1 for size in sizes):
        raise RuntimeError(f"an input of shape {list(shape)} would give a result of size {sizes}")
    return sizes


def _convolve(
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Array:
    require_rank(weight, "weight", 3, 4, 5)
    require_rank(input, "input", weight.ndim - 1, weight.ndim)
    require_same_dtype(input, weight, bias)
    require_kind(input.dtype, NUMERIC)
    x = widened(input if input.ndim == weight.ndim else input[None])
    whole, grouped = weight.shape[0], weight.shape[1] * groups
    inputs, outputs = (whole, grouped) if transposed else (grouped, whole)
    if groups < 1 or whole % groups or x.shape[1] != inputs:
        raise RuntimeError(
            f"an input of shape {list(input.shape)} does not fit "
            f"a weight of shape {list(weight.shape)} with groups={groups}"
        )
    require_shape(bias, "bias", (outputs,))
    window = window_of(weight, stride, padding, dilation)
    matrices = widened(weight).reshape(groups, whole // groups, math.prod(weight.shape[1:]))
    if transposed:
        result = _scatter(x, matrices, window, transposed_sizes(x.shape, window, output_padding))
    else:
        result = _gather(x, matrices, window)
    if bias is not None:
        result += along(bias, 1, result.ndim)
    result = layouts.as_images(result, x, weight) if weight.ndim == 4 else result
    return like(result if input.ndim == weight.ndim else result[0], input)


def _gather(x: Array, matrices: Array, window: list[Slide]) -> Array:
    """Multiply each group's matrix by the windows of its channels, a block at a time."""
    patches = windows.patches(x, window)
    (groups, outputs, depth), batch, rank = matrices.shape, len(x), len(window)
    counts = patches.shape[-rank:]
    area, row = math.prod(counts), math.prod(counts[1:])
    result = np.empty((batch, groups, outputs, area), x.dtype)
    columns = max(_BLOCK // max(groups * depth, 1), _FEWEST_COLUMNS)
    if batch * area <= columns and (batch == 1 or outputs * depth < _BLOCK // 16):
        np.matmul(matrices, _dense(patches, (batch, groups, depth, area)), out=result)
    elif area * 2 <= columns:
        for start in range(0, batch, columns // area):
            images = np.moveaxis(patches[start : start + columns // area], 0, rank + 1)
            count = images.shape[rank + 1]
            product = matrices @ _dense(images, (groups, depth, count * area))
            product = product.reshape(groups, outputs, count, area)
            result[start : start + count] = product.transpose(2, 0, 1, 3)
    else:
        rows = -(-columns // row)
        for image, target in zip(patches, result):
            for start in range(0, counts[0], rows):
                band = image[(slice(None),) * (rank + 1) + (slice(start, start + rows),)]
                into = target[..., start * row : (start + rows) * row]
                np.matmul(matrices, _dense(band, (groups, depth, into.shape[-1])), out=into)
    return result.reshape(batch, groups * outputs, *counts)


def _dense(patches: Array, shape: Ints) -> Array:
    """Reshape windows into matrices for BLAS, copying them if their rows overlap."""
    matrices = patches.reshape(shape)
    *_, row_step, step = matrices.strides
    fits = step == matrices.itemsize and row_step >= step * shape[-1]
    return matrices if fits else np.ascontiguousarray(matrices)


def _scatter(x: Array, matrices: Array, window: list[Slide], sizes: Ints) -> Array:
    groups, inputs, depth = matrices.shape
    counts, kernel = x.shape[2:], [each.kernel for each in window]
    pieces = matrices.mT @ x.reshape(len(x), groups, inputs, math.prod(counts))
    outputs = groups * depth // math.prod(kernel)
    return windows.overlap_add(pieces.reshape(len(x), outputs, *kernel, *counts), window, sizes)


def _infer(input: Any, weight: Any, _: Any, *geometry: Any) -> list[Type]:
    stride, padding, dilation, transposed, output_padding, groups = geometry
    channels = weight.shape[1] and weight.shape[1] * groups if transposed else weight.shape[0]
    sizes: list[Any] = [None] * (weight.ndim - 2)
    if None not in weight.shape[2:]:
        window = window_of(weight, stride, padding, dilation)
        if transposed:
            sizes = transposed_sizes(input.shape, window, output_padding)
        else:
            sizes = windows.positions(input.shape, window)
    return [TensorType(input.dtype, (*input.shape[: 1 - weight.ndim], channels, *sizes))]


def _declare(head: str, tail: str, doc: str, rank: int, general: Callable[..., Any]) -> None:
    """Register a convolution. `general` maps the `tail` arguments to `aten::convolution`'s."""

    def kernel(input: Array, weight: Array, bias: Array | None, *rest: Any) -> Array:
        if rank:
            require_rank(weight, "weight", rank + 2)
        return _convolve(input, weight, bias, *general(*rest))

    def infer(input: Any, weight: Any, bias: Any, *rest: Any) -> list[Type]:
        return _infer(input, weight, bias, *general(*rest))

    bias = "bias=None" if rank else "bias"
    schema = f"aten::{head}(Tensor input, Tensor weight, Tensor? {bias}, {tail}) -> Tensor"
    op(schema, doc=doc, infer=infer)(kernel)


def _forward(stride: Ints, padding: Ints | str, dilation: Ints, groups: int) -> Any:
    return stride, padding, dilation, False, [0], groups


def _transposed(stride: Ints, padding: Ints, extra: Ints, groups: int, dilation: Ints) -> Any:
    return stride, padding, dilation, True, extra, groups


for _rank in (1, 2, 3):
    _stride, _padding, _extra, _dilation = (
        f"SymInt[{_rank}] {name}={[default] * _rank}"
        for name, default in (("stride", 1), ("padding", 0), ("output_padding", 0), ("dilation", 1))
    )
    for _overload, _spelling in (("", _padding), (".padding", 'str padding="valid"')):
        _declare(
            f"conv{_rank}d{_overload}",
            f"{_stride}, {_spelling}, {_dilation}, SymInt groups=1",
            f"Cross-correlate `input` with a bank of {_rank}-d filters.",
            _rank,
            _forward,
        )
    _declare(
        f"conv_transpose{_rank}d{'.input' if _rank > 1 else ''}",
        f"{_stride}, {_padding}, {_extra}, SymInt groups=1, {_dilation}",
        f"The adjoint of `conv{_rank}d`: spread each element over a window of the result.",
        _rank,
        _transposed,
    )

_GENERAL = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
    "{}[] output_padding, SymInt groups"
)
_HINTS = "bool benchmark, bool deterministic, bool cudnn_enabled"
for _head, _tail in (
    ("convolution", _GENERAL.format("SymInt")),
    ("_convolution", f"{_GENERAL.format('SymInt')}, {_HINTS}, bool allow_tf32"),
    ("_convolution.deprecated", f"{_GENERAL.format('int')}, {_HINTS}"),
):
    _declare(_head, _tail, "A convolution of any rank, transposed or not.", 0, lambda *a: a[:6])
_declare(
    "_convolution_mode",
    "SymInt[] stride, str padding, SymInt[] dilation, SymInt groups",
    "A convolution of any rank, with padding 'valid' or 'same'.",
    0,
    _forward,
)


@op("aten::conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor")
def conv_tbc(self: Array, weight: Array, bias: Array, pad: int) -> Array:
    """A 1-d convolution of a tensor laid out as (time, batch, channel)."""
    require_rank(self, "self", 3)
    result = _convolve(self.transpose(1, 2, 0), weight.T, bias, *_forward([1], [pad], [1], 1))
    return np.ascontiguousarray(result.transpose(2, 0, 1))
