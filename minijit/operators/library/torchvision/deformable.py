"""Convolution whose taps are each moved by an offset."""

from __future__ import annotations

import itertools

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.shapes import require_rank, require_shape
from minijit.types import TensorType


def _sample(image: Array, ys: Array, xs: Array) -> Array:
    """Interpolate an image whose channels are last. It is zero all around."""
    height, width, channels = image.shape
    pixels = np.pad(image, [(1, 1), (1, 1), (0, 0)]).reshape(-1, channels)
    sides = []
    for at, size in ((ys, height), (xs, width)):
        at = np.clip(at, -1, size)
        below = np.floor(at)
        place = np.nan_to_num(below, nan=-1).astype(np.intp) + 1
        place, after = np.where(at > -1, place, 0), np.where(at > -1, place + 1, 0)
        sides.append([(place, 1 - (at - below)), (np.minimum(after, size + 1), at - below)])
    result = np.zeros((*ys.shape, channels), image.dtype)
    for (row, row_weight), (column, column_weight) in itertools.product(*sides):
        taken = pixels.take(row * (width + 2) + column, 0)
        taken *= (row_weight * column_weight)[..., None]
        result += taken
    return result


@op(
    "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, "
    "Tensor bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, "
    "SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) "
    "-> Tensor",
    infer=lambda x, *_: [TensorType(x.dtype, (None,) * 4)],
)
def deform_conv2d(
    input: Array, weight: Array, offset: Array, mask: Array, bias: Array, *settings: int
) -> Array:
    """A convolution that reads each tap at an offset, and scales it by `mask` if `use_mask`."""
    strides, pads, dilations = settings[0:2], settings[2:4], settings[4:6]
    groups, offset_groups, use_mask = settings[6:]
    require_rank(input, "input", 4)
    require_rank(weight, "weight", 4)
    require_kind(input.dtype, FLOATING)
    require_same_dtype(input, weight, offset, bias, *[mask] * use_mask)
    (batch, channels, *sizes), (filters, _, *kernel) = input.shape, weight.shape
    if min(*strides, *dilations, *kernel, groups, offset_groups) < 1 or min(pads) < 0:
        raise RuntimeError("sizes, strides, dilations and groups must be positive")
    if channels % offset_groups or channels % groups or filters % groups:
        raise RuntimeError(f"{channels} channels and {filters} filters do not fit their groups")
    # Where each tap of each output lies before it is moved: (tap, output), along each side.
    ys, xs = (
        np.arange(taps)[:, None] * gap + np.arange(-pad, size + pad - gap * (taps - 1), stride)
        for size, taps, stride, pad, gap in zip(sizes, kernel, strides, pads, dilations)
    )
    grid, taps = (ys.shape[1], xs.shape[1]), kernel[0] * kernel[1]
    if 0 in grid:
        raise RuntimeError(f"the kernel is larger than the padded input of shape {sizes}")
    require_shape(weight, "weight", (filters, channels // groups, *kernel))
    require_shape(offset, "offset", (batch, offset_groups * 2 * taps, *grid))
    require_shape(bias, "bias", (filters,))
    if use_mask:
        require_shape(mask, "mask", (batch, offset_groups * taps, *grid))
    moves = widened(offset).reshape(batch, offset_groups, *kernel, 2, *grid)
    ys, xs = ys.astype(moves.dtype)[:, None, :, None], xs.astype(moves.dtype)[:, None, :]
    images = widened(input).reshape(batch, offset_groups, -1, *sizes).transpose(0, 1, 3, 4, 2)
    matrices = widened(weight).reshape(groups, filters // groups, -1)
    result = np.empty((batch, filters, *grid), input.dtype)
    for n in range(batch):
        columns = np.empty((offset_groups, channels // offset_groups, taps, *grid), moves.dtype)
        for group, (image, move) in enumerate(zip(images[n], moves[n])):
            sampled = _sample(image, ys + move[:, :, 0], xs + move[:, :, 1])
            columns[group] = np.moveaxis(sampled.reshape(taps, *grid, -1), -1, 0)
        if use_mask:
            columns *= mask[n].reshape(offset_groups, 1, taps, *grid)
        products = matrices @ columns.reshape(groups, -1, grid[0] * grid[1])
        result[n] = products.reshape(filters, *grid) + bias[:, None, None]
    return result
