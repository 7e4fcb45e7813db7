"""Sequences of different lengths, padded to one or packed step by step."""

from __future__ import annotations

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, Scalar
from minijit.operators.declare import op
from minijit.operators.shapes import describe, require_shape


@op(
    "aten::_pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first)"
    " -> (Tensor, Tensor)"
)
def pack_padded_sequence(input: Array, lengths: Array, batch_first: bool) -> tuple[Array, Array]:
    """The rows of sequences sorted by length, step by step, and how many each step has."""
    if input.ndim < 2 or lengths.dtype != dtypes.INT64:
        raise RuntimeError(f"cannot pack shape {describe(input)} by {lengths.dtype} lengths")
    x = input.swapaxes(0, 1) if batch_first else input
    require_shape(lengths, "lengths", x.shape[1:2])
    if not x.size or lengths.min() < 1 or lengths.max() > len(x):
        raise RuntimeError(f"lengths {lengths.tolist()} must be from 1 to {len(x)}")
    if (np.diff(lengths) > 0).any():
        raise RuntimeError("`lengths` must be in decreasing order: pass enforce_sorted=False")
    present = np.arange(lengths[0])[:, None] < lengths
    return x[: len(present)][present], present.sum(1)


@op(
    "aten::_pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, "
    "Scalar padding_value, int total_length) -> (Tensor, Tensor)"
)
def pad_packed_sequence(
    data: Array, batch_sizes: Array, batch_first: bool, padding_value: Scalar, total_length: int
) -> tuple[Array, Array]:
    """Undo `_pack_padded_sequence`: the padded batch, and the length of each sequence."""
    if 0 < total_length < len(batch_sizes):
        raise RuntimeError(f"`total_length` {total_length} is less than {len(batch_sizes)} steps")
    present = np.arange(batch_sizes[0]) < batch_sizes[:, None]
    shape = (max(total_length, len(present)), present.shape[1], *data.shape[1:])
    result = np.full(shape, padding_value, data.dtype)
    result[: len(present)][present] = data
    return result.swapaxes(0, 1) if batch_first else result, present.sum(0, dtype=dtypes.INT64)


@op(
    "aten::pad_sequence(Tensor[] sequences, bool batch_first=False, float padding_value=0., "
    'str padding_side="right") -> Tensor'
)
def pad_sequence(
    sequences: list[Array], batch_first: bool, padding_value: float, padding_side: str
) -> Array:
    """Stack sequences of different lengths, padding the shorter ones."""
    if not sequences:
        raise RuntimeError("there are no sequences to pad")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"`padding_side` must be 'left' or 'right', not {padding_side!r}")
    if any(not each.ndim or each.shape[1:] != sequences[0].shape[1:] for each in sequences):
        raise RuntimeError(f"shapes {describe(*sequences)} may differ only in their lengths")
    longest, first = max(map(len, sequences)), sequences[0]
    lead = (len(sequences), longest) if batch_first else (longest, len(sequences))
    result = np.full((*lead, *first.shape[1:]), padding_value, first.dtype)
    for target, sequence in zip(result if batch_first else result.swapaxes(0, 1), sequences):
        start = longest - len(sequence) if padding_side == "left" else 0
        target[start : start + len(sequence)] = sequence
    return result


@op(
    "aten::_pack_sequence(Tensor output, Tensor batch_sizes, Tensor? sorted_indices, "
    "Tensor? unsorted_indices) -> (Tensor, Tensor, Tensor?, Tensor?)",
    may_alias=lambda input, output: input == output,
)
def pack_sequence(*fields: Array | None) -> tuple[Array | None, ...]:
    """The fields of a packed sequence, as a tuple."""
    return fields
