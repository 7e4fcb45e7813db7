"""Tensors as collections of values: distinct elements, membership, and search in sorted ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import BOOL, INT32, INT64, Array
from minijit.operators.casting import REAL, REAL_NUMERIC, cast, require_kind
from minijit.operators.declare import op
from minijit.operators.shapes import wrap_dim
from minijit.operators.variants import OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, is_tensor, loops_of, require
from minijit.types import TensorType, Type

_SEARCHES = 64  # that native code makes side by side


def _distinct(
    self: Array, dim: int | None, sort: bool, with_inverse: bool, with_counts: bool
) -> tuple[Array, Array, Array]:
    """The first of each run of equal elements or slices; each one's run; the runs' lengths."""
    require_kind(self.dtype, REAL)
    if dim is not None and not self.ndim:
        raise IndexError(f"dimension {dim} is out of range for a tensor with no dimensions")
    items = self.reshape(-1) if dim is None else np.moveaxis(self, wrap_dim(dim, self.ndim), 0)
    width = math.prod(items.shape[1:])
    if len(items) and not width:
        raise RuntimeError(f"the slices of a tensor of shape {list(self.shape)} are empty")
    order: Any = slice(None)
    if sort and dim is None and not with_inverse:
        items = np.sort(items)
    elif sort and items.size:
        order = items.argsort() if dim is None else np.lexsort(items.reshape(-1, width).T[::-1])
        items = items[order]
    is_first = np.ones(len(items), BOOL)
    is_first[1:] = (items[1:] != items[:-1]).any(tuple(range(1, items.ndim)))
    values = np.ascontiguousarray(np.moveaxis(items[is_first], 0, dim or 0))
    inverse, counts = np.empty(0, INT64), np.empty(0, INT64)
    if with_inverse:
        inverse = np.empty(self.shape if dim is None else len(items), INT64)
        inverse.reshape(-1)[order] = is_first.cumsum() - 1
    if with_counts:
        counts = np.diff(np.flatnonzero(is_first), append=len(items))
    return values, inverse, counts


_WANTED = "bool return_inverse=False, bool return_counts=False"
_THREE = "(Tensor, Tensor, Tensor)"


@op("aten::_unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)")
def unique(self: Array, sorted: bool, inverse: bool) -> Any:
    """The distinct elements in order, and where each element of `self` is among them."""
    return _distinct(self, None, True, inverse, False)[:2]


@op(f"aten::_unique2(Tensor self, bool sorted=True, {_WANTED}) -> {_THREE}")
def unique_with_counts(self: Array, sorted: bool, inverse: bool, counts: bool) -> Any:
    """The distinct elements in order, where each of `self` is among them, and their counts."""
    return _distinct(self, None, True, inverse, counts)


@op(f"aten::unique_dim(Tensor self, int dim, bool sorted=True, {_WANTED}) -> {_THREE}")
def unique_dim(self: Array, dim: int, *_: bool) -> Any:
    """The distinct slices along `dim` in order, where each is among them, and their counts."""
    return _distinct(self, dim, True, True, True)


@op(f"aten::unique_dim_consecutive(Tensor self, int dim, {_WANTED}) -> {_THREE}")
def unique_dim_consecutive(self: Array, dim: int, *_: bool) -> Any:
    """One of each run of equal slices along `dim`, each slice's run, and the runs' lengths."""
    return _distinct(self, dim, False, True, True)


@op(f"aten::unique_consecutive(Tensor self, {_WANTED}, int? dim=None) -> {_THREE}")
def unique_consecutive(self: Array, inverse: bool, counts: bool, dim: int | None) -> Any:
    """One of each run of equal elements, each element's run, and the runs' lengths."""
    if dim is None or (dim == 0 and self.ndim == 1):
        return _distinct(self, None, False, inverse, counts)
    return unique_dim_consecutive(self, dim)


def searchsorted(
    sequence: Array,
    self: Any,
    out_int32: bool,
    right: bool,
    side: str | None = None,
    sorter: Array | None = None,
) -> Array:
    """Where each value would be inserted to keep the last dimension of the sequence sorted."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(f"side is 'left' or 'right' and agrees with `right`, but is {side!r}")
    dtype = dtypes.result_type([sequence, self])
    require_kind(dtype, REAL)
    values, sequence = cast(self, dtype), cast(sequence, dtype)
    if not sequence.ndim or (sequence.ndim > 1 and sequence.shape[:-1] != values.shape[:-1]):
        raise RuntimeError(
            f"cannot search a sequence of shape {list(sequence.shape)} "
            f"for values of shape {list(values.shape)}"
        )
    length = sequence.shape[-1]
    if sorter is not None:
        if sorter.shape != sequence.shape or ((sorter < 0) | (sorter >= length)).any():
            raise RuntimeError(f"the sorter must index a sequence of shape {list(sequence.shape)}")
        sequence = np.take_along_axis(sequence, sorter, -1)
    right = right or side == "right"
    if sequence.ndim == 1:
        found = sequence.searchsorted(values, "right" if right else "left")
    else:
        # A binary search of all the rows at once, settling one bit of the answer each round.
        found = np.zeros(values.shape, INT64)
        for bit in reversed(range(length.bit_length())):
            tried = found + (1 << bit)
            met = np.take_along_axis(sequence, np.minimum(tried, length) - 1, -1)
            found = np.where(
                (met > values if right else met >= values) | (tried > length), found, tried
            )
    return cast(found, INT32 if out_int32 else INT64)


def _decomposed_searchsorted(
    sequence: Traced,
    self: Traced,
    out_int32: Traced,
    right: Traced,
    side: str | None = None,
    sorter: Traced = None,
) -> Traced:
    require(side in (None, "right") or (side == "left" and not right))
    require(sorter is None and sequence.dim() > 0)
    code, is_right = loops_of(sequence), bool(right) or side == "right"
    if not is_tensor(self):
        number = code.number(self)
        dtype = dtypes.result_type([sequence.value, number.dtype.type(0).item()])
        self = code.tabulate(dtype, [], lambda _: number)
    dtype = dtypes.result_type([sequence.value, self.value])
    rows, values = code.read(sequence, often=True), code.read(self.to(dtype))
    *lead, length = rows.shape
    if lead:
        require(self.dim() == sequence.dim())
        code.require_shape(self, [*lead, values.shape[-1]])
    result = code.empty(INT32 if out_int32 else INT64, values.shape)

    def is_past(met: Traced, value: Traced) -> Traced:
        past = met > value if is_right else met >= value
        if lead:
            return past
        return past | (code.is_nan(met) & ~code.is_nan(value) if is_right else code.is_nan(met))

    *outer, width = values.shape or [code.number(1)]
    pieces = code.apply("quotient", width + _SEARCHES - 1, _SEARCHES)
    for *row, piece in code.parallel([*outer, pieces], _SEARCHES * 64):
        # Many searches take each step together, so that none waits for its own last comparison.
        start = code.let(piece * _SEARCHES)
        count = width if width.value == 1 else code.let(code.minimum(width - start, _SEARCHES))
        sought, found = code.scratch(dtype, _SEARCHES), code.scratch(INT64, _SEARCHES)
        for (i,) in code.each([count]):
            sought[i], found[i] = values[*row, start + i], 0
        step = code.let(
            code.apply("shift_left", length.like(1), 63 - code.apply("leading_zeros", length | 1))
        )
        with code.repeat((step > 0) & (length > 0)):
            for i in code.range(count):
                tried = found[i] + step
                met = rows[*row[: len(lead)], code.minimum(tried, length) - 1].to(dtype)
                found[i] = found[i] + step * (~is_past(met, sought[i]) & (tried <= length)).to(
                    INT64
                )
            code.set(step, code.apply("shift_right", step, 1))
        for (i,) in code.each([count]):
            result[*row, start + i] = found[i]
    return result.tensor


def _decomposed_bucketize(self: Traced, boundaries: Traced, *options: Traced) -> Traced:
    require(boundaries.dim() == 1)
    return _decomposed_searchsorted(boundaries, self, *options)


def _shape_of(operand: Any) -> Any:
    return operand.shape if isinstance(operand, TensorType) else ()


def _infer_search(sequence: Any, self: Any, out_int32: bool, *_: Any) -> list[Type]:
    return [TensorType(INT32 if out_int32 else INT64, _shape_of(self))]


def bucketize(self: Any, boundaries: Array, out_int32: bool, right: bool) -> Array:
    """The index of the bucket between `boundaries` in which each value falls."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"the boundaries must be a vector, not {list(boundaries.shape)}")
    return searchsorted(boundaries, self, out_int32, right)


_SEARCH = "*, bool out_int32=False, bool right=False"
for kind in ("Tensor", "Scalar"):
    op(
        f"aten::searchsorted.{kind}(Tensor sorted_sequence, {kind} self, {_SEARCH}, "
        "str? side=None, Tensor? sorter=None) -> Tensor",
        infer=_infer_search,
        variants=[OUT],
        traits=[Trait.MULTI_PASS],
        decomposition=_decomposed_searchsorted,
    )(searchsorted)
    op(
        f"aten::bucketize.{kind}({kind} self, Tensor boundaries, {_SEARCH}) -> Tensor",
        infer=lambda self, boundaries, *rest: _infer_search(boundaries, self, *rest),
        variants=[OUT],
        traits=[Trait.MULTI_PASS],
        decomposition=_decomposed_bucketize,
    )(bucketize)


def isin(elements: Any, test_elements: Any, assume_unique: bool, invert: bool) -> Array:
    """Whether each element is among `test_elements`."""
    dtype = dtypes.result_type([elements, test_elements])
    for each in (elements, test_elements):
        require_kind(np.asarray(each).dtype, REAL_NUMERIC)
    return np.isin(cast(elements, dtype), cast(test_elements, dtype), invert=invert)


for form in (
    "Tensor_Tensor(Tensor elements, Tensor test_elements",
    "Tensor_Scalar(Tensor elements, Scalar test_element",
    "Scalar_Tensor(Scalar element, Tensor test_elements",
):
    op(
        f"aten::isin.{form}, *, bool assume_unique=False, bool invert=False) -> Tensor",
        infer=lambda elements, *_: [TensorType(BOOL, _shape_of(elements))],
        variants=[OUT],
    )(isin)
