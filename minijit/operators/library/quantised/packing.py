"""Packed parameters, which in PyTorch are objects of C++ classes.

Here each is a 0-d array: one record with the weights, whose dtype also holds the settings. So it is
frozen, copied and pickled as any weight is, and its type in a graph is `Tensor`. That is also how
the oldest archives declare it. Every record is made here, so none has parts that disagree.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.library.quantised import tensors
from minijit.operators.library.quantised.tensors import QINT8, QUINT8, Scheme

_LARGEST_HALF = 65504


class Packed:
    """Reads a record: its arrays as items, and its settings as attributes."""

    def __init__(self, record: Array) -> None:
        self.record, self._settings = record, tensors.label_of(record)

    def __getattr__(self, name: str) -> Any:
        try:
            return self._settings[name]
        except KeyError:
            raise AttributeError(f"the packed parameters of a {self.kind} have no {name}") from None

    def __getitem__(self, name: str) -> Any:
        if name not in (self.record.dtype.names or ()):
            return None
        return Packed(self.record[name]) if self.record[name].dtype.names else self.record[name]

    @property
    def is_half(self) -> bool:
        return self.code is None

    def unpacked(self) -> Array:
        """A copy of the weight, as it was given."""
        weight = self["weight"]
        if self.is_half:
            return weight.astype(np.float32)  # type: ignore[no-any-return]
        scale, zero_point = self["scale"].tolist(), self["zero_point"].tolist()
        if self.axis is None:
            scale, zero_point = scale[0], zero_point[0]
        return tensors.from_levels(weight.copy(), Scheme(self.code, scale, zero_point, self.axis))

    def floats(self) -> Array:
        """The numbers that a matrix of weights stands for."""
        weight = self["weight"].astype(np.float32)
        if not self.is_half:
            weight -= self["zero_point"].astype(np.float32)[:, None]
            weight *= self["scale"].astype(np.float32)[:, None]
        return weight  # type: ignore[no-any-return]


def is_packed(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and bool(value.dtype.names)
        and not (tensors.is_quantised(value))
    )


def packed(value: Any, *kinds: str) -> Packed:
    """Open a record, which has to be of one of these kinds."""
    found = Packed(value) if is_packed(value) else value
    if not isinstance(found, Packed) or found.kind not in kinds:
        raise RuntimeError(f"expected the packed parameters of a {' or '.join(kinds)}")
    return found


def _record(arrays: dict[str, Array | None], **settings: Any) -> Array:
    given = {name: each for name, each in arrays.items() if each is not None}
    fields = [(name, each.dtype, each.shape) for name, each in given.items()]
    record = np.zeros((), tensors.labelled(fields, settings))
    for name, each in given.items():
        record[name] = each
    return record


def _require_stored(weight: Array) -> None:
    """Refuse an expanded weight, by which a small file could ask for any amount of memory."""
    low, high = np.lib.array_utils.byte_bounds(weight)
    if weight.nbytes > high - low or not weight.size:
        raise RuntimeError("a weight that is empty, or whose elements overlap, cannot be packed")


def _weights(weight: Array, rank: int, axis: int, code: int) -> tuple[dict[str, Any], Scheme]:
    """The fields of a quantised weight whose output channels are along `axis`."""
    scheme = tensors.scheme_of(weight)
    _require_stored(weight)
    if weight.ndim != rank or scheme.code != code:
        wanted = dtypes.BY_CODE[code].names[0]
        raise RuntimeError(f"the weight must be a {wanted} tensor with {rank} dimensions")
    is_float = scheme.kind == tensors.PER_CHANNEL_FLOAT
    if scheme.axis not in (None, axis) or is_float == (code == QINT8):
        raise RuntimeError("this layer cannot take a weight that is quantised in this way")
    scale, zero_point = np.atleast_1d(np.array(scheme.scale, np.float64), scheme.zero_point)
    return {"weight": weight["levels"], "scale": scale, "zero_point": zero_point}, scheme


def _bias(bias: Array | None, outputs: int) -> Array | None:
    if bias is not None and (bias.shape, bias.dtype) != ((outputs,), dtypes.FLOAT32):
        raise RuntimeError(f"the bias must be a float32 vector of {outputs} elements")
    return bias


def linear(weight: Array, bias: Array | None) -> Array:
    """Pack the int8 weights of a linear layer."""
    arrays, scheme = _weights(weight, 2, 0, QINT8)
    arrays["bias"] = _bias(bias, len(weight))
    return _record(arrays, kind="linear layer", code=QINT8, axis=scheme.axis)


def half_linear(weight: Array, bias: Array | None) -> Array:
    """Pack the weights of a linear layer as float16. Those that are too large saturate."""
    if weight.ndim != 2 or weight.dtype != dtypes.FLOAT32:
        raise RuntimeError("the weight must be a float32 matrix")
    _require_stored(weight)
    halves = np.clip(weight, -_LARGEST_HALF, _LARGEST_HALF).astype(np.float16)
    arrays = {"weight": halves, "bias": _bias(bias, len(weight))}
    return _record(arrays, kind="linear layer", code=None)


def convolution(
    weight: Array,
    bias: Array | None,
    geometry: Sequence[Sequence[int]],
    groups: int,
    transposed: bool,
) -> Array:
    """Pack a convolution. `geometry` is its stride, padding, dilation and output padding.

    One of rank 1 is packed as one of rank 2 whose height is 1.
    """
    rank = len(geometry[0])
    if rank not in (2, 3) or any(len(each) != rank for each in geometry):
        raise RuntimeError("the stride, padding and dilation must have one item for each dimension")
    arrays, scheme = _weights(weight, rank + 2, int(transposed), QINT8)
    if groups < 1 or len(weight) % groups:
        raise RuntimeError(f"{len(weight)} channels cannot be split into {groups} groups")
    if transposed and groups > 1 and scheme.axis is not None:
        raise RuntimeError("a transposed convolution with groups must be quantised per tensor")
    arrays["bias"] = _bias(bias, weight.shape[1] * groups if transposed else len(weight))
    names = "stride", "padding", "dilation", "output_padding"
    settings = {name: list(each) for name, each in zip(names, geometry)}
    settings |= {"groups": groups, "transpose": int(transposed)}  # type: ignore[dict-item]
    return _record(arrays, kind="convolution", code=QINT8, axis=scheme.axis, **settings)


def embedding(weight: Array) -> Array:
    """Pack a table of embeddings, each with its own scale and float zero point."""
    arrays, _ = _weights(weight, 2, 0, QUINT8)
    return _record(arrays, kind="table of embeddings", code=QUINT8, axis=0)


def cell(
    w_ih: Array,
    w_hh: Array,
    b_ih: Array | None = None,
    b_hh: Array | None = None,
    reduce_range: bool = False,
) -> Array:
    """Pack the two linear layers of a recurrent one. They hold the biases that count."""
    first, second = packed(w_ih, "linear layer"), packed(w_hh, "linear layer")
    if first.is_half != second.is_half or first.is_half != (b_ih is None):
        raise RuntimeError("the two layers must be both int8, with biases, or both float16")
    outputs = len(first["weight"])
    arrays = {"ih": w_ih, "hh": w_hh, "b_ih": _bias(b_ih, outputs), "b_hh": _bias(b_hh, outputs)}
    return _record(arrays, kind="recurrent layer", reduce_range=bool(reduce_range))
