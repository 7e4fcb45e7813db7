"""Folds the constant statistics of a batch normalisation into one scale and one shift.

They stay apart from the weights of the layer before. Scaled weights would overflow and underflow
for other data than the layer's own, and would turn its exact zeros into noise. A dense kernel
applies both steps as it writes the layer's result, for next to nothing.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.analysis.tensors import is_inferred
from minijit.dtypes import Array
from minijit.ir import Builder, Graph, Node, Value
from minijit.ir.primitives import kinds
from minijit.matching import emit_op
from minijit.types import TensorType

# `mul` would lay out the results of other operators otherwise than `batch_norm` does.
_LAYERS = kinds("aten", "conv1d conv2d conv3d convolution _convolution _convolution_mode linear")


def fold_batch_norm(graph: Graph) -> None:
    for node in list(graph.walk()):
        if node.kind == "aten::batch_norm" and _has_constant_statistics(node):
            with np.errstate(all="ignore"):
                _fold(node)


def _vectors(norm: Node) -> list[Any]:
    names = "weight", "bias", "running_mean", "running_var"
    return [norm.argument(name).constant for name in names]


def _has_constant_statistics(norm: Node) -> bool:
    source, *settings = norm.inputs
    if source.node.kind not in _LAYERS or not is_inferred(source):
        return False
    if not all(value.is_constant for value in settings):
        return False
    gain, shift, mean, variance = _vectors(norm)
    given, training = source.type, norm.argument("training").constant
    assert isinstance(given, TensorType) and given.shape is not None
    if training or mean is None or variance is None or len(given.shape) < 2:
        return False
    vectors = [each for each in (gain, shift, mean, variance) if each is not None]
    return given.dtype in (dtypes.FLOAT32, dtypes.FLOAT64) and all(
        (each.dtype, each.shape) == (given.dtype, given.shape[1:2]) for each in vectors
    )


def _fold(norm: Node) -> None:
    source, build = norm.inputs[0], Builder(norm)
    gain, bias, mean, variance = _vectors(norm)
    eps = norm.argument("eps").constant
    scale = (1 if gain is None else gain) / np.sqrt(variance + eps)
    shift = (0 if bias is None else bias) - mean * scale

    def by_channel(vector: Array, name: str) -> Value:
        assert isinstance(source.type, TensorType) and source.type.ndim is not None
        array = vector.reshape(-1, *[1] * (source.type.ndim - 2))
        array.flags.writeable = False
        constant = build.constant(array, TensorType(array.dtype, array.shape))
        constant.name = name
        return constant

    scaled = emit_op(build, "aten::mul", source, by_channel(scale, "scale"))
    shifted = emit_op(build, "aten::add", scaled, by_channel(shift, "shift"))
    scaled.type = shifted.type = source.type
    shifted.name = norm.output.name
    norm.replace_with([shifted])
