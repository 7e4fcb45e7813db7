"""What a script's values are while a region is being lowered.

A number is an `Expr`; None, devices and constant strings are themselves. A `Tensor` is a view (a
map of indices) of a `Backing`, which views share. That holds either `Memory` or a `Formula`, which
gives any element as an expression and takes no memory until something needs it to.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from minijit import dtypes, types
from minijit.backends.native.loops.form.arithmetic import absolute, every, maximum, minimum
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, load, product, select
from minijit.backends.native.loops.form.expressions import UnsupportedError as UnsupportedError
from minijit.backends.native.loops.form.scheduling import Element
from minijit.backends.native.loops.form.statements import Block
from minijit.dtypes import DType
from minijit.ir import Value

Index: TypeAlias = tuple[Expr, ...]
Order: TypeAlias = tuple[int, ...]  # the dimensions, from the largest stride to the smallest
Request: TypeAlias = "tuple[Formula, Index]"

OVERLAPPING = "arguments"  # among the origins of every argument, if some may share memory

DTYPES = set(dtypes.BY_DTYPE)
# The numbers that fit in a word, and so in a list.
NUMBER_DTYPES: dict[types.Type, DType] = {
    types.BOOL: dtypes.BOOL,
    types.INT: dtypes.INT64,
    types.FLOAT: dtypes.FLOAT64,
}
SCALAR_DTYPES = {**NUMBER_DTYPES, types.COMPLEX: dtypes.COMPLEX128}


def dense_strides(sizes: Sequence[Expr], order: Order) -> Index:
    """In elements. A dimension that is known to be 1 has the stride 0, here and everywhere."""
    strides, step = [ZERO] * len(sizes), ONE
    for dim in reversed(order):
        strides[dim] = ZERO if sizes[dim] is ONE else step
        step *= sizes[dim]
    return tuple(strides)


def row_major(rank: int) -> Order:
    return tuple(range(rank))


@dataclass(frozen=True, eq=False)
class Memory:
    dtype: DType
    sizes: Index
    strides: Index
    order: Order
    data: Expr
    owner: Expr  # the ndarray that keeps the memory alive
    origins: frozenset[Hashable]  # the inputs and allocations that it may be part of
    offset: Expr = field(default_factory=lambda: ZERO)
    is_owner: bool = True  # the owner has just this shape, and is the tensor to Python

    def at(self, index: Index) -> Expr:
        position = sum((each * stride for each, stride in zip(index, self.strides)), self.offset)
        return load(self.dtype, self.data, position, self.origins)

    @property
    def address(self) -> Expr:
        return self.data + self.offset * self.dtype.itemsize

    @property
    def inputs(self) -> list[int]:
        """The positions of the arguments that it may be part of."""
        return sorted(each for each in self.origins if isinstance(each, int))

    def is_dense(self, order: Order | None = None) -> bool:
        return self.strides == dense_strides(self.sizes, self.order if order is None else order)

    def is_distinct(self) -> Expr:
        """Whether no two elements can share an address, as they do after `unfold`."""
        reach, conditions = ZERO, []
        for dim in reversed(self.order):
            size, stride = self.sizes[dim], absolute(self.strides[dim])
            conditions.append((size <= 1) | (stride > reach))
            reach += (size - 1) * stride
        return every(conditions)

    def span(self) -> tuple[Expr, Expr]:
        """The lowest address of an element, and the first after the highest."""
        size, count = self.dtype.itemsize, product(self.sizes)
        if self.is_dense():
            return self.address, self.address + count * size
        reaches = [(n - 1) * stride * size for n, stride in zip(self.sizes, self.strides)]
        low = sum((minimum(reach, 0) for reach in reaches), self.address)
        high = sum((maximum(reach, 0) for reach in reaches), self.address + size)
        return low, select(count.equals(0), low, high)


@dataclass(eq=False)
class Formula:
    dtype: DType
    sizes: Index
    order: Order
    element: Element
    key: Hashable  # the same in each attempt at lowering the region
    block: Block  # where it was defined,
    loop: object  # in which loop,
    birth: int  # and after how many writes
    trace: list[list[Request]]  # shared: for each formula being evaluated, those that it has read
    known: dict[Index, tuple[Expr, list[Request]]] = field(default_factory=dict)
    uses: list[tuple[int, Index]] = field(default_factory=list)  # in which nest, at which index

    def at(self, index: Index) -> Expr:
        self.trace[-1].append((self, index))
        if index not in self.known:
            self.trace.append([])
            self.known[index] = self.element(index), self.trace.pop()
        return self.known[index][0]


@dataclass(eq=False)
class Backing:
    content: Memory | Formula


@dataclass(frozen=True, eq=False)
class Tensor:
    backing: Backing
    sizes: Index
    locate: Callable[[Index], Index] | None = None  # affine; None for the whole backing as it is

    @staticmethod
    def of(content: Memory | Formula) -> Tensor:
        return Tensor(Backing(content), content.sizes)

    @property
    def dtype(self) -> DType:
        return self.backing.content.dtype

    @property
    def ndim(self) -> int:
        return len(self.sizes)

    def view(self, sizes: Sequence[Expr], locate: Callable[[Index], Sequence[Expr]]) -> Tensor:
        onward = self.locate or tuple
        return Tensor(self.backing, tuple(sizes), lambda index: onward(tuple(locate(index))))

    def reader(self) -> Element:
        """Gives elements as they are now, broadcast to an index of any higher rank."""
        content, locate, sizes = self.backing.content, self.locate or tuple, self.sizes

        def at(index: Index) -> Expr:
            own = zip(index[len(index) - len(sizes) :], sizes)
            return content.at(locate(tuple(ZERO if size is ONE else each for each, size in own)))

        return at

    def _corners(self) -> tuple[Index, list[Index]]:
        """In the backing: the first element, and its neighbour along each dimension."""
        locate, dims = self.locate or tuple, range(self.ndim)
        steps = (
            tuple(ONE if d == dim and self.sizes[d] is not ONE else ZERO for d in dims)
            for dim in dims
        )
        return locate((ZERO,) * self.ndim), [locate(step) for step in steps]

    def ranked_dims(self) -> list[int]:
        """The dimensions along which memory moves, from the largest stride to the smallest."""
        (first, neighbours), order = self._corners(), self.backing.content.order
        ranks = {
            dim: next(rank for rank, moved in enumerate(order) if other[moved] is not first[moved])
            for dim, other in enumerate(neighbours)
            if other != first
        }
        return sorted(ranks, key=ranks.__getitem__)

    @property
    def order(self) -> Order:
        return order_with(self.ranked_dims(), self.ndim)

    @property
    def strides(self) -> Index:
        """Those that it has, or will have once it is stored."""
        content = self.backing.content
        if isinstance(content, Memory):
            steps = content.strides
        else:
            steps = dense_strides(content.sizes, content.order)
        first, neighbours = self._corners()
        moves = ([(b - a) * step for a, b, step in zip(first, each, steps)] for each in neighbours)
        return tuple(sum(each, ZERO) for each in moves)

    @property
    def is_contiguous(self) -> Expr:
        triples = zip(self.sizes, self.strides, dense_strides(self.sizes, row_major(self.ndim)))
        return every(own.equals(usual) | (n <= 1) for n, own, usual in triples)

    def memory(self) -> Memory | None:
        content = self.backing.content
        if isinstance(content, Formula):
            return None
        if self.locate is None:
            return content
        offset = content.at(self.locate((ZERO,) * self.ndim)).args[1]
        shape: dict[str, Any] = {"sizes": self.sizes, "strides": self.strides, "order": self.order}
        return replace(content, **shape, offset=offset, is_owner=False)


def order_with(ranked: Sequence[int], rank: int) -> Order:
    """An order in which the dimensions `ranked` come as given, and the others stay in place."""
    pending = iter(ranked)
    return tuple(next(pending) if dim in ranked else dim for dim in range(rank))


def merged_ranking(rankings: Sequence[Sequence[int]], dims: Sequence[int]) -> list[int]:
    """The order that numpy gives a result. A dimension moves inward while no operand objects."""
    merged: list[int] = []
    for dim in reversed(dims):
        place = 0
        for passed, other in enumerate(merged, 1):
            votes = [r.index(dim) > r.index(other) for r in rankings if dim in r and other in r]
            if not all(votes):
                break
            place = passed if votes else place
        merged.insert(place, dim)
    return merged


def is_undisputed(merged: list[int], rankings: Sequence[list[int]]) -> bool:
    """Whether the rankings would merge into the same order with any dimensions left out."""
    is_given = merged in rankings or merged == sorted(merged)
    return is_given and all(each == sorted(each, key=merged.index) for each in rankings)


@dataclass(eq=False)
class Items:
    """A tuple, or a list that never changes and exists only while lowering."""

    values: Sequence[Any]
    is_list: bool = True
    source: Value | None = None  # where the graph makes it


@dataclass(frozen=True, eq=False)
class Pieces:
    """A list of views of one tensor, whose number may be known only at run time."""

    count: Expr
    at: Callable[[Expr], Tensor]


@dataclass(frozen=True, eq=False)
class List:
    """A list that exists at run time. `heap` has its layout."""

    type: types.ListType
    header: Expr


@dataclass(frozen=True, eq=False)
class Record:
    """An object that exists only in native code. `rules.objects` has its layout."""

    type: types.ClassType
    header: Expr


@dataclass(frozen=True, eq=False)
class Table:
    """A dict from ints to numbers. `tables` has its layout."""

    keys: List
    values: List
    slots: List


@dataclass(frozen=True, eq=False)
class Text:
    """A string that is only read, as the codes of its characters."""

    codes: List
    is_ascii: Expr


@dataclass(frozen=True, eq=False)
class Character:
    code: Expr


@dataclass(frozen=True, eq=False)
class Maybe:
    """An optional that is None on some paths only."""

    is_present: Expr
    value: Any


@dataclass(frozen=True)
class Opaque:
    """A value that native code cannot look at."""

    description: str


UNDEFINED = Opaque("a value that is not defined on every path")


def tensors_in(values: Sequence[Any]) -> list[Tensor]:
    found = []
    for each in values:
        if isinstance(each, Items | Maybe):
            found += tensors_in(each.values if isinstance(each, Items) else [each.value])
        elif isinstance(each, Tensor):
            found.append(each)
    return found
