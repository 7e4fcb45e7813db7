"""The geometry of a window that slides over the last dimensions of a tensor.

Convolution, pooling, `im2col` and `col2im` all take their sizes, views and checks from here.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minijit.dtypes import Array
from minijit.operators.library.nn.common import per_dim


class Slide(NamedTuple):
    """How the window moves along one dimension."""

    kernel: int
    stride: int
    dilation: int
    before: int  # the padding
    after: int

    @property
    def extent(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    def positions(self, size: int, ceil_mode: bool = False) -> int:
        """How many windows fit. With `ceil_mode`, one that starts inside may overhang the end."""
        room = size + self.before + self.after - self.extent
        count = (room + self.stride - 1 if ceil_mode else room) // self.stride + 1
        if ceil_mode and (count - 1) * self.stride >= size + self.before:
            count -= 1
        if count < 1:
            raise RuntimeError(
                f"a window of size {self.extent} does not fit in a dimension "
                f"of size {room + self.extent}, padding included"
            )
        return count

    def spanned(self, count: int) -> int:
        """How many elements so many windows cover, padding included."""
        return (count - 1) * self.stride + self.extent

    def margins(self, size: int, count: int) -> tuple[int, int]:
        """The padding that so many windows cover, before and after `size` elements."""
        return self.before, max(self.spanned(count) - self.before - size, 0)

    def lengths(self, size: int, count: int, with_padding: bool) -> Array:
        """How many elements each window of an average holds."""
        starts, margin = np.arange(count) * self.stride - self.before, self.before * with_padding
        return np.minimum(starts + self.kernel, size + margin) - np.maximum(starts, -margin)

    def tap(self, index: int, count: int) -> slice:
        """Where one element of the kernel lies in each of `count` windows, counting the padding."""
        start = index * self.dilation
        return slice(start, start + (count - 1) * self.stride + 1, self.stride)


def slides(
    kernel: Sequence[int], stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> list[Slide]:
    rank = len(kernel)
    stride, dilation = per_dim(stride, rank, "stride"), per_dim(dilation, rank, "dilation")
    padding = per_dim(padding, rank, "padding")
    if min([*kernel, *stride, *dilation], default=0) < 1 or min(padding) < 0:
        raise RuntimeError(
            f"kernel size {list(kernel)}, stride {stride} and dilation {dilation} must be "
            f"positive, and padding {padding} must not be negative"
        )
    return list(map(Slide, kernel, stride, dilation, padding, padding))


def positions(shape: Sequence[Any], window: Sequence[Slide], ceil_mode: bool = False) -> list[Any]:
    """How many windows fit in each of the last dimensions, or None where the size is unknown."""
    sizes = shape[len(shape) - len(window) :]
    return [None if n is None else each.positions(n, ceil_mode) for each, n in zip(window, sizes)]


def at_end(items: Iterable[Any]) -> Any:
    """A subscript for the last dimensions."""
    return (..., *items)


def padded(x: Array, widths: Sequence[tuple[int, int]], fill: Any = 0) -> Array:
    """`x` with `fill` around its last dimensions, or `x` itself if there is nothing to add."""
    if not any(map(any, widths)):
        return x
    lead = x.ndim - len(widths)
    sizes = x.shape[lead:]
    result = np.empty((*x.shape[:lead], *(n + a + b for n, (a, b) in zip(sizes, widths))), x.dtype)
    result.fill(fill)
    result[at_end(slice(a, a + n) for n, (a, _) in zip(sizes, widths))] = x
    return result


def patches(x: Array, window: Sequence[Slide]) -> Array:
    """Every window of `x`, padded with zeros: a view of shape (..., *kernel, *positions)."""
    counts = positions(x.shape, window)
    x = np.ascontiguousarray(padded(x, [(each.before, each.after) for each in window]))
    lead = x.ndim - len(window)
    steps = list(zip(window, x.strides[lead:]))
    shape = (*x.shape[:lead], *(each.kernel for each in window), *counts)
    strides = (
        *x.strides[:lead],
        *(each.dilation * step for each, step in steps),
        *(each.stride * step for each, step in steps),
    )
    return np.ndarray(shape, x.dtype, x, 0, strides) if x.size else np.zeros(shape, x.dtype)


def overlap_add(pieces: Array, window: Sequence[Slide], sizes: Sequence[int]) -> Array:
    """The adjoint of `patches`: sum windows into a tensor whose last dimensions are `sizes`."""
    rank = len(window)
    lead, counts = pieces.shape[: -2 * rank], pieces.shape[-rank:]
    full = [max(s.spanned(count), s.before + n) for s, count, n in zip(window, counts, sizes)]
    result = np.zeros((*lead, *full), pieces.dtype)
    for index in np.ndindex(*(each.kernel for each in window)):
        taps = map(Slide.tap, window, index, counts)
        result[at_end(taps)] += pieces[at_end([*index, *[slice(None)] * rank])]
    inside = (slice(each.before, each.before + n) for each, n in zip(window, sizes))
    return np.ascontiguousarray(result[at_end(inside)])
