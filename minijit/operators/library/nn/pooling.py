"""Maxima and means over windows: fixed, adaptive and fractional, and unpooling."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import (
    FLOATING,
    REAL_NUMERIC,
    require_kind,
    require_same_dtype,
    widened,
)
from minijit.operators.declare import op
from minijit.operators.library.nn import windows
from minijit.operators.library.nn.common import along, like, per_dim
from minijit.operators.library.nn.windows import Slide
from minijit.operators.reducing import total
from minijit.operators.shapes import Ints, checked_size, known_sizes, require_rank, require_shape
from minijit.operators.variants import OUT, outs
from minijit.types import TensorType, Type


def pool_window(
    rank: int, self: Any, kernel: Ints, stride: Ints, padding: Ints, dilation: Ints = (1,)
) -> list[Slide]:
    _check_input(rank, self)
    if self.shape[-rank - 1] == 0:
        raise RuntimeError(f"shape {list(self.shape)} has no channels to pool")
    kernel = per_dim(kernel, rank, "kernel_size")
    window = windows.slides(kernel, stride or kernel, padding, dilation)
    if any(each.before > each.kernel // 2 for each in window):
        raise RuntimeError(f"padding {padding} must be at most half the kernel size {kernel}")
    return window


def _check_input(rank: int, self: Any) -> None:
    require_rank(self, "input", rank + 1, rank + 2)
    if 0 in self.shape[-rank:]:
        raise RuntimeError(f"cannot pool an empty dimension of shape {list(self.shape)}")


def _reduce(x: Array, window: list[Slide], ceil_mode: bool, combine: np.ufunc, fill: Any) -> Array:
    """Combine the elements of each window, one dimension after another."""
    counts = windows.positions(x.shape, window, ceil_mode)
    for dim, (slide, count) in enumerate(zip(window, counts), x.ndim - len(window)):
        rest = x.ndim - 1 - dim
        x = windows.padded(x, [slide.margins(x.shape[dim], count)] + [(0, 0)] * rest, fill)
        taps = [x[(slice(None),) * dim + (slide.tap(n, count),)] for n in range(slide.kernel)]
        x = combine(taps[0], taps[1], order="C") if len(taps) > 1 else taps[0].copy()
        for tap in taps[2:]:
            combine(x, tap, out=x)
    return x


def _max_at(self: Array, places: Sequence[Array]) -> tuple[Array, Array]:
    """Each window's maximum and flat index. `places` has a (..., window, tap) table per dim."""
    rank = len(places)
    lead, sizes = self.shape[:-rank], self.shape[-rank:]
    flat: Any = 0
    for dim, (table, size) in enumerate(zip(places, sizes)):
        shape = [1] * (2 * rank)
        shape[dim], shape[rank + dim] = table.shape[-2:]
        flat = flat * size + table.reshape(*table.shape[:-2], *shape)
    counts, taps = flat.shape[-2 * rank : -rank], math.prod(flat.shape[-rank:])
    planes = self.reshape(math.prod(lead), math.prod(sizes))
    flat = flat.reshape(math.prod(flat.shape[: -2 * rank]), math.prod(counts), taps)
    if len(flat) == 1:
        candidates = planes.take(flat[0], axis=1)
    else:
        candidates = np.take_along_axis(planes[:, None], flat, 2)
    best = candidates.argmax(2, keepdims=True)
    values = np.take_along_axis(candidates, best, 2)
    if np.isnan(values).any():  # PyTorch reports the first of equal maxima, but the last NaN
        last = taps - 1 - candidates[..., ::-1].argmax(2, keepdims=True)
        best = np.where(np.isnan(values), last, best)
    indices = np.take_along_axis(flat, best, 2)
    return values.reshape(*lead, *counts), indices.reshape(*lead, *counts)


def _lowest(self: Array) -> float:
    return -np.inf if self.dtype.kind == "f" else np.iinfo(self.dtype).min


def _max_pool(rank: int, self: Array, *options: Any) -> Array:
    """The maximum of each {rank}-d window."""
    require_kind(self.dtype, REAL_NUMERIC)
    window = pool_window(rank, self, *options[:4])
    result = like(_reduce(widened(self), window, options[4], np.maximum, _lowest(self)), self)
    return layouts.as_images(result, self) if rank == 2 else layouts.contiguous(result)


def _max_pool_with_indices(rank: int, self: Array, *options: Any) -> tuple[Array, Array]:
    """The maximum of each {rank}-d window, and its position in its channel."""
    require_kind(self.dtype, REAL_NUMERIC)
    places, missing = [], []
    for slide, size in zip(pool_window(rank, self, *options[:4]), self.shape[-rank:]):
        starts = np.arange(slide.positions(size, options[4]))[:, None] * slide.stride - slide.before
        # A tap that falls in the padding repeats the nearest one that does not.
        first, last = -(starts // slide.dilation), (size - 1 - starts) // slide.dilation
        taps = np.clip(np.arange(slide.kernel), first, last)
        places.append(np.clip(starts + taps * slide.dilation, 0, size - 1))
        missing.append(np.maximum(first, 0)[:, 0] > np.minimum(last, slide.kernel - 1)[:, 0])
    values, indices = _max_at(self, places)
    for dim, steps_over in enumerate(missing, -rank):  # a dilated window can miss every element
        if steps_over.any():
            np.copyto(values, _lowest(self), where=along(steps_over, dim, rank))
    return values, indices


def _avg_pool(
    rank: int,
    self: Array,
    kernel: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each {rank}-d window."""
    require_kind(self.dtype, "fi")
    if divisor_override == 0:
        raise RuntimeError("the divisor must not be zero")
    window = pool_window(rank, self, kernel, stride, padding)
    sums = _reduce(widened(self), window, ceil_mode, np.add, 0)
    divisor: Any = divisor_override or 1
    for dim, slide in enumerate([] if divisor_override else window, -rank):
        lengths = slide.lengths(self.shape[dim], sums.shape[dim], count_include_pad)
        divisor = divisor * along(lengths, dim, rank)
    if self.dtype.kind == "i":
        return like(np.sign(sums) * np.sign(divisor) * (abs(sums) // abs(divisor)), self)
    sums /= like(divisor, sums)
    return like(layouts.as_images(sums, self) if rank == 2 else layouts.contiguous(sums), self)


def _adaptive_sizes(rank: int, self: Any, output_size: Ints) -> Ints:
    _check_input(rank, self)
    if len(output_size) != rank or min(output_size) < 0:
        raise RuntimeError(f"`output_size` must be {rank} sizes, not {output_size}")
    return checked_size(output_size)


def bins(size: int, count: int) -> tuple[Array, Array]:
    """The first element of each of `count` windows that cover `size` elements, and its length."""
    edges = np.arange(count + 1) * size
    starts = edges[:-1] // max(count, 1)
    return starts, -(-edges[1:] // max(count, 1)) - starts


def adaptive_avg_pool(rank: int, self: Array, output_size: Ints) -> Array:
    """The means of {rank}-d windows chosen to give `output_size`."""
    require_kind(self.dtype, FLOATING)
    x = widened(self)
    if math.prod(output_size) == 1 and len(output_size) == rank <= self.ndim:
        lead, area = self.shape[:-rank], math.prod(self.shape[-rank:])
        sums = np.asarray(total(x.reshape(*lead, area), (len(lead),)), order="C")
        return like(sums / area, self).reshape(*lead, *output_size)
    for dim, count in enumerate(_adaptive_sizes(rank, self, output_size), -rank):
        starts, lengths = bins(x.shape[dim], count)
        sums = x.take(starts, dim)
        for tap in range(1, lengths.max(initial=0)):
            inside = tap < lengths.min() or along(tap < lengths, dim, rank)
            np.add(sums, x.take(starts + tap, dim, mode="clip"), out=sums, where=inside)
        x = sums / along(like(lengths, x), dim, rank)
    return like(x, self)


def _adaptive_max_pool(rank: int, self: Array, output_size: Ints) -> tuple[Array, Array]:
    """The maxima of {rank}-d windows chosen to give `output_size`, and their positions."""
    require_kind(self.dtype, FLOATING)
    places = []
    for size, count in zip(self.shape[-rank:], _adaptive_sizes(rank, self, output_size)):
        starts, lengths = bins(size, count)
        taps = np.minimum(np.arange(lengths.max(initial=1)), lengths[:, None] - 1)
        places.append(starts[:, None] + taps)
    return _max_at(self, places)


def _fractional_max_pool(
    rank: int, self: Array, kernel_size: Ints, output_size: Ints, random_samples: Array
) -> tuple[Array, Array]:
    """The maxima of {rank}-d windows placed by `random_samples`, and their positions."""
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, random_samples)
    counts = _adaptive_sizes(rank, self, output_size)
    planes = self.shape[:-rank] if self.ndim == rank + 2 else (1, len(self))
    require_shape(random_samples[: planes[0]], "random_samples", (*planes, rank))
    # In two dimensions the samples come width first.
    samples = widened(random_samples)[: planes[0], :, :: -1 if rank == 2 else 1]
    places = []
    for dim, (kernel, count) in enumerate(zip(per_dim(kernel_size, rank, "kernel_size"), counts)):
        room = self.shape[dim - rank] - kernel
        if kernel < 1 or not 0 < count <= room + 1:
            raise RuntimeError(
                f"{counts} windows of size {kernel_size} do not fit in shape {list(self.shape)}"
            )
        sample = samples[..., dim, None]
        step = like(room, sample) / max(count - 1, 1)
        starts = ((like(np.arange(count), sample) + sample) * step).astype(dtypes.INT64)
        starts -= (sample * step).astype(dtypes.INT64)
        starts[..., -1] = room
        places.append(starts[..., None] + np.arange(kernel))
    return _max_at(self, places)


def _max_unpool(rank: int, self: Array, indices: Array, output_size: Ints, *_: Ints) -> Array:
    """Put the maxima of a {rank}-d pooling back at their positions, among zeros."""
    require_shape(indices, "indices", self.shape)
    lead, area = self.shape[:-rank], math.prod(_adaptive_sizes(rank, self, output_size))
    if indices.dtype != dtypes.INT64 or ((indices < 0) | (indices >= area)).any():
        raise RuntimeError(f"`indices` must be int64 positions in a plane of size {output_size}")
    result = np.zeros((math.prod(lead), area), self.dtype)
    rows = (len(result), math.prod(self.shape[-rank:]))
    np.put_along_axis(result, indices.reshape(rows), self.reshape(rows), 1)
    return result.reshape(*lead, *output_size)


def _declare(rank: int, schema: str, kernel: Any, sizes: Any, has_out: bool = True) -> None:
    """Register a kernel for one rank. `sizes` infers the pooled dimensions."""
    has_indices = schema.endswith("(Tensor, Tensor)")

    def infer(self: Any, *options: Any) -> list[Type]:
        shape = (*self.shape[:-rank], *sizes(rank, self, *options))
        results = (self.dtype, dtypes.INT64) if has_indices else (self.dtype,)
        return [TensorType(dtype, shape) for dtype in results]

    out = outs("out", "indices") if has_indices else OUT
    doc, variants = (kernel.__doc__ or "").format(rank=rank), [out] if has_out else []
    op(f"aten::{schema}", doc=doc, infer=infer, variants=variants)(functools.partial(kernel, rank))


def _max_sizes(rank: int, self: Any, *options: Any) -> list[Any]:
    return windows.positions(self.shape, pool_window(rank, self, *options[:4]), options[4])


def _avg_sizes(rank: int, self: Any, *options: Any) -> list[Any]:
    return windows.positions(self.shape, pool_window(rank, self, *options[:3]), options[3])


def _given_sizes(position: int) -> Any:
    return lambda rank, self, *options: known_sizes(options[position], rank)


def _declare_rank(rank: int) -> None:
    declare, ints = functools.partial(_declare, rank), f"int[{rank}]"
    zero, one = ("[0]", "[1]") if rank == 1 else ("0", "1")
    sliding = f"Tensor self, {ints} kernel_size, {ints} stride=[], {ints} padding={zero}"
    dilated = f"{sliding}, {ints} dilation={one}, bool ceil_mode=False"
    declare(f"max_pool{rank}d({dilated}) -> Tensor", _max_pool, _max_sizes, has_out=False)
    schema = f"max_pool{rank}d_with_indices({dilated}) -> (Tensor, Tensor)"
    declare(schema, _max_pool_with_indices, _max_sizes, has_out=rank > 1)
    divisor = ", int? divisor_override=None" if rank > 1 else ""
    options = f"bool ceil_mode=False, bool count_include_pad=True{divisor}"
    declare(f"avg_pool{rank}d({sliding}, {options}) -> Tensor", _avg_pool, _avg_sizes)

    schema = f"adaptive_max_pool{rank}d(Tensor self, {ints} output_size) -> (Tensor, Tensor)"
    declare(schema, _adaptive_max_pool, _given_sizes(0), has_out=rank > 1)
    size = f"SymInt[{rank}] output_size" if rank > 1 else "int[1] output_size"
    schema = f"adaptive_avg_pool{rank}d(Tensor self, {size}) -> Tensor"
    declare(schema, adaptive_avg_pool, _given_sizes(0))
    if rank == 1:
        return
    declare(f"_{schema}", adaptive_avg_pool, _given_sizes(0))

    placed = f"{ints} kernel_size, {ints} output_size, Tensor random_samples"
    schema = f"fractional_max_pool{rank}d(Tensor self, {placed}) -> (Tensor, Tensor)"
    declare(schema, _fractional_max_pool, _given_sizes(1), has_out=False)
    steps = ", int[3] stride, int[3] padding" if rank == 3 else ""
    schema = f"max_unpool{rank}d(Tensor self, Tensor indices, {size}{steps}) -> Tensor"
    declare(schema, _max_unpool, _given_sizes(1))


for _rank in (1, 2, 3):
    _declare_rank(_rank)
