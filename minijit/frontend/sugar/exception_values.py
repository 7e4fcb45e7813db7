"""Exception classes, and exceptions before they are raised and after they are caught.

While a script runs, an exception is no more than its class and its message.
"""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.constructs import inlining, strings
from minijit.frontend.emit.scopes import Key
from minijit.frontend.inference import guesses
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue
from minijit.frontend.sugar.static import Callback
from minijit.ir import Value
from minijit.operators.library.python.effects import exception_name

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class ExceptionClass(SugaredValue):
    kind: type[Any]

    def describe(self) -> str:
        return f"the exception class `{self.kind.__name__}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.kind is OSError and args[1:]:
            raise self.refuse("picks a subclass by its first argument, which a script cannot", at)
        key = guesses.MessageNeedsPython(at)
        if key in e.learnt or not _has_plain_message(self.kind, args):
            return NewException(self.kind, self._made_by_python(e, args, kwargs, at))
        message = e.hidden("message", _message(e, args, at, issubclass(self.kind, KeyError)))
        try:
            _Unfinished(self.kind.__mro__, message).initialise(e, args, kwargs, at)
        except CompileError:
            if not all(each.is_first_class for each in (*args, *kwargs.values())):
                raise
            e.learnt.learn(key, True)
        return NewException(self.kind, e.state.variables.pop(message).as_value(e, at))

    def _made_by_python(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> Value:
        """Emit a call to Python that makes the exception, and gives its message."""
        inputs = [each.as_value(e, at) for each in (*args, *kwargs.values())]
        function = functools.partial(message_of, self.kind)
        attributes = {"name": self.kind.__name__, "_function": function, "_keywords": (*kwargs,)}
        return e.node("prim::PythonOp", inputs, [types.STR], None, **attributes).output


def message_of(kind: type[Exception], /, *args: Any, **kwargs: Any) -> str:
    return str(kind(*args, **kwargs))


def _has_plain_message(kind: type[Any], args: Args) -> bool:
    """Whether `str` of the exception is that of the arguments which its constructor passes on."""
    show, make = (inspect.getattr_static(kind, name) for name in ("__str__", "__new__"))
    if inspect.isfunction(show) or isinstance(make, staticmethod):
        return False
    return show in (BaseException.__str__, KeyError.__str__) or len(args) <= 1


def _message(e: Emitter, args: Args, at: Span, is_key: bool) -> SugaredValue:
    if is_key and len(args) == 1:
        return e.wrap(e.op("py::repr", strings.printable(e, args[0], at)))
    values = [strings.printable(e, each, at) for each in args] or [e.constant("")]
    return e.wrap(strings.to_string(e, e.tuple_of(values) if values[1:] else values[0]))


@dataclass(frozen=True)
class _Unfinished(SugaredValue):
    """The `self` of an exception's `__init__`, which is run for the message that it passes on."""

    classes: tuple[type, ...]
    message: Key

    def describe(self) -> str:
        return "an exception"

    def initialise(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        position, own = next(
            (n, vars(c)["__init__"]) for n, c in enumerate(self.classes) if "__init__" in vars(c)
        )
        if inspect.isfunction(own):
            rest = _Unfinished(self.classes[position + 1 :], self.message)
            source = object_resolver.in_scope(e).resolve_function(own)
            # What a constructor only stores may be of any type, such as a class.
            definition = source.definition.without_annotations()
            return inlining.inline(e, definition, None, [rest, *args], kwargs, at)
        e.bind(self.message, _message(e, args, at, KeyError in self.classes))
        return e.literal(None)

    def as_base(self) -> SugaredValue:
        return self

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name == "__init__":
            return Callback(name, lambda *args, **kwargs: self.initialise(e, args, kwargs, at))
        found = e.state.variables.get((self.message[0], f".{name}"))
        return found or super().attr(e, name, at)

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        e.bind((self.message[0], f".{name}"), value)


@dataclass(frozen=True)
class NewException(SugaredValue):
    kind: type[Any]
    message: Value
    holds_values = True

    def describe(self) -> str:
        return "an exception that has not been raised"


class CaughtException(GraphValue):
    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name != "__class__":
            message = f"a caught exception has only its class and its message, and no `{name}`"
            raise CompileError(message, at, help="use `str`, `type` or `isinstance`")
        return ClassOf(self.value)

    def truth(self, e: Emitter, at: Span) -> Value:
        return e.constant(True)


@dataclass(frozen=True)
class ClassOf(SugaredValue):
    exception: Value
    holds_values = True

    def describe(self) -> str:
        return "the class of an exception"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if name != "__name__":
            raise self.no_attribute(name, at)
        return e.wrap(e.op("py::class_name", self.exception))


def matches(e: Emitter, exception: Value, classes: SugaredValue) -> Value:
    """Whether an exception is of a class, or of one of a tuple of them."""
    names = []
    for each in classes.known_items(e) or [classes]:
        if not isinstance(each, ExceptionClass):
            raise each.refuse("is not an exception class", e.span)
        names.append(exception_name(each.kind))
    if exception_name(Exception) in names:
        return e.constant(True)
    return e.op("py::exception_matches", exception, names)
