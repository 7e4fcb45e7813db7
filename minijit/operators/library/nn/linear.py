"""Fully connected layers, and the two activations that are not plainly element by element."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.activations import sigmoid
from minijit.operators.library.nn.common import along, like, require_rank, require_shape
from minijit.operators.pointwise import (
    FLOATING,
    NUMERIC,
    require_kind,
    require_same_dtype,
    widened,
)
from minijit.operators.shapes import wrap_dim
from minijit.operators.variants import OUT
from minijit.registry.inference import same_as_input
from minijit.types import TensorType, Type


@op(
    "aten::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
    infer=lambda x, weight, _: [TensorType(x.dtype, (*x.shape[:-1], *weight.shape[:-1]))],
    variants=[OUT],
)
def linear(input: Array, weight: Array, bias: Array | None = None) -> Array:
    """`input @ weight.T + bias`."""
    if not input.ndim or weight.ndim not in (1, 2) or input.shape[-1] != weight.shape[-1]:
        raise RuntimeError(
            f"an input of shape {list(input.shape)} does not fit "
            f"a weight of shape {list(weight.shape)}"
        )
    require_same_dtype(input, weight, bias)
    require_kind(input.dtype, NUMERIC)
    if input.ndim > 2:
        # numpy would make one small product for each matrix of the batch.
        lead = input.shape[:-1]
        rows = widened(input).reshape(math.prod(lead), input.shape[-1])
        result = (rows @ widened(weight).T).reshape(*lead, *weight.shape[:-1])
    else:
        result = widened(input) @ widened(weight).T
    if bias is not None:
        result += bias
    return like(result, input)


@op(
    "aten::bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor",
    infer=lambda x, _, weight, __: [TensorType(x.dtype, (*x.shape[:-1], weight.shape[0]))],
)
def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None) -> Array:
    """`input1 @ weight[k] @ input2 + bias[k]` for each output feature k."""
    require_rank(weight, "weight", 3)
    require_same_dtype(input1, input2, weight)
    lead, (outputs, left, right) = input1.shape[:-1], weight.shape
    require_shape(input1, "input1", (*lead, left))
    require_shape(input2, "input2", (*lead, right))
    require_shape(bias, "bias", (outputs,))
    halves = linear(widened(input2), widened(weight).reshape(outputs * left, right))
    result = (halves.reshape(*lead, outputs, left) @ widened(input1)[..., None])[..., 0]
    return like(result if bias is None else result + bias, input1)


@op("aten::prelu(Tensor self, Tensor weight) -> Tensor", infer=same_as_input(0))
def prelu(self: Array, weight: Array) -> Array:
    """Scale the negative elements by one weight, or by a weight for each channel."""
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, weight)
    require_rank(weight, "weight", 0, 1)
    if weight.size != 1:
        require_shape(weight, "weight", self.shape[1:2] or (1,))
    slope = weight.reshape(()) if weight.size == 1 else along(weight, 1, self.ndim)
    if not np.isfinite(weight).all():  # times zero, it would spoil the positive elements
        return np.where(self > 0, self, self * slope)
    return like(np.maximum(self, 0) + np.minimum(self, 0) * slope, self)


def _halved(self: Any, dim: int) -> list[Type]:
    shape = list(self.shape)
    shape[dim] = shape[dim] and shape[dim] // 2
    return [TensorType(self.dtype, tuple(shape))]


@op("aten::glu(Tensor self, int dim=-1) -> Tensor", infer=_halved, variants=[OUT])
def glu(self: Array, dim: int) -> Array:
    """The first half along `dim`, times the sigmoid of the second half."""
    require_kind(self.dtype, FLOATING)
    dim = wrap_dim(dim, self.ndim)
    if not self.ndim or self.shape[dim] % 2:
        raise RuntimeError(f"dimension {dim} of shape {list(self.shape)} cannot be halved")
    values, gates = np.split(widened(self), 2, dim)
    return like(values * sigmoid(gates), self)
