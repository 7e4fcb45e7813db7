"""What a container of modules or parameters does in a script. A loop over one is unrolled."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables
from minijit.frontend.sugar.base import Args, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.static import SliceValue, StaticDict, StaticTuple
from minijit.ir import Value
from minijit.sources.python import live_objects
from minijit.sources.pytorch import torch_objects
from minijit.sources.pytorch.values import ModuleValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.pytorch.classes import ModuleClass

_INDEXING = ("__len__", "_get_abs_string_index", "_get_item_by_idx", "_key_to_attr")


def wrap(value: Value, made: ModuleClass) -> ModuleValue:
    """The sugared value of a module, which for a container can also be indexed and iterated."""
    if made.is_a("ParametrizationList"):
        return _Parametrization(value, made)
    if made.is_a("ModuleDict", "ParameterDict"):
        return _ByName(value, made)
    return (ModuleValue if made.outline.items is None else _ByPosition)(value, made)


class _ModuleContainer(ModuleValue):
    @property
    def names(self) -> Sequence[str]:
        return self.made.outline.items or ()

    def held(self, e: Emitter, names: Sequence[str]) -> Args:
        return [ModuleValue.attr(self, e, name, e.span) for name in names]

    def one_of(self, e: Emitter, position: Value) -> SugaredValue:
        """The item at a position that is known only while running."""
        if not self.names:
            e.fail("the container is empty", "builtins.IndexError")
        return e.pick(position, self.held(e, self.names))

    def require_plain_iteration(self, at: Span) -> None:
        # `reversed` goes by the length and the items, and so does a `ParameterList`.
        self.require_pytorchs(at, "__iter__", "__reversed__", "__getitem__", *_INDEXING)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return SugaredValue.iterate(self, e, at)

    def length(self, e: Emitter, at: Span) -> Value:
        if "__len__" in self.made.outline.overridden:
            return super().length(e, at)
        return e.constant(len(self.names))

    def truth(self, e: Emitter, at: Span) -> Value:
        if self.made.outline.overridden & {"__len__", "__bool__"}:
            return super().truth(e, at)
        return e.constant(bool(self.names))


class _ByPosition(_ModuleContainer):
    """A `Sequential`, `ModuleList` or `ParameterList`."""

    def known_items(self, e: Emitter) -> Args:
        self.require_plain_iteration(e.span)
        return self.held(e, self.names)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if "__getitem__" in self.made.outline.overridden:
            return super().item(e, index, at)
        self.require_pytorchs(at, *_INDEXING)
        if isinstance(index, SliceValue):
            return self._slice(e, index, at)
        if any(self.type.attributes.get(name) is types.NONE for name in self.names):
            index = e.wrap(e.unrolled(index, at))  # so that `is None` rules a branch out
        position = e.convert(index.as_value(e, at), types.INT, "an index")
        count = len(self.names)
        if position.is_constant:
            return self.held(e, [self.names[e.position(index, count, at)]])[0]
        for test, bound in (("aten::ge", -count), ("aten::lt", count)):
            is_inside = e.op(test, position, bound)
            e.require(is_inside, "index is out of range", "builtins.IndexError")
        return self.one_of(e, e.op("aten::remainder", position, count))

    def _slice(self, e: Emitter, index: SliceValue, at: Span) -> SugaredValue:
        """A slice. PyTorch makes it a new container of the same class, with none of the hooks."""
        cls = self.made.outline.python_class
        for home in itertools.takewhile(lambda c: not torch_objects.is_pytorchs(c), cls.__mro__):
            if not vars(home).keys().isdisjoint(("__init__", "forward", "__call__", "__iter__")):
                help = "slice `list(...)` of it, and loop over that"
                raise self.refuse("cannot be sliced: that makes another of its class", at, help)
        part = self.held(e, self.names[index.constant(e, at)])
        return (_Chain if self.made.is_a("Sequential") else _Sliced)(part, cls)


class _ByName(_ModuleContainer):
    """A `ModuleDict` or `ParameterDict`."""

    def known_items(self, e: Emitter) -> Args:
        self.require_plain_iteration(e.span)
        return [e.literal(name) for name in self.names]

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        def view(e: Emitter) -> SugaredValue:
            self.require_plain_iteration(e.span)
            return e.view_of(StaticDict(dict(zip(self.names, self.held(e, self.names)))), name)

        if name in ("keys", "values", "items") and name not in self.made.outline.overridden:
            return callables.Builtin(name, view)
        return super().attr(build, name, at)

    def _keys(self, e: Emitter) -> Value:
        return e.constant(list(self.names), types.ListType(types.STR))

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        if "__contains__" in self.made.outline.overridden:
            return super().contains(e, item, at)
        key = e.convert(item.as_value(e, at), types.STR, "a key")
        if key.is_constant:
            return e.constant(key.constant in self.names)
        return e.op("aten::__contains__", self._keys(e), key)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if "__getitem__" in self.made.outline.overridden:
            return super().item(e, index, at)
        self.require_pytorchs(at, "__contains__", "_key_to_attr")
        key = e.convert(index.as_value(e, at), types.STR, "a key")
        if key.is_constant:
            if key.constant not in self.names:
                raise self.refuse(f"has no key {key.constant!r}", at)
            return self.held(e, [key.constant])[0]
        e.require(self.contains(e, index, at), key, "builtins.KeyError")
        return self.one_of(e, e.op("aten::index", self._keys(e), key))


class _Parametrization(_ByPosition):
    """What `weight_norm` and its kin compute a weight with. Its own `forward` refuses scripts."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        originals = self.held(e, [*self.type.parameters, *self.type.buffers])
        return _Chain(self.known_items(e), object).call(e, originals, {}, at)


@dataclass(frozen=True)
class _Sliced(StaticTuple):
    """A slice of a container, which in Python is of the container's class."""

    python_class: type

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if isinstance(index, SliceValue):
            return type(self)(self.items[index.constant(e, at)], self.python_class)
        return super().item(e, index, at)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        return live_objects.is_subclass(e, self.python_class, classes)


class _Chain(_Sliced):
    """A slice of a `Sequential`."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        for layer in self.items:
            args = [layer.call(e, args, {}, at)]
        if len(args) != 1 or kwargs:
            raise self.refuse("takes one input", at)
        return args[0]
