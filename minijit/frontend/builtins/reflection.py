"""The builtins that take a type or a name, or that speak to the compiler."""

from __future__ import annotations

import builtins
import collections.abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.builtin_types import builtin_base
from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints, object_resolver
from minijit.frontend.builtins import builtin_names
from minijit.frontend.classes import script_class
from minijit.frontend.eager import eager_types
from minijit.frontend.emit import conditions
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import class_values, exception_values, objects, static, tuples
from minijit.frontend.sugar.base import Args, Kwargs, MissingAttributeError, SugaredValue
from minijit.frontend.sugar.static import StaticDict, StaticTuple
from minijit.ir import Value
from minijit.types import ANY, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Sugar = SugaredValue
# What `isinstance(x, list)` tests for.
_WITH_ANY_PARTS: dict[str, Type] = {
    "List": types.ListType(ANY),
    "Set": types.SetType(ANY),
    "Dict": types.DictType(ANY, ANY),
    "Tuple": types.SequenceType(ANY),
}
_CLASSES: dict[Type, type] = {
    **{types.type_of(each): type(each) for each in (False, 0, 0.0, 0j, "", None)},
    types.TENSOR: np.ndarray,
    **dict(zip(_WITH_ANY_PARTS.values(), (list, set, dict, tuple))),
}
_ABSTRACT = ("Sequence", "Iterable", "Collection")


def _operands(e: Emitter, call: syntax.Call, *names: str) -> list[syntax.Syntax]:
    if call.keywords or len(call.args) != len(names):
        raise CompileError(f"this call needs {' and '.join(names)}, and nothing else", e.span)
    return call.args


def _type_and_value(e: Emitter, call: syntax.Call) -> tuple[Type, Value]:
    written, operand = _operands(e, call, "a type", "a value")
    type = hints.required_type(e, written)
    return type, e.value(operand, type)


def annotate(e: Emitter, call: syntax.Call) -> Sugar:
    type, value = _type_and_value(e, call)
    return e.wrap(e.cast(e.convert(value, type, "this value"), type))


def unchecked_cast(e: Emitter, call: syntax.Call) -> Sugar:
    type, value = _type_and_value(e, call)
    if any(types.is_subtype(*pair) for pair in ((type, value.type), (value.type, type))):
        return e.wrap(e.cast(value, type))
    if value.type is not types.NONE and not isinstance(value.type, types.UnionType):
        raise CompileError(f"a `{value.type.python}` is never a `{type.python}`", e.span)
    e.fail(f"a `{value.type.python}` is not a `{type.python}`", "builtins.TypeError")


def cast(e: Emitter, call: syntax.Call) -> Sugar:
    """`typing.cast`. It checks nothing in Python, but here a wrong one is unsafe, so it raises."""
    type, value = _type_and_value(e, call)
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
    return _is_instance(e, subject, written)


def _is_instance(e: Emitter, subject: Sugar, written: syntax.Syntax) -> Sugar:
    if isinstance(subject, static.Choice):
        return e.pick(subject.position, [_is_instance(e, o, written) for o in subject.options])
    known = subject.is_instance_of(e, written)
    if known is not None:
        return e.literal(known)
    own = subject.as_value(e, e.span).type if subject.is_first_class else types.NONE
    wanted = tested_types(e, written, own)
    if not subject.is_first_class:
        kinds = {StaticTuple: types.SequenceType, StaticDict: types.DictType}
        return e.literal(any(type(each) is kinds.get(type(subject)) for each in wanted))
    return e.wrap(conditions.is_instance(e, subject.as_value(e, e.span), wanted))


def getattr_(e: Emitter, owner: Sugar, name: Sugar, default: Sugar | None = None, /) -> Sugar:
    try:
        return owner.attr(e, _name(e, name), e.span).load(e, e.span)
    except MissingAttributeError:
        if default is None or _python_has(e, owner, _name(e, name)):
            raise
        if any(_has_member(e, each, _name(e, name)) for each in _subclasses(e, owner)):
            help = "test for the subclass with `isinstance`"
            raise owner.refuse("may or may not have the attribute", e.span, help) from None
        return default


def hasattr_(e: Emitter, owner: Sugar, name: Sugar, /) -> Sugar:
    if owner.is_first_class and isinstance(owner.as_value(e, e.span).type, types.UnionType):
        raise owner.refuse("may or may not have the attribute", e.span)
    absent = Sugar()
    is_known = _python_has(e, owner, _name(e, name))
    return e.literal(is_known or getattr_(e, owner, name, absent) is not absent)


def _python_has(e: Emitter, owner: Sugar, name: str) -> bool:
    """Whether the value has an attribute in Python, even if a script cannot use it."""
    type = owner.as_value(e, e.span).type if owner.is_first_class else types.ANY
    if isinstance(type, types.TensorType):
        return name in ("__len__", "__iter__", "__getitem__")
    return not isinstance(type, types.ClassType) and any(
        name in vars(each) for each in python_class(type).__mro__[:-1]
    )


def _subclasses(e: Emitter, owner: Sugar) -> list[types.ClassType]:
    members = owner.is_first_class and objects.members_of(owner.as_value(e, e.span).type)
    return members.descendants() if members else []


def _has_member(e: Emitter, type: types.ClassType, name: str) -> bool:
    members = objects.members_of(type)
    is_method = any(objects.has_method(type, each) for each in (name, f"__{name}_getter"))
    return name in type.attributes or is_method or bool(members and members.member(e, name, e.span))


def setattr_(e: Emitter, owner: Sugar, name: Sugar, value: Sugar, /) -> Sugar:
    owner.set_attr(e, _name(e, name), value, e.span)
    return e.literal(None)


def _name(e: Emitter, name: Sugar) -> str:
    return str(e.constant_of(e.unrolled(name, e.span), "the name of an attribute", e.span))


def callable_(e: Emitter, operand: Sugar, /) -> Sugar:
    if operand.is_first_class:
        type = operand.as_value(e, e.span).type
        if isinstance(type, types.UnionType) or type is types.ANY:
            raise operand.refuse("may or may not be callable", e.span)
        is_module = isinstance(type, types.ClassType) and type.is_module
        return e.literal(is_module or objects.special_method(e, operand, "__call__") is not None)
    if isinstance(operand, static.Choice):
        return e.pick(operand.position, [callable_(e, each) for each in operand.options])
    return e.literal(operand.is_callable())


def type_(e: Emitter, operand: Sugar, /) -> Sugar:
    if isinstance(operand, static.Choice):
        return e.pick(operand.position, [type_(e, each) for each in operand.options])
    if not (operand.is_first_class or isinstance(operand, objects.ObjectValue)):
        raise operand.refuse("has a class that a script cannot name", e.span)
    eager_types.check_class_is_known(e, operand.as_value(e, e.span))
    type = types.erase(operand.as_value(e, e.span).type)
    is_module = isinstance(type, types.ClassType) and type.is_module
    if type is types.EXCEPTION or is_module:
        return operand.attr(e, "__class__", e.span)
    if isinstance(type, types.ClassType) and type.is_final:
        return class_values.ClassValue(type)
    if isinstance(type, types.EnumType):
        return class_values.EnumClass(type)
    if isinstance(type, types.TupleType) and type.declared_class is not None:
        return object_resolver.in_scope(e).resolve_object(type.declared_class, e.span)
    if isinstance(type, types.TupleType) and type.name:
        return tuples.NamedTupleClass(type)
    if isinstance(type, types.UnionType | types.ClassType) or type in (types.ANY, types.NUMBER):
        raise CompileError(
            "this value's type is not known when compiling", e.span, help="use `isinstance`"
        )
    is_tuple = isinstance(type, types.SequenceType | types.TupleType)
    name = "tuple" if is_tuple else type.python.partition("[")[0]
    return builtin_names.resolve(name.lower() if type.parts else name) or TypeName(type)


@dataclass(frozen=True)
class TypeName(SugaredValue):
    """What names a type and cannot be called, such as an alias."""

    type: Type

    def describe(self) -> str:
        return f"the type `{self.type.python}`"

    def as_type(self, at: Span) -> Type:
        return self.type

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return e.literal(self.type.python) if name == "__name__" else super().attr(e, name, at)


def super_(e: Emitter, *given: Sugar) -> Sugar:
    definition = e.scope.function.definition
    first = [each.name for each in definition.syntax.parameters[:1]]
    refusal = CompileError("`super()` can be used only in a method of a script class", e.span)
    if not first:
        raise refusal
    receiver = given[1] if given[1:] else e.lookup(first[0], e.span)
    if own := receiver.as_base():
        return own
    if isinstance(receiver, objects.ObjectValue) and receiver.type.is_module:
        members = objects.members_of(receiver.type)
        written_in = given[0] if given else e.resolve("__class__", e.span)
        if found := members and written_in and members.after_base(written_in, receiver, e.span):
            return found
    home = objects.members_of(given[0].as_type(e.span) or types.NONE) if given else definition.home
    if not isinstance(home, script_class.ScriptClass):
        raise refusal
    return script_class.Super(home.outline.base, receiver)


@dataclass(frozen=True)
class NoEffect(SugaredValue):
    """A context manager that changes no answer, before or after its call."""

    def describe(self) -> str:
        return "a context manager"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        is_decorator = len(args) == 1 and not args[0].is_first_class
        return args[0] if is_decorator else self

    def with_context(
        self, e: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        body(e.literal(None))


# What the second argument of `isinstance` stands for, as a script's types.


def python_class(type: Type) -> builtins.type:
    """The class that values of a type have in Python, or `object` if that is not known."""
    if isinstance(type, types.ClassType | types.EnumType):
        return type.python_class or object
    if isinstance(type, types.UnionType):
        return object
    if isinstance(type, types.TupleType):
        return type.declared_class or tuple
    bare = type.with_parts((ANY,) * len(type.parts)) if type.parts else types.erase(type)
    return _CLASSES.get(bare, object)


def tested_types(e: Emitter, node: syntax.Syntax, subject: Type) -> list[Type]:
    """The types that `isinstance(x, node)` tests for, where `x` has the type `subject`."""
    match node:
        case syntax.Display():
            return [type for item in node.items for type in tested_types(e, item, subject)]
        case syntax.Binary(operator="|"):
            return tested_types(e, node.left, subject) + tested_types(e, node.right, subject)
        case syntax.Call():
            return _tested(e, e.expression(node), subject, e.place(node))
    name = hints.dotted(node)
    if name is None or e.scope.definition.resolver.resolve_type(name, node.span):
        return list(types.members(hints.required_type(e, node)))
    return _tested(e, hints.named(e, node), subject, e.place(node))


def _tested(e: Emitter, sugared: SugaredValue, subject: Type, at: Span) -> list[Type]:
    if (generic := sugared.as_generic()) in _WITH_ANY_PARTS:
        name = getattr(sugared, "name", "")
        if name == "OrderedDict":
            return _instances_of(collections.OrderedDict, subject, at)
        if name in _ABSTRACT:
            return _instances_of(getattr(collections.abc, name), subject, at)
        return [_WITH_ANY_PARTS[generic]]
    if (cls := sugared.as_python_class(at)) is not None:
        return _instances_of(cls, subject, at)
    if (type := sugared.as_type(at)) is not None:
        return list(types.members(type))
    if (known := sugared.known_items(e)) is not None:
        return [type for each in known for type in _tested(e, each, subject, at)]
    raise sugared.refuse("is not a type", at)


def _instances_of(cls: type, subject: Type, at: Span) -> list[Type]:
    """The types whose values are instances of a class that is no script type, such as `Sized`."""
    base = builtin_base(cls)
    if base and any(each is ANY or python_class(each) is base for each in types.members(subject)):
        message = f"a script holds a plain `{base.__name__}`, so cannot test for `{cls.__name__}`"
        raise CompileError(message, at)
    declared = (
        each for each in types.members(subject) if python_class(each) not in _CLASSES.values()
    )
    return [each for each in (*_CLASSES, *declared) if issubclass(python_class(each), cls)]
