"""Assignment to a target, which may unpack the value into several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, plural
from minijit.frontend.builtins import iterators
from minijit.frontend.constructs import displays
from minijit.frontend.eager import eager_types
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.inference import guesses
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.static import StaticDict, StaticTuple
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def assign(e: Emitter, target: syntax.Syntax, value: SugaredValue) -> None:
    at = e.place(target)
    match target:
        case syntax.Name():
            e.bind(e.key(target.name), value)
        case syntax.Attribute():
            e.expression(target.value).set_attr(e, target.name, value, at)
        case syntax.Subscript():
            e.expression(target.value).set_item(e, displays.index(e, target.index), value, at)
        case syntax.Display():
            stars = [n for n, item in enumerate(target.items) if isinstance(item, syntax.Starred)]
            for item, part in zip(target.items, unpack(e, value, len(target.items), stars)):
                assign(e, item.value if isinstance(item, syntax.Starred) else item, part)
        case _:
            raise CompileError("this cannot be assigned to", at)


def unpack(e: Emitter, value: SugaredValue, count: int, stars: Sequence[int] = ()) -> Args:
    """Split a value into `count` parts. `stars` has the position of a starred target, if any."""
    at = e.span
    if len(stars) > 1:
        raise CompileError("only one target can have a star", at)
    known = value.known_items(e)
    if known is None and isinstance(value, iterators.Lazy) and not stars:
        value = iterators.first_of(e, value, count + 1)  # one more shows that there are too many
    if known is None:
        return _unpack_list(e, value, count, stars[0] if stars else None)
    if len(known) < count - 1 if stars else len(known) != count:
        raise CompileError(f"cannot unpack {plural(len(known), 'value')} into {count}", at)
    if not stars:
        return known
    end = len(known) - (count - stars[0] - 1)
    return [*known[: stars[0]], _starred(e, known[stars[0] : end]), *known[end:]]


def _unpack_list(e: Emitter, value: SugaredValue, count: int, star: int | None) -> Args:
    items = displays.as_list(e, value, e.span)
    if star is None:
        outputs = e.node("prim::ListUnpack", [items], items.type.parts * count).outputs
        return [e.wrap(each) for each in outputs]
    enough = e.op("aten::ge", e.op("aten::len", items), count - 1)
    message = f"expected at least {plural(count - 1, 'value')} to unpack"
    e.require(enough, message, "builtins.ValueError")
    positions = [*range(star), *range(star + 1 - count, 0)]
    parts = [e.op("aten::__getitem__", items, position) for position in positions]
    rest = e.op("aten::slice", items, star, (star + 1 - count) or None)
    parts.insert(star, eager_types.mark(rest, EagerType.PLAIN))  # a list, even of a shape
    return [e.wrap(each) for each in parts]


def _starred(e: Emitter, items: Args) -> SugaredValue:
    """What a starred target gets: a list, or a tuple if the items' types differ."""
    if not all(item.is_first_class for item in items):
        return StaticTuple(items)
    values = [item.as_value(e, e.span) for item in items]
    key = guesses.StarredIsTuple(e.span)
    if len({types.erase(each.type) for each in values}) > 1 or key in e.learnt:
        return e.wrap(e.tuple_of(values))
    listed = displays.construct(e, "list", values)
    e.notes.starred[listed] = key
    return e.wrap(listed)


def dict_from(e: Emitter, source: SugaredValue | None, entries: Kwargs, hint: Type | None) -> Value:
    """Emit `dict(source, **entries)`. A dict that is given alone is not copied."""
    pairs = [
        v for key, item in entries.items() for v in (e.constant(key), item.as_value(e, e.span))
    ]
    if source is None:
        return displays.construct(e, "dict", pairs, hint)
    is_value = source.is_first_class or isinstance(source, StaticDict)
    whole = source.as_value(e, e.span) if is_value else None
    if whole is not None and _is_written_empty(whole):
        return displays.construct(e, "dict", pairs, hint)
    if whole is None or not isinstance(whole.type, types.DictType):
        whole = displays.collect(
            e, "dict", source.iterate(e, e.span), lambda pair: unpack(e, pair, 2), hint
        )
    if pairs:
        whole = e.op("aten::copy", whole)
        e.op("aten::update", whole, displays.construct(e, "dict", pairs, whole.type))
    return whole


def _is_written_empty(value: Value) -> bool:
    is_display = value.node.kind in ("prim::ListConstruct", "prim::TupleConstruct")
    return is_display and not (value.node.inputs or value.uses or value.name)
