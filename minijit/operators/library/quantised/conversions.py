"""Operators that make quantised tensors, read their parts, and turn them back into floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.library.quantised import tensors
from minijit.operators.library.quantised.rules import (
    Quantised,
    gives_floats,
    kernel,
    known,
    quantised,
    rule,
)
from minijit.operators.library.quantised.tensors import Scheme, per_channel, per_tensor, scheme_of
from minijit.registry.decomposition import Traced
from minijit.registry.inference import NotKnownError
from minijit.types import TensorType

_CODES = {dtypes.INT8: tensors.QINT8, dtypes.UINT8: tensors.QUINT8, dtypes.INT32: tensors.QINT32}
_CHANNELS = "Tensor scales, Tensor zero_points, int axis"


def _quantise(self: Array, scale: Any, zero_point: Any, dtype: int) -> Array:
    scheme = per_tensor(dtype, np.asarray(scale).item(), np.asarray(zero_point).item())
    return tensors.quantise(self, scheme)


@rule(
    "aten::quantize_per_tensor.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, "
    "ScalarType dtype) -> Tensor",
    run=_quantise,
)
@rule(
    "aten::quantize_per_tensor(Tensor self, float scale, int zero_point, ScalarType dtype)"
    " -> Tensor",
    run=_quantise,
)
def quantize_per_tensor(self: Traced, scale: Traced, zero_point: Traced, dtype: int) -> Quantised:
    """Round each element to the nearest of the levels that lie `scale` apart."""
    given = getattr(self.value, "type", self.value).dtype  # of a graph's value, or of an array
    if (given or dtypes.FLOAT32) != dtypes.FLOAT32 or dtype not in (tensors.QINT8, tensors.QUINT8):
        raise NotKnownError
    if not isinstance(scale, float):
        scale, zero_point = known(scale).item(), known(zero_point).item()
    return quantised(self.where(self == self, np.inf), per_tensor(dtype, scale, zero_point))


@kernel(f"aten::quantize_per_channel(Tensor self, {_CHANNELS}, ScalarType dtype) -> Tensor")
def quantize_per_channel(self: Array, scales: Array, points: Array, axis: int, dtype: int) -> Array:
    """Round each element to the nearest level, with a scale for each index along `axis`."""
    return tensors.quantise(self, per_channel(dtype, scales, points, axis))


@kernel(
    "aten::quantize_per_tensor_dynamic(Tensor self, ScalarType dtype, bool reduce_range) -> Tensor"
)
def quantize_dynamic(self: Array, dtype: int, reduce_range: bool) -> Array:
    """Quantise with levels that span the elements, or else convert to float16."""
    if dtype == dtypes.to_code(dtypes.FLOAT16):
        return self.astype(np.float16)
    scheme = tensors.dynamic_scheme(self, reduce_range, per_tensor(dtype, 1, 0).code)
    return tensors.quantise(self, scheme)


@kernel("aten::_choose_qparams_per_tensor(Tensor self, bool reduce_range=False) -> (float, int)")
def choose_qparams(self: Array, reduce_range: bool) -> tuple[float, int]:
    """The scale and zero point of quint8 levels that span the elements."""
    return tensors.dynamic_scheme(self, reduce_range)[1:3]


def _dequantise(self: Any) -> Any:
    if isinstance(self, list | tuple):
        return type(self)(map(_dequantise, self))
    if tensors.is_quantised(self):
        return tensors.dequantise(self)
    return self.real.astype(np.float32) if isinstance(self, np.ndarray) else self


@rule("aten::dequantize.self(Tensor self) -> Tensor", run=_dequantise, infer=gives_floats)
def dequantize(self: Quantised) -> Traced:
    """The float32 numbers that the levels stand for."""
    return self.floats + 0.0  # rounding leaves steps of -0.0


kernel("aten::dequantize.tensors(Tensor[] tensors) -> Tensor[]", dequantize.__doc__ or "")(
    _dequantise
)


@kernel(
    "quantized::_from_steps(Tensor steps, ScalarType dtype, float scale, int zero_point) -> Tensor",
    infer=lambda steps, *_: [TensorType(None, steps.shape)],
)
def from_steps(steps: Array, dtype: int, scale: float, zero_point: int) -> Array:
    """The quantised tensor whose levels are `steps + zero_point`. Lowered code ends with it."""
    return tensors.from_steps(steps, per_tensor(dtype, scale, zero_point))


def _code(levels: Array) -> int:
    if levels.dtype not in _CODES:
        raise RuntimeError(f"levels must be int8, uint8 or int32, not {levels.dtype}")
    return _CODES[levels.dtype]


@kernel(
    "aten::_make_per_tensor_quantized_tensor(Tensor self, float scale, int zero_point) -> Tensor"
)
def make_per_tensor(self: Array, scale: float, zero_point: int) -> Array:
    """The quantised tensor that has these levels."""
    return tensors.from_levels(self.copy("K"), per_tensor(_code(self), scale, zero_point))


@kernel(
    "aten::_make_per_channel_quantized_tensor(Tensor self, Tensor scale, Tensor zero_point, "
    "int axis) -> Tensor"
)
def make_per_channel(self: Array, scales: Array, zero_points: Array, axis: int) -> Array:
    """The quantised tensor that has these levels, with a scale for each index along `axis`."""
    return tensors.from_levels(self.copy("K"), per_channel(_code(self), scales, zero_points, axis))


@kernel("aten::int_repr(Tensor self) -> Tensor")
def int_repr(self: Array) -> Array:
    """The levels of a quantised tensor."""
    return np.array(tensors.levels_of(self))


def _declare_part(name: str, result: str, part: Callable[[Scheme], Any], doc: str) -> None:
    def read(self: Array) -> Any:
        scheme = scheme_of(self)
        if name != "qscheme" and (scheme.axis is None) == ("per_channel" in name):
            raise RuntimeError(f"a tensor that is quantised in this way has no `{name}`")
        return part(scheme)

    def lower(self: Quantised) -> Any:
        if "per_channel" in name:
            raise NotKnownError
        return part(self.scheme)

    rule(f"aten::{name}(Tensor self) -> {result}", f"{doc} of a quantised tensor.", read)(lower)


def _vector(scheme: Scheme, items: Any) -> Array:
    return np.array(items, np.float32 if scheme.kind == tensors.PER_CHANNEL_FLOAT else None)


_PARTS: list[tuple[str, str, Callable[[Scheme], Any], str]] = [
    ("qscheme", "QScheme", lambda each: each.kind, "The code of the scheme"),
    ("q_scale", "float", lambda each: each.scale, "The scale"),
    ("q_zero_point", "int", lambda each: each.zero_point, "The zero point"),
    ("q_per_channel_axis", "int", lambda each: each.axis, "The dimension of the channels"),
    ("q_per_channel_scales", "Tensor", lambda s: _vector(s, s.scale), "The scales"),
    ("q_per_channel_zero_points", "Tensor", lambda s: _vector(s, s.zero_point), "The zero points"),
]
for _part in _PARTS:
    _declare_part(*_part)
