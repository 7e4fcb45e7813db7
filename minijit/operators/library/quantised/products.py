"""The integer products that quantised layers are lowered to. Native code has kernels for them.

Each takes steps and int8 weights, and gives the sums of their products as float32. Adding
`zero_point` to the steps gives levels from 0 to 255, which is the form that CPUs multiply.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.quantised import tensors
from minijit.registry import REGISTRY, Operator
from minijit.types import TensorType, Type


def _like(name: str, steps: Any, weight: Any, *geometry: Any) -> list[Type]:
    infer = _float_operator(name).contract.infer
    assert infer is not None
    return list(infer(steps, TensorType(steps.dtype, weight.shape), None, *geometry))


def _float_operator(name: str) -> Operator:
    return REGISTRY.operators_for(name)[0]


@op(
    "quantized::_linear(Tensor steps, Tensor weight, Tensor zero_point) -> Tensor",
    infer=lambda steps, weight, _: _like("aten::linear", steps, weight),
)
def linear(steps: Array, weight: Array, _: Array) -> Any:
    """`linear` of steps and int8 weights."""
    return _float_operator("aten::linear").run(steps, weight.astype(np.float32), None)


@op(
    "quantized::_convolution(Tensor steps, Tensor weight, Tensor zero_point, int[] stride, "
    "int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor",
    infer=lambda steps, weight, _, *geometry: _like("aten::convolution", steps, weight, *geometry),
)
def convolution(steps: Array, weight: Array, _: Array, *geometry: Any) -> Array:
    """`convolution` of a batch of steps and int8 weights. The result lies channels-last."""
    if steps.ndim != weight.ndim:
        raise RuntimeError(f"the input must have {weight.ndim} dimensions, not {steps.ndim}")
    sums = _float_operator("aten::convolution").run(steps, weight.astype("f4"), None, *geometry)
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(sums, 1, -1)), -1, 1)


@op(
    "quantized::_dynamic_scheme(Tensor input, bool reduce_range) -> (Tensor, Tensor, Tensor)",
    infer=lambda *_: [TensorType(dtypes.FLOAT32, ())] * 3,
)
def dynamic_scheme(input: Array, reduce_range: bool) -> tuple[Any, ...]:
    """The scale, its reciprocal and the zero point of quint8 levels that span the elements."""
    if input.dtype != dtypes.FLOAT32:
        raise RuntimeError(f"only a float32 tensor can be quantised, not one of {input.dtype}")
    _, scale, zero_point, _ = tensors.dynamic_scheme(input, reduce_range)
    return np.float32(scale), 1 / np.float32(scale), np.float32(zero_point)
