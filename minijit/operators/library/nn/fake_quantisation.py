"""Rounding to the levels of a quantised tensor, in floats: what quantisation-aware models do."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit.dtypes import FLOAT32, Array
from minijit.operators.casting import FLOATING, cast, require_kind, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import along, like
from minijit.operators.shapes import require_shape, wrap_dim
from minijit.registry.inference import same_as_input

_LEVELS = "int quant_min, int quant_max) -> Tensor"
_PER_TENSOR = "aten::fake_quantize_per_tensor_affine"


def _rounded(self: Array, scale: Array, zero: Array, low: int, high: int) -> Array:
    require_kind(self.dtype, FLOATING)
    if ((zero < low) | (zero > high)).any():
        raise RuntimeError(f"a zero point must be one of the levels from {low} to {high}")
    levels = np.clip(np.rint(widened(self) * (1 / scale)) + zero, low, high)
    return like((levels - zero) * scale, self)


@op(
    f"{_PER_TENSOR}.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, {_LEVELS}",
    infer=same_as_input(0),
)
@op(f"{_PER_TENSOR}(Tensor self, float scale, int zero_point, {_LEVELS}", infer=same_as_input(0))
def per_tensor(self: Array, scale: Any, zero_point: Any, low: int, high: int) -> Array:
    """Round each element to the nearest of the levels that lie `scale` apart."""
    scale, zero_point = (cast(each, FLOAT32).reshape(()) for each in (scale, zero_point))
    return _rounded(self, scale, zero_point, low, high)


@op(
    "aten::fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, "
    f"int axis, {_LEVELS}",
    infer=same_as_input(0),
)
def per_channel(self: Array, scale: Array, zero: Array, axis: int, low: int, high: int) -> Array:
    """Round each element to the nearest level, with a scale for each index along `axis`."""
    axis = wrap_dim(axis, self.ndim)
    require_shape(scale, "scale", self.shape[axis : axis + 1])
    require_shape(zero, "zero_point", scale.shape)
    scale, zero = (along(cast(each, FLOAT32), axis, self.ndim) for each in (scale, zero))
    return _rounded(self, scale, zero, low, high)
