"""Quantised tensors: integer *levels* that stand for `(level - zero_point) * scale`.

One is an ndarray with a structured dtype. Its first field is the levels. The second is empty, and
its name spells out the scale and the zero point. So views, copies and pickles keep those, and numpy
refuses to compute with the array, or to cast it.

Operators work on *steps*, which are `level - zero_point` in float32. Zero steps is the number zero,
so padding, pooling and ReLU need no quantised versions.
"""

from __future__ import annotations

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType

QINT8, QUINT8, QINT32 = 12, 13, 14
LEVELS = {QINT8: dtypes.INT8, QUINT8: dtypes.UINT8, QINT32: dtypes.INT32}
# The codes of `torch.qscheme`. Float zero points are for embeddings.
PER_TENSOR, PER_CHANNEL, PER_CHANNEL_FLOAT = 0, 1, 4


class Scheme(NamedTuple):
    """What levels stand for. With an `axis`, each index along it has a scale and a zero point."""

    code: int  # of the dtype
    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def range(self) -> tuple[int, int]:
        """The lowest and the highest level."""
        limits = np.iinfo(LEVELS[self.code])
        return limits.min, limits.max

    @property
    def kind(self) -> int:
        if self.axis is None:
            return PER_TENSOR
        return PER_CHANNEL_FLOAT if float in map(type, self.zero_point[:1]) else PER_CHANNEL

    def rescaled(self, scale: float, zero_point: int) -> Scheme:
        return per_tensor(self.code, scale, zero_point)

    def broadcast(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The scales and zero points, shaped to go with a tensor."""
        scale, zero_point = np.array(self.scale, np.float32), np.array(self.zero_point)
        if self.axis is None:
            return scale, zero_point
        if not 0 <= self.axis < len(shape):
            raise RuntimeError(f"a tensor of shape {list(shape)} has no axis {self.axis}")
        if not scale.shape == zero_point.shape == (shape[self.axis],):
            raise RuntimeError(f"{shape[self.axis]} channels need as many scales and zero points")
        along = (-1, *[1] * (len(shape) - self.axis - 1))
        return scale.reshape(along), zero_point.reshape(along)


def _checked(scheme: Scheme) -> Scheme:
    if scheme.code not in LEVELS:
        raise RuntimeError("the dtype must be qint8, quint8 or qint32")
    (low, high), points = scheme.range, np.array(scheme.zero_point)
    if scheme.kind != PER_CHANNEL_FLOAT and not np.all((low <= points) & (points <= high)):
        raise RuntimeError(f"a zero point must be from {low} to {high}")
    return scheme


def per_tensor(code: int, scale: float, zero_point: int) -> Scheme:
    return _checked(Scheme(int(code), float(scale), int(zero_point)))


def per_channel(code: int, scales: Array, zero_points: Array, axis: int) -> Scheme:
    if (scales.ndim, zero_points.ndim, scales.dtype.kind) != (1, 1, "f"):
        raise RuntimeError("the scales and zero points must be vectors, and the scales floats")
    if zero_points.dtype.kind not in "fiu":
        raise RuntimeError("the zero points must be real numbers")
    return _checked(Scheme(code, tuple(scales.tolist()), tuple(zero_points.tolist()), axis))


def is_quantised(value: Any) -> bool:
    return isinstance(value, np.ndarray) and (value.dtype.names or [""])[0] == "levels"


def labelled(fields: list[Any], label: Any) -> DType:
    """A structured dtype of some fields, and a label that JSON can hold."""
    return np.dtype([*fields, (json.dumps(label), np.uint8, (0,))], align=True)


def label_of(tensor: Array) -> Any:
    assert tensor.dtype.names is not None
    return _parsed(tensor.dtype.names[-1])


_parsed = functools.lru_cache(maxsize=64)(json.loads)


def scheme_of(tensor: Array) -> Scheme:
    if not is_quantised(tensor):
        raise RuntimeError("expected a quantised tensor")
    return Scheme(*label_of(tensor))


def levels_of(tensor: Array) -> Array:
    scheme_of(tensor)
    return tensor["levels"]


def from_levels(levels: Array, scheme: Scheme) -> Array:
    """View integers as a quantised tensor."""
    if levels.dtype != LEVELS[scheme.code]:
        raise RuntimeError(f"the levels must be {LEVELS[scheme.code]}, not {levels.dtype}")
    scheme.broadcast(levels.shape)
    return levels.view(labelled([("levels", levels.dtype)], scheme))


def steps_of(tensor: Array) -> Array:
    _, zero_point = scheme_of(tensor).broadcast(tensor.shape)
    return np.asarray(np.subtract(tensor["levels"], zero_point.astype(np.float32), dtype="f4"))


def from_steps(steps: Array, scheme: Scheme) -> Array:
    """The quantised tensor of whole steps. Those that are out of range, or NaN, saturate."""
    levels = np.add(steps, scheme.broadcast(steps.shape)[1], dtype=np.float64)
    low, high = scheme.range
    return from_levels(np.array(np.fmax(np.fmin(levels, high), low), LEVELS[scheme.code]), scheme)


def quantise(tensor: Array, scheme: Scheme) -> Array:
    if tensor.dtype != dtypes.FLOAT32:
        raise RuntimeError(f"only a float32 tensor can be quantised, not one of {tensor.dtype}")
    scale, zero_point = scheme.broadcast(tensor.shape)
    if scheme.kind != PER_CHANNEL_FLOAT:
        return from_steps(np.asarray(np.rint(tensor * (1 / scale))), scheme)
    levels = np.rint(tensor * np.where(scale, 1 / scale, 1) + zero_point.astype(np.float32))
    return from_levels(np.clip(levels, *scheme.range).astype(LEVELS[scheme.code]), scheme)


def dequantise(tensor: Array) -> Array:
    return np.asarray(steps_of(tensor) * scheme_of(tensor).broadcast(tensor.shape)[0])


SMALLEST_SCALE = float(np.float32(6.1e-5))


def dynamic_scheme(tensor: Array, reduce_range: bool, code: int = QUINT8) -> Scheme:
    """The scheme whose levels, or with `reduce_range` half of them, span a tensor and zero."""
    first, last = (int(each / (1 + reduce_range)) for each in Scheme(code, 1, 0).range)
    low, high = float(tensor.min(initial=0)), float(tensor.max(initial=0))
    if not np.isfinite(high - low):
        raise RuntimeError("a tensor with an infinity or a NaN cannot be quantised dynamically")
    scale = (high - low) / (last - first)
    if np.float32(scale) < 1 / np.finfo(np.float32).max:
        scale = 0.1
    # A scale that is too small is raised, and the zero point stays where it was.
    zero_point = min(max(round(first - low / scale), first), last)
    return Scheme(code, max(scale, SMALLEST_SCALE), zero_point)
