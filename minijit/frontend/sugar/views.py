"""The `keys()`, `values()` and `items()` of a dict, and going through a dict or a set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import basics
from minijit.frontend.constructs import displays, strings
from minijit.frontend.eager import mutation
from minijit.frontend.emit import arithmetic, conditions
from minijit.frontend.inference import container_types, guesses, widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import containers
from minijit.frontend.sugar.base import Args, Indexed, Iteration, SugaredValue, has_protocol
from minijit.frontend.sugar.static import Callback, Group, Table
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_HELP = "make a `list` or a `set` of it"
_OF_SETS = ("&", "|", "-", "^", "==", "!=", "<", "<=", ">", ">=")
_ONLY_ADDING = {"aten::_set_item", "aten::setdefault", "aten::update", "py::add", "py::update"}


@dataclass(frozen=True)
class View(SugaredValue):
    """A view that reads its dict at each use. Where a graph has to hold it, it is a list."""

    source: SugaredValue  # a dict or a Table. A set is gone through as its keys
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
        is_of_table = isinstance(self.source, Table)
        return self if is_of_table else e.wrap(self.as_value(e, e.span))

    def as_value(self, e: Emitter, at: Span) -> Value:
        if isinstance(self.source, Table):
            return Group(self.known_items(e) or ()).as_value(e, at)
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
        if isinstance(self.source, Table):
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
        if isinstance(self.source, Table):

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
        return containers.in_order(e, e.wrap(items), at)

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
        return e.wrap(self.as_list(e)) if known is None else Group(known)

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
        is_set = isinstance(other, containers.SetValue)
        is_like_a_set = is_set or (isinstance(other, View) and other.kind != "values")
        if symbol not in "&|-^" and not is_like_a_set:
            raise self.refuse("can be compared only with a set or another view", at, _HELP)
        if symbol in ("==", "!=") and isinstance(other, View) and self.kind == other.kind == "keys":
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


def _have_the_same_keys(e: Emitter, first: View, second: View) -> Value:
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
