"""Pooling regions of interest to a fixed size. A region is a batch index, then x1, y1, x2, y2."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.shapes import require_rank, require_shape
from minijit.types import TensorType

_MOST_SAMPLES = 1 << 14  # along one side of a region


def _pooled(x: TensorType, rois: TensorType, *_: Any) -> list[TensorType]:
    return [TensorType(x.dtype, (None,) * 4)]


def _images(input: Array, rois: Array, height: int, width: int) -> Array:
    """Check the arguments, and give the images with their channels last."""
    require_rank(input, "input", 4)
    require_rank(rois, "rois", 2)
    require_shape(rois, "rois", (len(rois), 5))
    require_kind(input.dtype, FLOATING)
    require_same_dtype(input, rois)
    if min(height, width) < 1 or (len(rois) and 0 in input.shape[2:]):
        raise RuntimeError(f"cannot pool shape {list(input.shape)} to {height} by {width}")
    if not (np.isfinite(rois).all() and ((rois[:, 0] > -1) & (rois[:, 0] < len(input))).all()):
        raise RuntimeError(f"a region must be finite, and lie in one of the {len(input)} images")
    return np.ascontiguousarray(widened(input).transpose(0, 2, 3, 1))


def _taps(start: Any, length: Any, bins: int, samples: int, size: int) -> tuple[Array, Array]:
    """Along one side: the pixels that each bin interpolates, and their weights in its mean."""
    step, float = length / bins, start.dtype.type
    samples = samples if samples > 0 else max(math.ceil(step), 0)
    if samples * bins > _MOST_SAMPLES:
        raise RuntimeError(f"a region would take over {_MOST_SAMPLES:,} samples along one side")
    within = (np.arange(samples, dtype=float) + 0.5) * step / max(samples, 1)
    at = start + np.arange(bins, dtype=float)[:, None] * step + within
    share = ((at >= -1) & (at <= size)).astype(float) / max(samples, 1)
    at = np.clip(at, 0, size - 1)
    below = np.floor(at)
    places = np.concatenate([below, np.minimum(below + 1, size - 1)], 1).astype(np.intp)
    return places, np.concatenate([(1 - (at - below)) * share, (at - below) * share], 1)


@op(
    "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor",
    infer=_pooled,
)
def roi_align(
    input: Array, rois: Array, scale: float, height: int, width: int, samples: int, aligned: bool
) -> Array:
    """The mean of bilinear samples in each bin of each region."""
    images = _images(input, rois, height, width)
    _, rows, columns, channels = images.shape
    corners = widened(rois)[:, 1:] * scale - (0.5 if aligned else 0)
    sides = np.maximum(corners[:, 2:] - corners[:, :2], -np.inf if aligned else 1)
    result = np.empty((len(rois), channels, height, width), input.dtype)
    for pooled, image, (left, top), (across, down) in zip(
        result, rois[:, 0], corners[:, :2], sides
    ):
        ys, y_weights = _taps(top, down, height, samples, rows)
        xs, x_weights = _taps(left, across, width, samples, columns)
        pixels = images[int(image)][ys.reshape(-1, 1), xs.ravel()]
        by_row = y_weights[:, None] @ pixels.reshape(*ys.shape, xs.size * channels)
        by_bin = x_weights[:, None] @ by_row.reshape(height, *xs.shape, channels)
        pooled[...] = by_bin[:, :, 0].transpose(2, 0, 1)
    return result


def _bins(first: Any, last: Any, count: int, size: int) -> list[slice]:
    """Along one side: the pixels of each bin. Neighbours may overlap, and a bin may be empty."""
    edges = np.arange(count + 1, dtype=first.dtype) * (np.maximum(last - first + 1, 1) / count)
    starts, stops = (np.clip(first + each, 0, size) for each in (np.floor(edges), np.ceil(edges)))
    return [slice(int(start), int(stop)) for start, stop in zip(starts, stops[1:])]


@op(
    "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
    "SymInt pooled_width) -> (Tensor, Tensor)",
    infer=lambda *arguments: [*_pooled(*arguments), TensorType(np.int32, (None,) * 4)],
)
def roi_pool(
    input: Array, rois: Array, scale: float, height: int, width: int
) -> tuple[Array, Array]:
    """The maximum in each bin of each region, and its place. An empty bin has 0 and -1."""
    images = _images(input, rois, height, width)
    _, rows, columns, channels = images.shape
    lowest = -np.finfo(np.float32).max  # what is not above this, or is NaN, is passed over
    images = np.fmax(images, lowest)
    scaled = widened(rois)[:, 1:] * scale
    corners = (np.sign(scaled) * np.floor(abs(scaled.astype(np.float64)) + 0.5)).astype(
        images.dtype
    )
    values = np.zeros((len(rois), channels, height, width), input.dtype)
    places = np.full(values.shape, -1, np.int32)
    for roi, (image, (left, top, right, bottom)) in enumerate(zip(rois[:, 0], corners)):
        across = _bins(left, right, width, columns)
        for y, ys in enumerate(_bins(top, bottom, height, rows)):
            for x, xs in enumerate(across):
                if (window := images[int(image), ys, xs]).size:
                    pixels = window.reshape(-1, channels)
                    row, column = np.divmod(pixels.argmax(0), window.shape[1])
                    values[roi, :, y, x] = best = pixels.max(0)
                    place = (ys.start + row) * columns + xs.start + column
                    places[roi, :, y, x] = np.where(best > lowest, place, -1)
    return values, places
