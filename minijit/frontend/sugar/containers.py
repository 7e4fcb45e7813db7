"""Lists, strings, dicts and sets, and the `keys()`, `values()` and `items()` of a dict."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import basics, ordering
from minijit.frontend.constructs import assignment, displays, strings
from minijit.frontend.eager import mutation
from minijit.frontend.emit import arithmetic, conditions, loops
from minijit.frontend.inference import container_types, guesses, widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import Args, Indexed, Iteration, SugaredValue, has_protocol
from minijit.frontend.sugar.first_class import GraphValue, OperatorMethod
from minijit.frontend.sugar.static import Callback, SliceValue, StaticDict, StaticTuple
from minijit.ir import Value
from minijit.operators.library.python.strings import ANY_WHITESPACE

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_HELP = "make a `list` or a `set` of it"
_OF_SETS = ("&", "|", "-", "^", "==", "!=", "<", "<=", ">", ">=")
_WITHOUT_A_SET = ("remove", "discard", "pop", "clear", "copy")  # the methods that take no other
_ONLY_ADDING = {"aten::_set_item", "aten::setdefault", "aten::update", "py::add", "py::update"}
_SEARCHES = ("find", "rfind", "index", "rindex", "count", "startswith", "endswith")


def _public(python_type: type) -> list[str]:
    return [name for name in dir(python_type) if not name.startswith("_")]


def _slice_bounds(e: Emitter, index: SliceValue) -> list[Value]:
    start, stop, step = index.bounds
    return [start, stop, e.constant(1) if step.type is types.NONE else step]


def in_order(e: Emitter, items: SugaredValue, at: Span) -> Indexed:
    """How to go through a string, or a list whose length stays as it is."""
    return Indexed(lambda: items.length(e, at), lambda index: items.item(e, e.wrap(index), at))


class _Container(GraphValue):
    def run(self, e: Emitter, name: str, *args: Value) -> Value:
        result = OperatorMethod(self, name).call(e, [*map(e.wrap, args)], {}, e.span)
        return result.as_value(e, e.span)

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
            wanted = self.value.type.with_parts(listed.type.parts)
            container_types.offer(e, self.value, wanted, is_write=True)
        return displays.with_items_as(e, listed, self.value.type.parts[0])

    def take_each(self, e: Emitter, items: SugaredValue, adder: str) -> SugaredValue:
        """Add an iterator's items as they come, since it may look at this container meanwhile."""

        def add(item: SugaredValue) -> None:
            args = assignment.unpack(e, item, 2) if adder == "_set_item" else [item]
            self.adding(e, adder, args, slice(None))

        loops.for_each(e, items.iterate(e, e.span), add)
        return e.literal(None)

    def alike(self, e: Emitter, result: Value) -> SugaredValue:
        """Wrap a copy or a slice, which has whatever type this turns out to have."""
        container_types.follow(e, self.value, result)
        return e.wrap(result)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name == "copy" and name in self.method_names():
            return Callback(name, lambda: self.alike(e, self.run(e, name)))
        return super().attr(e, name, at)


class _Sequence(_Container):
    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if not isinstance(index, SliceValue):
            container_types.before_reading(e, self.value)
            position = e.convert(index.as_value(e, at), types.INT, "an index")
            return self.read(e, e.op("aten::__getitem__", self.value, position))
        return self.alike(e, e.op("aten::slice", self.value, *_slice_bounds(e, index)))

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
        if isinstance(index, SliceValue):
            self.run(e, "set_slice", self.holding(e, value), *_slice_bounds(e, index))
        else:
            self.adding(e, "_set_item", [index, value], slice(1, None))

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        if isinstance(index, SliceValue):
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
        return DictView(self, "keys").iterate(e, at)


class DictValue(_Unordered):
    def method_names(self) -> list[str]:
        return [name for name in _public(dict) if name != "fromkeys"]

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def update(other: SugaredValue | None = None, /, **entries: SugaredValue) -> SugaredValue:
            if other and other.is_iterator and not entries:
                return self.take_each(e, other, "_set_item")
            hint = None if container_types.is_guess(e, self.value) else self.value.type
            added = assignment.dict_from(e, other, entries, hint)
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
                return Callback(name, lambda: DictView(self, name))
            case "get" | "pop" | "setdefault":
                return Callback(name, with_default)
        return super().attr(e, name, at)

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
        if name in self.method_names() and name not in _WITHOUT_A_SET:
            return Callback(name, with_other)
        return super().attr(e, name, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        raise CompileError("a set has no order, so cannot be indexed", at, help="use `sorted`")


@dataclass(frozen=True)
class DictView(SugaredValue):
    """A view that reads its dict at each use. Where a graph has to hold it, it is a list."""

    source: SugaredValue  # a dict or a StaticDict. A set is gone through as its keys
    kind: str

    @property
    def holds_values(self) -> bool:  # type: ignore[override]
        return self.source.holds_values

    def describe(self) -> str:
        return f"the `{self.kind}()` of a dict"

    def as_list(self, e: Emitter) -> Value:
        """A list of the items that the view has now."""
        if self.kind == "keys":
            return displays.as_list(e, self.source, e.span)
        return e.op(f"aten::{self.kind}", self.source.as_value(e, e.span))

    def stored(self, e: Emitter) -> SugaredValue:
        is_of_table = isinstance(self.source, StaticDict)
        return self if is_of_table else e.wrap(self.as_value(e, e.span))

    def as_value(self, e: Emitter, at: Span) -> Value:
        if isinstance(self.source, StaticDict):
            return StaticTuple(self.known_items(e) or ()).as_value(e, at)
        items, whole = self.as_list(e), self.source.as_value(e, at)

        def check_unchanged() -> None:
            is_kept = not mutation.is_only_read(items)
            if widening.is_compared(items):
                raise self.refuse("is kept as a list here, which compares otherwise", at, _HELP)
            later = mutation.after(items.node) if is_kept else mutation.while_in_use(items)
            if mutation.changers(later, whole):
                message = f"{self.describe()} cannot be kept while that dict may change"
                raise CompileError(message, at, help=_HELP)

        e.defer(check_unchanged)
        return items

    def as_text(self, e: Emitter, at: Span) -> Value:
        items = strings.printable(e, self._now(e), at)
        if isinstance(self.source, StaticDict):
            items = displays.as_list(e, e.wrap(items), at)
        return e.op("aten::format", f"dict_{self.kind}({{}})", items)

    def _entry(self, e: Emitter, key: SugaredValue, at: Span) -> SugaredValue:
        if self.kind == "keys":
            return key
        value = self.source.item(e, key, at)
        return value if self.kind == "values" else displays.tuple_of(e, [key, value])

    def known_items(self, e: Emitter) -> Args | None:
        keys = self.source.known_items(e)
        return None if keys is None else [self._entry(e, key, e.span) for key in keys]

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        if isinstance(self.source, StaticDict):

            def entry(key: Any) -> SugaredValue:
                return self._entry(e, e.literal(key), at)

            return self.source.iterate_keys(e, entry, at)
        whole = self.source.as_value(e, at)
        key = guesses.LoopChangesDict((at, whole.type))
        if kinds := e.learnt.get(key):
            return self._watching(e, whole, not kinds <= _ONLY_ADDING, at)
        items = self.as_list(e)

        def check_unchanged() -> None:
            if kinds := mutation.changers(mutation.while_in_use(items), whole):
                e.learnt.learn(key, kinds)

        e.defer(check_unchanged)
        return in_order(e, e.wrap(items), at)

    def _watching(self, e: Emitter, whole: Value, may_remove: bool, at: Span) -> Indexed:
        """Goes through a dict or a set that may change meanwhile, with Python's checks."""
        keys = e.wrap(displays.as_list(e, self.source, at))
        count, is_set = keys.length(e, at), isinstance(whole.type, types.SetType)
        name = "Set" if is_set else "dictionary"

        def require(holds: Value, what: str) -> None:
            e.require(holds, f"{name} {what} during iteration", "builtins.RuntimeError")

        def check_size() -> None:
            require(e.op("aten::eq", self.source.length(e, at), count), "changed size")

        def item(position: Value) -> SugaredValue:
            check_size()
            key = keys.item(e, e.wrap(position), at)
            if may_remove:
                require(self.source.contains(e, key, at), "keys changed")
            return self._entry(e, key, at)

        def at_end() -> None:
            check_size()
            if may_remove and not isinstance(whole.type.parts[0], types.TensorType):
                now = e.wrap(displays.as_list(e, self.source, at))
                require(arithmetic.binary(e, "==", now, keys, at).truth(e, at), "keys changed")

        return Indexed(lambda: count, item, at_end=at_end)

    def length(self, e: Emitter, at: Span) -> Value:
        return self.source.length(e, at)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool | None:
        return has_protocol(type(getattr({}, self.kind)()), classes)

    def truth(self, e: Emitter, at: Span) -> Value:
        return self.source.truth(e, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        if self.kind == "keys":
            return self.source.contains(e, item, at)
        return self._now(e).contains(e, item, at)

    def _now(self, e: Emitter) -> SugaredValue:
        known = self.known_items(e)
        return e.wrap(self.as_list(e)) if known is None else StaticTuple(known)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        """Index the view. Python cannot, but TorchScript's views are lists."""
        return self._now(e).item(e, index, at)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name == "isdisjoint" and self.kind != "values":
            members = basics.set_(e, self)
            return Callback(name, lambda o: members.attr(e, name, at).call(e, [o], {}, at))
        raise self.refuse(f"has no `{name}` in a script", at, _HELP)

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        at = e.span
        if symbol not in _OF_SETS:
            return None
        if self.kind == "values":
            raise self.refuse(f"cannot be an operand of `{symbol}`", at, _HELP)
        is_set = isinstance(other, SetValue)
        is_like_a_set = is_set or (isinstance(other, DictView) and other.kind != "values")
        if symbol not in "&|-^" and not is_like_a_set:
            raise self.refuse("can be compared only with a set or another view", at, _HELP)
        is_equality = symbol in ("==", "!=")
        if is_equality and isinstance(other, DictView) and self.kind == other.kind == "keys":
            same = _have_the_same_keys(e, self, other)
            return e.wrap(same if symbol == "==" else conditions.negate(e, same))
        own = basics.set_(e, self)
        members = own.as_value(e, at).type
        if other.is_first_class:
            wanted = members if is_set else types.ListType(members.parts[0])
            container_types.offer(e, other.as_value(e, at), wanted)
        theirs = other if is_set else basics.set_(e, other)
        left, right = (own, theirs) if is_left else (theirs, own)
        return arithmetic.binary(e, symbol, left, right, at)


def _have_the_same_keys(e: Emitter, first: DictView, second: DictView) -> Value:
    """Compare two dicts' keys without making a set, which no archive can hold."""
    at = e.span

    def is_shared(key: SugaredValue) -> Args:
        return [e.wrap(second.contains(e, key, at))]

    def are_all_shared() -> Value:
        bools = types.ListType(types.BOOL)
        return e.op(
            "aten::all", displays.collect(e, "list", first.iterate(e, at), is_shared, bools)
        )

    sizes = [e.wrap(each.length(e, at)) for each in (first, second)]
    are_as_many = arithmetic.binary(e, "==", sizes[0], sizes[1], at).truth(e, at)
    return conditions.both(e, "and", are_as_many, are_all_shared)
