"""The builtins that take a type or a name, or that speak to the compiler."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.classes import script_class
from minijit.frontend.emit import conditions
from minijit.frontend.names import hints, language
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import class_values, exception_values, objects
from minijit.frontend.sugar.base import (
    Args,
    Group,
    Kwargs,
    MissingAttributeError,
    SugaredValue,
)
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Sugar = SugaredValue


def _operands(e: Emitter, call: syntax.Call, *names: str) -> list[syntax.Syntax]:
    if call.keywords or len(call.args) != len(names):
        raise CompileError(f"this call needs {' and '.join(names)}, and nothing else", e.span)
    return call.args


def annotate(e: Emitter, call: syntax.Call) -> Sugar:
    written, operand = _operands(e, call, "a type", "a value")
    type = hints.required_type(e, written)
    value = e.convert(e.value(operand, type), type, "this value")
    return e.wrap(e.cast(value, type))


def unchecked_cast(e: Emitter, call: syntax.Call) -> Sugar:
    written, operand = _operands(e, call, "a type", "a value")
    type = hints.required_type(e, written)
    value = e.value(operand, type)
    if any(types.is_subtype(*pair) for pair in ((type, value.type), (value.type, type))):
        return e.wrap(e.cast(value, type))
    if value.type is not types.NONE and not isinstance(value.type, types.UnionType):
        raise CompileError(f"a `{value.type.python}` is never a `{type.python}`", e.span)
    e.fail(f"a `{value.type.python}` is not a `{type.python}`", "builtins.TypeError")


def cast(e: Emitter, call: syntax.Call) -> Sugar:
    """`typing.cast` checks nothing in Python. Here a wrong one would be unsafe, so it raises."""
    written, operand = _operands(e, call, "a type", "a value")
    type = hints.required_type(e, written)
    value = e.value(operand, type)
    if types.is_subtype(value.type, type) or not types.is_subtype(type, value.type):
        return e.wrap(value)
    e.require(conditions.is_instance(e, value, [type]), f"this is not a `{type.python}`")
    return e.wrap(e.narrow(value))


def uninitialized(e: Emitter, call: syntax.Call) -> Sugar:
    return e.wrap(e.uninitialized(hints.required_type(e, *_operands(e, call, "a type"))))


def isinstance_(e: Emitter, call: syntax.Call) -> Sugar:
    operand, written = _operands(e, call, "a value", "a type")
    subject = e.expression(operand)
    if isinstance(subject, exception_values.CaughtException):
        return e.wrap(exception_values.matches(e, subject.value, e.expression(written)))
    known = subject.is_instance_of(e, written)
    if known is not None:
        return e.literal(known)
    wanted = hints.tested_types(e, written)
    if not subject.is_first_class:
        is_tuple = any(isinstance(each, types.SequenceType) for each in wanted)
        return e.literal(isinstance(subject, Group) and is_tuple)
    return e.wrap(conditions.is_instance(e, subject.as_value(e, e.span), wanted))


def getattr_(e: Emitter, owner: Sugar, name: Sugar, default: Sugar | None = None, /) -> Sugar:
    try:
        return owner.attr(e, _name(e, name), e.span).load(e, e.span)
    except MissingAttributeError:
        if default is None:
            raise
        return default


def hasattr_(e: Emitter, owner: Sugar, name: Sugar, /) -> Sugar:
    if owner.is_first_class and isinstance(owner.as_value(e, e.span).type, types.UnionType):
        raise owner.refuse("may or may not have the attribute", e.span)
    absent = Sugar()
    return e.literal(getattr_(e, owner, name, absent) is not absent)


def setattr_(e: Emitter, owner: Sugar, name: Sugar, value: Sugar, /) -> Sugar:
    owner.set_attr(e, _name(e, name), value, e.span)
    return e.literal(None)


def _name(e: Emitter, name: Sugar) -> str:
    return str(e.constant_of(e.unrolled(name, e.span), "the name of an attribute", e.span))


def callable_(e: Emitter, operand: Sugar, /) -> Sugar:
    if operand.is_first_class:
        type = operand.as_value(e, e.span).type
        return e.literal(any(objects.has_method(type, name) for name in ("__call__", "forward")))
    return e.literal(operand.__class__.call is not Sugar.call)


def type_(e: Emitter, operand: Sugar, /) -> Sugar:
    type = types.erase(operand.as_value(e, e.span).type)
    if type is types.EXCEPTION:
        return operand.attr(e, "__class__", e.span)
    if isinstance(type, types.ClassType) and type.is_final:
        return class_values.ClassValue(type)
    if isinstance(type, types.UnionType | types.ClassType) or type in (types.ANY, types.NUMBER):
        raise CompileError(
            "this value's type is not known when compiling", e.span, help="use `isinstance`"
        )
    name = (
        "tuple"
        if isinstance(type, types.SequenceType | types.TupleType)
        else type.python.partition("[")[0]
    )
    return language.resolve(name.lower() if type.parts else name) or TypeName(type)


@dataclass(frozen=True)
class TypeName(SugaredValue):
    type: Type

    def describe(self) -> str:
        return f"the type `{self.type.python}`"

    def as_type(self, at: Span) -> Type:
        return self.type

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        return (
            build.literal(self.type.python) if name == "__name__" else super().attr(build, name, at)
        )


def super_(e: Emitter, *given: Sugar) -> Sugar:
    definition = e.scope.function.definition
    first = [each.name for each in definition.syntax.parameters[:1]]
    if first and (own := e.lookup(first[0], e.span).as_base()):
        return own
    home = objects.members_of(given[0].as_type(e.span) or types.NONE) if given else definition.home
    if not isinstance(home, script_class.ScriptClass) or not definition.syntax.parameters:
        raise CompileError("`super()` can be used only in a method of a script class", e.span)
    receiver = given[1] if given[1:] else e.lookup(definition.syntax.parameters[0].name, e.span)
    return script_class.Super(home.outline.base, receiver)


@dataclass(frozen=True)
class NoEffect(SugaredValue):
    """`torch.no_grad` and its kin, before or after their call."""

    def describe(self) -> str:
        return "a setting for gradients"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        is_decorator = len(args) == 1 and not args[0].is_first_class
        return args[0] if is_decorator else self

    def with_context(
        self, build: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        body(build.literal(None))
