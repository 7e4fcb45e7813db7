"""Sorts short rows, and finds the first few of long ones, for the decompositions of `sorting`.

An element's rank is how many come before it. Vectors count that with no branch to mispredict,
which beats any other way for some tens of elements. A long row is first sifted down to so few.
One element of any rank, such as a median, is found by bisection of its bits.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import INT32, INT64
from minijit.operators.shapes import replaced, wrap_dim
from minijit.registry.decomposition import Traced, loops_of, require

Key: TypeAlias = Callable[[Traced], Traced]  # of the element at a position in a row

_SHORT_ROW = 64  # numpy is the quicker to sort a longer one, or to find more than so many in it
_MOST_RANKED = 128
_LONGEST_BISECTED = 1 << 16  # the passes over a longer one would not find it in the cache
_BLOCK = 16  # elements that are passed over at once


def _key(code: Traced, element: Traced, descending: bool) -> Traced:
    """An integer, whose ascending order is the order that is wanted of the elements."""
    if element.dtype.kind == "f":
        bits = code.bits(element + 0)
        highest = np.iinfo(bits.dtype).max
        key = code.where(code.is_nan(element), highest, code.where(bits < 0, bits ^ highest, bits))
    else:
        key = element.to(INT64 if element.dtype == INT64 else INT32)
    return ~key if descending else key


def _is_few(length: Traced, count: Traced) -> Traced:
    return (count <= _SHORT_ROW) & (count * 8 <= length) & (length >= 2 * _BLOCK)


def _limit(code: Traced, key: Key, length: Traced, count: Traced) -> Traced:
    """A key that at least `count` of a long row's do not exceed, and seldom many more.

    The row is dealt into piles, and `count` of those each have a key within the limit.
    """
    dtype, piles = key(length).dtype, code.let((2 * count + _BLOCK - 1) & -_BLOCK)
    least, depth = (
        code.scratch(dtype, 2 * _SHORT_ROW),
        code.let(code.apply("quotient", length, piles)),
    )
    for (pile,) in code.each([piles]):
        least[pile] = code.reduce("min", depth, lambda i, pile=pile: key(i * piles + pile), pile)

    def if_enough(pile: Traced) -> Traced:
        within = code.reduce("sum", piles, lambda i: (least[i] <= least[pile]).to(dtype), pile)
        return code.where(within >= count.to(dtype), least[pile], code.identity("min", dtype))

    return code.reduce("min", piles, if_enough)


def _foremost(code: Traced, key: Key, length: Traced, count: Traced) -> Traced:
    """Where the `count` least of a row's keys are, in order."""
    dtype, room = key(length).dtype, _MOST_RANKED + _BLOCK
    keys, ranks, ties = (code.scratch(dtype, room) for _ in range(3))
    places, ordered = code.scratch(INT64, room), code.scratch(INT64, room)
    limit, filled, start = code.let(0, dtype), code.let(0), code.let(0)
    with code.when(_is_few(length, count)):
        code.set(limit, _limit(code, key, length, count))
    with code.otherwise():
        for (i,) in code.each([length]):
            keys[i], places[i] = key(i), i
        code.set_all([filled, start], [length, length])

    def gather_block() -> None:
        stop, is_hit = code.let(code.minimum(start + _BLOCK, length)), code.let(True)
        with code.when(start + _BLOCK <= length):
            code.set(is_hit, code.reduce("max", _BLOCK, lambda i: key(start + i) <= limit))
        with code.when(is_hit):
            for (i,) in code.each([stop - start]):
                ranks[i] = key(start + i)
            for at in code.range(stop, start):
                keys[filled], places[filled] = ranks[at - start], at
                code.set(filled, filled + (ranks[at - start] <= limit).to(INT64))
        code.set(start, stop)

    def rank(i: Traced) -> Traced:
        return code.reduce("sum", filled, lambda j: (keys[j] < keys[i]).to(dtype), i)

    is_going = code.let(True)
    with code.repeat(is_going):
        with code.repeat((start < length) & (filled <= _MOST_RANKED)):
            gather_block()
        for (i,) in code.each([(filled + _BLOCK - 1) & -_BLOCK]):  # whole vectors are quicker
            ranks[i], ties[i] = rank(i), 0
        for i in code.range(filled):
            shared = code.let(ranks[i].to(INT64))  # by equal keys, which then go in their own order
            ordered[shared + ties[shared].to(INT64)] = places[i]
            ties[shared] = ties[shared] + 1
        code.set(is_going, start < length)
        with code.when(is_going):  # there was no room for all: keep the best, and be stricter
            for i in code.range(count):
                keys[i], places[i] = key(ordered[i]), ordered[i]
            code.set_all([filled, limit], [count, keys[count - 1] - 1])
    return ordered


def _by_bisection(code: Traced, key: Key, length: Traced, rank: Traced) -> Traced:
    """Where a row's key of this rank is, counting from 1. Each pass settles one of its bits."""
    dtype = key(length).dtype

    def count_below(limit: Traced) -> Traced:
        return code.reduce("sum", length, lambda i: (key(i) < limit).to(dtype))

    low, wanted = code.let(code.identity("max", dtype)), (rank - 1).to(dtype)
    bit, below = code.let(low), code.let(0, dtype)  # adding the sign bit to the lowest gives 0
    least, is_open, highest = code.let(low), code.let(True), code.identity("min", dtype)
    with code.repeat(is_open):
        turns = code.let(8)
        with code.repeat((turns > 0) & (below < wanted)):
            found = code.let(count_below(low + bit))
            with_bit = [
                code.where(found <= wanted, *pair) for pair in ((low + bit, low), (found, below))
            ]
            next_bit = code.absolute(code.apply("shift_right", bit, 1))
            code.set_all([low, below, bit, turns], [*with_bit, next_bit, turns - 1])
        # It is often the least key that is left, long before the last bit.
        code.set(
            least, code.reduce("min", length, lambda i: code.where(key(i) >= low, key(i), highest))
        )
        ties = code.reduce("sum", length, lambda i: key(i).equals(least).to(dtype))
        code.set(is_open, below + ties <= wanted)
    at, passed = code.let(0), code.let(below + key(code.number(0)).equals(least).to(dtype))
    with code.repeat((passed <= wanted) & (at + 1 < length)):  # equal keys keep their order
        code.set(at, at + 1)
        code.set(passed, passed + key(at).equals(least).to(dtype))
    return at


def traced_order(
    self: Traced, dim: int, count: Traced, descending: Traced, by_kernel: Callable[..., Any]
) -> tuple[Traced, Traced]:
    """The first `count` elements along `dim` once sorted, and their indices.

    `by_kernel(values=, indices=)` gives them if they are many.
    """
    require(self.dim() > 0)
    code, dim, descending = loops_of(self), wrap_dim(dim, self.dim()), bool(descending)
    source, count = code.read(self), code.number(count)
    length, shape = source.shape[dim], replaced(source.shape, dim, count)
    code.require((count >= 0) & (count <= length))
    values, indices = code.empty(self.dtype, shape), code.empty(INT64, shape)

    def key(row: Traced, position: Traced) -> Traced:
        return _key(code, source[_inserted(row, dim, position)], descending)

    with code.when((length > _SHORT_ROW) & ~_is_few(length, count)):
        by_kernel(values=values.tensor, indices=indices.tensor)
    with code.otherwise(), code.when(count > 0):
        for row in code.parallel(replaced(shape, dim), length * 8 + count * count + 256):
            at = functools.partial(_inserted, row, dim)
            places = _foremost(code, functools.partial(key, row), length, count)
            for rank in code.range(count):
                indices[at(rank)], values[at(rank)] = places[rank], source[at(places[rank])]
    return values.tensor, indices.tensor


def traced_selection(
    self: Traced, dim: int, rank: Traced, by_kernel: Callable[..., Any], prefers_nan: bool = False
) -> tuple[Traced, Traced]:
    """The element of a rank along `dim`, counting from 1, and its index. That dimension stays.

    If it `prefers_nan`, it is the first NaN of any row that has one.
    """
    require(self.dim() > 0)
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    source, rank = code.read(self, often=True), code.number(rank)
    length, shape = source.shape[dim], replaced(source.shape, dim, 1)
    code.require((rank > 0) & (rank <= length))
    values, indices = code.empty(self.dtype, shape), code.empty(INT64, shape)

    def place_in(row: Traced, keys: Traced) -> Traced:
        def key(i: Traced) -> Traced:
            return keys[*row, i]

        place = code.let(0)
        with code.when(length <= _SHORT_ROW):
            code.set(place, _foremost(code, key, length, rank)[rank - 1])
        with code.otherwise():
            code.set(place, _by_bisection(code, key, length, rank))
        if not prefers_nan or self.dtype.kind != "f":
            return place
        nan = code.identity("min", keys.dtype)
        first = code.let(code.reduce("min", length, lambda i: code.where(key(i) < nan, length, i)))
        return code.where(first < length, first, place)

    def key_at(at: Traced) -> Traced:
        return _key(code, source[_inserted(at[:-1], dim, at[-1])], False)

    with code.when(length > _LONGEST_BISECTED):
        by_kernel(values=values.tensor, indices=indices.tensor)
    with code.otherwise():
        rows, dtype = replaced(source.shape, dim), INT64 if self.dtype.itemsize == 8 else INT32
        keys = code.read(code.tabulate(dtype, (*rows, length), key_at), often=True)
        for row in code.parallel(rows, length * 64):
            place, at = code.let(place_in(row, keys)), functools.partial(_inserted, row, dim)
            indices[at(0)], values[at(0)] = place, source[at(place)]
    return values.tensor, indices.tensor


def _inserted(row: Traced, dim: int, position: Traced) -> Traced:
    return *row[:dim], position, *row[dim:]
