"""`x[...]` on a tensor.

Ints, slices and None make a view, one operator each. Then all the tensors and lists among the
indices go to one `aten::index`, which has None for each dimension that it leaves alone.
"""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.emit import arithmetic, displays, writes
from minijit.frontend.sugar.base import ELLIPSIS, Args, Slice, SugaredValue
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_INDEX = types.optional(types.TENSOR)


class _Kind(enum.Enum):
    ELLIPSIS = enum.auto()
    SLICE = enum.auto()
    NONE = enum.auto()
    INT = enum.auto()
    TENSOR = enum.auto()
    LIST = enum.auto()


_PICKING = (_Kind.TENSOR, _Kind.LIST)


def _kind(e: Emitter, index: SugaredValue, at: Span) -> _Kind:
    if index is ELLIPSIS or isinstance(index, Slice):
        return _Kind.ELLIPSIS if index is ELLIPSIS else _Kind.SLICE
    if not index.is_first_class:
        index.iterate(e, at)
        return _Kind.LIST
    type = index.as_value(e, at).type
    if isinstance(type, types.TensorType):
        return _Kind.TENSOR
    if isinstance(type, types.ListType | types.TupleType | types.SequenceType):
        return _Kind.LIST
    if type not in (types.NONE, types.INT, types.NUMBER):
        raise index.refuse("cannot index a tensor", at)
    return _Kind.NONE if type is types.NONE else _Kind.INT


def _parts(e: Emitter, index: SugaredValue) -> Args:
    known = index.known_items(e)
    return [index] if known is None else known


def _as_tensor(e: Emitter, index: SugaredValue, kind: _Kind, at: Span) -> Value:
    if kind is _Kind.TENSOR:
        return index.as_value(e, at)
    items = displays.as_list(e, index, at)
    *_, element = items.type.walk()
    if (
        items.made_by("prim::ListConstruct")
        and not items.node.inputs
        and not items.uses
        and not items.name
    ):
        items, element = e.list_of([], types.INT), types.INT
    if element not in (types.INT, types.BOOL):
        raise CompileError(f"a `{items.type.python}` cannot index a tensor", at)
    return e.op(
        "aten::tensor", items, dtype=dtypes.NAMED_CODES["long" if element is types.INT else "bool"]
    )


class _Walk:
    """Goes through the indices from the left. `dim` is where the next one applies."""

    def __init__(self, e: Emitter, tensor: Value, at: Span) -> None:
        self.e, self.view, self.at = e, tensor, at
        self.dim = e.constant(0)
        self.picks: list[Value] = []  # for `aten::index`, since the last `...`
        self.earlier_picks: Value | None = None
        self.masks: list[Value] = []  # tensors counted in `dim` as one dimension, which may be more

    def compute(self, symbol: str, a: Value, b: Value | int) -> Value:
        e = self.e
        other = e.wrap(b) if isinstance(b, Value) else e.literal(b)
        return arithmetic.binary(e, symbol, e.wrap(a), other, self.at).as_value(e, self.at)

    def extra_dims(self, index: Value) -> Value:
        """A mask takes as many dimensions as it has, and any other index one."""
        e = self.e
        is_mask = e.op("aten::eq", e.op("prim::dtype", index), dtypes.NAMED_CODES["bool"])
        return self.compute("*", self.compute("-", e.op("aten::dim", index), 1), is_mask)

    def exact_dim(self) -> Value:
        while self.masks:
            self.dim = self.compute("+", self.dim, self.extra_dims(self.masks.pop()))
        return self.dim

    def advance(self, pick: Value | None = None) -> None:
        self.picks.append(pick or self.e.constant(None))
        self.dim = self.compute("+", self.dim, 1)

    def skip_to(self, rest: list[tuple[_Kind, SugaredValue | Value]]) -> None:
        """`...` leaves just enough dimensions for the `rest`."""
        e, count = self.e, sum(kind is not _Kind.NONE for kind, _ in rest)
        if not any(kind in _PICKING for kind, _ in rest):
            self.dim, self.masks = e.constant(-count), []
            return
        start, self.dim = self.exact_dim(), self.compute("-", e.op("aten::dim", self.view), count)
        for _, each in rest:
            if isinstance(each, Value):
                self.dim = self.compute("-", self.dim, self.extra_dims(each))
        nones = e.list_of([e.constant(None)], _INDEX)
        skipped = e.op("aten::mul", nones, self.compute("-", self.dim, start))
        self.earlier_picks, self.picks = (
            e.op("aten::add", e.list_of(self.picks, _INDEX), skipped),
            [],
        )

    def run(self, indices: Args) -> tuple[Value, Value | None]:
        e, at = self.e, self.at
        kinds = [_kind(e, each, at) for each in indices]
        if kinds.count(_Kind.ELLIPSIS) > 1:
            raise CompileError("an index can have only one `...`", at)
        steps: list[tuple[_Kind, SugaredValue | Value]] = [
            (kind, _as_tensor(e, each, kind, at) if kind in _PICKING else each)
            for kind, each in zip(kinds, indices)
        ]
        from_the_end, last_pick = False, 0
        for number, (kind, index) in enumerate(steps):
            if isinstance(index, Value):
                self.masks += [index] * (kind is _Kind.TENSOR)
                self.advance(index)
                last_pick = len(self.picks)
            elif kind is _Kind.ELLIPSIS:
                self.skip_to(steps[number + 1 :])
                from_the_end = self.earlier_picks is None
            elif isinstance(index, Slice):
                self.slice(index)
            elif kind is _Kind.INT:
                position = index.as_value(e, at)
                self.view = e.op("aten::select", self.view, self.exact_dim(), position)
                self.dim = self.compute("+", self.dim, 1) if from_the_end else self.dim
            elif from_the_end:
                self.view = e.op("aten::unsqueeze", self.view, self.compute("-", self.dim, 1))
            else:
                self.view = e.op("aten::unsqueeze", self.view, self.exact_dim())
                self.advance()
        if not last_pick:
            return self.view, None
        picks = e.list_of(self.picks[:last_pick], _INDEX)
        if self.earlier_picks:
            picks = e.op("aten::add", self.earlier_picks, picks)
        return self.view, picks

    def slice(self, index: Slice) -> None:
        start, stop, step = index.bounds
        is_whole = all(each.type is types.NONE for each in index.bounds)
        dim, stride = (
            self.dim if is_whole else self.exact_dim(),
            1 if step.type is types.NONE else step,
        )
        self.view = self.e.op("aten::slice", self.view, dim, start, stop, stride)
        self.advance()


def read(e: Emitter, tensor: Value, index: SugaredValue, at: Span) -> Value:
    view, picks = _Walk(e, tensor, at).run(_parts(e, index))
    return view if picks is None else e.op("aten::index", view, picks)


def write(e: Emitter, tensor: Value, index: SugaredValue, new: SugaredValue, at: Span) -> None:
    writes.check_writable(e, tensor)
    view, picks = _Walk(e, tensor, at).run(_parts(e, index))
    value = new.as_value(e, at)
    if not isinstance(value.type, types.TensorType):
        if value.type not in types.NUMBERS:
            value = e.convert(value, types.TENSOR, "what is assigned to a tensor's elements")
        if picks is None:
            e.op("aten::fill_", view, value)
            return
        value = e.op("aten::scalar_tensor", value, dtype=e.op("prim::dtype", tensor))
    if picks is None:
        e.op("aten::copy_", view, value)
    else:
        e.op("aten::index_put_", view, picks, value)


def gives_a_copy(e: Emitter, index: SugaredValue) -> bool:
    """Whether the index gives a copy, and not a view."""
    return any(_kind(e, each, e.span) in _PICKING for each in _parts(e, index))
