"""Instances of script classes and modules."""

from __future__ import annotations

import enum
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.builtin_types import class_attribute, is_users_function
from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.classes.members import REFLECTIONS, Members
from minijit.frontend.constructs import exceptions
from minijit.frontend.inference import narrowing
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import Args, Indexed, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import Constant, GraphValue
from minijit.frontend.sugar.static import Callback
from minijit.ir import Value
from minijit.types import ClassType, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def members_of(type: Type) -> Members | None:
    return type.define if isinstance(type, ClassType) and isinstance(type.define, Members) else None


def has_method(type: Type, name: str) -> bool:
    return isinstance(type, ClassType) and type.method(name) is not None


def special_method(e: Emitter, owner: SugaredValue, name: str) -> SugaredValue | None:
    """`__add__` or its like, if the class of an object, a named tuple or an enum defines it."""
    if not isinstance(owner, GraphValue):
        return None
    if own := owner.special_method(e, name):
        return own
    type = owner.value.type
    if isinstance(type, types.TupleType | types.EnumType):
        cls = type.declared_class if isinstance(type, types.TupleType) else type.python_class
        return _of_python_class(e, owner, cls, name) if cls else None
    if not _has_special(e, owner.value, name):
        return None
    return (_BinaryMethod if name in REFLECTIONS else Method)(owner.value, (name,))


def _of_python_class(e: Emitter, owner: SugaredValue, cls: type, name: str) -> SugaredValue | None:
    found = functools.partial(class_attribute, cls)
    if is_users_function(found(name)):
        return object_resolver.class_member(e, cls, name, owner, e.span)
    # The builtin base has its own `!=`, and `reversed` goes by these two.
    fallbacks = {"__ne__": ["__eq__"], "__reversed__": ["__getitem__", "__len__"]}.get(name, [])
    for other in fallbacks if found(name) is not object.__ne__ else ():
        if is_users_function(found(other)):
            raise owner.refuse(f"has its own `{other}` but no `{name}`", e.span)
    return _flag_method(e, owner, name) if issubclass(cls, enum.Flag) else None


def _flag_method(e: Emitter, flag: SugaredValue, name: str) -> SugaredValue | None:
    """A special method of an `enum.Flag`. A script has only the members that have names."""
    if name == "__bool__":
        return Callback(name, lambda: flag.attr(e, "value", e.span))
    if name in ("__or__", "__and__", "__xor__", "__ror__", "__rand__", "__rxor__"):
        raise CompileError(
            "flags cannot be combined in a script", e.span, help="use their `.value`"
        )
    return None


def _has_special(e: Emitter, owner: Value, name: str) -> bool:
    """Whether the class has a special method. If not, refuse a subclass that has."""
    if has_method(owner.type, name):
        return True
    if members := members_of(owner.type):
        members.take_as_absent(e, owner, name, e.span)
    return False


def refuse_if_python_has(owner: SugaredValue, type: ClassType, name: str, at: Span) -> None:
    """Refuse a member that only Python can use, so that `hasattr` does not take it for absent."""
    if any(name in vars(each) for each in (type.python_class or object).__mro__):
        raise owner.refuse(f"has a `{name}` that a script cannot use", at)


def compile_methods(type: Type, names: Sequence[str], at: Span) -> None:
    """Compile the special methods that kernels will call, so that their errors come now."""
    for owner, name in itertools.product(type.walk(), names):
        if isinstance(owner, ClassType) and (method := owner.method(name)):
            try:
                method.compile()
            except CompileError as error:
                error.add_frame(at)
                raise


def call_method(e: Emitter, owner: Value, name: str, args: Args, kwargs: Kwargs, at: Span) -> Value:
    return Method(owner, (name,)).call(e, args, kwargs, at).as_value(e, at)


@dataclass(frozen=True)
class Method(SugaredValue):
    """`owner.name`. An overloaded method has several names."""

    owner: Value
    names: Sequence[str]
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.names[0]}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        type, given = self.owner.type, [GraphValue(self.owner), *args]
        members = members_of(type)
        assert isinstance(type, ClassType)
        source = members and members.source(self.names[0])
        if source and not source.is_called(args, kwargs, at):
            if any(each.define is not type.define for each in type.subclasses):
                raise self.refuse(
                    "is compiled at each call, so its class cannot have subclasses", at
                )
            return source.call_in_place(e, [e.wrap(self.owner), *args], kwargs, at)
        schemas = [functions.schema_of(e, type.method(name), at) for name in self.names]
        chosen, inputs = functions.match_arguments(e, schemas, given, kwargs, is_method=True)
        if members and self.names[chosen] != "__init__":
            rest = schemas[chosen].arguments[len(given) :]
            omitted = {each.name for each in rest if each.name not in kwargs}
            members.take_defaults(e, self.owner, self.names[chosen], omitted)
            members.check_overrides(self.names[chosen], at)
        result = schemas[chosen].returns[0].type
        call = e.node("prim::CallMethod", inputs, [result], name=self.names[chosen])
        return functions.result_of(e, call)


class _BinaryMethod(Method):
    """A left operand's `__add__` or the like. Refused if Python might ask the right one first."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        own, reflected = self.owner.type, REFLECTIONS[self.names[0]]
        members, other = members_of(own), args[0].as_value(e, at).type
        if members is None or not isinstance(other, ClassType):
            return super().call(e, args, kwargs, at)
        for heir in members.descendants():
            theirs = (members_of(heir) or members).source(reflected)
            is_written = theirs is not None and theirs.qualified_name != reflected  # or generated
            is_overridden = is_written and theirs is not members.source(reflected)
            if is_overridden and types.is_subtype(heir, other):
                message = f"Python may ask `{heir.python}.{reflected}` first, which a script cannot"
                raise CompileError(message, at, help="call the method that is meant by its name")
        return super().call(e, args, kwargs, at)


class ObjectValue(GraphValue):
    @property
    def type(self) -> ClassType:
        assert isinstance(self.value.type, ClassType)
        return self.value.type

    def describe(self) -> str:
        return f"`{self.type.python}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        type, members = self.type, members_of(self.type)
        if name in type.attributes:
            field = e.node("prim::GetAttr", [self.value], [type.attributes[name]], name=name).output
            field.name = name
            if members:
                members.after_reading(e, name, field)
            return e.wrap(narrowing.read_attribute(e, self.value, name, field))
        if name in type.constants:
            return Constant(type.constants[name]).load(e, at)
        if has_method(type, f"__{name}_getter"):
            return Method(self.value, (f"__{name}_getter",)).call(e, (), {}, at)
        numbered = (f"{name}__{number}" for number in itertools.count())
        if overloads := tuple(itertools.takewhile(type.method, numbered)):
            return Method(self.value, overloads)
        if has_method(type, name):
            return Method(self.value, (name,))
        if found := members and members.member_of(e, self.value, name, at):
            return found
        if members:
            refuse_if_python_has(self, type, name, at)
            members.take_as_absent(e, self.value, name, at)
        raise self.no_attribute(name, at, [*type.attributes, *type.constants, *type.method_names])

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        type, members = self.type, members_of(self.type)
        if has_method(type, f"__{name}_setter"):
            call_method(e, self.value, f"__{name}_setter", [value], {}, at)
            return
        if name in type.constants or has_method(type, f"__{name}_getter"):
            raise CompileError(f"`{type.python}.{name}` cannot be set", at)
        new = value.as_value(e, at)
        if members:
            members.before_setting(e, name, new)
        if name not in type.attributes:
            error = self.no_attribute(name, at, [*type.attributes])
            error.help = error.help or "set it in `__init__` first"
            raise error
        new = e.convert(new, type.attributes[name], f"`{type.python}.{name}`")
        e.node("prim::SetAttr", [self.value, new], name=name)
        narrowing.wrote_attribute(e, self.value, name, new, type.attributes[name])

    def special(self, name: str, lacking: str, at: Span) -> Method:
        if not has_method(self.type, name):
            raise self.refuse(lacking, at, f"it needs a `{name}` method")
        return Method(self.value, (name,))

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if not self.type.is_module:
            return self.special("__call__", "cannot be called", at).call(e, args, kwargs, at)
        for hook in self.type.pre_hooks:
            packed = e.wrap(e.tuple_of([each.as_value(e, at) for each in args]))
            changed = e.wrap(call_method(e, self.value, hook, [packed], {}, at))
            if changed.as_value(e, at).type is not types.NONE:
                args = changed.known_items(e) or [changed]
        result = self.attr(e, "forward", at).call(e, args, kwargs, at)
        for hook in self.type.hooks:
            packed = e.wrap(e.tuple_of([each.as_value(e, at) for each in args]))
            replaced = call_method(e, self.value, hook, [packed, result], {}, at)
            result = result if replaced.type is types.NONE else e.wrap(replaced)
        return result

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        held = self.type.attributes.items()
        names = [name for name, each in held if isinstance(each, ClassType) and each.is_module]
        if names and not has_method(self.type, "__getitem__") and not members_of(self.type):
            return self._submodule(e, names, index, at)
        return self.special("__getitem__", "cannot be indexed", at).call(e, [index], {}, at)

    def _submodule(
        self, e: Emitter, names: list[str], index: SugaredValue, at: Span
    ) -> SugaredValue:
        """Index an archive's container of modules, whose items all have one interface."""
        children = [self.attr(e, name, at).as_value(e, at) for name in names]
        position = index.as_value(e, at)
        if position.type is types.STR:
            position = e.op("aten::index", e.constant(names), position)
        listed = e.list_of(children, types.union(each.type for each in children))
        return e.wrap(e.op("aten::__getitem__", listed, position))

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        method = self.special("__setitem__", "does not allow setting an item", at)
        method.call(e, [index, value], {}, at)

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        self.special("__delitem__", "does not allow deleting an item", at).call(e, [index], {}, at)

    def length(self, e: Emitter, at: Span) -> Value:
        result = self.special("__len__", "has no length", at).call(e, (), {}, at)
        return e.convert(result.as_value(e, at), types.INT, "the result of `__len__`")

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        members, has_iter = members_of(self.type), _has_special(e, self.value, "__iter__")
        source = members.source("__iter__") if members and has_iter else None
        if source is not None and self.type.is_final:
            items = source.call_in_place(e, [self], {}, at)
            if not isinstance(items, ObjectValue):
                return items.iterate(e, at)
        if source is not None or not has_method(self.type, "__getitem__"):
            help = "it needs `__len__` and `__getitem__`, or an `__iter__` that gives `iter(items)`"
            raise self.refuse("cannot be iterated over", at, help)
        return Indexed(lambda: self.length(e, at), lambda n: self.item(e, e.wrap(n), at))

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        method = self.special("__contains__", "cannot follow `in`", at)
        return method.call(e, [item], {}, at).truth(e, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        if _has_special(e, self.value, "__bool__"):
            return e.wrap(call_method(e, self.value, "__bool__", (), {}, at)).truth(e, at)
        has_length = _has_special(e, self.value, "__len__")
        return super().truth(e, at) if has_length else e.constant(True)

    def with_context(
        self, e: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        if not (has_method(self.type, "__enter__") and has_method(self.type, "__exit__")):
            raise self.refuse("cannot be used in `with`", at, "it needs `__enter__` and `__exit__`")
        exceptions.emit_with_object(e, self, body, code, at)
