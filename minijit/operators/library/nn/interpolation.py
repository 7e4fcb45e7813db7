"""Resizing: nearest, linear, cubic and antialiased, one dimension at a time.

A method is a rule that gives, for each position of the result along one dimension, the source
positions that it draws on and their weights.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts
from minijit.operators.casting import require_kind, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import along, like
from minijit.operators.library.nn.pooling import adaptive_avg_pool
from minijit.operators.library.nn.resizing import decomposed_resize, keys_cubic
from minijit.operators.shapes import checked_size, known_sizes, require_rank
from minijit.operators.variants import OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, loops_of, require
from minijit.registry.inference import Unknown
from minijit.registry.operator import Decomposition
from minijit.types import TensorType, Type


@dataclass(frozen=True)
class Axis:
    """One dimension to be resized."""

    size: int
    count: int
    factor: float | None
    align_corners: bool
    dtype: DType  # in which positions are worked out, since rounding decides which pixel is nearest

    @property
    def step(self) -> Any:
        number = self.dtype.type
        if self.align_corners:
            return number(self.size - 1) / number(self.count - 1) if self.count > 1 else number(0)
        return number(1 / self.factor) if self.factor else number(self.size) / number(self.count)

    def at(self, offset: float) -> Any:
        return self.step * (np.arange(self.count, dtype=self.dtype) + offset)

    def sources(self) -> Any:
        return self.at(0) if self.align_corners else self.at(0.5) - 0.5


# Positions and weights, each of shape (taps, count). No weights means one tap, taken as it is.
Taps = tuple[Array, Array | None]
Rule = Callable[[Axis], Taps]


def cubic(distance: Array, a: float = -0.75) -> Array:
    """Keys' cubic convolution kernel."""
    return np.asarray(keys_cubic(abs(distance), np.where, a))


def _triangle(distance: Array) -> Array:
    return np.maximum(1 - abs(distance), 0)


def _lanczos(distance: Array) -> Array:
    return np.where(abs(distance) < 3, np.sinc(distance) * np.sinc(distance / 3), 0)


def _nearest(offset: float, axis: Axis) -> Taps:
    return np.minimum(axis.at(offset).astype(dtypes.INT64), axis.size - 1)[None], None


def _linear(axis: Axis) -> Taps:
    if axis.size == axis.count:
        return np.arange(axis.size)[None], None
    return _around(np.maximum(axis.sources(), 0), axis, 1, _triangle)


def _cubic(axis: Axis) -> Taps:
    return _around(axis.sources(), axis, 2, cubic)


def _around(sources: Array, axis: Axis, reach: int, weigh: Callable[[Array], Array]) -> Taps:
    below = np.minimum(np.floor(sources), axis.size - 1)
    offsets = np.arange(1 - reach, 1 + reach, dtype=axis.dtype)[:, None]
    places = np.clip(below + offsets, 0, axis.size - 1).astype(dtypes.INT64)
    return places, weigh(np.minimum(sources - below, 1) - offsets)


def _antialiased(reach: int, weigh: Callable[[Array], Array], axis: Axis) -> Taps:
    """The taps of a filter that widens when shrinking, so that every source element counts."""
    if axis.size == axis.count:
        return np.arange(axis.size)[None], None
    stretch, centres = max(axis.step, 1), axis.at(0.5)
    first = np.maximum(np.trunc(centres - reach * stretch + 0.5), 0)
    end = np.minimum(np.trunc(centres + reach * stretch + 0.5), axis.size)
    places = first + np.arange(max((end - first).max(), 1), dtype=axis.dtype)[:, None]
    weights = weigh((places - centres + 0.5) / stretch) * (places < end)
    totals = weights.sum(0)
    weights /= np.where(totals == 0, 1, totals)
    return np.minimum(places, axis.size - 1).astype(dtypes.INT64), weights


def _blend(x: Array, dim: int, places: Array, weights: Array | None) -> Array:
    result: Array = x.take(places[0], dim, mode="clip")
    if weights is not None:
        result *= along(weights[0], dim, x.ndim)
        tap = np.empty_like(result)
        for place, weight in zip(places[1:], weights[1:]):
            x.take(place, dim, tap, "clip")
            tap *= along(weight, dim, x.ndim)
            result += tap
    return result


def _blend_bytes(x: Array, dim: int, places: Array, weights: Array | None) -> Array:
    """`_blend` for uint8 images: in fixed point with 16-bit weights, as in PyTorch."""
    if weights is None or places.shape[1] == x.shape[dim]:
        return x.copy()
    for tap in range(len(places) - 1, 0, -1):  # taps clamped to one pixel are rounded as one
        repeated = weights[tap] * (places[tap] == places[tap - 1])
        weights[tap - 1] += repeated
        weights[tap] -= repeated
    bits = next((n for n in range(22) if weights.max() * 2 ** (n + 1) + 0.5 >= 2**15), 22)
    fixed = np.trunc(weights * 2**bits + np.copysign(0.5, weights)).astype(dtypes.INT32)
    sums = _blend(x.astype(dtypes.INT32), dim, places, fixed)
    return like(np.clip((sums + 2 ** (bits - 1)) >> bits, 0, 255), x)


def _target_sizes(self: Any, rank: int, sizes: Any, factors: Any) -> list[Any]:
    require_rank(self, "input", rank + 2)
    if (sizes is None) == (factors is None):
        raise RuntimeError("give either an output size or scale factors")
    given = factors if sizes is None else sizes
    if isinstance(given, Unknown):
        return [None] * rank
    if len(given) != rank:
        raise RuntimeError(f"{list(given)} must have a value for each of {rank} dimensions")
    if sizes is not None:
        return list(known_sizes(sizes))
    return [size and math.floor(size * factor) for size, factor in zip(self.shape[2:], factors)]


def _snaps(self: Array, counts: Sequence[int]) -> bool:
    """Whether PyTorch picks its kernel that ignores a factor if a size stays or just doubles."""
    if len(counts) == 2 and sum(counts) <= 128:
        return True
    return len(counts) > 1 and self.shape[1] > 3 and np.moveaxis(self, 1, -1).flags.c_contiguous


def _is_nearest(rule: Rule) -> bool:
    return getattr(rule, "func", None) is _nearest


def _taps(
    rule: Rule, self: Array, counts: Sequence[int], align_corners: bool, factors: Sequence[Any]
) -> list[Taps]:
    require_kind(self.dtype, "fu")
    if min(*counts, *self.shape[2:]) < 1:
        raise RuntimeError(f"cannot resize shape {list(self.shape)} to {list(counts)}")
    checked_size(counts)
    if rule is _NEAREST and _snaps(self, counts):
        sizes = zip(self.shape[2:], counts, factors)
        factors = [None if count in (size, 2 * size) else factor for size, count, factor in sizes]
    in_bytes = self.dtype == dtypes.UINT8 and not _is_nearest(rule)
    precise = dtypes.FLOAT64 if in_bytes or self.dtype == dtypes.FLOAT64 else dtypes.FLOAT32
    axes = zip(self.shape[2:], counts, factors)
    return [rule(Axis(*each, align_corners, precise)) for each in axes]


def _resize(rule: Rule, self: Array, tables: list[Taps]) -> Array:
    x = self if _is_nearest(rule) else widened(self)
    blend = _blend_bytes if self.dtype == dtypes.UINT8 and not _is_nearest(rule) else _blend
    for dim, taps in reversed([*enumerate(tables, -len(tables))]):
        x = blend(x, dim, *taps)
    return like(layouts.as_images(x, self), self)


_NEAREST, _NEAREST_EXACT = functools.partial(_nearest, 0.0), functools.partial(_nearest, 0.5)
_SMOOTH_LINEAR = functools.partial(_antialiased, 1, _triangle)
_SMOOTH_CUBIC = functools.partial(_antialiased, 2, functools.partial(cubic, a=-0.5))
_SMOOTH_LANCZOS = functools.partial(_antialiased, 3, _lanczos)

# The operator; the mode, rank and `antialias` that choose it; its rule; and how it is described.
_METHODS: list[tuple[str, str, int, bool, Rule, str]] = [
    *(
        (name.format(rank), mode, rank, False, rule, how)
        for rank in (1, 2, 3)
        for name, mode, rule, how in (
            ("upsample_nearest{}d", "nearest", _NEAREST, "taking the element at or before each"),
            ("_upsample_nearest_exact{}d", "nearest-exact", _NEAREST_EXACT, "taking the nearest"),
        )
    ),
    ("upsample_linear1d", "linear", 1, False, _linear, "linear interpolation"),
    ("upsample_bilinear2d", "bilinear", 2, False, _linear, "linear interpolation"),
    ("upsample_trilinear3d", "trilinear", 3, False, _linear, "linear interpolation"),
    ("upsample_bicubic2d", "bicubic", 2, False, _cubic, "cubic interpolation"),
    ("_upsample_bilinear2d_aa", "bilinear", 2, True, _SMOOTH_LINEAR, "an antialiasing triangle"),
    ("_upsample_bicubic2d_aa", "bicubic", 2, True, _SMOOTH_CUBIC, "an antialiasing cubic"),
    ("_upsample_lanczos2d_aa", "lanczos", 2, True, _SMOOTH_LANCZOS, "the Lanczos filter"),
]
# For each of those operators, a function of its arguments that gives each dimension's taps.
TAPS: dict[str, Callable[..., list[Taps]]] = {}


def _declare(name: str, mode: str, rank: int, antialias: bool, rule: Rule, how: str) -> None:
    aligns = not mode.startswith("nearest")

    def taps(self: Array, sizes: Sequence[int] | None, *rest: Any) -> list[Taps]:
        listed = rest[-1] if isinstance(rest[-1], list | tuple) else None  # in the overload `vec`
        factors = listed or [*[None] * rank, *rest[aligns:]][-rank:]
        counts = _target_sizes(self, rank, sizes, listed)
        return _taps(rule, self, counts, aligns and rest[0], factors)

    def kernel(self: Array, *options: Any) -> Array:
        return _resize(rule, self, taps(self, *options))

    def traced_to_size(self: Traced, sizes: Traced, *rest: Traced) -> Traced:
        code = loops_of(self)
        factors = [None if each is None else code.number(each) for each in rest[-rank:]]
        return decomposed_resize(
            mode, antialias, self, code.items(sizes, rank), aligns and rest[0], factors
        )

    def traced_to_size_or_factors(self: Traced, sizes: Traced, *rest: Traced) -> Traced:
        require((sizes is None) != (rest[-1] is None))
        given = loops_of(self).items(rest[-1] if sizes is None else sizes, rank)
        counts, factors = (None, given) if sizes is None else (given, [None] * rank)
        return decomposed_resize(mode, antialias, self, counts, aligns and rest[0], factors)

    def traced(decomposition: Decomposition) -> dict[str, Any]:
        return (
            {}
            if mode == "lanczos"
            else {"decomposition": decomposition, "traits": [Trait.MULTI_PASS]}
        )

    def infer(self: Any, sizes: Any, *rest: Any) -> list[Type]:
        counts = _target_sizes(self, rank, sizes, rest[-1] if sizes is None else None)
        return [TensorType(self.dtype, (*self.shape[:2], *counts))]

    corners = "bool align_corners, " if aligns else ""
    suffixes = [""] if rank == 1 else ["_d", "_h", "_w"][-rank:]
    scales = ", ".join(f"float? scales{suffix}=None" for suffix in suffixes)
    doc = f"Resize {rank}-d signals by {how}."
    op(
        f"aten::{name}(Tensor self, SymInt[{rank}] output_size, {corners}{scales}) -> Tensor",
        doc=doc,
        infer=infer,
        variants=[OUT],
        **traced(traced_to_size),
    )(kernel)
    op(
        f"aten::{name}.vec(Tensor input, SymInt[]? output_size, {corners}float[]? scale_factors)"
        " -> Tensor",
        doc=doc,
        infer=infer,
        **traced(traced_to_size_or_factors),
    )(kernel)
    TAPS[f"aten::{name}"] = taps


for _method in _METHODS:
    _declare(*_method)


def _spread(self: Any, *values: Any) -> list[Any]:
    return [[each] * (self.ndim - 2) if isinstance(each, int | float) else each for each in values]


def interpolate(
    input: Array,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Array:
    """Resize to a size or by a factor, in any mode."""
    require_rank(input, "input", 3, 4, 5)
    rank, (sizes, factors) = input.ndim - 2, _spread(input, size, scale_factor)
    counts = _target_sizes(input, rank, sizes, factors)
    if align_corners is not None and mode.startswith(("nearest", "area")):
        raise RuntimeError(f"`align_corners` has no meaning in the mode {mode!r}")
    if mode == "area" and not antialias:
        return adaptive_avg_pool(rank, input, counts)
    # Unlike the Python function's, this operator's default is to recompute.
    if factors is None or recompute_scale_factor is not False:
        factors = [None] * rank
    for _, own_mode, own_rank, antialiases, rule, _ in _METHODS:
        if (own_mode, own_rank, antialiases) == (mode, rank, antialias):
            return _resize(rule, input, _taps(rule, input, counts, bool(align_corners), factors))
    kind = "antialiased mode" if antialias else "mode"
    raise NotImplementedError(f"there is no {kind} {mode!r} for shape {list(input.shape)}")


def _infer_interpolate(input: Any, size: Any, scale_factor: Any, *_: Any) -> list[Type]:
    counts = _target_sizes(input, input.ndim - 2, *_spread(input, size, scale_factor))
    return [TensorType(input.dtype, (*input.shape[:2], *counts))]


for _overload, _size, _factor in (
    ("", "int", "float"),
    (".size_list", "int[]", "float"),
    (".scale_list", "int", "float[]"),
    (".size_list_scale_list", "int[]", "float[]"),
):
    op(
        f"aten::__interpolate{_overload}(Tensor input, {_size}? size=None, "
        f'{_factor}? scale_factor=None, str mode="nearest", bool? align_corners=None, '
        "bool? recompute_scale_factor=None, bool antialias=False) -> Tensor",
        infer=_infer_interpolate,
    )(interpolate)


def _declare_upsample(head: str, size: str, factor: str, fixed: tuple[Any, ...]) -> None:
    """Register an old archive's operator. `fixed` is any mode and `align_corners` it implies."""
    tail = "" if fixed else ', str mode="nearest", bool? align_corners=None'

    def kernel(input: Array, size: Any, scale_factor: Any, *given: Any) -> Array:
        mode, align_corners = fixed or given
        return interpolate(input, size, scale_factor, mode, align_corners, None, False)

    op(
        f"aten::{head}(Tensor input, {size}? size=None, {factor}? scale_factor=None{tail})"
        " -> Tensor",
        doc="Resize to a size or by a whole factor.",
        infer=_infer_interpolate,
    )(kernel)


for _overload, _size in (("", "int"), (".size_list", "int[]")):
    _declare_upsample(f"__upsample{_overload}", _size, "int", ())
    _declare_upsample(f"__upsample_nearest{_overload}", _size, "int", ("nearest", None))
    _declare_upsample(f"__upsample_bilinear{_overload}", _size, "int", ("bilinear", True))
    _overload = f"{_overload}_scale_list" if _overload else ".scale_list"
    _declare_upsample(f"__upsample_bilinear{_overload}", _size, "int[]", ("bilinear", True))
