"""Quantised linear layers and convolutions, static and dynamic, and their packed weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.library.quantised import packing
from minijit.operators.library.quantised.packing import Packed, packed
from minijit.operators.library.quantised.rules import (
    OUTPUT,
    Quantised,
    gives_floats,
    kernel,
    quantised,
    rounded,
    rule,
)
from minijit.registry.decomposition import Traced

_UNPACKED = "(Tensor packed) -> (Tensor, Tensor?)"
_UNUSED_HEIGHT = {"stride": 1, "padding": 0, "dilation": 1, "output_padding": 0}  # of rank 1


def _sums(steps: Traced, zero_point: Traced, layer: Packed, rank: int) -> Traced:
    """Multiply steps by those of a layer's weights. The rank of a linear layer is 0."""
    weight, geometry = layer["weight"], []
    if rank:
        if weight.ndim != max(rank, 2) + 2 or (rank == 1 and weight.shape[2] != 1):
            raise RuntimeError(f"these are not the packed parameters of a {rank}-d convolution")
        weight = weight[:, :, 0] if rank == 1 else weight
        *window, extra = (getattr(layer, name)[-rank:] for name in _UNUSED_HEIGHT)
        geometry = [*window, bool(layer.transpose), extra, layer.groups]
    name = "quantized::_convolution" if rank else "quantized::_linear"
    sums = steps.call(name, steps, weight, zero_point, *geometry)
    if not layer["zero_point"].any():  # as it usually is
        return sums
    ones = np.broadcast_to(np.ones((), np.int8), weight.shape)
    totals = steps.call(name, steps, ones, zero_point, *geometry)
    return sums - totals * _by_channel(layer["zero_point"], rank)


def _by_channel(vector: Array, rank: int) -> Array:
    return vector.astype(np.float32).reshape(-1, *[1] * rank)


def _layer(parameters: Any, rank: int) -> Packed:
    layer = packed(parameters, "convolution" if rank else "linear layer")
    if layer.is_half:
        raise RuntimeError("this operator takes int8 weights, and these are float16")
    return layer


def _static(x: Quantised, parameters: Any, rank: int, unit: float = 1) -> Traced:
    """The result of a layer, before it is rounded, in units of `unit`."""
    layer = _layer(parameters, rank)
    zero_point = np.array(x.scheme.zero_point - x.scheme.range[0], np.float32)
    result = _sums(x.steps, zero_point, layer, rank)
    # In float32 and in fbgemm's order, so that ties round as they do there.
    scales = layer["scale"].astype(np.float32) * x.scheme.scale
    if layer["bias"] is not None:
        result = result + _by_channel(layer["bias"] / scales, rank)
    return result * _by_channel(scales / unit, rank)


def static(x: Quantised, layer: Packed, *output: Any, rank: int, relu: bool = False) -> Quantised:
    """Apply a layer to a quantised tensor, and quantise the result."""
    scheme = x.scheme.rescaled(*output[-2:])  # old calls also repeat the layer's geometry
    return rounded(_static(x, layer, rank, scheme.scale), scheme, relu)


def _dynamic_steps(x: Traced, reduce_range: bool) -> tuple[Traced, Traced, Traced]:
    """Quantise with levels that span the elements. Gives the steps, scale and zero point."""
    scale, inverse, zero_point = x.call("quantized::_dynamic_scheme", x, reduce_range)
    levels = (x * inverse + zero_point).round().clamp(0.0, 255.0)
    return levels - zero_point, scale, zero_point


def dynamic_linear(
    x: Traced, parameters: Packed, reduce_range: bool = False, *, relu: bool = False
) -> Traced:
    """Apply a linear layer with int8 or float16 weights to floats."""
    layer = packed(parameters, "linear layer")
    if layer.is_half:
        result = x.call("aten::linear", x, layer.floats(), layer["bias"])
    else:
        steps, scale, zero_point = _dynamic_steps(x, reduce_range)
        result = _sums(steps, zero_point, layer, 0) * _by_channel(layer["scale"], 0) * scale
        result = result if layer["bias"] is None else result + layer["bias"]
    return result.relu() if relu else result


def dynamic_convolution(x: Traced, parameters: Packed, reduce_range: bool, *, rank: int) -> Traced:
    """Apply a convolution with int8 weights to floats. The result has the input's levels."""
    layer = _layer(parameters, rank)
    steps, scale, zero_point = _dynamic_steps(x, reduce_range)
    result = _sums(steps, zero_point, layer, rank) * _by_channel(layer["scale"], rank)
    if layer["bias"] is not None:
        result = result + scale.reciprocal() * _by_channel(layer["bias"], rank)
    return ((result.round() + zero_point).clamp(0.0, 255.0) - zero_point) * scale


_STATIC = f"(Tensor qx, Tensor packed, {OUTPUT}) -> Tensor"
_DYNAMIC = "(Tensor x, Tensor packed, bool reduce_range=False) -> Tensor"
_GEOMETRY = "int[] stride, int[] padding, int[] dilation, int groups"

for _relu in ("", "_relu"):
    _dynamic = partial(dynamic_linear, relu=bool(_relu))
    rule(f"quantized::linear{_relu}_dynamic{_DYNAMIC}", infer=gives_floats)(_dynamic)
    _schema = f"quantized::linear{_relu}_dynamic_fp16(Tensor x, Tensor packed) -> Tensor"
    rule(_schema, infer=gives_floats)(_dynamic)
    for _rank, _name in enumerate(["linear", "conv1d", "conv2d", "conv3d"]):
        _rule = partial(static, rank=_rank, relu=bool(_relu))
        rule(f"quantized::{_name}{_relu}{_STATIC}")(_rule)
        if _rank > 1:
            _arguments = f"Tensor qx, Tensor packed, {_GEOMETRY}, {OUTPUT}"
            rule(f"quantized::{_name}{_relu}.old({_arguments}) -> Tensor")(_rule)


@rule(f"quantized::linear_tanh{_STATIC}")
def linear_tanh(x: Quantised, layer: Packed, scale: float, zero_point: int) -> Quantised:
    """A linear layer and `tanh`."""
    return quantised(_static(x, layer, 0).tanh(), x.scheme.rescaled(scale, zero_point))


@rule(f"quantized::linear_leaky_relu(Tensor qx, Tensor packed, {OUTPUT}, float slope) -> Tensor")
def linear_leaky_relu(x: Quantised, layer: Packed, *options: Any) -> Quantised:
    """A linear layer and `leaky_relu`."""
    return quantised(_static(x, layer, 0).leaky_relu(options[2]), x.scheme.rescaled(*options[:2]))


def convolution_add(x: Quantised, y: Quantised, layer: Packed, *output: Any, relu: bool) -> Traced:
    """A convolution, to which another tensor is added."""
    return quantised(_static(x, layer, 2) + y.floats, x.scheme.rescaled(*output), relu)


for _relu in ("", "_relu"):
    _schema = f"quantized::conv2d_add{_relu}(Tensor qx, Tensor qy, Tensor packed, {OUTPUT})"
    rule(f"{_schema} -> Tensor")(partial(convolution_add, relu=bool(_relu)))


# Packing and unpacking.


@kernel(f"aten::unpack{_UNPACKED}")  # a method of PyTorch's classes
def unpack(parameters: Array, *, rank: int = 0) -> tuple[Array, Array | None]:
    """The weight and the bias that were packed."""
    layer = packed(parameters, "linear layer", "convolution")
    weight, bias = layer.unpacked(), layer["bias"]
    return weight.squeeze(2) if rank == 1 else weight, None if bias is None else bias.copy()


def pack_convolution(weight: Array, bias: Array | None, *options: Any, rank: int) -> Array:
    """Pack the weights and the geometry of a convolution."""
    stride, padding, *extra, dilation, groups = options
    geometry = [stride, padding, dilation, *(extra or [[0] * rank])]
    if rank == 1:
        weight = weight[:, :, None] if weight.ndim == 3 else weight
        geometry = [[a, *b[-1:]] for a, b in zip(_UNUSED_HEIGHT.values(), geometry)]
    return packing.convolution(weight, bias, geometry, groups, transposed=bool(extra))


def _setting(name: str) -> Callable[[Array], Any]:
    def read(parameters: Array) -> Any:
        found = getattr(packed(parameters, "convolution"), name)
        return list(found) if isinstance(found, list) else found

    return read


for _half, _pack in (("", packing.linear), ("_fp16", packing.half_linear)):
    for _name in (f"linear_prepack{_half}", f"linear_prepack{_half}_legacy"):
        kernel(f"quantized::{_name}(Tensor weight, Tensor? bias=None) -> Tensor")(_pack)
    kernel(f"quantized::linear_unpack{_half}{_UNPACKED}")(unpack)

for _rank, _name in [
    (2, "conv"),
    *((n, f"conv{kind}{n}d") for n in (1, 2, 3) for kind in ("", "_transpose")),
]:
    _geometry = _GEOMETRY
    if "transpose" in _name:
        _geometry = _GEOMETRY.replace("padding", "padding, int[] output_padding")
        rule(f"quantized::{_name}{_STATIC}")(partial(static, rank=_rank))
    _schema = f"quantized::{_name}_prepack(Tensor weight, Tensor? bias, {_geometry}) -> Tensor"
    kernel(_schema)(partial(pack_convolution, rank=_rank))
    kernel(f"quantized::{_name}_unpack{_UNPACKED}")(partial(unpack, rank=_rank))
    if _name == "conv":
        continue
    _dynamic = partial(dynamic_convolution, rank=_rank)
    rule(f"quantized::{_name}_dynamic{_DYNAMIC}", infer=gives_floats)(_dynamic)
    for _part in (*_UNUSED_HEIGHT, "groups", "transpose") if _rank > 1 else ():
        _result = "int[]" if _part in _UNUSED_HEIGHT else "int"
        _schema = f"quantized::{_name}_{_part}(Tensor packed) -> {_result}"
        kernel(_schema, "A setting of a packed convolution.")(_setting(_part))
