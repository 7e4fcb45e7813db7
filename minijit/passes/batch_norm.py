"""Folds batch normalisation by constant statistics into the weights of the layer before it."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.analysis.tensors import rank_of
from minijit.dtypes import Array
from minijit.ir import Builder, Graph, Node
from minijit.ir.primitives import kinds
from minijit.types import TensorType

_LAYERS = kinds("aten", "conv1d conv2d conv3d convolution _convolution linear")


def fold_batch_norm(graph: Graph) -> None:
    for node in list(graph.walk()):
        if node.kind == "aten::batch_norm" and _follows_constant_layer(node):
            with np.errstate(all="ignore"):
                _fold(node.inputs[0].node, node)


def _follows_constant_layer(norm: Node) -> bool:
    source, *settings = norm.inputs
    layer = source.node
    if layer.kind not in _LAYERS or len(source.uses) > 1 or layer.block is not norm.block:
        return False
    if not all(value.is_constant for value in (*settings, *layer.inputs[1:3])):
        return False
    if layer.kind.endswith("convolution") and layer.argument("transposed").constant is not False:
        return False
    weight, bias = (value.constant for value in layer.inputs[1:3])
    gain, shift, mean, variance, training = (value.constant for value in settings[:5])
    if training or mean is None or variance is None:
        return False
    # Without a batch dimension, the channels are not the ones that it normalises.
    if weight.dtype not in (dtypes.FLOAT32, dtypes.FLOAT64) or rank_of(source) != weight.ndim:
        return False
    vectors = [each for each in (bias, gain, shift, mean, variance) if each is not None]
    return all((each.dtype, each.shape) == (weight.dtype, weight.shape[:1]) for each in vectors)


def _fold(layer: Node, norm: Node) -> None:
    weight, bias = (value.constant for value in layer.inputs[1:3])
    gain, shift, mean, variance, _, _, eps, _ = (value.constant for value in norm.inputs[1:])
    scale = _or(gain, 1) / np.sqrt(variance.astype(np.float64) + eps)
    new_weight = weight * scale.astype(weight.dtype).reshape(-1, *[1] * (weight.ndim - 1))
    new_bias = ((_or(bias, 0) - mean) * scale + _or(shift, 0)).astype(weight.dtype)
    if not (np.isfinite(scale).all() and np.isfinite(new_bias).all()):
        return  # it would turn zero weights into NaN
    for index, (name, array) in enumerate({"weight": new_weight, "bias": new_bias}.items(), 1):
        array.flags.writeable = False
        constant = Builder(layer).constant(array, TensorType(array.dtype, array.shape))
        constant.name = name
        layer.set_input(index, constant)
    norm.replace_with(layer.outputs)


def _or(vector: Array | None, default: int) -> Any:
    return default if vector is None else vector
