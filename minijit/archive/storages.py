"""Tensors as views of flat storages, which is how archives and copies keep what they share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from minijit import pickles
from minijit.dtypes import Array
from minijit.operators.traits import NO_TRAITS, Traits, traits_of, with_traits


@pickles.stored
class View(NamedTuple):
    """A tensor's place in a flat array. Offset and strides count elements."""

    storage: Array
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    traits: Traits = NO_TRAITS

    @property
    def fits(self) -> bool:
        if len(self.shape) != len(self.strides):
            return False
        if min((self.offset, *self.shape, *self.strides)) < 0:
            return False
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return math.prod(self.shape) == 0 or self.offset + last < len(self.storage)

    def tensor(self) -> Array:
        storage, width = self.storage, self.storage.itemsize
        if math.prod(self.shape) == 0:
            return with_traits(np.empty(self.shape, storage.dtype), self.traits)
        strides = [stride * width for stride in self.strides]
        tensor = np.ndarray(self.shape, storage.dtype, storage, self.offset * width, strides)
        return with_traits(tensor, self.traits)


def views_of(tensors: Iterable[Array]) -> dict[int, View]:
    """The view of each tensor, by its id. Those whose memory overlaps get one storage.

    A storage is the tensors' own memory, not a copy, and spans no more than they reach.
    """
    views: dict[int, View] = {}
    groups: list[list[Array]] = []
    end = 0
    for tensor in sorted({id(each): each for each in tensors}.values(), key=_place):
        if not _is_view(tensor):
            packed = np.array(tensor, order="C")
            views[id(tensor)] = _view(packed.reshape(-1), 0, packed, traits_of(tensor))
            continue
        low, high = byte_bounds(tensor)
        if groups and _place(tensor)[:2] == _place(groups[-1][0])[:2] and low < end:
            groups[-1].append(tensor)
            end = max(end, high)
        else:
            groups.append([tensor])
            end = high
    for group in groups:
        lows, highs = zip(*map(byte_bounds, group))
        width = group[0].itemsize
        storage = as_strided(group[0], [(max(highs) - lows[0]) // width], [width])
        for tensor, low in zip(group, lows):
            views[id(tensor)] = _view(storage, (low - lows[0]) // width, tensor, traits_of(tensor))
    return views


def _place(tensor: Array) -> tuple[int, int, int]:
    """A tensor's dtype, alignment and address. Only tensors alike in the first two can share."""
    low = byte_bounds(tensor)[0]
    return tensor.dtype.num, low % tensor.itemsize, low


def _is_view(tensor: Array) -> bool:
    """Whether a `View` can describe it where it lies. numpy also has negative strides."""
    return tensor.size > 0 and all(s >= 0 and s % tensor.itemsize == 0 for s in tensor.strides)


def _view(storage: Array, offset: int, layout: Array, traits: Traits) -> View:
    strides = tuple(stride // layout.itemsize for stride in layout.strides)
    return View(storage, offset, layout.shape, strides, traits)
