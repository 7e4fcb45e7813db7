"""Sorting, and what follows from order: the top k, medians, modes and quantiles.

NaN is larger than every number. Equal elements keep their order, whether or not that was asked.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, Array
from minijit.operators.casting import REAL, cast, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.blending import lerp
from minijit.operators.library.ranking import traced_order, traced_selection
from minijit.operators.reducing import (
    PAIR,
    axes_of,
    index_dtype,
    overload,
    own_dtype,
    reduced,
    reduced_shape,
    require_elements,
)
from minijit.operators.shapes import wrap_dim
from minijit.operators.variants import OUT, outs
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of
from minijit.registry.inference import Unknown, fixed_dtype, same_as_input
from minijit.types import TensorType, Type

_WORTH_PACKING = 512  # elements

_VALUES_OUT = outs(
    "values", "indices", renamed={"": "values", "stable": "values_stable", "dim": "dim_values"}
)


def _rows(self: Array, dim: int) -> Array:
    """A view with `dim` last."""
    require_kind(self.dtype, REAL)
    return np.atleast_1d(self).swapaxes(wrap_dim(dim, self.ndim), -1)


def _unrows(rows: Array, self: Array, dim: int) -> Array:
    return np.asarray(rows.swapaxes(dim, -1) if self.ndim else rows.reshape(()), order="C")


def _keys(rows: Array, descending: bool) -> Array:
    """New integers, whose ascending order is the order that is wanted of the elements."""
    if rows.dtype.kind != "f":
        keys = np.array(rows, INT64 if rows.dtype == INT64 else INT32, order="C")
    else:
        numbers = np.add(widened(rows), 0, order="C")  # which makes -0 equal to 0
        numbers[np.isnan(numbers)] = np.nan  # and this gives every NaN one sign
        keys = numbers.view(INT64 if numbers.dtype == FLOAT64 else INT32)
        if keys.min() < 0:
            keys ^= (keys >> (8 * keys.itemsize - 1)) & np.iinfo(keys.dtype).max
    return np.invert(keys, keys) if descending else keys


def _order_by_packing(keys: Array, count: int | None) -> Array:
    """Sort words that have a key in their high bits and its index in the low ones.

    numpy sorts those with vector instructions, several times faster than its stable argsort.
    """
    length = keys.shape[-1]
    bits = (length - 1).bit_length()
    is_whole = keys.dtype == INT32 or max(keys.max(), ~keys.min()) >> (63 - bits) == 0
    mask = (1 << bits) - 1
    words = np.left_shift(keys, bits, dtype=INT64) if is_whole else keys & ~mask
    words |= np.arange(length)
    if is_whole and count and count < length // 2:
        words.partition(count - 1)
        words = words[..., :count]
    words.sort()
    order: Array = words & mask
    if not is_whole and ((words[..., 1:] ^ words[..., :-1]).view(np.uint64) <= mask).any():
        # Some differ only in the bits that the index took. A stable sort is quick to mend that.
        nearly = _along(keys, order)
        if (nearly[..., 1:] < nearly[..., :-1]).any():
            order = _along(order, nearly.argsort(kind="stable"))
    return order[..., :count]


def _along(rows: Array, indices: Array) -> Array:
    """`np.take_along_axis` of the last dimension, by a quicker way where there is one."""
    if rows.ndim == 1:
        return rows[indices]
    if not rows.size or not rows.flags.c_contiguous:
        return np.take_along_axis(rows, indices, -1)
    starts = np.arange(0, rows.size, rows.shape[-1]).reshape(*rows.shape[:-1], 1)
    return rows.take(indices + starts)


def _foremost(rows: Array, descending: bool, count: int) -> Array | None:
    """Where the first `count` of each sorted row are, unless a tie or NaN leaves that open."""
    rank = -count if descending else count - 1
    limit = np.partition(rows, rank)[..., rank, None]
    places = np.flatnonzero(~(rows < limit if descending else rows > limit))
    if places.size * rows.shape[-1] != rows.size * count:
        return None
    return np.asarray(places.reshape(*rows.shape[:-1], count) % rows.shape[-1])


def _order(rows: Array, descending: bool = False, count: int | None = None) -> Array:
    """The indices of the first `count` elements of each row, once sorted."""
    length = rows.shape[-1]
    is_few = 8 * (count or 0) < length and rows.size >= _WORTH_PACKING
    if count and is_few and (places := _foremost(rows, descending, count)) is not None:
        return _along(places, _order(_along(rows, places), descending))
    # numpy's stable sort of one or two bytes is a radix sort, which is quick already.
    is_wide = rows.itemsize > 2 or rows.dtype == FLOAT16
    if is_wide and rows.size >= _WORTH_PACKING and length < 1 << 32:
        return _order_by_packing(_keys(rows, descending), count)
    if descending:
        from_end = rows[..., ::-1].argsort(kind="stable")[..., ::-1]
        return np.asarray(length - 1 - from_end[..., :count])
    return rows.argsort(kind="stable")[..., :count]


def _picked(rows: Array, indices: Array, self: Array, dim: int) -> tuple[Array, Array]:
    return _unrows(_along(rows, indices), self, dim), _unrows(indices, self, dim)


def _decomposed_sort(self: Traced, dim: int, descending: Traced) -> tuple[Traced, Traced]:
    by_kernel = functools.partial(self.sort, dim, descending)
    return traced_order(self, dim, self.size(dim), descending, by_kernel)


def _decomposed_argsort(self: Traced, dim: int, descending: Traced) -> Traced:
    def by_kernel(values: Traced, indices: Traced) -> None:
        self.argsort(stable=True, dim=dim, descending=descending, out=indices)

    return traced_order(self, dim, self.size(dim), descending, by_kernel)[1]


def sort(self: Array, dim: int, descending: bool) -> tuple[Array, Array]:
    """The elements in order along `dim`, and where each came from."""
    rows = _rows(self, dim)
    return _picked(rows, _order(rows, descending), self, dim)


def argsort(self: Array, dim: int, descending: bool) -> Array:
    """The indices that put the elements in order along `dim`."""
    return _unrows(_order(_rows(self, dim), descending), self, dim)


def _infer_sort(self: Any, *_: Any) -> list[Type]:
    return [TensorType(self.dtype, self.shape), TensorType(INT64, self.shape)]


def _always_stable(self: Any, stable: Any, *rest: Any) -> tuple[Any, ...]:
    return self, *rest


_ORDER = "int dim=-1, bool descending=False"
_SORT: dict[str, Any] = {"variants": [_VALUES_OUT], "decomposition": _decomposed_sort}
overload(f"aten::sort(Tensor self, {_ORDER}) -> {PAIR}", sort, _infer_sort, **_SORT)
schema = f"aten::sort.stable(Tensor self, *, bool? stable, {_ORDER}) -> {PAIR}"
overload(schema, sort, _infer_sort, _always_stable, **_SORT)
schema = f"aten::argsort(Tensor self, {_ORDER}) -> Tensor"
overload(schema, argsort, fixed_dtype(INT64), variants=[], decomposition=_decomposed_argsort)
schema = f"aten::argsort.stable(Tensor self, *, bool stable, {_ORDER}) -> Tensor"
overload(schema, argsort, fixed_dtype(INT64), _always_stable, decomposition=_decomposed_argsort)


@op("aten::msort(Tensor self) -> Tensor", infer=same_as_input(0), variants=[OUT])
def msort(self: Array) -> Array:
    """The elements in order along the first dimension."""
    return _unrows(np.sort(_rows(self, 0)), self, 0)


def _infer_topk(self: Any, k: Any, dim: int, *_: Any) -> list[Type]:
    axis, size = wrap_dim(dim, self.ndim), None if isinstance(k, Unknown) else k
    shape = tuple(size if n == axis else own for n, own in enumerate(self.shape))
    return [TensorType(self.dtype, shape), TensorType(INT64, shape)]


def _decomposed_topk(self: Traced, k: Traced, dim: int, largest: Traced, sorted: Traced) -> Traced:
    by_kernel = functools.partial(self.topk, k, dim, largest, sorted)
    return traced_order(self, dim, k, largest, by_kernel)


@op(
    f"aten::topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> {PAIR}",
    infer=_infer_topk,
    arguments={"sorted": "whether the results have to be in order"},
    outputs=["the elements, with `k` along `dim`", "their positions in `self`, as int64"],
    variants=[_VALUES_OUT],
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_topk,
)
def topk(self: Array, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Array, Array]:
    """The `k` largest or smallest elements along `dim`, and their indices."""
    rows = _rows(self, dim)
    if not 0 <= k <= rows.shape[-1]:
        raise RuntimeError(f"cannot take {k} elements from dimension {dim} of {list(self.shape)}")
    return _picked(rows, _order(rows, largest, k if self.ndim else 1), self, dim)


def _place_of(rows: Array, ordered: Array, ranks: Array) -> Array:
    """Where a stable sort takes each row's element of that rank from, given the sorted rows."""
    wanted = _along(ordered, ranks)
    if not rows.size or np.isnan(wanted).any():
        return _along(_order(rows), ranks)
    # Equal elements keep their order, so it is as far among them as its rank is past the first's.
    is_equal = np.equal(rows, wanted, order="C")
    places = np.flatnonzero(is_equal)
    starts = np.arange(0, rows.size, rows.shape[-1]).reshape(ranks.shape)
    among = ranks - (ordered == wanted).argmax(-1, keepdims=True)
    return np.asarray(places[places.searchsorted(starts) + among] - starts)


def _select(
    rank: Callable[[Array], Any], self: Array, dim: int, keepdim: bool
) -> tuple[Array, Array]:
    """One element of each row. `rank` gets the sorted rows and says which, as a column."""
    require_elements(self, axes_of(dim, self.ndim))
    rows = _rows(self, dim)
    ordered = np.sort(rows)
    ranks = np.broadcast_to(rank(ordered), (*rows.shape[:-1], 1))
    values, indices = _picked(rows, _place_of(rows, ordered, ranks), self, dim)
    if keepdim or not self.ndim:
        return values, indices
    return values.squeeze(dim), indices.squeeze(dim)


def _without(pair: tuple[Traced, Traced], dim: int, keepdim: Traced) -> tuple[Traced, ...]:
    return pair if keepdim else tuple(each.select(dim, 0).clone() for each in pair)


def _traced_median(self: Traced, dim: int, by_kernel: Callable[..., Any]) -> tuple[Traced, Traced]:
    return traced_selection(self, dim, (self.size(dim) + 1) // 2, by_kernel, prefers_nan=True)


def _decomposed_median(self: Traced, dim: int, keepdim: Traced) -> tuple[Traced, ...]:
    pair = _traced_median(self, dim, functools.partial(self.median, dim, True))
    return _without(pair, dim, keepdim)


def _decomposed_median_of_all(self: Traced) -> Traced:
    flat = loops_of(self).dense(self).view([self.numel()])
    middle, _ = _traced_median(
        flat, 0, lambda values, indices: flat.median(out=values.select(0, 0))
    )
    return middle.select(0, 0).clone()


def _decomposed_kthvalue(self: Traced, k: Traced, dim: int, keepdim: Traced) -> tuple[Traced, ...]:
    by_kernel = functools.partial(self.kthvalue, k, dim, True)
    pair = traced_selection(self, dim, k, by_kernel)
    return _without(pair, dim, keepdim)


def _numbers_in(rows: Array) -> Any:
    """How many elements of each sorted row are not NaN."""
    last = rows[..., -1:]
    return rows.shape[-1] - np.isnan(rows if np.isnan(last).any() else last).sum(-1, keepdims=True)


def _middle(rows: Array) -> Any:
    numbers = _numbers_in(rows)
    return np.where(numbers < rows.shape[-1], numbers, (numbers - 1) // 2)


def _middle_number(rows: Array) -> Any:
    return np.maximum(_numbers_in(rows) - 1, 0) // 2


def _commonest(rows: Array) -> Any:
    """The end of the first of the longest runs."""
    positions = np.arange(rows.shape[-1])
    starts = np.where(rows != np.roll(rows, 1, -1), positions, 0)
    return (positions - np.maximum.accumulate(starts, -1)).argmax(-1, keepdims=True)


def _of_all(rank: Callable[[Array], Any], self: Array) -> Array:
    require_kind(self.dtype, REAL)
    if not self.size:
        return cast(np.nan, self.dtype)
    ordered = np.sort(self, None)
    return np.asarray(ordered[rank(ordered)[0]])


for name, default, rank, what in [
    ("median", "", _middle, "The median, or the lower of the two"),
    ("nanmedian", "", _middle_number, "The lower median of the elements that are not NaN"),
    ("mode", "=-1", _commonest, "The commonest element, or the smallest of several"),
]:
    if not default:
        schema = f"aten::{name}(Tensor self) -> Tensor"
        overload(
            schema,
            functools.partial(_of_all, rank),
            reduced(own_dtype),
            doc=f"{what}.",
            decomposition=_decomposed_median_of_all if rank is _middle else None,
        )
    head = f"aten::{name}{'' if default else '.dim'}"
    overload(
        f"{head}(Tensor self, int dim{default}, bool keepdim=False) -> {PAIR}",
        functools.partial(_select, rank),
        reduced(own_dtype, index_dtype),
        doc=f"{what}, along `dim`, and its index.",
        variants=[_VALUES_OUT],
        traits=[Trait.MULTI_PASS] if rank is _middle else [],
        decomposition=_decomposed_median if rank is _middle else None,
    )


@op(
    f"aten::kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> {PAIR}",
    infer=lambda self, k, *where: reduced(own_dtype, index_dtype)(self, *where),
    variants=[_VALUES_OUT],
    traits=[Trait.MULTI_PASS],
    decomposition=_decomposed_kthvalue,
)
def kthvalue(self: Array, k: int, dim: int, keepdim: bool) -> tuple[Array, Array]:
    """The `k`th smallest element along `dim`, counting from 1, and its index."""
    if not 1 <= k <= _rows(self, dim).shape[-1]:
        raise RuntimeError(f"dimension {dim} of {list(self.shape)} has no element number {k}")
    return _select(lambda rows: k - 1, self, dim, keepdim)


_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


def _quantile(
    skip_nan: bool, self: Array, q: Any, dim: int | None, keepdim: bool, interpolation: str
) -> Array:
    if interpolation not in ("linear", "midpoint", *_ROUNDINGS):
        raise RuntimeError(f"there is no interpolation called {interpolation!r}")
    if self.dtype not in (FLOAT32, FLOAT64) or not self.size:
        raise RuntimeError(
            "a quantile needs float32 or float64 elements, "
            f"not a {self.dtype} tensor of shape {list(self.shape)}"
        )
    require_same_dtype(self, q if isinstance(q, np.ndarray) else None)
    shares = cast(q, self.dtype)
    if shares.ndim > 1 or not ((shares >= 0) & (shares <= 1)).all():
        raise RuntimeError("q must be a number or a vector of numbers, from 0 to 1")
    shape: Any = shares.shape + reduced_shape(self.shape, dim, keepdim)
    rows = (
        np.moveaxis(self, wrap_dim(dim, self.ndim), -1) if dim is not None and self.ndim else None
    )
    rows = np.sort(self.reshape(-1) if rows is None else rows)
    numbers, last = _numbers_in(rows), rows.shape[-1] - 1
    ranks = shares.reshape(-1) * np.maximum(numbers - 1, 0).astype(self.dtype)
    if not skip_nan:
        ranks = np.where(numbers <= last, last, ranks)
    ranks = _ROUNDINGS[interpolation](ranks) if interpolation in _ROUNDINGS else ranks
    low, high = (np.take_along_axis(rows, f(ranks).astype(INT64), -1) for f in (np.floor, np.ceil))
    if interpolation not in _ROUNDINGS:
        low = lerp(low, high, cast(0.5 if interpolation == "midpoint" else ranks % 1, self.dtype))
    return np.moveaxis(low, -1, 0).reshape(shape).copy()


for name, tail in (("quantile", ""), ("nanquantile", ", passing over NaN")):
    for form in ("(Tensor self, Tensor q", ".scalar(Tensor self, float q"):
        op(
            f"aten::{name}{form}, int? dim=None, bool keepdim=False, "
            '*, str interpolation="linear") -> Tensor',
            doc=f"The value below which the share `q` of the elements lie{tail}.",
            variants=[OUT],
        )(functools.partial(_quantile, bool(tail)))
