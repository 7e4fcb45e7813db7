"""Lists, strings, dicts and sets."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import basics, ordering
from minijit.frontend.constructs import assignment, displays, strings
from minijit.frontend.emit import loops
from minijit.frontend.inference import container_types
from minijit.frontend.sugar import objects, views
from minijit.frontend.sugar.base import Args, Indexed, Iteration, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue, OperatorMethod
from minijit.frontend.sugar.static import Callback, Slice
from minijit.ir import Value
from minijit.operators.library.python.strings import ANY_WHITESPACE
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_SEARCHES = ("find", "rfind", "index", "rindex", "count", "startswith", "endswith")


def _public(python_type: type) -> list[str]:
    return [name for name in dir(python_type) if not name.startswith("_")]


def _slice_bounds(e: Emitter, index: Slice) -> list[Value]:
    start, stop, step = index.bounds
    return [start, stop, e.constant(1) if step.type is types.NONE else step]


def in_order(e: Emitter, items: SugaredValue, at: Span) -> Indexed:
    """How to go through a string, or a list whose length stays as it is."""
    return Indexed(lambda: items.length(e, at), lambda index: items.item(e, e.wrap(index), at))


class _Container(GraphValue):
    def run(self, e: Emitter, name: str, *args: Value) -> Value:
        return (
            OperatorMethod(self, name).call(e, [*map(e.wrap, args)], {}, e.span).as_value(e, e.span)
        )

    def length(self, e: Emitter, at: Span) -> Value:
        if self.value.is_constant:
            return e.constant(len(self.value.constant))
        return self.run(e, "len")

    def read(self, e: Emitter, item: Value) -> SugaredValue:
        container_types.follow_item(e, self.value, item)
        if self.value in e.notes.global_copies:
            e.notes.global_copies.add(item)
        return e.wrap(item)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        value, type = item.as_value(e, at), self.value.type
        objects.compile_methods(value.type, ("__eq__", "__hash__"), at)
        is_exact = types.is_subtype(value.type, type.parts[0])
        holds_tensors = any(isinstance(each, types.TensorType) for each in value.type.walk())
        if is_exact and (isinstance(type, types.DictType) or not holds_tensors):
            return self.run(e, "__contains__", value)
        return e.op("py::contains", self.value, value)

    def adding(self, e: Emitter, name: str, args: Args, parts: slice) -> SugaredValue:
        """Call a method that stores the `parts` of its arguments, and offer their types first."""
        values = [each.as_value(e, e.span) for each in args]
        container_types.offer_parts(e, self.value, *values[parts])
        result = self.run(e, name, *values)
        return e.literal(None) if name == "append" else self.read(e, result)

    def holding(self, e: Emitter, items: SugaredValue) -> Value:
        """Convert an iterable to a list whose items this container can take."""
        listed = displays.as_list(e, items, e.span)
        if not container_types.is_guess(e, listed):
            container_types.offer(
                e, self.value, self.value.type.with_parts(listed.type.parts), True
            )
        return displays.with_items_as(e, listed, self.value.type.parts[0])

    def take_each(self, e: Emitter, items: SugaredValue, adder: str) -> SugaredValue:
        """Add an iterator's items as they come, since it may look at this container meanwhile."""

        def add(item: SugaredValue) -> None:
            args = assignment.unpack(e, item, 2) if adder == "_set_item" else [item]
            self.adding(e, adder, args, slice(None))

        loops.for_each(e, items.iterate(e, e.span), add)
        return e.literal(None)

    def copy(self, e: Emitter) -> SugaredValue:
        result = self.run(e, "copy")
        container_types.follow(e, self.value, result)
        return e.wrap(result)


class _Sequence(_Container):
    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if not isinstance(index, Slice):
            container_types.before_reading(e, self.value)
            position = e.convert(index.as_value(e, at), types.INT, "an index")
            return self.read(e, e.op("aten::__getitem__", self.value, position))
        result = e.op("aten::slice", self.value, *_slice_bounds(e, index))
        container_types.follow(e, self.value, result)
        return e.wrap(result)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        may_grow = isinstance(self.value.type, types.ListType) and not self.value.is_constant
        return in_order(e, self, at)._replace(may_grow=may_grow)


class ListValue(_Sequence):
    def method_names(self) -> list[str]:
        return _public(list)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def extend(items: SugaredValue, /) -> SugaredValue:
            if items.is_iterator:
                return self.take_each(e, items, "append")
            return e.wrap(self.run(e, "extend", self.holding(e, items)))

        match name:
            case "append" | "insert":
                return Callback(name, lambda *args: self.adding(e, name, args, slice(-1, None)))
            case "extend":
                return Callback(name, extend)
            case "copy":
                return Callback(name, lambda: self.copy(e))
            case "sort":
                return Callback(name, functools.partial(ordering.sort_in_place, e, self.value))
            case "pop":
                container_types.before_reading(e, self.value)
            case "index" | "count" | "remove":
                objects.compile_methods(self.value.type, ("__eq__",), at)
            case "numel" if self.value.type.parts == (types.INT,):  # of a `torch.Size`
                return Callback(name, lambda: e.wrap(e.op("py::prod", self.value)))
        return super().attr(e, name, at)

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        if isinstance(index, Slice):
            self.run(e, "set_slice", self.holding(e, value), *_slice_bounds(e, index))
        else:
            self.adding(e, "_set_item", [index, value], slice(1, None))

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        if isinstance(index, Slice):
            self.run(e, "delete_slice", *_slice_bounds(e, index))
        else:
            self.run(e, "Delete", index.as_value(e, at))


class StringValue(_Sequence):
    def method_names(self) -> list[str]:
        return sorted({*_public(str)} - {"encode", "format_map", "maketrans", "translate"})

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def format(*args: SugaredValue, **kwargs: SugaredValue) -> SugaredValue:
            return e.wrap(strings.format_method(e, self.value, args, kwargs, at))

        def join(items: SugaredValue, /) -> SugaredValue:
            listed = displays.as_list(e, items, at)
            container_types.offer(e, listed, types.ListType(types.STR))
            return e.wrap(self.run(e, "join", listed))

        def search(*args: SugaredValue) -> SugaredValue:
            # To PyTorch's operator an end of -1 means no end.
            names = [f"py::{name}"] if len(args) == 3 else [f"aten::{name}", f"py::{name}"]
            return e.call_operator(names, [self, *args], {}, is_method=True)

        def strip(chars: SugaredValue | None = None, /) -> SugaredValue:
            given = [chars] if chars and basics.unless_none(e, chars) else []
            if given and str(given[0].as_value(e, at).constant) == ANY_WHITESPACE:
                given = [e.literal(ANY_WHITESPACE[::-1])]  # these, and no others
            return OperatorMethod(self, name).call(e, given, {}, at)

        own: dict[str, Any] = {"format": format, "join": join, **dict.fromkeys(_SEARCHES, search)}
        own |= dict.fromkeys(("strip", "lstrip", "rstrip"), strip)
        return Callback(name, own[name]) if name in own else super().attr(e, name, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        part = e.convert(item.as_value(e, at), types.STR, "what is looked for in a string")
        if part.is_constant and self.value.is_constant:
            return e.constant(part.constant in self.value.constant)
        return e.op("aten::ne", e.op("aten::find", self.value, part), -1)

    def truth(self, e: Emitter, at: Span) -> Value:
        if self.value.is_constant:
            return e.constant(bool(self.value.constant))
        return super().truth(e, at)


class _Unordered(_Container):
    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return views.View(self, "keys").iterate(e, at)


class DictValue(_Unordered):
    def method_names(self) -> list[str]:
        return [name for name in _public(dict) if name != "fromkeys"]

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def update(other: SugaredValue | None = None, /, **entries: SugaredValue) -> SugaredValue:
            if other and other.is_iterator and not entries:
                return self.take_each(e, other, "_set_item")
            added = assignment.dict_from(e, other, entries, self._known_type(e))
            container_types.offer(e, self.value, added.type)
            return e.wrap(self.run(e, "update", added))

        def with_default(*args: SugaredValue) -> SugaredValue:
            values = [each.as_value(e, at) for each in args]
            if len(values) == 2 and values[1].type is not types.NONE:
                return self.adding(e, name, args, slice(None))
            return self.read(e, self.run(e, name, *values[: 1 if name == "get" else 2]))

        match name:
            case "update":
                return Callback(name, update)
            case "keys" | "values" | "items":
                return Callback(name, lambda: views.View(self, name))
            case "get" | "pop" | "setdefault":
                return Callback(name, with_default)
            case "copy":
                return Callback(name, lambda: self.copy(e))
        return super().attr(e, name, at)

    def _known_type(self, e: Emitter) -> Type | None:
        return None if container_types.is_guess(e, self.value) else self.value.type

    def _key(self, e: Emitter, index: SugaredValue, at: Span) -> Value:
        return e.convert(index.as_value(e, at), self.value.type.parts[0], "the key")

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        container_types.before_reading(e, self.value)
        return self.read(e, self.run(e, "__getitem__", self._key(e, index, at)))

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        key, item = index.as_value(e, at), value.as_value(e, at)
        container_types.offer_parts(e, self.value, key, item)
        item = e.convert(item, self.value.type.parts[1], "the value")
        self.run(e, "_set_item", self._key(e, e.wrap(key), at), item)

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        self.run(e, "Delete", self._key(e, index, at))


class SetValue(_Unordered):
    def method_names(self) -> list[str]:
        return _public(set)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def with_other(other: SugaredValue, /) -> SugaredValue:
            if name == "update" and other.is_iterator:
                return self.take_each(e, other, "add")
            return e.wrap(self.run(e, name, self.holding(e, other)))

        if name == "add":
            return Callback(name, lambda item: self.adding(e, name, [item], slice(None)))
        if name == "copy":
            return Callback(name, lambda: self.copy(e))
        if name in self.method_names() and name not in ("remove", "discard", "pop", "clear"):
            return Callback(name, with_other)
        return super().attr(e, name, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        raise CompileError("a set has no order, so cannot be indexed", at, help="use `sorted`")
