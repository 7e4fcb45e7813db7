"""Phis: the variables for values that meet after a branch, or that a loop carries.

A held tensor is a pointer with a reference, so it aliases whatever the script's tensor would. Only
the sizes and strides that really differ become variables.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from minijit import types
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, constant, variable
from minijit.backends.native.loops.form.statements import Assign
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.frame import Frame
from minijit.backends.native.loops.lowering.values import (
    SCALAR_DTYPES,
    UNDEFINED,
    Items,
    List,
    Memory,
    Record,
    Tensor,
    UnsupportedError,
    dense_strides,
)


@dataclass
class Variation:
    """How the tensors that one phi takes differ from the first of them."""

    sizes: set[int] = field(default_factory=set)
    strides: set[int] = field(default_factory=set)
    origins: frozenset[Hashable] = frozenset()
    is_dense: bool = True
    is_owner: bool = True

    def widened(self, first: Memory, other: Memory) -> Variation:
        if (first.dtype, len(first.sizes)) != (other.dtype, len(other.sizes)):
            raise UnsupportedError("a tensor's dtype or rank depends on the path taken")
        if is_reordered(first, other):
            raise UnsupportedError("the order of a tensor's strides depends on the path taken")
        dims = range(len(first.sizes))
        is_dense = self.is_dense and other.is_dense(first.order)
        moved = {dim for dim in dims if first.strides[dim] is not other.strides[dim]}
        sizes = self.sizes | {dim for dim in dims if first.sizes[dim] is not other.sizes[dim]}
        return Variation(
            sizes,
            self.strides | moved,
            self.origins | other.origins,
            is_dense,
            self.is_owner and other.is_owner,
        )


def is_reordered(first: Any, other: Any) -> bool:
    """Whether two tensors of one rank have their strides in different orders."""
    if not (isinstance(first, Memory) and isinstance(other, Memory)):
        return False
    moving = {dim for dim, pair in enumerate(zip(first.sizes, other.sizes)) if pair != (ONE, ONE)}
    return [d for d in first.order if d in moving] != [d for d in other.order if d in moving]


def blank(type: types.Type) -> Any:
    """A value to pass around in place of one that is never looked at."""
    if type in SCALAR_DTYPES:
        return constant(0, SCALAR_DTYPES[type])
    if isinstance(type, types.ListType):
        return List(type, ZERO)
    if isinstance(type, types.ClassType):
        return Record(type, ZERO)
    if isinstance(type, types.TupleType):
        return Items([blank(each) for each in type.elements], is_list=False)
    return None if type is types.NONE else UNDEFINED


def blank_like(value: Any) -> Any:
    """A leaf of the same kind that shares no variable with it."""
    if isinstance(value, Expr):
        return constant(0, value.dtype)
    if not isinstance(value, Memory):
        return value
    sizes = tuple(constant(1 if size.value == 1 else 0) for size in value.sizes)
    order = value.order
    return Memory(value.dtype, sizes, dense_strides(sizes, order), order, ZERO, ZERO, frozenset())


class Phi:
    """Holds one leaf: a number, memory, a list, or something that is the same on every path."""

    def __init__(self, frame: Frame, first: Any, variation: Variation) -> None:
        self.first, self.held, self.variation = first, first, variation
        self.type: types.Type | None = None  # of the reference that it owns
        self._owner = ZERO
        if isinstance(first, Expr):
            self.held = variable(first.dtype)
        elif isinstance(first, List | Record):
            self.type, self._owner = first.type, frame.slot(first.type)
            self.held = replace(first, header=self._owner)
        elif isinstance(first, Memory):
            data = variable()
            self.type, self._owner = types.TENSOR, frame.slot(types.TENSOR, data)
            sizes = _loosened(first.sizes, variation.sizes)
            strides = dense_strides(sizes, first.order)
            if not variation.is_dense:
                strides = _loosened(first.strides, variation.strides)
            self._loose = variation.sizes, set() if variation.is_dense else variation.strides
            fields: dict[str, Any] = {"sizes": sizes, "strides": strides, "data": data}
            fields.update(origins=variation.origins, is_owner=variation.is_owner, offset=ZERO)
            self.held = replace(first, **fields, owner=self._owner)

    @property
    def value(self) -> Any:
        return Tensor.of(self.held) if isinstance(self.held, Memory) else self.held

    def moves(self, new: Any) -> list[tuple[Expr, Expr]]:
        """What to assign so that it holds `new`. A reference comes first."""
        held = self.held
        if new is held or new is UNDEFINED:
            return []
        if isinstance(held, Expr) and isinstance(new, Expr) and held.dtype == new.dtype:
            is_pair = held.dtype.kind == "c"
            return [(held.real, new.real), (held.imag, new.imag)] if is_pair else [(held, new)]
        if isinstance(held, List | Record) and isinstance(new, List | Record):
            return [(held.header, new.header)]
        if isinstance(held, Memory) and isinstance(new, Memory):
            sizes = [(held.sizes[dim], new.sizes[dim]) for dim in sorted(self._loose[0])]
            strides = [(held.strides[dim], new.strides[dim]) for dim in sorted(self._loose[1])]
            return [(held.owner, new.owner), (held.data, new.address), *sizes, *strides]
        if isinstance(held, Expr | List | Record | Memory) or held != new:
            raise UnsupportedError("a value's type depends on the path taken")
        return []


def _loosened(fixed: Sequence[Expr], loose: set[int]) -> tuple[Expr, ...]:
    return tuple(variable() if dim in loose else each for dim, each in enumerate(fixed))


def assign(frame: Frame, phis: Sequence[Phi], leaves: Sequence[Any]) -> None:
    """Set all the phis at once: they may be given one another's values."""
    moves, dropped = [], []
    for phi, leaf in zip(phis, leaves, strict=True):
        own = phi.moves(leaf)
        moves += own
        if own and phi.type is not None:
            heap.retain(frame, phi.type, own[0][1])
            dropped.append((phi.type, frame.let(own[0][0])))
    frame.emit(Assign([to for to, _ in moves], [value for _, value in moves]))
    for type, reference in dropped:
        heap.release(frame, type, reference)
