"""Sugared values that a graph can hold. `Emitter.wrap` picks the subclass for a value's type."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.eager import eager_types
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Value
from minijit.matching.match import conversion_hint
from minijit.registry import REGISTRY
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class GraphValue(SugaredValue):
    """A value of the graph. Its methods are the operators that take it first."""

    value: Value
    is_first_class = holds_values = True

    def describe(self) -> str:
        return f"a value of type `{self.value.type.python}`"

    def refuse(self, what: str, at: Span, help: str = "") -> CompileError:
        return super().refuse(what, at, help or conversion_hint(self.value.type, types.ANY))

    def as_value(self, e: Emitter, at: Span) -> Value:
        return self.value

    def special_method(self, e: Emitter, name: str) -> SugaredValue | None:
        """`__add__` or its like, if it is not what the language does for the value's type."""
        return None

    def method_names(self) -> list[str]:
        return []

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name in self.method_names():
            return OperatorMethod(self, name)
        error = self.no_attribute(name, at, self.method_names())
        error.help = conversion_hint(self.value.type, types.ANY) or error.help
        raise error

    def truth(self, e: Emitter, at: Span) -> Value:
        return e.op("aten::ne", self.length(e, at), 0)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool | None:
        if original := e.notes.originals.get(self.value):
            return original.sugared.is_instance_of(e, classes)
        return eager_types.is_instance(e, self.value, classes)


@dataclass(frozen=True)
class OperatorMethod(SugaredValue):
    """The `x.add` of `x.add(y)`."""

    receiver: GraphValue
    name: str
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        names = [f"{namespace}::{self.name}" for namespace in ("aten", "py")]
        names = [name for name in names if name in REGISTRY] or names[:1]
        return e.call_operator(names, [self.receiver, *args], kwargs, is_method=True)


@dataclass(frozen=True)
class Variable(SugaredValue):
    """A graph value that a name is bound to. Reading it applies any narrowing of its type."""

    value: Value
    at: Span
    is_first_class = holds_values = True

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        return e.wrap(self.as_value(e, at))

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.narrow(self.value)


@dataclass(frozen=True, eq=False)
class Constant(SugaredValue):
    """A number, string, None or array, or a container of those, that is known when compiling."""

    value: Any
    type: Type | None = None
    meaning: eager_types.EagerType | None = None  # of a dtype or a shape
    is_first_class = True

    def describe(self) -> str:
        return f"the constant `{self.value!r:.40}`"

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        return e.wrap(self.as_value(e, at))

    def as_value(self, e: Emitter, at: Span) -> Value:
        value = self.value.item() if isinstance(self.value, np.generic) else self.value
        type = self.type or types.type_of(value)
        if isinstance(value, tuple) and isinstance(type, types.TupleType):
            pairs = zip(value, type.elements)
            items = [Constant(*pair, self.meaning).as_value(e, at) for pair in pairs]
            return e.node("prim::TupleConstruct", items, [type]).output
        if isinstance(type, types.UnionType) and value is not None:
            own = next(each for each in type.members if types.has_type(value, each))
            return Constant(value, own, self.meaning).as_value(e, at)
        if type is types.ANY and self.type is None:
            raise self.refuse("has no type that a script can hold", at)
        if isinstance(value, int) and not isinstance(value, enum.Enum):
            if not INT_MIN <= value <= INT_MAX:
                raise CompileError("this does not fit in a 64-bit int", at, help="write a float")
        elif isinstance(value, np.ndarray) and value.flags.writeable:
            value = value.copy()
            value.flags.writeable = False
        result = eager_types.mark(e.constant(value, type), self.meaning)
        if isinstance(value, list | dict | set | np.ndarray):
            e.notes.global_copies.add(result)
        return result


def mixed_in_value(e: Emitter, value: Value) -> Value:
    """Give an `IntEnum`'s or a `StrEnum`'s member as its value, and any other value as it is."""
    type = value.type
    if isinstance(type, types.EnumType) and issubclass(type.python_class, int | str | float):
        return e.wrap(value).attr(e, "value", e.span).as_value(e, e.span)
    return value
