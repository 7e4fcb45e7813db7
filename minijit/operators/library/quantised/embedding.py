"""Quantised embeddings. Only the rows that are looked up become floats.

A table is packed parameters, or else a *row-wise* matrix of bytes. There each row has its levels,
then its scale, then the number that level 0 stands for.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.library.nn.embedding import embedding
from minijit.operators.library.quantised import packing
from minijit.operators.library.quantised.packing import packed
from minijit.operators.library.quantised.rules import kernel
from minijit.registry import REGISTRY
from minijit.types import TensorType, Type

_TABLE = "table of embeddings"

kernel("quantized::embedding_bag_prepack(Tensor weight) -> Tensor")(packing.embedding)


@kernel("quantized::embedding_bag_unpack(Tensor packed) -> Tensor")
def unpack(table: Array) -> Array:
    """The table that was packed."""
    return packed(table, _TABLE).unpacked()


def _number_type(bits: int) -> np.dtype[Any]:
    return dtypes.FLOAT32 if bits == 8 else dtypes.FLOAT16


def pack_rows(weight: Array, is_optimised: bool = False, *_: Any, bits: int) -> Array:
    """Quantise each row with levels that span it, as a row-wise matrix."""
    if is_optimised:
        raise NotImplementedError("minijit does not search for the best range of a row")
    if weight.ndim != 2 or weight.dtype.kind != "f" or weight.shape[1] * bits % 8:
        raise RuntimeError(f"the weight must be a float matrix whose {bits}-bit rows fill bytes")
    weight, number, top = weight.astype(np.float32), _number_type(bits), 2**bits - 1
    low = weight.min(1, keepdims=True).astype(number)
    span = weight.max(1, keepdims=True) - low
    scale = (span / top).astype(number)
    if bits == 8:
        inverse = top / (span + np.float32(1e-8))
    else:
        scale[scale == 0] = 1
        inverse = 1 / scale.astype(np.float32)
    levels = np.clip(np.rint((weight - low) * inverse), 0, top).astype(np.uint8)
    shifted = levels.reshape(len(weight), -1, 8 // bits) << np.arange(0, 8, bits, dtype=np.uint8)
    return np.hstack([shifted.sum(2, np.uint8), scale.view(np.uint8), low.view(np.uint8)])


def unpack_rows(rows: Array, *, bits: int) -> Array:
    """The numbers that the rows of a row-wise matrix stand for."""
    number = _number_type(bits)
    count = rows.shape[-1] - 2 * number.itemsize if rows.ndim else 0
    if rows.dtype != dtypes.UINT8 or count <= 0:
        raise RuntimeError("this is not a row-wise quantised matrix")
    numbers = np.ascontiguousarray(rows[..., count:]).view(number).astype(np.float32)
    levels = rows[..., :count, None] >> np.arange(0, 8, bits, dtype=np.uint8) & 2**bits - 1
    levels = levels.reshape(*rows.shape[:-1], count * 8 // bits)
    return levels * numbers[..., :1] + numbers[..., 1:]  # type: ignore[no-any-return]


def look_up(table: Array, indices: Array, *_: Any, bits: int = 8) -> Array:
    """The rows of a table at some indices."""
    if not packing.is_packed(table):
        return unpack_rows(embedding(table, indices), bits=bits)
    own = packed(table, _TABLE)
    levels = embedding(own["weight"], indices)
    scale, point = (own[name][indices, None].astype(np.float32) for name in ("scale", "zero_point"))
    return levels * scale - point * scale  # type: ignore[no-any-return]


def bags(
    table: Array, indices: Array, offsets: Array | None, *options: Any, bits: int = 8
) -> Array:
    """The sum of each bag of rows, whatever the `mode`."""
    _, _, is_pruned, weights, mapping, has_last_offset = options
    if indices.ndim == 2 and offsets is None:
        offsets, has_last_offset = np.arange(len(indices)) * indices.shape[1], False
    elif indices.ndim != 1 or offsets is None:
        raise RuntimeError("the indices must be a matrix, or a vector that comes with offsets")
    indices, is_kept = indices.ravel(), np.True_
    if is_pruned and mapping is not None and mapping.size > 1:
        indices = embedding(mapping[:, None], indices)[:, 0]
        indices, is_kept = np.where(indices == -1, 0, indices), indices[:, None] != -1
    rows = look_up(table, indices, bits=bits) * is_kept
    weights = None if weights is None else weights.ravel().astype(np.float32)
    run = REGISTRY.operators_for("aten::embedding_bag")[0].run
    places = np.arange(len(rows)), offsets.astype(np.int64)
    return run(rows, *places, False, 0, False, weights, has_last_offset)[0]  # type: ignore[no-any-return]


def _floats(rank: int) -> list[Type]:
    return [TensorType(dtypes.FLOAT32, (None,) * rank)]


_BAGS = (
    "Tensor indices, Tensor? offsets=None, bool scale_grad_by_freq=False, "
    "int mode=0, bool pruned_weights=False, Tensor? per_sample_weights=None, "
    "Tensor? compressed_indices_mapping=None, bool include_last_offset=False) -> Tensor"
)
_SEARCH = ", bool optimized_qparams=False, int nbins=200, float ratio=0.16"
for _name, _bits in (("byte", 8), ("4bit", 4), ("2bit", 2)):
    _own = f"quantized::embedding_bag_{_name}"
    _schema = f"{_own}_prepack(Tensor weight{_SEARCH if _bits < 8 else ''}) -> Tensor"
    kernel(_schema)(partial(pack_rows, bits=_bits))
    kernel(f"{_own}_unpack(Tensor weight) -> Tensor")(partial(unpack_rows, bits=_bits))
    _bags = partial(bags, bits=_bits)
    kernel(f"{_own}_rowwise_offsets(Tensor weight, {_BAGS}", infer=lambda *_: _floats(2))(_bags)

kernel(f"quantized::embedding_bag_byte(Tensor packed, {_BAGS}", infer=lambda *_: _floats(2))(bags)
kernel(
    "quantized::embedding_byte(Tensor packed, Tensor indices, bool pruned_weights=False) -> Tensor",
    infer=lambda _, indices, *__: _floats(indices.ndim + 1),
)(look_up)
