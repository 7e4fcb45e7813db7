"""`prelu` and `glu`: the activations that depend on a dimension."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.activations import sigmoid
from minijit.operators.library.nn.common import along, like, traced_per_channel
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.shapes import Shape, replaced, require_rank, require_shape, wrap_dim
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, require
from minijit.registry.inference import same_as_input


def _decomposed_prelu(self: Traced, weight: Traced) -> Traced:
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, weight)
    require(weight.dim() <= min(self.dim(), 1))
    count = weight.numel()
    if not (isinstance(count, int) and count == 1):
        (weight,) = traced_per_channel(self, weight)
    return self.where(self > 0, self * weight)


@op(
    "aten::prelu(Tensor self, Tensor weight) -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_prelu,
    traits=[Trait.MULTI_PASS],
)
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


def _halved(shape: Any, dim: int) -> Shape:
    return replaced(shape, dim, shape[dim] and shape[dim] // 2)


def _decomposed_glu(self: Traced, dim: int) -> Traced:
    require_kind(self.dtype, FLOATING)
    values, gates = self.chunk(2, dim)  # which native code has only for equal chunks
    return values * gates.sigmoid()


@shaped_op(
    "aten::glu(Tensor self, int dim=-1) -> Tensor",
    _halved,
    decomposition=_decomposed_glu,
    traits=[Trait.MULTI_PASS],
)
def glu(self: Array, dim: int) -> Array:
    """The first half along `dim`, times the sigmoid of the second half."""
    require_kind(self.dtype, FLOATING)
    dim = wrap_dim(dim, self.ndim)
    if not self.ndim or self.shape[dim] % 2:
        raise RuntimeError(f"dimension {dim} of shape {list(self.shape)} cannot be halved")
    values, gates = np.split(widened(self), 2, dim)
    return like(values * sigmoid(gates), self)
