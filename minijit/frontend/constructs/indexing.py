"""`x[...]` on a tensor.

Ints, slices and None make a view, one operator each. Then all the tensors and lists among the
indices go to one `aten::index`, which has None for each dimension that it leaves alone. An index
whose parts are known only while running goes to `py::subscript`, which does the same.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import displays, number_or_tensor
from minijit.frontend.eager import eager_types, in_place
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.emit import arithmetic, conditions, flow
from minijit.frontend.sugar.base import ELLIPSIS, Args, SugaredValue
from minijit.frontend.sugar.static import SliceValue
from minijit.ir import Value
from minijit.matching.conversions import is_number_or_tensor
from minijit.operators.shapes import SHORT_LIST

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_INDEX = types.optional(types.TENSOR)
_MOST_TESTS = 3  # of whether a tensor is 0-d: each doubles the code
WAS_ONE_LIST = (
    "_was_one_list"  # the attribute of picks that a list of lists or tensors was split to
)


class _Part(enum.Enum):
    ELLIPSIS = enum.auto()
    SLICE = enum.auto()
    NONE = enum.auto()
    INT = enum.auto()
    TENSOR = enum.auto()
    LIST = enum.auto()
    UNKNOWN = enum.auto()  # until it runs


_PICKING = (_Part.TENSOR, _Part.LIST)


def _kind(e: Emitter, index: SugaredValue, at: Span) -> _Part:
    if index is ELLIPSIS or isinstance(index, SliceValue):
        return _Part.ELLIPSIS if index is ELLIPSIS else _Part.SLICE
    if not index.is_first_class:
        index.iterate(e, at)
        return _Part.LIST
    type = index.as_value(e, at).type
    if isinstance(type, types.TensorType):
        return _Part.TENSOR
    if isinstance(type, eager_types.SEQUENCES):
        is_of_numbers = all(each.parts or each in types.NUMBERS for each in type.walk())
        return _Part.LIST if is_of_numbers or _is_empty(index.as_value(e, at)) else _Part.UNKNOWN
    if type in (types.BOOL, types.ANY) or is_number_or_tensor(type):
        return _Part.UNKNOWN
    if eager_types.is_code(index.as_value(e, at)):
        raise CompileError("a dtype cannot index a tensor", at)
    if type not in (types.NONE, types.INT, types.NUMBER):
        raise index.refuse("cannot index a tensor", at)
    return _Part.NONE if type is types.NONE else _Part.INT


def _is_empty(value: Value) -> bool:
    return displays.is_temporary_list(value) and not value.node.inputs


def is_nested_list(type: types.Type) -> bool:
    """Whether an index is a list of anything but numbers. A short one counts as a tuple."""
    return isinstance(type, types.ListType) and type.element not in types.NUMBERS


def _parts(e: Emitter, index: SugaredValue, at: Span) -> Args | None:
    """Split an index into one part for each dimension. None if only running can tell them."""
    parts = index.known_items(e)
    if parts is None and index.is_first_class:
        value = index.as_value(e, at)
        if isinstance(value.type, types.SequenceType) or eager_types.is_tuple(e, value):
            return None
        if value.type.parts == (types.INT,) and EagerType.DOUBTFUL in eager_types.possible(value):
            help = "write `tuple(...)` around a shape, or `list(...)` around rows to pick"
            raise CompileError("a script cannot tell if this index is a shape", at, help=help)
        if is_nested_list(value.type):
            if not displays.is_temporary_list(value) or len(value.node.inputs) >= SHORT_LIST:
                return None
            parts = [e.wrap(each) for each in value.node.inputs] or None
    parts = [index] if parts is None else parts
    return None if any(_kind(e, each, at) is _Part.UNKNOWN for each in parts) else parts


def _as_tensor(e: Emitter, index: SugaredValue, kind: _Part, at: Span) -> Value:
    if kind is _Part.TENSOR:
        return index.as_value(e, at)
    items = displays.as_list(e, index, at)
    *_, element = items.type.walk()
    if _is_empty(items):
        items, element = e.list_of([], types.INT), types.INT
    if element is types.NUMBER:
        return e.op("aten::tensor", items)
    if element not in (types.INT, types.BOOL):
        raise CompileError(f"a `{items.type.python}` cannot index a tensor", at)
    dtype = "long" if element is types.INT else "bool"
    return e.op("aten::tensor", items, dtype=dtypes.NAMED_CODES[dtype])


def _position(e: Emitter, number: Value) -> Value:
    """Check that a number is no bool, which would be a mask and not a position."""
    if number.type is types.NUMBER:
        is_bool = conditions.is_instance(e, number, [types.BOOL])
        message = "an index that `item()` gives must be an int, not a bool"
        e.require(conditions.negate(e, is_bool), message, "builtins.IndexError")
    return number


class _Walk:
    """Applies the parts of an index from the left. `dim` is where the next one applies."""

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
        """How many dimensions an index takes beyond one. A mask takes as many as it has."""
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

    def skip_to(self, rest: list[tuple[_Part, SugaredValue | Value]]) -> None:
        """Apply `...`, which leaves just enough dimensions for the `rest`."""
        e, count = self.e, sum(kind is not _Part.NONE for kind, _ in rest)
        if not any(kind in _PICKING for kind, _ in rest):
            self.dim, self.masks = e.constant(-count), []
            return
        start, self.dim = self.exact_dim(), self.compute("-", e.op("aten::dim", self.view), count)
        for _, each in rest:
            if isinstance(each, Value):
                self.dim = self.compute("-", self.dim, self.extra_dims(each))
        nones = e.list_of([e.constant(None)], _INDEX)
        skipped = e.op("aten::mul", nones, self.compute("-", self.dim, start))
        self.earlier_picks = e.op("aten::add", e.list_of(self.picks, _INDEX), skipped)
        self.picks = []

    def run(self, indices: Args) -> tuple[Value, Value | None]:
        e, at = self.e, self.at
        kinds = [_kind(e, each, at) for each in indices]
        if kinds.count(_Part.ELLIPSIS) > 1:
            raise CompileError("an index can have only one `...`", at)
        steps: list[tuple[_Part, SugaredValue | Value]] = [
            (kind, _as_tensor(e, each, kind, at) if kind in _PICKING else each)
            for kind, each in zip(kinds, indices)
        ]
        from_the_end, last_pick = False, 0
        for number, (kind, index) in enumerate(steps):
            if isinstance(index, Value):
                self.masks += [index] if kind is _Part.TENSOR else []
                self.advance(index)
                last_pick = len(self.picks)
            elif kind is _Part.ELLIPSIS:
                self.skip_to(steps[number + 1 :])
                from_the_end = self.earlier_picks is None
            elif isinstance(index, SliceValue):
                self.slice(index)
            elif kind is _Part.INT:
                position = _position(e, index.as_value(e, at))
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

    def slice(self, index: SliceValue) -> None:
        start, stop, step = index.bounds
        is_whole = all(each.type is types.NONE for each in index.bounds)
        dim = self.dim if is_whole else self.exact_dim()
        stride = 1 if step.type is types.NONE else step
        self.view = self.e.op("aten::slice", self.view, dim, start, stop, stride)
        self.advance()


def _is_position(e: Emitter, tensors: Sequence[Value]) -> Value:
    """Whether all are 0-d tensors of integers, which index as ints do."""
    first, *rest = tensors

    def is_not(name: str) -> Value:
        return e.op("aten::ne", e.op("prim::dtype", first), dtypes.NAMED_CODES[name])

    def is_no_mask() -> Value:
        return e.op("aten::__and__", is_not("bool"), is_not("uint8"))

    found = conditions.both(e, "and", e.op("aten::eq", e.op("aten::dim", first), 0), is_no_mask)
    return conditions.both(e, "and", found, lambda: _is_position(e, rest)) if rest else found


def _tests(kinds: Sequence[_Part]) -> list[list[int]]:
    """The groups of tensors among the indices for which it matters whether they are 0-d.

    Side by side they pick the same elements either way, and make a view only if all are 0-d.
    Apart, each also decides where the picked dimensions go.
    """
    tensors = [n for n, kind in enumerate(kinds) if kind is _Part.TENSOR]
    dims = [kind for kind in kinds if kind is not _Part.INT]
    picks = [n for n, kind in enumerate(dims) if kind in _PICKING]
    if tensors and picks[-1] - picks[0] >= len(picks):
        return [[each] for each in tensors]
    return [tensors] if tensors and len(tensors) == len(picks) else []


def _for_each_rank(
    e: Emitter, parts: Args, tests: Sequence[list[int]], emit: Callable[[Args], Value]
) -> SugaredValue:
    """Emit branches on whether tensor indices are 0-d. Type inference later removes them."""
    if not tests:
        return e.wrap(emit(parts))
    tensors = {n: parts[n].as_value(e, e.span) for n in tests[0]}

    def with_ints() -> SugaredValue:
        ints = {n: e.wrap(e.op("aten::IntImplicit", each)) for n, each in tensors.items()}
        return _for_each_rank(e, [ints.get(n, p) for n, p in enumerate(parts)], tests[1:], emit)

    as_given = functools.partial(_for_each_rank, e, parts, tests[1:], emit)
    return flow.choose(e, _is_position(e, list(tensors.values())), with_ints, as_given)


def _apply(
    e: Emitter,
    tensor: Value,
    index: SugaredValue,
    at: Span,
    on_view: Callable[[Value, Value | None], Value],
    on_whole: Callable[[Value], Value],
) -> Value:
    """Give `on_view` the view and the picks, or else `on_whole` the index as one value."""
    parts = _parts(e, index, at)
    tests = _tests([_kind(e, each, at) for each in parts or ()])

    def walk(known: Args) -> Value:
        view, picks = _Walk(e, tensor, at).run(known)
        if picks and index.is_first_class and is_nested_list(index.as_value(e, at).type):
            picks.node.attributes[WAS_ONE_LIST] = True
        return on_view(view, picks)

    if parts is not None and len(tests) <= _MOST_TESTS:
        return _for_each_rank(e, parts, tests, walk).as_value(e, at)
    whole = index.as_value(e, at)
    if whole.node.kind in ("aten::where", "aten::nonzero_numpy", "aten::meshgrid"):
        return on_view(tensor, whole)  # none of them is 0-d, and this form can be saved
    return on_whole(e.op("py::tuple", whole) if eager_types.is_tuple(e, whole) else whole)


def read(e: Emitter, tensor: Value, index: SugaredValue, at: Span) -> Value:
    def on_view(view: Value, picks: Value | None) -> Value:
        return view if picks is None else e.op("aten::index", view, picks)

    return _apply(e, tensor, index, at, on_view, functools.partial(e.op, "py::subscript", tensor))


def write(e: Emitter, tensor: Value, index: SugaredValue, new: SugaredValue, at: Span) -> None:
    in_place.check_writable(e, tensor)

    def store(given: Value) -> SugaredValue:
        is_number = given.type in types.NUMBERS
        what = "what is assigned to a tensor's elements"
        value = given if is_number else e.convert(given, types.TENSOR, what)

        def on_view(view: Value, picks: Value | None) -> Value:
            if picks is None:
                e.op("aten::fill_" if is_number else "aten::copy_", view, value)
            elif is_number:
                item = e.op("aten::scalar_tensor", value, dtype=e.op("prim::dtype", tensor))
                e.op("aten::index_put_", view, picks, item)
            else:
                e.op("aten::index_put_", view, picks, value)
            return e.constant(None)

        def on_whole(whole: Value) -> Value:
            return e.op("py::set_subscript", tensor, whole, value)

        return e.wrap(_apply(e, tensor, index, at, on_view, on_whole))

    number_or_tensor.on_each_side(e, [new.as_value(e, at)], store)


def gives_a_copy(e: Emitter, index: SugaredValue) -> bool:
    """Whether the index may give a copy, and not a view."""
    parts = _parts(e, index, e.span)
    return parts is None or any(_kind(e, each, e.span) in _PICKING for each in parts)
