"""Lists, tuples, sets and dicts that are written out, or collected from items."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.eager import mutation
from minijit.frontend.emit import loops
from minijit.frontend.inference import container_types, guesses, narrowing
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import ELLIPSIS, Args, Iteration, SugaredValue
from minijit.frontend.sugar.first_class import mixed_in_value
from minijit.frontend.sugar.static import SliceValue, Spread, StaticDict, StaticTuple
from minijit.ir import Node, Value
from minijit.matching.conversions import find_conversion, operand_type
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_TYPES: dict[str, type[Type]] = {
    "list": types.ListType,
    "set": types.SetType,
    "dict": types.DictType,
}
_ADDERS = {"list": "aten::append", "set": "py::add", "dict": "aten::_set_item"}


def hinted(kind: str, expected: Type | None) -> Type | None:
    """The one container of this kind that the expected type allows."""
    found = [each for each in types.members(expected or types.NONE) if type(each) is _TYPES[kind]]
    return found[0] if len(found) == 1 else None


def retyped_if_empty(e: Emitter, value: Value, wanted: Type) -> Value:
    """Give an empty global or default the `wanted` type, since it has no items to say otherwise."""
    kind = type(value.constant).__name__ if value.is_constant else ""
    hint = hinted(kind, wanted) if kind in _TYPES and not value.constant else None
    if hint is None or hint == value.type:
        return value
    retyped = e.constant(value.constant, hint)
    e.notes.global_copies.add(retyped)
    return retyped


def item_type(e: Emitter, values: Sequence[Value], hint: Type | None) -> Type:
    if hint and all(find_conversion(operand_type(each), hint, implicit=True) for each in values):
        return hint
    firm = [each for each in values if not container_types.is_guess(e, each)] or values
    found = [types.erase(each.type) for each in firm]
    return functools.reduce(lambda a, b: container_types.widest(a, b) or types.union((a, b)), found)


def construct(e: Emitter, kind: str, values: Sequence[Value], hint: Type | None = None) -> Value:
    """Emit a list, set or dict. A dict's `values` are key, value, key, value..."""
    width = 2 if kind == "dict" else 1

    def make(type: Type) -> Value:
        check_keys(type, e.span)
        items = [e.convert(v, type.parts[n % width], "this item") for n, v in enumerate(values)]
        made = e.node(f"prim::{kind.title()}Construct", items, [type]).output
        if kind == "dict":
            e.notes.dict_entries[made] = values
        return made

    if not values:
        return make(hint) if hint else container_types.guess(e, kind, make)
    hints = hint.parts if hint else (None, None)
    parts = tuple(item_type(e, values[n::width], hints[n]) for n in range(width))
    own = container_types.DEFAULTS[kind].with_parts(parts)
    is_open = parts[-1] in (types.NONE, types.INT, types.FLOAT) or all(
        container_types.is_guess(e, v) for v in values[width - 1 :: width]
    )
    return container_types.guess(e, kind, make, own) if is_open and not hint else make(own)


def check_keys(type: Type, at: Span) -> None:
    is_by_identity = isinstance(type, types.DictType) and isinstance(type.key, types.TensorType)
    if isinstance(type, types.DictType | types.SetType) and not is_by_identity:
        unhashable = types.TensorType | types.ListType | types.DictType | types.SetType
        if any(isinstance(part, unhashable) for part in type.parts[0].walk()):
            raise CompileError(f"a `{type.parts[0].python}` cannot be a key or a set's member", at)


def display(e: Emitter, node: syntax.Display, expected: Type | None) -> SugaredValue:
    hint = hinted("list" if node.kind == "tuple" else node.kind, expected)
    hints: Sequence[Type | None] = [hint.parts[0] if hint else None] * len(node.items)
    wanted = types.without_none(expected or types.NONE)
    if isinstance(wanted, types.TupleType) and len(wanted.elements) == len(node.items):
        hints = wanted.elements
    items = evaluate_items(e, node.items, hints)
    if node.kind != "tuple":
        items = [each.stored(e) for each in items]
    for each in items:
        if each.is_first_class:
            narrowing.forget_origin(e, each.as_value(e, e.span))
    if any(isinstance(each, Spread) for each in items):
        whole = joined(e, items, hint)
        return e.wrap(whole if node.kind == "list" else e.op(f"py::{node.kind}", whole))
    if node.kind == "list" and (parts := index_list(e, items)):
        return parts
    if node.kind == "tuple" or not all(item.is_first_class for item in items):
        return tuple_of(e, items)
    return e.wrap(construct(e, node.kind, [item.as_value(e, e.span) for item in items], hint))


def evaluate_items(
    e: Emitter, nodes: Sequence[syntax.Syntax], hints: Sequence[Type | None] = ()
) -> list[SugaredValue]:
    """Evaluate a display's or a call's items. A starred one of unknown length is a `Spread`."""
    items: list[SugaredValue] = []
    starred: dict[int, tuple[Value, Node]] = {}
    for node, hint in itertools.zip_longest(nodes, hints):
        if not isinstance(node, syntax.Starred):
            items.append(e.expression(node, hint))
        elif (known := (source := e.expression(node.value)).known_items(e)) is not None:
            items += known
        else:
            starred[len(items)] = as_list(e, source, e.place(node)), e.before.previous
            items.append(source)
    for position, (listed, read) in starred.items():
        items[position] = Spread(mutation.as_it_was(e, listed, read, lambda v: concatenate(e, [v])))
    return items


def is_temporary_list(value: Value) -> bool:
    """Whether it is a list display that nothing else has seen, so still has just those items."""
    return bool(value.made_by("prim::ListConstruct")) and not value.uses and not value.name


def list_of(e: Emitter, items: Args, hint: Type | None = None) -> Value:
    return construct(e, "list", [item.as_value(e, e.span) for item in items], hint)


def concatenate(e: Emitter, lists: Sequence[Value]) -> Value:
    """Emit a new list of all their items, whose type may be wider than some of theirs."""
    elements = [each.type.parts[0] for each in lists if not container_types.is_guess(e, each)]
    element = functools.reduce(
        lambda a, b: container_types.widest(a, b) or a, elements or [lists[0].type.parts[0]]
    )
    if elements:
        lists = [with_items_as(e, each, element) for each in lists]
    whole = functools.reduce(lambda a, b: e.op("aten::add", a, b), lists)
    if len(lists) == 1:
        whole = e.op("aten::list", whole)
    container_types.follow(e, lists[0], whole)
    return whole


def with_items_as(e: Emitter, items: Value, element: Type) -> Value:
    """Convert a list to one of `element`s, by a copy if its items need converting."""
    wanted = types.ListType(element)
    container_types.offer(e, items, wanted)
    if find_conversion(operand_type(items), wanted, implicit=True):
        return e.convert(items, wanted, "this")
    return collect(e, "list", e.wrap(items).iterate(e, e.span), lambda item: [item], wanted)


def joined(e: Emitter, items: Args, hint: Type | None = None) -> Value:
    """Emit a new list of items, of which some are starred lists."""
    pieces = []
    for is_spread, run in itertools.groupby(items, lambda each: isinstance(each, Spread)):
        if is_spread:
            pieces += [each.items for each in run if isinstance(each, Spread)]
        else:
            pieces.append(list_of(e, list(run), hint))
    return concatenate(e, pieces)


def tuple_of(e: Emitter, items: Args) -> SugaredValue:
    are_values = all(each.is_first_class for each in items)
    return e.wrap(StaticTuple(items).as_value(e, e.span)) if are_values else StaticTuple(items)


def offer_tuple(e: Emitter, value: Value, wanted: Type) -> None:
    """Restart with a starred target as a tuple, as in TorchScript, if one is `wanted` of it."""
    wanted = types.without_none(wanted)
    if isinstance(wanted, types.TupleType) and value in e.notes.starred:
        e.learnt.learn(e.notes.starred[value], True)
    if isinstance(wanted, types.TupleType) and (made := value.made_by("prim::TupleConstruct")):
        for item, type in zip(made.inputs, wanted.elements):
            offer_tuple(e, item, type)


def dict_display(e: Emitter, node: syntax.DictDisplay, expected: Type | None) -> SugaredValue:
    hint = hinted("dict", expected)
    key_hint, value_hint = hint.parts if hint else (None, None)
    whole: Value | None = None
    entries: list[SugaredValue] = []

    def written() -> Value:
        return construct(e, "dict", [each.as_value(e, e.span) for each in entries], hint)

    def merged(piece: Value) -> Value:
        if not isinstance(piece.type, types.DictType):
            raise CompileError(f"`**` needs a dict, not a `{piece.type.python}`", e.span)
        if whole is None:
            return e.op("aten::copy", piece)
        e.op("aten::update", whole, piece)
        return whole

    for key, value in node.entries:
        if key is not None:
            entries += [e.expression(key, key_hint), e.expression(value, value_hint).stored(e)]
        else:
            whole = merged(written()) if entries else whole
            whole, entries = merged(e.value(value)), []
    if whole is not None:
        return e.wrap(merged(written()) if entries else whole)
    if all(each.is_first_class for each in entries):
        return e.wrap(written())
    keys = [e.constant_of(each, "the key", e.span) for each in entries[::2]]
    return StaticDict(dict(zip(keys, entries[1::2])))


def index(e: Emitter, node: syntax.Syntax) -> SugaredValue:
    """Evaluate what stands between a subscript's brackets, without building its tuple."""
    items = node.items if isinstance(node, syntax.Display) and node.kind == "tuple" else ()
    if items and not any(isinstance(item, syntax.Starred) for item in items):
        return StaticTuple([e.expression(item) for item in items])
    return e.expression(node)


def as_list(e: Emitter, sugared: SugaredValue, at: Span) -> Value:
    """Emit a list of the items of any iterable. A list itself is not copied."""
    known = sugared.known_items(e)
    if known is not None:
        return list_of(e, known)
    if listed := sugared.as_list(e):
        return listed
    if sugared.is_first_class:
        value = sugared.as_value(e, at)
        if isinstance(value.type, types.ListType):
            return value
        if isinstance(value.type, types.TensorType):
            return e.op("aten::unbind", value, 0)
        if isinstance(value.type, types.DictType):
            return e.op("aten::keys", value)
        if isinstance(value.type, types.SetType | types.SequenceType):
            return e.op("py::list", value)
    return collect(e, "list", sugared.iterate(e, at), lambda item: [item])


def _fits(e: Emitter, value: Value, type: Type) -> bool:
    container_types.offer(e, value, type)
    forms = value, mixed_in_value(e, value)
    return any(find_conversion(operand_type(each), type, implicit=True) for each in forms)


class Collector:
    """A container that is made empty, and gets its type from the first item that is added."""

    def __init__(self, e: Emitter, kind: str, hint: Type | None, role: str = "") -> None:
        self.overruled = guesses.IgnoresHint((e.span, hint))
        hint = None if self.overruled in e.learnt else hint
        self.e, self.kind, self.hint = e, kind, hint
        self.key = guesses.CollectedType((e.span, hint, role))
        type = e.learnt.get(self.key) or hint or container_types.DEFAULTS[kind]
        self.value = e.node(f"prim::{kind.title()}Construct", [], [type]).output

    def add(self, items: Args) -> None:
        e, container = self.e, self.value
        values = [item.as_value(e, e.span) for item in items]
        own = container.type.parts
        if self.hint is None and not container.uses and self.key not in e.learnt:
            container.type = container.type.with_parts(tuple(types.erase(v.type) for v in values))
            check_keys(container.type, e.span)
        elif self.hint is None:
            wider = tuple(
                container_types.widest(t, types.erase(v.type)) or t for t, v in zip(own, values)
            )
            if wider != own:
                e.learnt.learn(self.key, container.type.with_parts(wider))
        elif not all(_fits(e, value, type) for value, type in zip(values, own)):
            # The hint was only what a variable had held before.
            e.learnt.learn(self.overruled, True)
        if container_types.is_guess(e, values[-1]) and self.hint is None:
            retype = functools.partial(e.learnt.revise, self.key)
            container_types.track(e, container, retype, is_firm=True)
        values = [e.convert(v, t, "this item") for v, t in zip(values, container.type.parts)]
        e.op(_ADDERS[self.kind], container, *values)


def collect(
    e: Emitter,
    kind: str,
    iteration: Iteration,
    transform: Callable[[SugaredValue], Args | None],
    hint: Type | None = None,
) -> Value:
    """Emit a loop that fills a container with what `transform` makes of each item."""
    collector = Collector(e, kind, hint)
    loops.for_each(e, iteration, lambda item: collector.add(transform(item) or ()))
    return collector.value


@dataclass(frozen=True)
class IndexList(StaticTuple):
    """A list with slices in it. It exists only at compile time, unless something changes it."""

    at: Span

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.list_of([each.as_value(e, at) for each in self.items], types.ANY)

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        self.make_real(e)

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        self.make_real(e)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        self.make_real(e)

    def make_real(self, e: Emitter) -> NoReturn:
        e.learnt.learn(guesses.IndexListIsMutated(self.at), True)


def index_list(e: Emitter, items: Args) -> SugaredValue | None:
    """`[slice(None), 0]`, or None for a list that is no index."""
    others = [each for each in items if each is not ELLIPSIS and not isinstance(each, SliceValue)]
    if len(others) == len(items) or not all(each.is_first_class for each in others):
        return None
    fixed = IndexList(items, e.span)
    is_mutated = guesses.IndexListIsMutated(e.span) in e.learnt
    return e.wrap(fixed.as_value(e, e.span)) if is_mutated else fixed
