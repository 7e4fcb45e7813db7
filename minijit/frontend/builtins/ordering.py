"""`sorted`, `min` and `max`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import basics, iterators
from minijit.frontend.constructs import displays
from minijit.frontend.emit import arithmetic, conditions, flow, loops, operator_calls
from minijit.frontend.inference import guesses, widening
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.static import Spread, StaticTuple
from minijit.ir import Value
from minijit.matching.conversions import is_number_or_tensor

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def _key_of(e: Emitter, key: SugaredValue, item: SugaredValue, at: Span) -> SugaredValue:
    """The key of an item. One that may be None, as with `key=table.get`, is checked not to be."""
    rank = key.call(e, [item], {}, at)
    if rank.is_first_class and types.NONE in types.members(rank.as_value(e, at).type):
        value = rank.as_value(e, at)
        e.require(conditions.is_none(e, rank, True, at), "a key is None, which has no order")
        return e.wrap(e.narrow(value))
    return rank


def _keys(e: Emitter, items: Value, key: SugaredValue | None) -> Value:
    """What the items are ordered by, once it is known that they can be."""
    at = e.span
    if key is not None and basics.unless_none(e, key):
        iteration = e.wrap(items).iterate(e, at)
        items = displays.collect(e, "list", iteration, lambda item: [_key_of(e, key, item, at)])
    (type,) = items.type.parts
    if not arithmetic.can_be_ordered(type, type):
        raise CompileError(f"values of type `{type.python}` have no order", at, help="pass a `key`")
    objects.compile_methods(type, ("__lt__", "__gt__", "__eq__"), at)
    return items


def sort_in_place(
    e: Emitter,
    items: Value,
    descending: SugaredValue | None = None,
    /,
    *,
    key: SugaredValue | None = None,
    reverse: SugaredValue | None = None,
) -> SugaredValue:
    """`list.sort`. `descending` is `reverse` by position, as printed code passes it."""
    reverse = descending or reverse
    keys = _keys(e, items, key)
    is_reversed = reverse.truth(e, e.span) if reverse else e.constant(False)
    name, inputs = ("aten::sort", [items]) if keys is items else ("py::sort_by", [items, keys])
    operator_calls.emit(e, [name], [*inputs, is_reversed], {})
    return e.literal(None)


def sorted_(
    e: Emitter,
    iterable: SugaredValue,
    /,
    *,
    key: SugaredValue | None = None,
    reverse: SugaredValue | None = None,
) -> SugaredValue:
    items = e.op("aten::list", displays.as_list(e, iterable, e.span))
    sort_in_place(e, items, key=key, reverse=reverse)
    return e.wrap(items)


def extreme(
    name: str,
    e: Emitter,
    first: SugaredValue,
    /,
    *rest: SugaredValue,
    key: SugaredValue | None = None,
    default: SugaredValue | None = None,
) -> SugaredValue:
    """`min` or `max`, as `name` says."""
    at, given = e.span, [first, *rest]
    if any(isinstance(each, Spread) for each in given):
        first, rest = e.wrap(displays.joined(e, given)), ()
    keys = None
    if isinstance(first, iterators.Lazy) and not rest and (key := basics.unless_none(e, key)):
        first, keys = _with_keys(e, first, key)
    known = given if rest else first.known_items(e)
    if known and not basics.unless_none(e, key):
        values = [each.as_value(e, at) for each in known]
        if is_number_or_tensor(types.union(each.type for each in values)):
            return functools.reduce(functools.partial(_either, e, name), map(e.wrap, values))
        if all(each.type in (types.INT, types.FLOAT, types.NUMBER) for each in values):
            return e.wrap(functools.reduce(functools.partial(_of_two, e, name), values))
    items = displays.as_list(e, first if known is None else StaticTuple(known), at)

    def pick() -> SugaredValue:
        ranks = _keys(e, keys, None) if keys else _keys(e, items, key)
        if ranks is items:
            return e.wrap(e.op(f"prim::{name}", items))
        position = e.op("py::position_of_extreme", ranks, name == "max")
        return e.wrap(e.op("aten::__getitem__", items, position))

    if default is None:
        return pick()
    return flow.choose(e, e.wrap(items).truth(e, at), pick, lambda: default).load(e, at)


def _with_keys(e: Emitter, iterator: SugaredValue, key: SugaredValue) -> tuple[SugaredValue, Value]:
    """An iterator's items and their keys. Each key is got before the next item."""
    at = e.span
    items, keys = (displays.Collector(e, "list", None, role) for role in ("items", "keys"))

    def add(item: SugaredValue) -> None:
        items.add([item])
        keys.add([_key_of(e, key, item, at)])

    loops.for_each(e, iterator.iterate(e, at), add)
    return e.wrap(items.value), keys.value


def _either(e: Emitter, name: str, a: SugaredValue, b: SugaredValue) -> SugaredValue:
    """`min` or `max` of a number and a tensor. The one that wins keeps its type."""
    wins = arithmetic.binary(e, "<" if name == "min" else ">", b, a, e.span).truth(e, e.span)
    return flow.choose(e, wins, lambda: b, lambda: a).load(e, e.span)


def _of_two(e: Emitter, name: str, a: Value, b: Value) -> Value:
    """`min` or `max` of two numbers.

    Of an int and a float it is a float, as in TorchScript, unless the program could tell.
    """
    key, is_mixed = guesses.KeepsInt(e.span), {a.type, b.type} == {types.INT, types.FLOAT}
    if is_mixed and key in e.learnt:
        return e.op(f"prim::{name}", e.cast(a, types.NUMBER), e.cast(b, types.NUMBER))
    result = operator_calls.folded(e, e.op(f"prim::{name}", a, b))
    if is_mixed and e.dialect.keeps_eager_types:
        widening.keep_int_if_shown(e, result, key)
    return result
