"""Tuples: of known length, named, and `tuple[T, ...]`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.constructs import displays
from minijit.frontend.inference import narrowing
from minijit.frontend.sugar import containers, functions, objects
from minijit.frontend.sugar.base import Args, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue
from minijit.frontend.sugar.static import Callback, SliceValue, StaticDict, StaticTuple
from minijit.ir import Value
from minijit.schemas import NO_DEFAULT, Argument, Schema
from minijit.types import TupleType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_MOST_UNROLLED = 64


class SequenceValue(GraphValue):
    """A `tuple[T, ...]`. Most of what it does is done on a list of its items."""

    def listed(self, e: Emitter) -> SugaredValue:
        return e.wrap(displays.as_list(e, self, e.span))

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name in ("index", "count"):
            return self.listed(e).attr(e, name, at)
        return super().attr(e, name, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if isinstance(index, SliceValue):
            part = self.listed(e).item(e, index, at)
            return e.wrap(e.op("py::tuple", part.as_value(e, at)))
        position = e.convert(index.as_value(e, at), types.INT, "an index")
        return e.wrap(e.op("py::__getitem__", self.value, position))

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return containers.in_order(e, self.listed(e), at)

    def length(self, e: Emitter, at: Span) -> Value:
        return e.op("py::len", self.value)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        return self.listed(e).contains(e, item, at)


class TupleValue(SequenceValue):
    @property
    def type(self) -> TupleType:
        assert isinstance(self.value.type, TupleType)
        return self.value.type

    @property
    def _is_uniform(self) -> bool:
        return len(set(map(types.erase, self.type.elements))) == 1

    def known_items(self, e: Emitter) -> Args:
        return [e.wrap(e.narrow(each)) for each in e.tuple_items(self.value)]

    def _at(self, e: Emitter, position: int) -> SugaredValue:
        if self.value.made_by("prim::TupleConstruct") and not self.type.fields:
            return e.wrap(e.narrow(e.tuple_items(self.value)[position]))
        type = self.type.elements[position]
        item = e.node("prim::TupleIndex", [self.value, e.constant(position)], [type]).output
        return e.wrap(narrowing.read_attribute(e, self.value, str(position), item))

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if method := objects.special_method(e, self, "__getitem__"):
            return method.call(e, [index], {}, at)
        bounds = index.bounds if isinstance(index, SliceValue) else [index.as_value(e, at)]
        if self._is_uniform and not all(each.is_constant for each in bounds):
            if isinstance(index, SliceValue):
                return super().item(e, index, at)
            inputs = [self.value, e.convert(bounds[0], types.INT, "an index")]
            element = types.erase(self.type.elements[0])
            return e.wrap(e.node("prim::TupleIndex", inputs, [element]).output)
        if isinstance(index, SliceValue):
            items = e.tuple_items(self.value)[index.constant(e, at)]
            return e.wrap(e.tuple_of(items))
        return self._at(e, e.position(index, len(self.type.elements), at))

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        fields = self.type.fields or ()

        def named() -> dict[str, SugaredValue]:
            return dict(zip(fields, self.known_items(e)))

        def replace(**changes: SugaredValue) -> SugaredValue:
            return NamedTupleClass(self.type).call(e, (), named() | changes, at)

        if name in fields:
            return self._at(e, fields.index(name))
        if fields and name == "_fields":
            return e.literal(fields)
        if fields and name in ("_replace", "_asdict"):
            return Callback(name, replace if name == "_replace" else lambda: StaticDict(named()))
        if name in ("index", "count"):
            return super().attr(e, name, at)
        if member := object_resolver.class_member(e, self.type.declared_class, name, self, at):
            return member
        raise self.no_attribute(name, at, fields)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        if self._is_uniform and len(self.type.elements) > _MOST_UNROLLED:
            return super().iterate(e, at)
        return SugaredValue.iterate(self, e, at)

    def length(self, e: Emitter, at: Span) -> Value:
        if method := objects.special_method(e, self, "__len__"):
            return method.call(e, (), {}, at).as_value(e, at)
        return e.constant(len(self.type.elements))

    def truth(self, e: Emitter, at: Span) -> Value:
        if method := objects.special_method(e, self, "__bool__"):
            return method.call(e, (), {}, at).truth(e, at)
        return e.wrap(self.length(e, at)).truth(e, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        if method := objects.special_method(e, self, "__contains__"):
            return method.call(e, [item], {}, at).truth(e, at)
        return StaticTuple(self.known_items(e)).contains(e, item, at)


@dataclass(frozen=True)
class NamedTupleClass(SugaredValue):
    type: TupleType
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def describe(self) -> str:
        return f"the class `{self.type.python}`"

    def as_type(self, at: Span) -> Type:
        return self.type

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name in ("_fields", "__name__"):
            return e.literal(self.type.fields if name == "_fields" else self.type.python)
        member = object_resolver.class_member(e, self.type.declared_class, name, None, at)
        return member or super().attr(e, name, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        cls = self.type.declared_class
        has_new = cls is not None and "_fields" not in vars(cls) and "__new__" in vars(cls)
        # PyTorch's own, such as `PackedSequence`, are written for TorchScript, which skips it.
        if has_new and not cls.__module__.startswith("torch."):
            raise self.refuse("has its own `__new__`, which a script cannot run", at)
        parameters = tuple(
            Argument(name, type, self.defaults.get(name, NO_DEFAULT))
            for name, type in zip(self.type.fields or (), self.type.elements)
        )
        try:
            schemas = [Schema(self.type.python, parameters, ())]
            _, items = functions.match_arguments(e, schemas, args, kwargs)
        except CompileError as error:
            if all(isinstance(each, types.TensorType) for each in self.type.elements):
                error.help = error.help or "a field without an annotation is a Tensor"
            raise
        return e.wrap(e.node("prim::TupleConstruct", items, [self.type]).output)
