"""Sorts short rows, and finds the first few of long ones, for the decompositions of `sorting`.

An element's rank is how many come before it. Vectors count that with no branch to mispredict,
which beats any other way for some tens of elements. A long row is first sifted down to so few.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import INT32, INT64
from minijit.operators.shapes import wrap_dim
from minijit.registry.decomposition import Traced, loops_of, require

Key: TypeAlias = Callable[[Traced], Traced]  # of the element at a position in a row

_SHORT_ROW = 64  # numpy is the quicker to sort a longer one, or to find more than so many in it
_MOST_RANKED = 128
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


def traced_order(
    self: Traced,
    dim: int,
    count: Traced,
    descending: Traced,
    by_kernel: Callable[..., Any],
    pick: Callable[..., Traced] | None = None,
) -> tuple[Traced, Traced]:
    """The first `count` elements along `dim` once sorted, and their indices, in a decomposition.

    `by_kernel(values=, indices=)` gives them if they are many. With `pick`, there is just one:
    `pick(index of the last, row)` gives its index, where `row(i)` is an element.
    """
    require(self.dim() > 0)
    code, dim, descending = loops_of(self), wrap_dim(dim, self.dim()), bool(descending)
    source, count = code.read(self), code.number(count)
    before, length, after = source.shape[:dim], source.shape[dim], source.shape[dim + 1 :]
    code.require((count >= int(pick is not None)) & (count <= length))
    shape = (*before, 1 if pick else count, *after)
    values, indices = code.empty(self.dtype, shape), code.empty(INT64, shape)
    with code.when((length > _SHORT_ROW) & ~_is_few(length, count)):
        by_kernel(values=values.tensor, indices=indices.tensor)
    with code.otherwise(), code.when(count > 0):
        for others in code.parallel((*before, *after), length * 8 + count * count + 256):

            def at(position: Traced, others: Traced = others) -> Traced:
                return *others[:dim], position, *others[dim:]

            def key(position: Traced) -> Traced:
                return _key(code, source[at(position)], descending)

            places = _foremost(code, key, length, count)
            for rank in code.range(shape[dim]):
                place = pick(places[count - 1], lambda i: source[at(i)]) if pick else places[rank]
                indices[at(rank)] = place = code.let(place)
                values[at(rank)] = source[at(place)]
    return values.tensor, indices.tensor
