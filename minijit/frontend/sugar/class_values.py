"""Script classes and enums, as what their names stand for."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend import object_resolver
from minijit.frontend.emit import flow
from minijit.frontend.sugar import callables, objects
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Value
from minijit.types import ClassType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class ClassValue(SugaredValue):
    """A script class. Calling it makes an instance, and in an annotation it is a type."""

    type: ClassType

    def describe(self) -> str:
        return f"the class `{self.type.python}`"

    def as_type(self, at: Span) -> Type:
        return self.type

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        members = objects.members_of(self.type)
        if name == "__name__":
            return e.literal(self.type.python)
        if name == "__new__":
            return callables.Builtin(name, lambda e, _: e.wrap(self._create(e)))
        if name in self.type.constants:
            return Constant(self.type.constants[name]).load(e, at)
        if found := members and members.member(e, name, at):
            return found
        if source := members and members.source(name):
            return callables.InPlace(source)
        objects.refuse_if_python_has(self, self.type, name, at)
        raise self.no_attribute(name, at)

    def _create(self, e: Emitter) -> Value:
        if self.type.is_interface:
            raise self.refuse("is an interface, so has no instances of its own", e.span)
        instance = e.node("prim::CreateObject", (), [self.type]).output
        if members := objects.members_of(self.type):
            members.after_creating(e, instance)
        return instance

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.type.is_module:
            raise self.refuse("is a module, so cannot be made in a script", at)
        instance = self._create(e)
        if objects.has_method(self.type, "__init__"):
            objects.call_method(e, instance, "__init__", args, kwargs, at)
        elif args or kwargs:
            raise self.refuse("takes no arguments", at)
        return e.wrap(instance)


@dataclass(frozen=True)
class EnumClass(SugaredValue):
    type: types.EnumType

    def describe(self) -> str:
        return f"the enum `{self.type.python}`"

    def as_type(self, at: Span) -> Type:
        return self.type

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        members = self.type.python_class.__members__
        if name == "__name__":
            return e.literal(self.type.python)
        if name not in members:
            member = object_resolver.class_member(e, self.type.python_class, name, None, at)
            if member is None:
                raise self.no_attribute(name, at, [*members])
            return member
        return Constant(members[name], self.type).load(e, at)

    def known_items(self, e: Emitter) -> Args:
        return [self.attr(e, each.name, e.span) for each in self.type.python_class]

    def _find(self, e: Emitter, by: str, key: SugaredValue, at: Span) -> SugaredValue:
        members = self.type.python_class.__members__
        kind = types.STR if by == "name" else self.type.value_type
        known = [name if by == "name" else each.value for name, each in members.items()]
        keys = e.constant(known, types.ListType(kind))
        wanted = e.convert(key.as_value(e, at), kind, f"the {by} of a member")
        listed = e.list_of([self.attr(e, name, at).as_value(e, at) for name in members], self.type)
        is_there = e.wrap(keys).contains(e, e.wrap(wanted), at)
        missing = "builtins.KeyError" if by == "name" else "builtins.ValueError"

        def fail() -> None:
            shown = e.op("py::repr", wanted)
            text = "{}" if by == "name" else f"{{}} is not a valid {self.type.python}"
            e.fail(e.op("aten::format", text, shown), missing)

        flow.branch(e, is_there, lambda: None, fail)
        return e.wrap(e.op("aten::__getitem__", listed, e.op("aten::index", keys, wanted)))

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return self._find(e, "name", index, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if len(args) != 1 or kwargs:
            raise self.refuse("takes the value of one member", at)
        if self.type.python_class._missing_.__func__ is not enum.Enum._missing_.__func__:  # type: ignore[attr-defined]
            raise self.refuse("has a `_missing_`, which a script cannot run", at)
        return self._find(e, "value", args[0], at)
