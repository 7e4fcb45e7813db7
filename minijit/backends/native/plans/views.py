"""Tensors as a plan sees them: sizes and strides that are known, in memory that is not yet."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from minijit.backends.native.loops.lowering.values import UnsupportedError, order_with
from minijit.backends.native.plans.programs import Prepared
from minijit.dtypes import Array, DType
from minijit.operators import layouts

Ints = Sequence[int]
CHANNELS_LAST = (0, 2, 3, 1)


def require(condition: object) -> None:
    """Decline to plan, unless this holds. The group then runs on numpy, which raises any error."""
    if not condition:
        raise UnsupportedError("no plan takes these arguments")


class Buffer:
    """An argument, a result, a constant `array`, or else `size` bytes of the workspace."""

    __slots__ = ("array", "derived", "first_use", "last_use", "prepared", "size", "slot", "start")

    def __init__(self, size: int = 0, slot: int | None = None, array: Array | None = None) -> None:
        self.size, self.slot, self.array = size, slot, array
        self.start: int = 0 if array is None else array.__array_interface__["data"][0]
        self.first_use = self.last_use = -1
        self.prepared: Prepared | None = None  # what made the `array`, if a plan did
        self.derived: dict[Hashable, View] = {}  # see `Plan.prepare`


class View(NamedTuple):
    """A tensor in a buffer. Its strides and offset are in bytes.

    Kernels check no bounds. So each way to derive a view declines to leave the elements of this
    one, except `strided`, whose caller answers for that.
    """

    buffer: Buffer
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    # The strides that the program would see: a plan is free to use others.
    seen: tuple[int, ...] | None = None

    @staticmethod
    def of(array: Array, slot: int | None = None) -> View:
        """A constant, or with `slot` an argument like `array`."""
        require(array.flags.aligned and array.size)
        buffer = Buffer(array=array) if slot is None else Buffer(slot=slot)
        return View(buffer, array.dtype, array.shape, array.strides)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.buffer.array is not None

    @property
    def order(self) -> tuple[int, ...]:
        """The dimensions from the slowest to the fastest, as the program sees them."""
        return _order(self.seen or self.strides)

    @property
    def memory_order(self) -> tuple[int, ...]:
        return _order(self.strides)

    def as_seen(self) -> View:
        """A view with the strides that the program sees. Use its layout, never its elements."""
        return self.strided(self.shape, self.seen or self.strides)

    @property
    def looks_channels_last(self) -> bool:
        return layouts.looks_channels_last(self.as_seen())

    def seen_in(self, order: Ints | None) -> View:
        return self._replace(seen=dense_strides(self.shape, self.dtype.itemsize, order))

    def runs_along(self, dim: int) -> bool:
        """Whether neighbours along `dim` are neighbours in memory."""
        return self.shape[dim] == 1 or self.strides[dim] == self.dtype.itemsize

    def strided(self, shape: Ints, strides: Ints, offset: int = 0) -> View:
        return View(self.buffer, self.dtype, tuple(shape), tuple(strides), self.offset + offset)

    def permuted(self, *dims: int) -> View:
        return self.strided([self.shape[dim] for dim in dims], [self.strides[dim] for dim in dims])

    def transposed(self) -> View:
        return self.permuted(*range(self.rank - 2), -1, -2)

    def narrowed(self, dim: int, start: int, length: int) -> View:
        require(0 <= start <= start + length <= self.shape[dim])
        shape = list(self.shape)
        shape[dim] = length
        return self.strided(shape, self.strides, start * self.strides[dim])

    def selected(self, index: int) -> View:
        require(0 <= index < self.shape[0])
        return self.strided(self.shape[1:], self.strides[1:], index * self.strides[0])

    def expanded(self, shape: Ints) -> View:
        extra = len(shape) - self.rank
        require(extra >= 0)
        strides = [0] * extra
        for size, stride, wanted in zip(self.shape, self.strides, shape[extra:]):
            require(size in (1, wanted))
            strides.append(0 if size == 1 else stride)
        return self.strided(shape, strides)

    def reshaped(self, *shape: int) -> View:
        view = self.try_reshaped(*shape)
        assert view is not None, (self, shape)
        return view

    def try_reshaped(self, *shape: int) -> View | None:
        """The same elements in another shape, if strides can express that."""
        require(math.prod(shape) == self.size)
        runs = merged(self.shape, [self.strides])
        strides, left, step = [], 1, self.dtype.itemsize
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, (step,) = runs.pop()
            if left % size:
                return None
            strides.append(step)
            left, step = left // size, step * size
        return self.strided(shape, strides[::-1])


def as_double(number: View | float) -> View:
    """A float for a kernel to read: an argument, which is a view already, or a known one."""
    return number if isinstance(number, View) else View.of(np.array(number, np.float64))


def _order(strides: Ints) -> tuple[int, ...]:
    """Sort dimensions by falling stride. An expanded dimension keeps its place."""
    placed = [dim for dim, stride in enumerate(strides) if stride]
    return order_with(sorted(placed, key=lambda dim: -abs(strides[dim])), len(strides))


def merged(shape: Ints, operands: Sequence[Ints]) -> list[tuple[int, tuple[int, ...]]]:
    """The fewest loops that cover `shape`, each with its stride in every operand."""
    loops: list[tuple[int, tuple[int, ...]]] = []
    for size, strides in zip(shape, zip(*operands)):
        if size > 1:
            if loops and loops[-1][1] == tuple([stride * size for stride in strides]):
                size *= loops.pop()[0]
            loops.append((size, strides))
    return loops


def dense_strides(shape: Ints, itemsize: int, order: Ints | None = None) -> tuple[int, ...]:
    strides, step = [0] * len(shape), itemsize
    for dim in reversed(order or range(len(shape))):
        strides[dim] = step
        step *= shape[dim]
    return tuple(strides)


def broadcast_shape(*shapes: Ints) -> tuple[int, ...]:
    """The shape that these broadcast to, if they do. `expanded` finds out whether they do."""
    backwards = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(map(max, backwards))[::-1]


def blocks(count: int, size: int) -> int:
    """How many blocks of `size` hold `count`."""
    return -(-count // size)


def round_up(count: int, size: int) -> int:
    return blocks(count, size) * size
