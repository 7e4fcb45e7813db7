"""Fully connected layers."""

from __future__ import annotations

import math

from minijit.dtypes import Array
from minijit.operators.casting import NUMERIC, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import like
from minijit.operators.shapes import require_rank, require_shape
from minijit.operators.variants import OUT
from minijit.types import TensorType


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
